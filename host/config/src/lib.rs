//! Salt's configuration files, under Salt's option names and with its defaults.

mod acl;
mod common;
mod layout;
mod master;
mod masters;
mod minion;
mod proxy;
mod settings;
mod survey;
mod syndic;
#[cfg(test)]
mod tests;
mod unsupported;

use std::path::PathBuf;

pub use acl::Acl;
pub use common::{Common, LogFormat, LogLevel, Sources, TREE_OPTIONS};
pub use layout::{Folders, default_folder, is_set_up, users_cache, users_state};
pub use master::{EventConfig, MasterConfig, PostgresUrl};
pub use masters::{Failover, MasterAddress, MasterEntry, Masters};
pub use minion::MinionConfig;
pub use proxy::{MAX_DEVICES, ProxyConfig, device_ids};
pub use settings::read_yaml;
pub use survey::Survey;
pub use syndic::{Enrolment, UpperMaster};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{file}: {problem}")]
    File { file: PathBuf, problem: String },
    #[error("{file}: {key}: {problem}")]
    Option { file: PathBuf, key: String, problem: String },
}

impl Error {
    fn option(&self) -> Option<&str> {
        match self {
            Self::File { .. } => None,
            Self::Option { key, .. } => Some(key),
        }
    }
}
