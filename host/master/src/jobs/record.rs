//! What a job's record says of its arguments, and whether it keeps a result.

use brine_model::Call;
use brine_registry::Catalog;
use brine_target::Expression;
use brine_value::Value;

pub fn shown_arguments(calls: &[Call], catalog: &Catalog) -> Vec<Value> {
    match calls {
        [call] => shown(call, catalog),
        compound => compound.iter().map(|call| shown(call, catalog).into()).collect(),
    }
}

/// Minions may have different releases; where those disagree, everything is withheld.
fn shown(call: &Call, catalog: &Catalog) -> Vec<Value> {
    let (name, function) = call.split();
    let module = catalog.modules.get(name);
    let rolled_out = module.and_then(|module| module.release(module.rollout.as_ref()?.digest));
    let releases = catalog.current(name).into_iter().chain(rolled_out);
    let mut versions = releases
        .filter_map(|release| release.manifest.function(function))
        .map(|f| call.shown(Some(f)));
    let agreed = versions.next().filter(|first| versions.all(|other| other == *first));
    agreed.unwrap_or_else(|| call.shown(None))
}

/// Whether some function is read-only in no release.
pub fn is_journaled(calls: &[Call], catalog: &Catalog) -> bool {
    calls.iter().map(Call::split).any(|(name, function)| {
        let releases = catalog.modules.get(name).into_iter().flat_map(|module| &module.releases);
        !releases.filter_map(|release| release.manifest.function(function)).any(|it| it.read_only)
    })
}

/// For minions that cannot say so themselves.
pub fn has_sensitive_result(function: &str, catalog: &Catalog) -> bool {
    let (module, function) = function.split_once('.').unwrap_or_default();
    let known = catalog.current(module).and_then(|release| release.manifest.function(function));
    known.map_or(module == "pillar", |function| function.sensitive)
}

/// For the audit record.
pub fn describe(functions: &[String], target: &Expression) -> String {
    format!("{} on {} '{}'", functions.join(","), target.kind, target.text)
}
