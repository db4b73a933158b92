//! What Brine makes of each option in a role's config, where a start would stop at the first.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_value::Value;

use crate::settings::Settings;
use crate::{Common, Error, MasterConfig, MinionConfig, ProxyConfig};

pub struct Survey {
    pub files: BTreeSet<PathBuf>,
    pub honoured: Vec<String>,
    pub ignored: Vec<Error>,
    /// Each of these stops the start.
    pub refused: Vec<Error>,
}

/// Each gives the config too, as it would be without the refused options.
impl Survey {
    pub fn of_master(folder: &Path) -> Result<(Self, MasterConfig), Error> {
        Self::of(folder, "master", MasterConfig::read, |config| &config.common)
    }

    pub fn of_minion(folder: &Path) -> Result<(Self, MinionConfig), Error> {
        Self::of(folder, "minion", MinionConfig::read_own, |config| &config.common)
    }

    pub fn of_proxy(folder: &Path) -> Result<(Self, ProxyConfig), Error> {
        Self::of(folder, "proxy", ProxyConfig::read, |config| &config.minion.common)
    }

    fn of<C>(
        folder: &Path,
        role: &str,
        read: fn(Settings, &Path) -> Result<C, Error>,
        common: fn(&C) -> &Common,
    ) -> Result<(Self, C), Error> {
        let mut settings = Settings::load(folder, role)?;
        let (files, mut refused) = (settings.files(), Vec::new());
        let config = loop {
            let read = read(settings.clone(), folder);
            match read.and_then(|config| common(&config).check_supported().map(|()| config)) {
                Ok(config) => break config,
                Err(error) if error.option().is_some_and(|key| settings.remove(key)) => {
                    refused.push(error)
                }
                Err(error) => return Err(error),
            }
        };
        let Common { options, unknown: ignored, .. } = common(&config).clone();
        let is_honoured = |key: &String| ignored.iter().all(|error| error.option() != Some(key));
        let honoured = options.keys().map(Value::to_string).filter(is_honoured).collect();
        Ok((Self { files, honoured, ignored, refused }, config))
    }
}
