//! The log through which the masters of a cluster learn what has changed.
//!
//! A notification only says that there is more to read, so missing one loses nothing.

use std::time::Duration;

use brine_model::{Jid, JobId, MinionId};
use brine_protocol::Event;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Blob, Database, Holder, Pending, Result, Store, params};

/// A master that has been deaf for longer reads everything afresh.
const KEPT_FOR: Duration = Duration::from_mins(5);
const READ_AT_ONCE: usize = 5000;
const READ_BYTES: usize = 16 << 20;

/// Reading one twice does no harm. A master passes over a kind that it does not know.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Keys {
        minion: MinionId,
        is_disowned: bool,
    },
    Facts(MinionId),
    /// Its pillar has been compiled afresh on that master.
    Pillar(MinionId, super::MemberId),
    Catalog,
    Arrived(MinionId, Holder),
    Left(MinionId, Holder),
    Job(Jid),
    Closed(JobId),
    Accepted(JobId, MinionId),
    /// With the outcome, sealed, unless that is to be read from its row.
    Ended(JobId, MinionId, Option<ByteBuf>),
    Event(Event),
    Nothing,
}

pub struct Changes {
    /// With their numbers.
    pub changes: Vec<(u64, Change)>,
    pub are_all: bool,
}

impl Store {
    pub fn latest_change(&self) -> impl Pending<u64> {
        self.read(|database| {
            Ok(database
                .row("SELECT max(number) FROM changes", params![], |row| row.int(0))?
                .unwrap_or(0))
        })
    }

    /// Some of those after `last`. `None` if `last` is no longer in the log.
    pub fn changes_after(&self, last: u64) -> impl Pending<Option<Changes>> {
        self.read(move |database| {
            let sql = "SELECT number, CASE WHEN number > ?1 THEN change END FROM changes
                       WHERE number >= ?1 ORDER BY number LIMIT ?2";
            let mut bytes = 0;
            let mut changes = database.rows_while(sql, params![last, READ_AT_ONCE], |row| {
                if bytes > READ_BYTES {
                    return Ok(None);
                }
                bytes += row.bytes(1).map_or(0, <[u8]>::len);
                Ok(Some((row.int(0)?, row.blob(1).unwrap_or(Change::Nothing))))
            })?;
            let is_unbroken = changes.first().is_some_and(|(number, _)| *number == last);
            let are_all = changes.len() < READ_AT_ONCE && bytes <= READ_BYTES;
            Ok(is_unbroken.then(|| Changes { changes: changes.split_off(1), are_all }))
        })
    }

    pub fn note_change(&self, change: Change) {
        self.note_telling(|_, news| {
            news.log(|| change);
            Ok(())
        });
    }

    pub fn prune_changes(&self) {
        self.prune_changes_before(Jid::now().microseconds() - KEPT_FOR.as_micros() as i64);
    }

    /// The last one stays, as everybody's place. The one that is added lets it go the next time.
    pub(super) fn prune_changes_before(&self, time: i64) {
        self.note(move |database| {
            let sql = "DELETE FROM changes WHERE number <
                       coalesce((SELECT min(number) FROM changes WHERE time >= ?), (SELECT max(number) FROM changes))";
            database.change(sql, params![time])?;
            append(database, &[Change::Nothing])
        });
    }
}

pub(super) fn append(database: &Database, changes: &[Change]) -> Result<()> {
    let now = Jid::now();
    let rows = changes.iter().map(|change| params![now, Blob(change)]);
    database.change_each("INSERT INTO changes (time, change) SELECT ?1, ?2 /*each*/", rows)
}
