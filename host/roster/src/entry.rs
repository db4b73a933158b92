//! What a roster says of one device.

use brine_value::{Map, Value, merge};

/// Each of these says where a device is.
const ADDRESS_OPTIONS: [&str; 5] = ["host", "hostname", "fqdn", "ip", "vcenter"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub grains: Map,
    pub pillar: Map,
    /// Options that go over the `proxy` pillar.
    pub proxy: Map,
    /// Options that the roster only implies, and that go under it.
    pub implied: Map,
}

impl Entry {
    /// Whatever is neither `grains` nor `pillar` is an option of the connection.
    pub fn from_options(mut options: Map) -> Result<Self, String> {
        for wrapper in ["minion_opts", "proxy"] {
            let wrapped = take_map(&mut options, wrapper)?;
            merge::recurse(&mut options, wrapped, false);
        }
        Ok(Self {
            grains: take_map(&mut options, "grains")?,
            pillar: take_map(&mut options, "pillar")?,
            proxy: options,
            implied: Map::new(),
        })
    }

    /// Lays this entry over the device's compiled pillar.
    pub fn apply_to(&self, pillar: &mut Map) {
        merge::recurse(pillar, self.pillar.clone(), false);
        if self.proxy.is_empty() && self.implied.is_empty() {
            return;
        }
        let slot = pillar.entry("proxy".into()).or_default();
        if slot.is_null() {
            *slot = Map::new().into();
        }
        let Value::Map(proxy) = slot else { return };
        merge::recurse(proxy, self.proxy.clone(), false);
        let has_address = ADDRESS_OPTIONS.iter().any(|option| proxy.contains_key(*option));
        for (option, value) in &self.implied {
            if !(has_address && option.as_str() == Some("host")) {
                proxy.entry(option.clone()).or_insert_with(|| value.clone());
            }
        }
    }
}

fn take_map(options: &mut Map, key: &str) -> Result<Map, String> {
    match options.shift_remove(key) {
        None | Some(Value::Null) => Ok(Map::new()),
        Some(Value::Map(map)) => Ok(map),
        Some(other) => Err(format!("`{key}` must be a mapping, not {}", other.kind())),
    }
}
