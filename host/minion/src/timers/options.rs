//! Reading a job's or a beacon's options. They may be pillar, so no error quotes a value.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use brine_value::{Map, Value};

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST_SECONDS: f64 = 10.0 * 366.0 * 86_400.0;

/// The options that nobody has taken yet.
pub struct Options {
    pub left: Map,
    asked_for: Vec<&'static str>,
}

impl Options {
    pub fn new(left: Map) -> Self {
        Self { left, asked_for: Vec::new() }
    }

    /// An empty option is an absent one.
    pub fn take(&mut self, name: &'static str) -> Option<Value> {
        self.asked_for.push(name);
        self.left.shift_remove(name).filter(|value| !value.is_null())
    }

    pub fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.take(name).map(|value| flag(name, &value)).transpose()
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        match self.take(name) {
            None => Ok(None),
            Some(Value::Str(text)) => Ok(Some(text)),
            Some(other) => bail!("`{name}` must be text, not {}", other.kind()),
        }
    }

    pub fn map(&mut self, name: &'static str) -> Result<Map> {
        match self.take(name) {
            None => Ok(Map::new()),
            Some(Value::Map(map)) => Ok(map),
            Some(other) => bail!("`{name}` must be a mapping, not {}", other.kind()),
        }
    }

    /// A number of units of `seconds` each.
    pub fn span(&mut self, name: &'static str, seconds: f64) -> Result<Option<Duration>> {
        self.take(name).map(|value| span(name, &value, seconds)).transpose()
    }

    pub fn refuse_the_rest(&self) -> Result<()> {
        let Some(name) = self.left.keys().next().map(Value::to_string) else {
            return Ok(());
        };
        let near = brine_value::nearest(&name, self.asked_for.iter().copied());
        let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        bail!("there is no option `{name}`{hint}")
    }
}

pub fn flag(name: &str, value: &Value) -> Result<bool> {
    match value.to_string().to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(anyhow!("`{name}` must be True or False")),
    }
}

pub fn span(name: &str, value: &Value, unit_seconds: f64) -> Result<Duration> {
    let seconds = value.to_string().parse().ok().map(|count: f64| count * unit_seconds);
    let seconds = seconds.filter(|seconds| (0.0..LONGEST_SECONDS).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .with_context(|| format!("`{name}` must be a number, from 0 to ten years' worth"))
}

pub fn interval(span: Duration) -> Result<Duration> {
    ensure!(span >= SHORTEST, "the interval must be at least {SHORTEST:?}");
    Ok(span)
}
