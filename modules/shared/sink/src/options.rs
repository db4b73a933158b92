//! Options as people write them: `port: '5432'` is a number, and `pass: 1234` is text.

use std::str::FromStr;
use std::time::Duration;

use brine_sdk::{Context, Map, Result, Value, bail, ensure, files};
use serde::Deserialize;

const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;

/// No error quotes a value, which may be a credential.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Options(pub Map);

impl Options {
    /// Salt's samples write `None` for an option that is not set.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && value.as_str() != Some("None"))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.get(name) {
            Some(several @ (Value::List(_) | Value::Map(_))) => {
                bail!("the option `{name}` must be one value, not {}", several.kind())
            }
            one => Ok(one.map(Value::to_string)),
        }
    }

    pub fn text_or(&self, name: &str, default: &str) -> Result<String> {
        Ok(self.text(name)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn number<T: FromStr>(&self, name: &str, default: T) -> Result<T> {
        let number = self.text(name)?.map_or(Some(default), |text| text.trim().parse().ok());
        number.with_context(|| format!("the option `{name}` must be a number in its range"))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match &*self.text_or(name, "false")?.to_lowercase() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => bail!("the option `{name}` must be True or False"),
        }
    }

    /// In seconds. As for libpq, 0 sets no limit of its own.
    pub fn timeout(&self, name: &str) -> Result<Duration> {
        let seconds = self.number(name, DEFAULT_TIMEOUT_SECONDS)?;
        let seconds = if seconds == 0.0 { DEFAULT_TIMEOUT_SECONDS } else { seconds };
        let timeout = Duration::try_from_secs_f64(seconds).ok();
        timeout.with_context(|| format!("the option `{name}` must be 0 seconds or more"))
    }

    /// The content of the file that the option names.
    pub fn certificates(&self, name: &str) -> Result<Option<String>> {
        let read = self.text(name)?.map(|path| files::read_to_string(&path)).transpose();
        let text = read.with_context(|| format!("the option `{name}`"))?;
        Ok(text.map(|text| text.trim_start_matches('\u{feff}').to_owned()))
    }

    /// For options of Salt's that must not be passed over in silence.
    pub fn refuse(&self, names: &[&str]) -> Result<()> {
        for name in names {
            let is_set = self.get(name).is_some_and(Value::is_truthy);
            ensure!(!is_set, "the option `{name}` is not supported");
        }
        Ok(())
    }

    /// Set when the returner runs on a master.
    pub fn master_id(&self) -> Option<&str> {
        self.get("master_id")?.as_str()
    }
}
