//! Rosters: which devices there are, and what is known of each before anything is dialled.
//!
//! A roster holds credentials, so errors name files, lines, devices and options, and no value.

mod ansible;
mod entry;
mod file;
mod pillar;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use brine_model::MinionId;
use brine_value::Value;
use indexmap::IndexMap;

pub use entry::Entry;

pub const MAX_DEVICES: usize = 100_000;

/// In the order in which it was written.
#[derive(Debug, Default, PartialEq)]
pub struct Roster {
    pub devices: IndexMap<MinionId, Entry>,
    /// Each group's devices, with those of its children.
    pub groups: IndexMap<String, Vec<MinionId>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

impl Roster {
    /// A mapping from ids to options, through Jinja, which sees `opts`.
    pub fn from_file(path: &Path, opts: &Value) -> Result<Self> {
        file::read(path, opts)
    }

    /// The list under `key`, whose entries each have an `id` or a `name`.
    pub fn from_pillar(pillar: &Value, key: &str) -> Result<Self> {
        pillar::read(pillar, key)
    }

    /// An inventory in INI, YAML or JSON, with the `group_vars` and `host_vars` beside it.
    pub fn from_ansible(path: &Path) -> Result<Self> {
        ansible::read(path)
    }

    fn add(&mut self, id: MinionId, entry: Entry) -> Result<(), String> {
        if self.devices.len() == MAX_DEVICES {
            return Err(too_many_devices());
        }
        match self.devices.insert(id.clone(), entry) {
            Some(_) => Err(format!("the device {id} is listed twice")),
            None => Ok(()),
        }
    }
}

impl Error {
    fn of(path: &Path, problem: impl Display) -> Self {
        Self(format!("{}: {problem}", path.display()))
    }

    fn at(path: &Path, line: usize, problem: impl Display) -> Self {
        Self(format!("{}:{line}: {problem}", path.display()))
    }
}

fn too_many_devices() -> String {
    format!("a roster is limited to {MAX_DEVICES} devices")
}

/// With plain line ends, and without a byte order mark.
fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let limit = brine_yaml::MAX_BYTES;
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::of(path, error))?;
    if bytes.len() > limit {
        return Err(Error::of(path, format_args!("the file is larger than {} MiB", limit >> 20)));
    }
    let text =
        brine_yaml::decode(&bytes).map_err(|error| Error::at(path, error.line, error.message))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// YAML reads `007`, `1.10` and `no` as other things than the names that they look like.
fn text_key(key: &Value) -> Result<&str, String> {
    key.as_str().ok_or_else(|| {
        format!("the name that reads as {} is {} to YAML; put it in quotes", key.repr(), key.kind())
    })
}
