//! The `state` module: from SLS files to a plan, and from the plan to results.
//!
//! `tree` reads the files into Salt's high data, `plan` turns that into states in their order,
//! and `run` calls each state's function. Jinja is the `template` module's work.

mod functions;
mod plan;
mod problems;
mod request;
mod run;
#[cfg(test)]
mod tests;
mod tree;
mod variables;

/// Bring a minion into the state that SLS files describe.
#[brine_sdk::module(requests = [
    "call:*",
    "config:*",
    "grains:*",
    "pillar:test",
    "fileserver:*",
    "read:/",
    "minion:modules",
    "minion:refresh",
    "minion:lock",
    "minion:overlay-pillar",
])]
mod state {
    use brine_sdk::{Map, Value, map};

    use crate::request::{Request, Wanted, answer};
    use crate::tree::High;

    /// Apply the named SLS files, or without any, those that the top file gives this minion.
    /// Takes test, pillar, saltenv, exclude, queue and concurrent.
    ///
    ///     brine '*' state.apply nginx,users test=True pillar='{nginx: {port: 8080}}'
    pub fn apply(mods: Option<Value>, #[keywords] options: Map) -> Value {
        match mods.filter(Value::is_truthy) {
            Some(mods) => sls(mods, options),
            None => highstate(options),
        }
    }

    /// Report what state.apply would change, and change nothing.
    pub fn test(mods: Option<Value>, #[keywords] mut options: Map) -> Value {
        options.insert("test".into(), true.into());
        apply(mods, options)
    }

    /// Apply the SLS files that the top file gives this minion.
    pub fn highstate(#[keywords] options: Map) -> Value {
        answer(|| Request::to_run(options)?.apply(Wanted::Top(None), None))
    }

    /// Apply the SLS files that another top file gives this minion.
    pub fn top(topfn: &str, #[keywords] options: Map) -> Value {
        answer(|| Request::to_run(options)?.apply(Wanted::Top(Some(topfn)), None))
    }

    /// Apply the named SLS files. Names are separated by commas, and may be globs.
    pub fn sls(mods: Value, #[keywords] options: Map) -> Value {
        answer(|| Request::to_run(options)?.apply(Wanted::Named(&mods), None))
    }

    /// Apply one id of the named SLS files, after what it requires.
    ///
    ///     brine '*' state.sls_id nginx-config nginx
    pub fn sls_id(id_: &str, mods: Value, #[keywords] options: Map) -> Value {
        answer(|| Request::to_run(options)?.apply(Wanted::Named(&mods), Some(id_)))
    }

    /// Apply one state function, with its arguments as keywords.
    ///
    ///     brine '*' state.single pkg.installed vim
    pub fn single(
        fun: &str,
        name: &str,
        #[sensitive]
        #[keywords]
        mut arguments: Map,
    ) -> Value {
        let options = arguments.extract_if(.., |key, _| Request::takes_for_single(key)).collect();
        let items: Value = arguments.into_iter().map(|entry| Map::from([entry])).collect();
        high(map! { name => map! { fun => items } }, options)
    }

    /// Apply states that are given as data, in the form of an SLS file.
    pub fn high(#[sensitive] data: Map, #[keywords] options: Map) -> Value {
        answer(|| Request::to_run(options)?.apply(Wanted::Data(data), None))
    }

    /// Show the named SLS files as rendered, with what they include.
    #[function(sensitive)]
    pub fn show_sls(mods: Value, #[keywords] options: Map) -> Value {
        answer(|| Request::to_show(options)?.high(Wanted::Named(&mods)).map(High::into_value))
    }

    /// Show the SLS files that the top file gives this minion, as rendered.
    #[function(sensitive)]
    pub fn show_highstate(#[keywords] options: Map) -> Value {
        answer(|| Request::to_show(options)?.high(Wanted::Top(None)).map(High::into_value))
    }

    /// Show the states of the named SLS files, in the order in which they would run.
    #[function(sensitive)]
    pub fn show_low_sls(mods: Value, #[keywords] options: Map) -> Value {
        answer(|| Request::to_show(options)?.low(Wanted::Named(&mods)))
    }

    /// Show the states of a highstate, in the order in which they would run.
    #[function(sensitive)]
    pub fn show_lowstate(#[keywords] options: Map) -> Value {
        answer(|| Request::to_show(options)?.low(Wanted::Top(None)))
    }

    /// Show which SLS files the top file gives this minion, by environment.
    #[function(sensitive)]
    pub fn show_top(#[keywords] options: Map) -> Value {
        answer(|| Request::to_show(options)?.top())
    }

    /// Report whether the named SLS files exist and render.
    pub fn sls_exists(mods: Value, #[keywords] options: Map) -> bool {
        Request::to_show(options).and_then(|request| request.high(Wanted::Named(&mods))).is_ok()
    }
}
