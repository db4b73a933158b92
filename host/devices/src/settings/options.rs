//! Reading options that go by several names, as YAML and rosters deliver them.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use brine_value::{Map, Value, map};

use super::{Checked, InvalidSettings};
use crate::credentials::Secret;

const MAX_SECONDS: f64 = 7.0 * 24.0 * 3600.0;
/// Each wrong one brings the account nearer to being locked.
const MAX_PASSWORDS: usize = 10;

pub struct Options {
    /// Where in the pillar these are.
    place: &'static str,
    entries: Map,
}

impl Options {
    /// What is in `optional_args` counts as if it stood beside them, and wins.
    pub fn of_device(proxy: &Value) -> Checked<Self> {
        let mut entries = match proxy {
            Value::Map(entries) => entries.clone(),
            Value::Null => {
                let fix = "check that the pillar's top file gives it one";
                return Err(InvalidSettings(format!("this device has no `proxy` pillar: {fix}")));
            }
            other => {
                let problem = format!("pillar `proxy` must be a mapping, not {}", other.kind());
                return Err(InvalidSettings(problem));
            }
        };
        let optional = entries.shift_remove("optional_args").unwrap_or_default();
        let mut options = Self { place: "proxy", entries };
        match optional {
            Value::Null => {}
            Value::Map(more) => {
                options.entries.extend(more.into_iter().filter(|(_, value)| is_set(value)));
            }
            other => return Err(options.mistyped("optional_args", "a mapping", &other)),
        }
        Ok(options)
    }

    /// From a mapping, or from `[user@]host[:port]`.
    pub fn of_jump_host(&self) -> Checked<Option<Self>> {
        let entries = match self.find(&["jump_host"]) {
            None => return Ok(None),
            Some((_, Value::Map(entries))) => entries.clone(),
            Some((_, Value::Str(text))) => {
                let (user, place) = text.rsplit_once('@').unwrap_or(("", text));
                let has_port = |(host, _): &(&str, _)| !host.contains(':') || host.ends_with(']');
                let (host, port) = place.rsplit_once(':').filter(has_port).unwrap_or((place, ""));
                map! { "user" => user, "host" => host, "port" => port }
            }
            Some((name, other)) => {
                return Err(self.mistyped(name, "`user@host:port` or a mapping", other));
            }
        };
        Ok(Some(Self { place: "proxy:jump_host", entries }))
    }

    pub fn entries(&self) -> &Map {
        &self.entries
    }

    pub fn text(&self, names: &[&str]) -> Checked<Option<String>> {
        self.parsed(names, "text", |text| Some(text.to_owned()))
    }

    pub fn parsed<T>(
        &self,
        names: &[&str],
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Checked<Option<T>> {
        let Some((name, value)) = self.find(names) else {
            return Ok(None);
        };
        let text = match value {
            Value::Str(text) => text.trim().to_owned(),
            Value::Int(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Bool(flag) => flag.to_string(),
            other => return Err(self.mistyped(name, expected, other)),
        };
        // A URL or `user:password@host` may hold a credential.
        let found = if text.contains('@') { String::new() } else { format!(", not {text:?}") };
        parse(&text).map(Some).ok_or_else(|| self.fault(name, format!("must be {expected}{found}")))
    }

    pub fn flag(&self, names: &[&str]) -> Checked<Option<bool>> {
        self.parsed(names, "True or False", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        })
    }

    pub fn seconds(&self, names: &[&str]) -> Checked<Option<Duration>> {
        self.parsed(names, "a number of seconds, up to a week", |text| {
            let seconds = text.parse().ok().filter(|seconds| *seconds <= MAX_SECONDS)?;
            Duration::try_from_secs_f64(seconds).ok()
        })
    }

    pub fn path(&self, names: &[&str]) -> Checked<Option<PathBuf>> {
        self.parsed(names, "a path", |text| match text.strip_prefix("~/") {
            Some(rest) => Some(std::env::home_dir()?.join(rest)),
            None => Some(text.into()),
        })
    }

    /// One, or a list.
    pub fn secrets(&self, names: &[&str]) -> Checked<Vec<Secret>> {
        let Some((name, value)) = self.find(names) else {
            return Ok(Vec::new());
        };
        let values = value.as_list().unwrap_or(std::slice::from_ref(value));
        if values.len() > MAX_PASSWORDS {
            return Err(self.fault(name, format!("has more than {MAX_PASSWORDS} entries")));
        }
        let secret = |value: &Value| match value {
            // On a command line, the rest would be a second command.
            Value::Str(text) if text.contains(char::is_control) => {
                Err(self.fault(name, "has a line break or another control character in it"))
            }
            Value::Str(text) => Ok(Secret::new(text.clone())),
            Value::Int(digits) => Ok(Secret::new(digits.to_string())),
            other => Err(self.fault(name, format!("reads as {}: put it in quotes", other.kind()))),
        };
        values.iter().filter(|value| is_set(value)).map(secret).collect()
    }

    pub fn fault(&self, name: &str, problem: impl Display) -> InvalidSettings {
        InvalidSettings(format!("pillar `{}:{name}` {problem}", self.place))
    }

    fn mistyped(&self, name: &str, expected: &str, found: &Value) -> InvalidSettings {
        self.fault(name, format!("must be {expected}, not {}", found.kind()))
    }

    fn find<'a>(&self, names: &[&'a str]) -> Option<(&'a str, &Value)> {
        let mut named = names.iter().filter_map(|name| Some((*name, self.entries.get(*name)?)));
        named.find(|(_, value)| is_set(value))
    }
}

/// Templates leave an option empty where they have nothing to say.
fn is_set(value: &Value) -> bool {
    !value.is_null() && value.as_str() != Some("")
}
