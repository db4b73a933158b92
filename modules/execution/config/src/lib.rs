//! The `config` module. Any result may come from pillar, so all are sensitive.

/// Look a setting up in the minion's configuration, its grains and its pillar.
#[brine_sdk::module(requests = ["config:*", "grains:*", "pillar:*"])]
mod config {
    use brine_sdk::value::glob;
    use brine_sdk::value::merge::{self, Strategy};
    use brine_sdk::{Map, Result, Value, config, ensure, grains, pillar};

    /// Return a value from the first that has it: configuration, grains, pillar, pillar's `master`.
    /// With merge=recurse or merge=overwrite, mappings from all of them are combined.
    ///
    ///     brine '*' config.get app:port 8080
    #[function(read_only, sensitive)]
    pub fn get(
        key: &str,
        #[sensitive]
        #[default("")]
        default: Value,
        #[default(":")] delimiter: &str,
        merge: Option<&str>,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_pillar: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_grains: bool,
    ) -> Result<Value> {
        let sources = sources([omit_opts, omit_grains, omit_pillar, omit_master]);
        let find = |map: Map| Value::from(map).traverse(key, delimiter).cloned();
        let found = match merge {
            None => first(sources, find)?,
            Some(strategy) => find(combined(sources, strategy.parse()?)?),
        };
        let is_reference = matches!(&found, Some(Value::Str(text)) if text.starts_with("sdb://"));
        ensure!(!is_reference, "'{key}' is an sdb:// reference, which Brine cannot look up");
        Ok(found.unwrap_or(default))
    }

    /// Return a top-level setting from the first that has it, in the order of config.get.
    /// With wildcard=True, return all that match a glob.
    #[function(read_only, sensitive)]
    pub fn option(
        value: &str,
        #[sensitive] default: Option<Value>,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_grains: bool,
        #[default(false)] omit_pillar: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_all: bool,
        #[default(false)] wildcard: bool,
    ) -> Result<Value> {
        let omitted = [omit_opts, omit_grains, omit_pillar, omit_master];
        let sources = sources(omitted.map(|omit| omit || omit_all));
        if !wildcard {
            let found = first(sources, |mut map| map.swap_remove(value))?;
            return Ok(found.or(default).unwrap_or("".into()));
        }
        let mut found = combined(sources, Strategy::Overwrite)?;
        found.retain(|name, _| glob::matches(value, &name.to_string()));
        Ok(default.filter(|_| found.is_empty()).unwrap_or(found.into()))
    }

    /// Return a top-level setting, with its lists or mappings from configuration and pillar joined.
    #[function(read_only, sensitive)]
    pub fn merge(
        value: &str,
        #[sensitive]
        #[default("")]
        default: Value,
        #[default(false)] omit_opts: bool,
        #[default(false)] omit_master: bool,
        #[default(false)] omit_pillar: bool,
    ) -> Result<Value> {
        let mut joined = Value::Null;
        let order: [(bool, Source); 3] =
            [(omit_opts, config::all), (omit_master, master), (omit_pillar, pillar::all)];
        for (_, source) in order.into_iter().filter(|(omit, _)| !omit) {
            joined = match (joined, source()?.swap_remove(value)) {
                (Value::Null, Some(found)) => found,
                (Value::Map(upper), Some(Value::Map(lower))) => {
                    Value::Map(lower.into_iter().chain(upper).collect())
                }
                (Value::List(items), Some(Value::List(more))) => {
                    items.into_iter().chain(more).collect()
                }
                (earlier, _) => earlier,
            };
        }
        Ok(if joined.is_null() { default } else { joined })
    }

    /// Return the minion's configuration.
    #[function(read_only, sensitive)]
    pub fn items() -> Result<Map> {
        config::all()
    }

    type Source = fn() -> Result<Map>;

    /// The earlier wins.
    const SOURCES: [Source; 4] = [config::all, grains::all, pillar::all, master];

    fn master() -> Result<Map> {
        Ok(match pillar::get("master")? {
            Some(Value::Map(options)) => options,
            _ => Map::new(),
        })
    }

    fn sources(omitted: [bool; 4]) -> Vec<Source> {
        let kept = SOURCES.into_iter().zip(omitted).filter(|(_, omit)| !omit);
        kept.map(|(source, _)| source).collect()
    }

    fn first(sources: Vec<Source>, find: impl Fn(Map) -> Option<Value>) -> Result<Option<Value>> {
        let look_in = |source: Source| source().map(&find).transpose();
        sources.into_iter().find_map(look_in).transpose()
    }

    fn combined(sources: Vec<Source>, strategy: Strategy) -> Result<Map> {
        let mut all = Map::new();
        for source in sources.into_iter().rev() {
            merge::merge(&mut all, source()?, strategy, false);
        }
        Ok(all)
    }
}
