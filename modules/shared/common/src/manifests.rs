//! Other modules' functions. It takes `minion:modules`.

use brine_sdk::manifest::Function;
use brine_sdk::{Result, minion};
use serde::Deserialize;

/// Reading a whole manifest would bring the parser of rules into the module.
#[derive(Deserialize)]
struct Manifest {
    functions: Vec<Function>,
}

pub fn functions(module: &str) -> Result<Vec<Function>> {
    minion::manifest::<Manifest>(module).map(|manifest| manifest.functions)
}

/// `path` is `module.function`. `None` if the minion does not have it.
pub fn function(path: &str) -> Option<Function> {
    let (module, name) = path.split_once('.')?;
    functions(module).ok()?.into_iter().find(|function| function.name == name)
}
