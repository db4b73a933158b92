//! Finding the states that a requisite names.

use brine_sdk::value::glob;
use indexmap::IndexMap;

use super::requisite::Requisite;
use super::state::State;
use crate::problems::Problems;
use crate::tree::is_glob;

/// States' positions by a module, `id` or `sls`, and then by what follows that in a requisite.
pub struct Index<'a> {
    states: &'a [State],
    scopes: IndexMap<&'a str, IndexMap<&'a str, Vec<usize>>>,
}

impl<'a> Index<'a> {
    /// `files` lets a requisite name an SLS that has no states.
    pub fn new(states: &'a [State], files: &'a [String]) -> Self {
        let empty = files.iter().map(|sls| (&**sls, Vec::new())).collect();
        let mut scopes = IndexMap::from([("sls", empty)]);
        for (position, state) in states.iter().enumerate() {
            let (module, id, name) = (&*state.module, &*state.id, &*state.name);
            let files =
                [&state.sls].into_iter().chain(&state.included_from).map(|sls| ("sls", &**sls));
            for (scope, key) in
                [(module, id), (module, name), ("id", id), ("id", name)].into_iter().chain(files)
            {
                let keys: &mut IndexMap<_, Vec<_>> = scopes.entry(scope).or_default();
                let found = keys.entry(key).or_default();
                if found.last() != Some(&position) {
                    found.push(position);
                }
            }
        }
        Self { states, scopes }
    }

    /// The states that `owner`'s requisite names. If there are none, that is a problem.
    pub fn resolve(
        &self,
        requisite: &Requisite,
        owner: &State,
        problems: &mut Problems,
    ) -> Vec<usize> {
        let Requisite { keyword, target, site, .. } = requisite;
        let scope = requisite.scope();
        let Some(mut found) = self.find(scope, target) else {
            let message = std::fmt::from_fn(|f| {
                let (name, sls, hint) = (&owner.name, &owner.sls, self.hint(scope, target));
                write!(
                    f,
                    "Referenced state does not exist for requisite [{keyword}: ({scope}: {target})] in state [{name}] in SLS [{sls}]{hint}"
                )
            });
            problems.at(site, target, message);
            return Vec::new();
        };
        // The `_in` forms take an id over a name, and an SLS without its includes.
        let is_direct = |&position: &usize| match scope {
            "sls" => is_glob(target) || self.states[position].sls == *target,
            _ => self.states[position].id == *target,
        };
        if keyword.is_reversed && (scope == "sls" || found.iter().any(is_direct)) {
            found.retain(is_direct);
        }
        found
    }

    fn find(&self, scope: &str, target: &str) -> Option<Vec<usize>> {
        let keys = self.scopes.get(scope);
        if !is_glob(target) {
            return keys?.get(target).cloned();
        }
        let matching = keys
            .into_iter()
            .flatten()
            .filter(|(key, _)| **key == target || glob::matches(target, key));
        let mut found: Vec<usize> =
            matching.flat_map(|(_, positions)| positions).copied().collect();
        found.sort_unstable();
        found.dedup();
        (scope == "sls" || !found.is_empty()).then_some(found)
    }

    fn hint(&self, scope: &str, target: &str) -> String {
        let keys = |scope| self.scopes.get(scope).into_iter().flatten();
        match keys("id").find(|(key, _)| **key == target).and_then(|(_, found)| found.first()) {
            Some(&other) => format!("; did you mean '{}: {target}'?", self.states[other].module),
            None => brine_sdk::state::hint(target, keys(scope).map(|(key, _)| *key)),
        }
    }
}
