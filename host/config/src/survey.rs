//! What Brine makes of each option in a master's config, where a start would stop at the first.

use std::path::Path;

use brine_value::Value;

use crate::settings::Settings;
use crate::{Error, MasterConfig};

pub struct Survey {
    /// As it would be without the refused options.
    pub config: MasterConfig,
    pub honoured: Vec<String>,
    pub ignored: Vec<Error>,
    /// Each of these stops the start.
    pub refused: Vec<Error>,
}

impl Survey {
    pub fn of_master(folder: &Path) -> Result<Self, Error> {
        let (mut settings, mut refused) = (Settings::load(folder, "master")?, Vec::new());
        let config = loop {
            let read = MasterConfig::read(settings.clone(), folder);
            match read.and_then(|config| config.common.check_supported().map(|()| config)) {
                Ok(config) => break config,
                Err(error) if error.option().is_some_and(|key| settings.remove(key)) => {
                    refused.push(error)
                }
                Err(error) => return Err(error),
            }
        };
        let ignored = config.common.unknown.clone();
        let is_honoured = |key: &String| ignored.iter().all(|error| error.option() != Some(key));
        let honoured =
            config.common.options.keys().map(Value::to_string).filter(is_honoured).collect();
        Ok(Self { config, honoured, ignored, refused })
    }
}
