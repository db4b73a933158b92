//! The grains, pillar and configuration that the test has set.

use brine_manifest::Access;

pub use super::generated::facts::facts::Scope;
use super::{Outcome, encode};
use crate::testing::State;
use crate::{Map, Value, map};

pub fn get(scope: Scope, key: &str) -> Outcome<Option<Vec<u8>>> {
    State::with(|state| {
        let (access, facts) = match scope {
            Scope::Grains => (Access::Grains(key), &state.grains),
            Scope::Pillar => (Access::Pillar(key), &state.pillar),
            Scope::Config => (Access::Config(key), &state.config),
        };
        let facts = Value::Map(facts.clone());
        state.permit(access)?;
        match key {
            "" => encode(&facts).map(Some),
            _ => facts.traverse(key, ":").map(encode).transpose(),
        }
    })
}

pub fn set(facts: &mut Map, key: &str, value: Value) {
    let nested = key.rsplit(':').fold(value, |inner, step| map! { step => inner }.into());
    if let Value::Map(nested) = nested {
        brine_value::merge::recurse(facts, nested, false);
    }
}
