//! The `mine` module.

mod definition;

/// Put results aside on the master, and read those of other minions.
#[brine_sdk::module(requests = [
    "master:mine-get",
    "master:mine-set",
    "config:mine_functions",
    "pillar:mine_functions",
    "pillar:master:mine_functions",
    "grains:id",
    "minion:modules",
    "call:*",
])]
mod mine {
    use brine_common::manifests;
    use brine_sdk::calls::Call;
    use brine_sdk::master::{self, Target};
    use brine_sdk::{Map, Result, Value, ensure, grains, map};

    use crate::definition::{Definition, by_name, configured};

    /// Return what the targets have put in the mine. With several names, it is by name first.
    ///
    ///     brine web1 mine.get 'role:db' network.ip_addrs tgt_type=grain
    #[function(read_only)]
    pub fn get(
        tgt: Value,
        fun: Value,
        #[default("glob")] tgt_type: &str,
        #[default(false)] exclude_minion: bool,
    ) -> Result<Map> {
        let excluded: Option<Value> = if exclude_minion { grains::get("id")? } else { None };
        let read = |name: &str| -> Result<Map> {
            let mut values = master::mine_get(Target { expression: &tgt, kind: tgt_type }, name)?;
            values.retain(|id, _| Some(id) != excluded.as_ref());
            Ok(values)
        };
        let names: Vec<_> = match (fun.as_list(), fun.to_string()) {
            (Some(names), _) => names.iter().map(Value::to_string).collect(),
            (None, names) if names.contains(',') => names.split(',').map(str::to_owned).collect(),
            (None, name) => return read(&name),
        };
        let mut found = Map::new();
        for name in names {
            let values = read(&name)?;
            found.extend((!values.is_empty()).then(|| (name.into(), values.into())));
        }
        Ok(found)
    }

    /// Run a function, and put its result in the mine. With mine_function, `name` is an alias;
    /// allow_tgt and allow_tgt_type say who may read it.
    ///
    ///     brine db1 mine.send rack mine_function=grains.get key=rack allow_tgt='web*'
    pub fn send(
        name: &str,
        #[sensitive]
        #[variadic]
        args: Vec<Value>,
        #[sensitive]
        #[keywords]
        kwargs: Map,
    ) -> Result<bool> {
        let entry = Definition::new(name, args, kwargs).entry()?;
        master::mine_set(&map! { name => entry }, false).map(|()| true)
    }

    /// Run the mine_functions of the configuration and pillar, or the ones given, and store their
    /// results. With clear=True, all other entries go.
    pub fn update(
        #[default(false)] clear: bool,
        mine_functions: Option<Value>,
    ) -> Result<Option<bool>> {
        let functions = mine_functions.filter(Value::is_truthy).map_or_else(configured, by_name)?;
        if functions.is_empty() && !clear {
            return Ok(None);
        }
        let (mut entries, mut failures) = (Map::new(), Vec::new());
        for (name, arguments) in functions {
            let definition = Definition::read(&name.to_string(), arguments);
            let Call { positional, keywords, .. } = &definition.call;
            match definition.entry() {
                Ok(entry) => drop(entries.insert(name, entry)),
                Err(error) if positional.is_empty() && keywords.is_empty() => {
                    failures.push(format!("{name} ({error})"));
                }
                // The reason may quote arguments, which may be pillar.
                Err(_) => failures.push(format!("{name} (call its function to see why)")),
            }
        }
        master::mine_set(&entries, clear)?;
        ensure!(failures.is_empty(), "the mine was updated, but for {}", failures.join(", "));
        Ok(Some(true))
    }

    /// Take one of this minion's entries out of the mine.
    pub fn delete(fun: &str) -> Result<bool> {
        master::mine_set(&map! { fun => Value::Null }, false).map(|()| true)
    }

    /// Take all of this minion's entries out of the mine.
    pub fn flush() -> Result<bool> {
        master::mine_set(&Map::new(), true).map(|()| true)
    }

    /// Return the mine_functions whose function this minion has.
    #[function(read_only, sensitive)]
    pub fn valid() -> Result<Option<Map>> {
        let mut functions = configured()?;
        if functions.is_empty() {
            return Ok(None);
        }
        functions.retain(|name, arguments| {
            let call = Definition::read(&name.to_string(), arguments.clone()).call;
            let exists = manifests::function(&call.function).is_some();
            if *name != Value::from(&call.function) {
                let keywords =
                    call.keywords.into_iter().map(|(key, value)| map! { key => value }.into());
                let all: Value = call.positional.into_iter().chain(keywords).collect();
                *arguments = map! { call.function => all }.into();
            }
            exists
        });
        Ok(Some(functions))
    }
}
