//! The `sys` module, which reads everything from the modules' manifests.

/// Which modules the minion has, and how to call them.
#[brine_sdk::module(requests = ["minion:modules", "minion:refresh"])]
mod sys {
    use std::collections::{BTreeMap, BTreeSet};

    use brine_common::manifests;
    use brine_sdk::manifest::{Function, ParameterStyle};
    use brine_sdk::minion::{self, Stale};
    use brine_sdk::value::glob;
    use brine_sdk::{Map, Result, map};

    /// Return the help of the named modules or functions, or of all. Names may be globs.
    ///
    ///     brine '*' sys.doc cmd 'test.arg*'
    #[function(read_only)]
    pub fn doc(#[variadic] names: &[String]) -> Result<Map> {
        let help = |(name, function): (String, Function)| {
            let module = name.split('.').next().unwrap_or_default();
            let help = format!("{module}.{function}\n\n{}", function.help);
            (name.into(), help.trim_end().into())
        };
        Ok(select(names)?.into_iter().map(help).collect())
    }

    /// List the modules: all, or those that match a name or a glob.
    #[function(read_only)]
    pub fn list_modules(#[variadic] names: &[String]) -> Result<BTreeSet<String>> {
        let module_of = |name: &String| Some(name.split_once('.')?.0.to_owned());
        Ok(select(names)?.keys().filter_map(module_of).collect())
    }

    /// List the functions: all, those of the named modules, or those that match a glob.
    ///
    ///     brine '*' sys.list_functions grains 'cmd.run*'
    #[function(read_only)]
    pub fn list_functions(#[variadic] names: &[String]) -> Result<Vec<String>> {
        Ok(select(names)?.into_keys().collect())
    }

    /// Return the parameters of a function, of a module's functions, or of all.
    #[function(read_only)]
    pub fn argspec(#[default("")] module: String) -> Result<Map> {
        let describe = |(name, function): (String, _)| (name.into(), spec(&function).into());
        Ok(select(&[module])?.into_iter().map(describe).collect())
    }

    /// Ask the master for the newest set of modules.
    pub fn reload_modules() -> Result<bool> {
        minion::refresh(Stale::Modules).map(|()| true)
    }

    /// The functions that any of `names` stands for, by their full names. No name is all of them.
    fn select(names: &[String]) -> Result<BTreeMap<String, Function>> {
        let mut globs: Vec<_> = names.iter().map(|name| glob_for(name)).collect();
        if globs.is_empty() {
            globs.push("*".to_owned());
        }
        let mut selected = BTreeMap::new();
        for module in minion::modules()? {
            for function in manifests::functions(&module)? {
                let name = format!("{module}.{}", function.name);
                if globs.iter().any(|pattern| glob::matches(pattern, &name)) {
                    selected.insert(name, function);
                }
            }
        }
        Ok(selected)
    }

    fn glob_for(name: &str) -> String {
        match name {
            _ if name.is_empty() || name.ends_with('.') => format!("{name}*"),
            _ if name.contains(['*', '.']) => name.to_owned(),
            module => format!("{module}.*"),
        }
    }

    /// Salt's form, in which whatever is empty or false is None.
    fn spec(function: &Function) -> Map {
        let (mut names, mut defaults) = (Vec::new(), Vec::new());
        for parameter in &function.parameters {
            match parameter.style {
                ParameterStyle::Required => {}
                ParameterStyle::Optional => defaults.push(parameter.default.clone()),
                ParameterStyle::Variadic | ParameterStyle::Keywords => continue,
            }
            names.push(&parameter.name);
        }
        let has = |style| function.parameter_of(style).map(|_| true);
        map! {
            "args" => (!names.is_empty()).then_some(names),
            "defaults" => (!defaults.is_empty()).then_some(defaults),
            "varargs" => has(ParameterStyle::Variadic),
            "kwargs" => has(ParameterStyle::Keywords),
        }
    }
}

#[cfg(test)]
mod tests;
