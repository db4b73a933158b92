//! The `grains` module.

mod change;

use brine_common::arguments::look_up;
use brine_sdk::{Result, Value};

/// Read and set the facts that a minion reports about itself.
#[brine_sdk::module(requests = ["grains:*", "minion:set-grains"])]
mod grains {
    use brine_common::arguments::refuse_all;
    use brine_sdk::value::merge;
    use brine_sdk::{Map, Result, Value, grains};

    pub use crate::change::{append, delkey, delval, remove, set, setval, setvals};

    /// Return a grain, or a part of one.
    ///
    ///     brine '*' grains.get ip4_interfaces:eth0
    #[function(read_only, alias = "fetch")]
    pub fn get(
        key: &str,
        #[default("")] default: Value,
        #[default(":")] delimiter: &str,
        #[default(true)] _ordered: bool,
    ) -> Result<Value> {
        Ok(crate::find(key, delimiter)?.unwrap_or(default))
    }

    /// Return the named grains.
    ///
    ///     brine '*' grains.item os osrelease
    #[function(read_only)]
    pub fn item(
        #[variadic] args: &[String],
        #[default("")] default: Value,
        #[default(":")] delimiter: &str,
        #[default(false)] sanitize: bool,
        #[keywords] refused: &Map,
    ) -> Result<Map> {
        refuse_all(refused)?;
        let entry = |key: &String| Ok((key.into(), get(key, default.clone(), delimiter, true)?));
        Ok(masked_if(sanitize, args.iter().map(entry).collect::<Result<_>>()?))
    }

    /// Return all grains. With sanitize=True, those that identify the machine are masked.
    #[function(read_only)]
    pub fn items(#[default(false)] sanitize: bool) -> Result<Map> {
        Ok(masked_if(sanitize, grains::all()?))
    }

    /// List the names of all grains.
    #[function(read_only)]
    pub fn ls() -> Result<Vec<String>> {
        let mut names: Vec<_> = grains::all()?.keys().map(Value::to_string).collect();
        names.sort_unstable();
        Ok(names)
    }

    /// Report whether a grain exists.
    #[function(read_only)]
    pub fn has_value(key: &str) -> Result<bool> {
        Ok(crate::find(key, ":")?.is_some())
    }

    /// Report whether a grain has this value, when both are written as text.
    #[function(read_only)]
    pub fn equals(key: &str, value: &str) -> Result<bool> {
        let found = get(key, "".into(), ":", true)?;
        Ok(match found {
            Value::Bool(_) => found.to_string().eq_ignore_ascii_case(value),
            _ => found.to_string() == value,
        })
    }

    /// Return the entry of a table whose key, a glob, matches a grain.
    ///
    ///     brine '*' grains.filter_by '{Debian: apache2, RedHat: httpd}'
    #[function(read_only)]
    pub fn filter_by(
        lookup_dict: &Map,
        #[default("os_family")] grain: &str,
        merge: Option<&Value>,
        #[default("default")] default: &Value,
        base: Option<&Value>,
    ) -> Result<Value> {
        let selector = crate::find(grain, ":")?;
        Ok(merge::filter_by(lookup_dict, selector.as_ref(), merge, default, base)?)
    }

    fn masked_if(sanitize: bool, mut grains: Map) -> Map {
        for (name, value) in grains.iter_mut().filter(|_| sanitize) {
            *value = match name.as_str() {
                Some("fqdn" | "id") => "MINION.DOMAINNAME".into(),
                Some("host" | "localhost" | "nodename") => "MINION".into(),
                Some("domain") => "DOMAINNAME".into(),
                Some("serialnumber") => mask_last_quarter(&value.to_string()).into(),
                _ => continue,
            };
        }
        grains
    }

    fn mask_last_quarter(text: &str) -> String {
        let kept = text.chars().count() * 3 / 4;
        let mask = |(index, letter)| if index < kept { letter } else { 'X' };
        text.chars().enumerate().map(mask).collect()
    }
}

fn find(key: &str, delimiter: &str) -> Result<Option<Value>> {
    look_up(brine_sdk::grains::get, key, delimiter)
}
