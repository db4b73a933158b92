//! The `pillar` module. Every result is sensitive, and so is a default, which stands in for one.

/// Read the data that the master holds for this minion alone.
#[brine_sdk::module(requests = ["pillar:*", "config:pillar_merge_lists", "minion:refresh"])]
mod pillar {
    use brine_common::arguments::{look_up, refuse_all};
    use brine_sdk::minion::{self, Stale};
    use brine_sdk::value::merge;
    use brine_sdk::{Map, Result, Value, bail, config, pillar};

    /// Return a value from the pillar that the minion holds.
    /// With merge=True, it is laid over the default, a mapping or a list.
    ///
    ///     brine '*' pillar.get app:port 8080
    #[function(read_only, sensitive, alias = "fetch")]
    pub fn get(
        key: &str,
        #[sensitive]
        #[default("")]
        default: Value,
        #[default(false)] merge: bool,
        merge_nested_lists: Option<bool>,
        #[default(":")] delimiter: &str,
        _unmask: Option<bool>,
    ) -> Result<Value> {
        Ok(match (default, find(key, delimiter)?) {
            (Value::Map(mut lower), Some(Value::Map(upper))) if merge => {
                let merge_lists = match merge_nested_lists {
                    Some(chosen) => chosen,
                    None => config::get("pillar_merge_lists")?.unwrap_or(false),
                };
                merge::recurse(&mut lower, upper, merge_lists);
                lower.into()
            }
            (Value::List(mut lower), Some(Value::List(mut upper))) if merge => {
                upper.retain(|item| !lower.contains(item));
                lower.extend(upper);
                lower.into()
            }
            (default, found) => found.unwrap_or(default),
        })
    }

    /// Return the named values from the pillar that the minion holds.
    #[function(read_only, sensitive)]
    pub fn item(
        #[variadic] args: &[String],
        #[sensitive]
        #[default("")]
        default: Value,
        #[default(":")] delimiter: &str,
        _unmask: Option<bool>,
        #[keywords] refused: &Map,
    ) -> Result<Map> {
        refuse_all(refused)?;
        let value = |key| Ok(find(key, delimiter)?.unwrap_or_else(|| default.clone()));
        let entry = |key| value(key).map(|value| (key.into(), value));
        args.iter().map(String::as_str).map(entry).collect()
    }

    /// Refresh the pillar, and return all of it, with `pillar` laid over it.
    /// Given names, do what pillar.item does.
    #[function(sensitive, alias = "data")]
    pub fn items(
        #[variadic] args: &[String],
        #[sensitive] pillar: Option<Map>,
        _unmask: Option<bool>,
        #[keywords] refused: &Map,
    ) -> Result<Map> {
        refuse_all(refused)?;
        if !args.is_empty() && pillar.is_none() {
            return item(args, "".into(), ":", None, refused);
        }
        minion::refresh(Stale::Pillar)?;
        let mut all = pillar::all()?;
        merge::recurse(&mut all, pillar.unwrap_or_default(), false);
        if args.is_empty() {
            return Ok(all);
        }
        let all = Value::from(all);
        let value = |key: &str| all.traverse(key, ":").cloned().unwrap_or("".into());
        Ok(args.iter().map(|key| (key.into(), value(key))).collect())
    }

    /// Refresh the pillar, and list its top-level keys.
    #[function(sensitive)]
    pub fn ls(
        #[variadic] args: &[String],
        #[sensitive] pillar: Option<Map>,
        unmask: Option<bool>,
        #[keywords] refused: &Map,
    ) -> Result<Vec<Value>> {
        Ok(items(args, pillar, unmask, refused)?.into_keys().collect())
    }

    /// Refresh the pillar, and return it with the type of each value in the value's place.
    #[function(sensitive)]
    pub fn obfuscate(
        #[variadic] args: &[String],
        #[sensitive] pillar: Option<Map>,
        unmask: Option<bool>,
        #[keywords] refused: &Map,
    ) -> Result<Value> {
        Ok(types_of(items(args, pillar, unmask, refused)?.into()))
    }

    /// Return the pillar that the minion holds, or one top-level value, without a refresh.
    #[function(read_only, sensitive)]
    pub fn raw(key: Option<&str>, _unmask: Option<bool>) -> Result<Value> {
        let mut all = pillar::all()?;
        Ok(match key.filter(|key| !key.is_empty()) {
            Some(key) => all.swap_remove(key).unwrap_or(Map::new().into()),
            None => all.into(),
        })
    }

    /// List the keys of a mapping in the pillar.
    #[function(read_only, sensitive)]
    pub fn keys(
        key: &str,
        #[default(":")] delimiter: &str,
        _unmask: Option<bool>,
    ) -> Result<Vec<Value>> {
        match find(key, delimiter)? {
            Some(Value::Map(map)) => Ok(map.into_keys().collect()),
            Some(other) => bail!("'{key}' in the pillar is {}, not a mapping", other.kind()),
            None => bail!("the pillar has no key '{key}'"),
        }
    }

    /// Return the entry of a table whose key, a glob, matches a value in the pillar.
    ///
    ///     brine '*' pillar.filter_by '{web: 80, db: 5432}' role
    #[function(read_only, sensitive)]
    pub fn filter_by(
        lookup_dict: &Map,
        pillar: &str,
        #[sensitive] merge: Option<&Value>,
        #[default("default")] default: &Value,
        base: Option<&Value>,
    ) -> Result<Value> {
        let selector = find(pillar, ":")?;
        Ok(merge::filter_by(lookup_dict, selector.as_ref(), merge, default, base)?)
    }

    fn find(key: &str, delimiter: &str) -> Result<Option<Value>> {
        look_up(pillar::get, key, delimiter)
    }

    fn types_of(value: Value) -> Value {
        match value {
            Value::Map(map) => {
                Value::Map(map.into_iter().map(|(key, value)| (key, types_of(value))).collect())
            }
            Value::List(items) => items.into_iter().map(types_of).collect(),
            Value::Null => "<NoneType>".into(),
            Value::Bool(_) => "<bool>".into(),
            Value::Int(_) => "<int>".into(),
            Value::Float(_) => "<float>".into(),
            Value::Str(_) => "<str>".into(),
            Value::Bytes(_) => "<bytes>".into(),
        }
    }
}
