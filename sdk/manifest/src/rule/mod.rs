//! Rules, the one language in which capabilities are requested, granted and capped.
//!
//! A [`Rule`] is written `capability:pattern`. An [`Access`] is one thing that a module tries to
//! do; it is allowed if a rule in each of the three lists covers it.

mod net;
mod root;
mod run;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display, Formatter};
use std::path::{Component, Path};
use std::str::FromStr;

use brine_value::glob;
use serde::{Deserialize, Serialize};

use crate::words::words;

pub use net::{Endpoint, Scheme};
pub use run::Invocation;

pub const MAX_RULE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    capability: Capability,
    pattern: String,
}

words! {
    /// The part of a rule before the colon.
    Capability {
        /// `read:/etc/hosts`: a file, or a folder and all below it.
        Read = "read",
        /// `write:/srv/app`, which includes reading.
        Write = "write",
        /// `run:systemctl restart <unit>`.
        Run = "run",
        /// `net:https://*.example.com`.
        Net = "net",
        /// `grains:os`: a key and all below it; each step is a glob.
        Grains = "grains",
        Pillar = "pillar",
        Config = "config",
        /// `fileserver:app/*`: a glob over `salt://` paths.
        Fileserver = "fileserver",
        /// `call:pkg.*`: a glob over functions.
        Call = "call",
        /// `minion:jobs`: one [`Service`].
        Minion = "minion",
        /// `master:events`: one [`Errand`].
        Master = "master",
    }
}

words! {
    /// What a host does for modules such as `saltutil` and `sys`.
    Service {
        Jobs = "jobs",
        Kill = "kill",
        Refresh = "refresh",
        SetGrains = "set-grains",
        Modules = "modules",
        Schedule = "schedule",
        OverlayPillar = "overlay-pillar",
        Lock = "lock",
    }
}

words! {
    /// What a module may ask of the master, in its minion's name.
    Errand {
        Events = "events",
        MineGet = "mine-get",
        MineSet = "mine-set",
        Publish = "publish",
        Runner = "runner",
    }
}

/// One thing that a module tries to do.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// Paths are compared as written: resolve links and `..` first.
    Read(&'a Path),
    Write(&'a Path),
    Run(&'a Invocation),
    Net(Endpoint<'a>),
    /// Keys are paths such as `app:port`; the empty key is everything.
    Grains(&'a str),
    Pillar(&'a str),
    Config(&'a str),
    Fileserver(&'a str),
    Call(&'a str),
    Minion(Service),
    Master(Errand),
}

#[derive(Debug, thiserror::Error)]
#[error("{rule:?} is no rule: {problem}")]
pub struct InvalidRule {
    rule: String,
    problem: String,
}

impl Rule {
    pub fn capability(&self) -> Capability {
        self.capability
    }

    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    pub fn covers(&self, access: Access) -> bool {
        use Capability as Is;
        let pattern = self.pattern.as_str();
        match (self.capability, access) {
            (Is::Read | Is::Write, Access::Read(path)) | (Is::Write, Access::Write(path)) => {
                path.starts_with(pattern) && is_plain_absolute(path)
            }
            (Is::Run, Access::Run(invocation)) => run::covers(pattern, invocation),
            (Is::Net, Access::Net(endpoint)) => net::covers(pattern, endpoint),
            (Is::Grains, Access::Grains(key))
            | (Is::Pillar, Access::Pillar(key))
            | (Is::Config, Access::Config(key)) => covers_key(pattern, key),
            (Is::Fileserver, Access::Fileserver(path)) => {
                glob::matches(pattern, path) && path.split('/').all(|step| step != "..")
            }
            (Is::Call, Access::Call(function)) => glob::matches(pattern, function),
            (Is::Minion, Access::Minion(service)) => pattern.parse() == Ok(service),
            (Is::Master, Access::Master(errand)) => pattern.parse() == Ok(errand),
            _ => false,
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_RULE_BYTES || text.contains(char::is_control) {
            return Err(format!("write one line of at most {MAX_RULE_BYTES} bytes"));
        }
        let form = || "write capability:pattern, such as read:/etc/hosts".to_owned();
        let (capability, pattern) = text.split_once(':').ok_or_else(form)?;
        let capability = capability.parse()?;
        match capability {
            _ if pattern.is_empty() => return Err(form()),
            Capability::Read | Capability::Write
                if !is_plain_absolute(Path::new(pattern)) || pattern.contains('*') =>
            {
                return Err("name an absolute path without .. or *; a folder covers all below it"
                    .to_owned());
            }
            Capability::Run => run::check(pattern)?,
            Capability::Net => net::check(pattern)?,
            Capability::Minion => drop(pattern.parse::<Service>()?),
            Capability::Master => drop(pattern.parse::<Errand>()?),
            _ => {}
        }
        let pattern = pattern.to_owned();
        Ok(Self { capability, pattern })
    }
}

impl Access<'_> {
    /// A narrow rule that covers this, to suggest in a refusal.
    ///
    /// Errors are stored, so the rule leaves out values that may be secret: a program's
    /// arguments and environment.
    pub fn rule(self) -> Rule {
        let literal = |text: &str| match text {
            "" => "*".to_owned(),
            _ => glob::escape(text).replace(char::is_control, "?"),
        };
        let (capability, pattern) = match self {
            Self::Read(path) => (Capability::Read, nearest_nameable(path)),
            Self::Write(path) => (Capability::Write, nearest_nameable(path)),
            Self::Run(invocation) => (Capability::Run, run::pattern_for(invocation)),
            Self::Net(endpoint) => (Capability::Net, endpoint.to_string()),
            Self::Grains(key) => (Capability::Grains, literal(key)),
            Self::Pillar(key) => (Capability::Pillar, literal(key)),
            Self::Config(key) => (Capability::Config, literal(key)),
            Self::Fileserver(path) => (Capability::Fileserver, literal(path)),
            Self::Call(function) => (Capability::Call, literal(function)),
            Self::Minion(service) => (Capability::Minion, service.to_string()),
            Self::Master(errand) => (Capability::Master, errand.to_string()),
        };
        Rule { capability, pattern }
    }
}

fn is_plain_absolute(path: &Path) -> bool {
    // Not `is_absolute`, which no path is in a guest.
    path.has_root() && path.components().all(|step| step != Component::ParentDir)
}

/// The path itself, or the nearest folder above it that a rule can spell.
fn nearest_nameable(path: &Path) -> String {
    let mut spellings = path.ancestors().filter_map(Path::to_str);
    let nameable = spellings.find(|text| !text.contains(|c: char| c == '*' || c.is_control()));
    nameable.unwrap_or("/").to_owned()
}

fn covers_key(pattern: &str, key: &str) -> bool {
    let mut steps = key.split(':').filter(|_| !key.is_empty());
    pattern.split(':').all(|wanted| match steps.next() {
        Some(step) => glob::matches(wanted, step),
        // `app:*` is all of `app`.
        None => wanted == "*",
    })
}

impl FromStr for Rule {
    type Err = InvalidRule;

    fn from_str(text: &str) -> Result<Self, InvalidRule> {
        Self::parse(text)
            .map_err(|problem| InvalidRule { rule: text.chars().take(200).collect(), problem })
    }
}

impl TryFrom<String> for Rule {
    type Error = InvalidRule;

    fn try_from(text: String) -> Result<Self, InvalidRule> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.capability, self.pattern)
    }
}
