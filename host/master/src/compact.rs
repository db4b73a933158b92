//! Grains or a pillar in a tenth of the memory: a mapping whose entries are unpacked on demand.

use brine_value::{Map, Value, from_msgpack, to_msgpack};

#[derive(PartialEq)]
pub struct Compact {
    /// For each entry, its key if that is text, and then the entry as MessagePack.
    bytes: Box<[u8]>,
    /// The lengths of those two.
    lengths: Box<[(usize, usize)]>,
}

impl Compact {
    /// Anything but a mapping counts as an empty one.
    pub fn new(mapping: &Value) -> Self {
        let (mut bytes, mut lengths) = (Vec::new(), Vec::new());
        for entry in mapping.as_map().into_iter().flatten() {
            let name = entry.0.as_str().unwrap_or_default();
            let packed = to_msgpack(&entry).unwrap_or_default();
            lengths.push((name.len(), packed.len()));
            bytes.extend_from_slice(name.as_bytes());
            bytes.extend(packed);
        }
        // Copied, since shrinking in place would leave holes all over the heap.
        Self { bytes: bytes.as_slice().into(), lengths: lengths.as_slice().into() }
    }

    pub fn whole(&self) -> Value {
        self.only(None)
    }

    /// The entries with these keys, or all.
    pub fn only(&self, keys: Option<&[String]>) -> Value {
        let (mut entries, mut rest) = (Map::new(), &*self.bytes);
        let lengths = if keys.is_some_and(<[_]>::is_empty) { &[] } else { &*self.lengths };
        for (name, packed) in lengths {
            let (entry, after) = rest.split_at(name + packed);
            let (name, packed) = entry.split_at(*name);
            if keys.is_none_or(|keys| keys.iter().any(|key| key.as_bytes() == name)) {
                entries.extend(from_msgpack::<(Value, Value)>(packed));
            }
            rest = after;
        }
        entries.into()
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
