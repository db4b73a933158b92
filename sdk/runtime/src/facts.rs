//! What the host knows of itself: grains, pillar and its configuration.

use serde::de::DeserializeOwned;

use crate::host::decode;
use crate::host::facts::{self, Scope};
use crate::{Error, ErrorKind, Map, Result};

macro_rules! scope {
    ($(#[$doc:meta])* $name:ident = $scope:ident) => {
        $(#[$doc])*
        pub mod $name {
            use super::*;

            /// What is under `key`, a path such as `app:port`.
            pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
                lookup(Scope::$scope, stringify!($name), key)
            }

            /// Everything, which takes the pattern `*`.
            pub fn all() -> Result<Map> {
                Ok(get("")?.unwrap_or_default())
            }
        }
    };
}

scope! {
    /// The minion's grains, under `grains:` rules.
    grains = Grains
}
scope! {
    /// The minion's pillar, under `pillar:` rules.
    pillar = Pillar
}
scope! {
    /// The minion's configuration, under `config:` rules.
    config = Config
}

fn lookup<T: DeserializeOwned>(scope: Scope, scope_name: &str, key: &str) -> Result<Option<T>> {
    let Some(bytes) = facts::get(scope, key)? else {
        return Ok(None);
    };
    // Serde's message would quote the value, which may be secret.
    decode(&bytes).map(Some).map_err(|_| {
        let wanted = std::any::type_name::<T>();
        let message = format!("'{key}' in {scope_name} does not fit the type {wanted}");
        Error::new(ErrorKind::Invalid, message)
    })
}
