//! Command lines for `systemctl`, and the names of units.

use brine_sdk::process::{Command, Output};
use brine_sdk::{Result, bail, ensure};

const UNIT_TYPES: &str = "service socket device mount automount swap target path timer slice scope";

pub struct Systemctl(Command);

/// A unit's full name, such as `nginx.service`.
pub struct Unit(String);

impl Systemctl {
    pub fn new(verb: &str) -> Self {
        Self(Command::new("systemctl").arg(verb))
    }

    pub fn flag(self, flag: &str) -> Self {
        self.flag_if(true, flag)
    }

    pub fn flag_if(self, condition: bool, flag: &str) -> Self {
        Self(self.0.args(condition.then_some(flag)))
    }

    pub fn root(self, root: Option<&str>) -> Self {
        Self(self.0.args(root.map(|root| format!("--root={root}"))))
    }

    pub fn on(self, unit: &Unit) -> Self {
        Self(self.0.args(["--", &unit.0]))
    }

    pub fn run(self) -> Result<Output> {
        self.0.run()
    }

    /// What it prints. A failure is an error in its own words.
    pub fn text(self) -> Result<String> {
        let output = self.run()?;
        match output.stderr_text().trim() {
            complaint if !output.success() && !complaint.is_empty() => bail!("{complaint}"),
            _ => Ok(output.check()?.stdout_text().trim().to_owned()),
        }
    }
}

impl Unit {
    pub fn named(name: &str) -> Result<Self> {
        ensure!(!name.is_empty(), "the service's name is empty");
        let is_type = |suffix| UNIT_TYPES.split(' ').any(|known| known == suffix);
        Ok(Self(match name.rsplit_once('.') {
            Some((_, suffix)) if is_type(suffix) => name.to_owned(),
            _ => format!("{name}.service"),
        }))
    }

    pub fn property(&self, name: &str) -> Result<String> {
        let show = Systemctl::new("show").flag(&format!("--property={name}"));
        show.flag("--value").on(self).text()
    }

    pub fn is_the_minion(&self) -> bool {
        matches!(short_name(&self.0), "brine-minion" | "salt-minion")
    }
}

pub fn short_name(unit: &str) -> &str {
    unit.strip_suffix(".service").unwrap_or(unit)
}
