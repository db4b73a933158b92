//! The module set that a minion holds, which only ever moves forward.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use brine_model::private;
use brine_registry::{ModuleSet, SetLabel};
use brine_value::{from_msgpack, to_msgpack};
use brine_wire::PublicKey;
use serde::{Deserialize, Serialize};

pub struct HeldSet {
    file: PathBuf,
    held: Option<Saved>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    master: PublicKey,
    set: ModuleSet,
}

impl HeldSet {
    /// A damaged file counts as none: the master sends the set again.
    pub fn load(file: PathBuf) -> Self {
        let held = std::fs::read(&file).ok().and_then(|bytes| from_msgpack(&bytes).ok());
        Self { file, held }
    }

    pub fn from(&self, master: PublicKey) -> Option<&ModuleSet> {
        self.held.as_ref().filter(|held| held.master == master).map(|held| &held.set)
    }

    pub fn label(&self, master: PublicKey) -> Option<SetLabel> {
        self.from(master).map(ModuleSet::label)
    }

    pub fn replace(&mut self, master: PublicKey, set: ModuleSet) -> Result<()> {
        let seen = self.from(master).map_or(0, |held| held.number);
        ensure!(set.number > seen, "module set {} is no newer than set {seen}", set.number);
        let saved = self.held.insert(Saved { master, set });
        if let Err(error) = private::write(&self.file, &to_msgpack(saved)?) {
            tracing::error!("The module set is held in memory only: {error}");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_set_is_refused_also_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let load = || HeldSet::load(folder.path().join("set"));
        let (master, other) = (PublicKey([1; 32]), PublicKey([2; 32]));
        let set = |number| ModuleSet { number, ..ModuleSet::default() };
        load().replace(master, set(5)).unwrap();
        assert!(load().replace(master, set(4)).is_err());
        assert_eq!(load().label(master).unwrap().number, 5);
        load().replace(other, set(1)).unwrap();
    }
}
