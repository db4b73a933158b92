//! Grains or a pillar in a tenth of the memory: a mapping whose entries are unpacked on demand.

use brine_value::{Map, Value, from_msgpack, to_msgpack};

#[derive(PartialEq)]
pub struct Compact {
    /// The keys that are text, side by side so that a search reads little; and then each entry
    /// as MessagePack.
    bytes: Box<[u8]>,
    keys_bytes: usize,
    /// The lengths of each entry's key, and of the entry.
    lengths: Box<[(u32, u32)]>,
}

impl Compact {
    /// Anything but a mapping counts as an empty one.
    pub fn new(mapping: &Value) -> Self {
        let (mut keys, mut entries, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for entry in mapping.as_map().into_iter().flatten() {
            let key = entry.0.as_str().unwrap_or_default();
            let packed = to_msgpack(&entry).unwrap_or_default();
            // Grains and pillars are bounded far below 4 GiB.
            lengths.push((key.len() as u32, packed.len() as u32));
            keys.extend_from_slice(key.as_bytes());
            entries.extend(packed);
        }
        // Copied, since shrinking in place would leave holes all over the heap.
        let (keys_bytes, lengths) = (keys.len(), lengths.as_slice().into());
        Self { bytes: [keys, entries].concat().into(), keys_bytes, lengths }
    }

    pub fn whole(&self) -> Value {
        self.only(None)
    }

    /// The entries with these keys, or all.
    pub fn only(&self, wanted: Option<&[String]>) -> Value {
        let (mut found, (mut keys, mut entries)) =
            (Map::new(), self.bytes.split_at(self.keys_bytes));
        let lengths = if wanted.is_some_and(<[_]>::is_empty) { &[] } else { &*self.lengths };
        for (key_bytes, entry_bytes) in lengths {
            let (key, entry);
            (key, keys) = keys.split_at(*key_bytes as usize);
            (entry, entries) = entries.split_at(*entry_bytes as usize);
            if wanted.is_none_or(|wanted| wanted.iter().any(|it| it.as_bytes() == key)) {
                found.extend(from_msgpack::<(Value, Value)>(entry));
            }
        }
        found.into()
    }
}

#[cfg(test)]
mod tests {
    use brine_target::{Candidate, Expression, Kind, Nodegroups, Target};
    use brine_value::map;

    use super::*;

    #[test]
    fn a_target_gets_the_same_verdict_from_its_keys_as_from_the_whole() {
        let mut data =
            map! { "os" => "Debian", "ipv4" => vec!["10.0.0.1"], "a" => map! { "b" => 1 } };
        data.insert(80.into(), "open".into());
        let (whole, data) = (Compact::new(&data.clone().into()), Value::from(data));
        assert_eq!(whole.whole(), data);
        for text in
            ["G@os:Deb*", "G@80:open", "G@*:Debian", "S@10.0.0.0/8", "I@a:b:1 and not G@no:x"]
        {
            let expression = Expression::new(Kind::Compound, text);
            let target = Target::parse(&expression, &Nodegroups::default()).unwrap();
            let [grains, pillar] = [&target.keys().grains, &target.keys().pillar]
                .map(|keys| whole.only(keys.as_deref()));
            let candidate = Candidate { id: "web1", grains: Some(&grains), pillar: Some(&pillar) };
            assert_eq!(target.matches(&candidate), Ok(brine_target::Verdict::Yes), "{text}");
        }
        assert_eq!(whole.only(Some(&["os".to_owned()])), map! { "os" => "Debian" }.into());
    }
}
