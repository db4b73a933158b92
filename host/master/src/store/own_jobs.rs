//! Jobs that minions start: their own, which arrive finished, and their calls to peers.

use brine_model::{Jid, JobId, MinionId};
use brine_protocol::{Event, JobRecord, Outcome};
use brine_value::Map;

use super::{Blob, Pending, Store, params};

impl Store {
    /// Changes nothing if a job has that id already. `extra` fields go into the result's event.
    pub fn add_ended_job(
        &self,
        record: JobRecord,
        minion: MinionId,
        outcome: Outcome,
        extra: Map,
    ) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            let jid = record.jid.microseconds();
            let sql = "INSERT INTO jobs (jid, id, record, expires) VALUES (?1, ?2, ?3, ?1)
                       ON CONFLICT (id) DO NOTHING";
            if database.change(sql, params![jid, record.id, Blob(&record)])? > 0 {
                database.change(
                    "INSERT INTO deliveries (jid, minion, stage, outcome) VALUES (?, ?, 'ended', ?)",
                    params![jid, &minion, Blob(&outcome)],
                )?;
                news.tell(|| Event::job(&record, std::slice::from_ref(&minion), &[]));
                news.result(&record, &minion, &outcome, extra);
            }
            Ok(())
        })
    }

    pub fn jid_of(&self, id: JobId) -> impl Pending<Option<Jid>> {
        self.read(move |database| {
            database.row("SELECT jid FROM jobs WHERE id = ?", params![id], |row| row.jid(0))
        })
    }
}
