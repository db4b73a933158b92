//! The module set that a minion holds from one master, which only ever moves forward.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use brine_model::private;
use brine_registry::{ModuleSet, PublisherKey, SetLabel};
use brine_value::{from_msgpack, to_msgpack};
use brine_wire::PublicKey;
use serde::{Deserialize, Serialize};

use crate::unblock;

pub struct HeldSet {
    file: PathBuf,
    held: Option<(PublicKey, SetLabel)>,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub master: PublicKey,
    /// So that schedules can run before the master is reached again.
    pub signing_key: PublisherKey,
    pub set: ModuleSet,
}

impl HeldSet {
    /// A damaged file counts as none: the master sends the set again.
    pub fn load(file: PathBuf) -> (Self, Option<Saved>) {
        let saved: Option<Saved> =
            std::fs::read(&file).ok().and_then(|bytes| from_msgpack(&bytes).ok());
        (Self { file, held: saved.as_ref().map(|saved| (saved.master, saved.set.label())) }, saved)
    }

    pub fn label(&self, master: PublicKey) -> Option<SetLabel> {
        self.held.filter(|(from, _)| *from == master).map(|(_, label)| label)
    }

    pub fn replace(&mut self, Saved { master, set, .. }: &Saved) -> Result<()> {
        let seen = self.label(*master).map_or(0, |held| held.number);
        ensure!(set.number > seen, "module set {} is no newer than set {seen}", set.number);
        self.held = Some((*master, set.label()));
        Ok(())
    }

    pub async fn save(&self, saved: Saved) {
        let file = self.file.clone();
        let write = move || anyhow::Ok(private::write(&file, &to_msgpack(&saved)?)?);
        if let Err(error) = unblock(write).await {
            tracing::error!("The module set is held in memory only: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use brine_registry::SigningKey;

    use super::*;

    #[tokio::test]
    async fn an_older_set_is_refused_also_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let load = || HeldSet::load(folder.path().join("set")).0;
        let (master, other) = (PublicKey([1; 32]), PublicKey([2; 32]));
        let signing_key = SigningKey::generate().unwrap().public();
        let set = |master, number| Saved {
            master,
            signing_key,
            set: ModuleSet { number, ..ModuleSet::default() },
        };
        load().save(set(master, 5)).await;
        assert!(load().replace(&set(master, 4)).is_err());
        assert_eq!(load().label(master).unwrap().number, 5);
        load().replace(&set(other, 1)).unwrap();
    }
}
