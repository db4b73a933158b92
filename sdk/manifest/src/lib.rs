//! What a module declares about itself: its functions, and the capabilities that it requests.
//!
//! The SDK derives a [`Manifest`] from the source and embeds it in the component, so help and
//! argument checks need no instance.

mod function;
mod limits;
mod name;
pub mod rule;
mod words;

use serde::{Deserialize, Serialize};

pub use function::{Function, Parameter, ParameterKind, ParameterStyle};
pub use limits::Limits;
pub use name::{InvalidName, ModuleName, Version};
pub use rule::{Access, Capability, Rule};

/// The custom section that holds the manifest, as JSON.
pub const SECTION: &str = "brine-manifest";

pub const MAX_MANIFEST_BYTES: usize = 1 << 20;
pub const MAX_REQUESTS: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub name: ModuleName,
    pub version: Version,
    pub kind: Kind,
    #[serde(default)]
    pub help: String,
    #[serde(default)]
    pub encoding: Encoding,
    #[serde(default)]
    pub requests: Vec<Rule>,
    pub functions: Vec<Function>,
}

words::words! {
    /// The world that a component implements.
    Kind {
        Execution = "execution",
        /// It serves one device, and reaches nothing else.
        Driver = "driver",
        /// It stores results and events somewhere.
        Returner = "returner",
    }
}

/// How values cross into and out of the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    Msgpack,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidManifest {
    #[error("the manifest is larger than {MAX_MANIFEST_BYTES} bytes")]
    TooLarge,
    #[error("the manifest requests more than {MAX_REQUESTS} rules")]
    TooManyRequests,
    #[error("a {0} cannot request `{1}:` rules")]
    RequestBeyondKind(Kind, Capability),
    #[error("the module has more than one manifest")]
    Doubled,
    #[error("the manifest is malformed: {0}")]
    Malformed(serde_json::Error),
    #[error("function {function:?} in the manifest {problem}")]
    Function { function: String, problem: String },
}

impl From<serde_json::Error> for InvalidManifest {
    fn from(cause: serde_json::Error) -> Self {
        Self::Malformed(cause)
    }
}

impl Kind {
    fn may_request(self, capability: Capability) -> bool {
        use Capability::{Net, Read, Run, Write};
        match self {
            Self::Execution => true,
            Self::Driver => false,
            Self::Returner => matches!(capability, Read | Write | Run | Net),
        }
    }

    /// Why a module of this kind cannot have a function of this name, if it cannot.
    pub fn problem_with(self, function: &str) -> Option<String> {
        match self {
            Self::Execution if function.contains('.') => {
                Some("has a dot in its name, which only a driver's may have".to_owned())
            }
            Self::Returner => Some("cannot be called: a returner has no functions".to_owned()),
            _ => None,
        }
    }
}

impl Manifest {
    pub fn from_json(json: &[u8]) -> Result<Self, InvalidManifest> {
        if json.len() > MAX_MANIFEST_BYTES {
            return Err(InvalidManifest::TooLarge);
        }
        // A linker joins sections of one name, so two manifests can arrive as one section.
        let mut documents = serde_json::Deserializer::from_slice(json).into_iter::<Self>();
        if let (Some(Ok(_)), Some(Ok(_))) = (documents.next(), documents.next()) {
            return Err(InvalidManifest::Doubled);
        }
        let manifest: Self = serde_json::from_slice(json)?;
        manifest.validate()?;
        Ok(manifest)
    }

    pub fn validate(&self) -> Result<(), InvalidManifest> {
        if self.requests.len() > MAX_REQUESTS {
            return Err(InvalidManifest::TooManyRequests);
        }
        let mut requested = self.requests.iter().map(Rule::capability);
        if let Some(unfit) = requested.find(|capability| !self.kind.may_request(*capability)) {
            return Err(InvalidManifest::RequestBeyondKind(self.kind, unfit));
        }
        let mut names = std::collections::HashSet::new();
        for function in &self.functions {
            let repeated = !names.insert(&function.name);
            let problem = repeated.then(|| "is listed twice".to_owned());
            if let Some(problem) = problem
                .or_else(|| function.problem())
                .or_else(|| self.kind.problem_with(&function.name))
            {
                let function = function.name.clone();
                return Err(InvalidManifest::Function { function, problem });
            }
        }
        Ok(())
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    pub fn requests(&self, capability: Capability) -> bool {
        self.requests.iter().any(|rule| rule.capability() == capability)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_defaults_in_a_manifest_are_limited() {
        let manifest = |[name, version, function, parameter, depth]: [usize; 5]| {
            let [name, version, function, parameter] =
                [name, version, function, parameter].map(|length| "a".repeat(length));
            let default = "[".repeat(depth) + "0" + &"]".repeat(depth);
            let json = format!(
                r#"{{"name": "{name}", "version": "{version}", "kind": "driver", "functions": [{{
                    "name": "{function}",
                    "parameters": [{{"name": "{parameter}", "default": {default}}}]
                }}]}}"#
            );
            Manifest::from_json(json.as_bytes())
        };
        let limits = [64, 64, 64, 64, 32];
        manifest(limits).unwrap();
        for index in 0..limits.len() {
            let mut sizes = limits;
            sizes[index] += 1;
            assert!(manifest(sizes).is_err(), "{sizes:?}");
        }
    }
}
