//! A sealed file for each record. Everything here blocks.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use brine_manifest::ModuleName;
use brine_model::{Shared, private};
use brine_protocol::Event;
use brine_value::to_msgpack;
use brine_wire::Vault;
use jiff::Timestamp;
use ring::hmac;

use super::index::{Index, Lane, Slot, room_for};
use crate::Route;

const MAX_BATCH_BYTES: u64 = 4 << 20;

pub struct Folder {
    pub path: PathBuf,
    pub index: Shared<Index>,
    vault: Vault,
    naming_key: hmac::Key,
    limit_bytes: u64,
    /// Held while a record is added, so that a lane never shows a number before a lower one.
    adding: Shared<()>,
}

impl Folder {
    pub fn new(path: PathBuf, key: [u8; 32], limit_bytes: u64) -> Self {
        let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), b"names");
        Self {
            path,
            index: Shared::default(),
            vault: Vault::new(&key),
            naming_key: hmac::Key::new(hmac::HMAC_SHA256, derived.as_ref()),
            limit_bytes,
            adding: Shared::default(),
        }
    }

    pub fn add(&self, route: &Route, event: &Event) {
        let _adding = self.adding.lock();
        if let Err(error) = self.write(route, event) {
            self.tell_of_drop(&route.returner, &event.tag, &format!("{error:#}"));
        }
        self.make_room();
    }

    fn write(&self, route: &Route, event: &Event) -> Result<()> {
        // It becomes part of a path.
        let returner: ModuleName = route.returner.parse().context("that is no returner's name")?;
        let sealed = self.vault.seal(&(route, event))?;
        let size = sealed.len() as u64;
        ensure!(room_for(size) <= self.limit_bytes, "it is larger than `returner_queue_mb`");
        let variant = hmac::sign(&self.naming_key, &to_msgpack(route)?);
        let variant = hex::encode(&variant.as_ref()[..8]);
        let number = self.index.lock().next_number(Timestamp::now());
        let slot = Slot { number, lane: Lane { returner: returner.to_string(), variant } };
        private::create_dir(&self.path)?;
        private::create(&self.file(&slot), &sealed)?;
        self.index.lock().insert(slot, size);
        Ok(())
    }

    /// Takes up what an earlier process, or `brine call`, has left.
    pub fn scan(&self) -> Result<()> {
        let _adding = self.adding.lock();
        let files = match self.path.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            files => files.map_err(private::naming(&self.path))?,
        };
        for file in files {
            let file = file?;
            if let Some(slot) = Slot::parse(&file.file_name().to_string_lossy())
                && !self.index.lock().contains(&slot)
                && let Ok(metadata) = file.metadata()
            {
                self.index.lock().insert(slot, metadata.len());
            }
        }
        // Only what a crash left half written.
        private::trim(&self.path, 0, |name| !name.starts_with(private::PARTIAL_PREFIX))?;
        self.make_room();
        Ok(())
    }

    pub fn read(&self, lane: &Lane, mut after: u64, limit: usize) -> Result<Vec<Stored>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < limit && bytes < MAX_BATCH_BYTES {
            let Some((slot, size)) = self.index.lock().after(lane, after) else {
                break;
            };
            (after, bytes) = (slot.number, bytes + size);
            batch.extend(self.open(&slot)?);
        }
        Ok(batch)
    }

    pub fn remove(&self, slot: &Slot) -> Result<()> {
        let path = self.file(slot);
        match std::fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(private::naming(&path)(error))?
            }
            _ => self.index.lock().remove(slot),
        }
        Ok(())
    }

    /// `None` for one that is gone or damaged, which is then forgotten.
    fn open(&self, slot: &Slot) -> Result<Option<Stored>> {
        let path = self.file(slot);
        match std::fs::read(&path).map(|sealed| self.vault.open(&sealed)) {
            Ok(Ok((route, event))) => {
                return Ok(Some(Stored { number: slot.number, route, event }));
            }
            Ok(Err(_)) => {
                let reason = "it is damaged, or the minion's key has changed";
                self.tell_of_drop(&slot.lane.returner, &path.display().to_string(), reason);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => Err(private::naming(&path)(error))?,
        }
        self.remove(slot).map(|()| None)
    }

    fn make_room(&self) {
        loop {
            let Some(slot) = self.index.lock().excess(self.limit_bytes) else {
                return;
            };
            if let Ok(Some(Stored { event, .. })) = self.open(&slot) {
                let reason = "the queue is full (see `returner_queue_mb`)";
                self.tell_of_drop(&slot.lane.returner, &event.tag, reason);
            }
            if let Err(error) = self.remove(&slot) {
                return tracing::error!("Cannot make room for returners' records: {error}");
            }
        }
    }

    fn tell_of_drop(&self, returner: &str, record: &str, reason: &str) {
        self.index.lock().count_drop(returner);
        let (returner, record) = (returner.escape_debug(), record.escape_debug());
        tracing::error!("Dropped {record} for the returner {returner}: {reason}");
    }

    fn file(&self, slot: &Slot) -> PathBuf {
        self.path.join(slot.to_string())
    }
}

pub struct Stored {
    pub number: u64,
    pub route: Route,
    pub event: Event,
}
