//! What a master keeps for the syndics below it, and a syndic for the master above.

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_model::{Jid, JobId, MinionId};
use brine_protocol::syndic::{MAX_BATCH, Step};
use brine_protocol::{Event, JobRecord, Outcome, State};
use rusqlite::{Connection, params};

use super::news::jid;
use super::{Blob, Pending, Sql, Store, Word, blob, word};
use crate::store::Stage;

/// A batch of steps ends with the one that takes it past this.
const BATCH_BYTES: usize = 1 << 20;

impl Store {
    pub fn subtrees(&self) -> impl Pending<Vec<(MinionId, Vec<MinionId>)>> {
        self.run(|database| {
            let sql = "SELECT syndic, minions FROM subtrees";
            database.rows(sql, [], |row| Ok((word(row, 0)?, blob(row, 1)?)))
        })
    }

    pub fn set_subtree(&self, syndic: MinionId, minions: Vec<MinionId>) -> impl Pending<usize> {
        self.run(move |database| {
            let sql = "REPLACE INTO subtrees VALUES (?, ?)";
            database.change(sql, params![syndic.as_str(), Blob(&minions)])
        })
    }

    /// What was sent to this syndic and has no outcome yet.
    pub fn open_below(&self, syndic: MinionId) -> impl Pending<Vec<(JobId, MinionId)>> {
        self.run(move |database| {
            let sql = "SELECT id, minion FROM deliveries JOIN jobs USING (jid)
                       WHERE stage IN ('sent', 'running') AND route = ?";
            database.rows(sql, [syndic.as_str()], |row| Ok((JobId(row.get(0)?), word(row, 1)?)))
        })
    }

    /// Those of the steps that are about a delivery to this syndic, each with the stage of that.
    pub fn routed(&self, syndic: MinionId, steps: Vec<Step>) -> impl Pending<Vec<(Step, Stage)>> {
        self.run(move |database| {
            let sql = "SELECT stage FROM deliveries JOIN jobs USING (jid)
                       WHERE id = ? AND minion = ? AND route = ?";
            let mut routed = Vec::new();
            for step in steps {
                let delivery = params![step.job.0, step.minion.as_str(), syndic.as_str()];
                let stage = database.rows(sql, delivery, |row| word(row, 0))?.pop();
                routed.extend(stage.map(|stage| (step, stage)));
            }
            Ok(routed)
        })
    }

    /// Stores a job from above. Returns the minions that it is new for, or `None` if another job
    /// has its jid.
    pub fn add_job_from_above(
        &self,
        record: JobRecord,
        sealed: Vec<u8>,
        expires: i64,
        minions: Vec<MinionId>,
    ) -> impl Pending<Option<Vec<MinionId>>> {
        self.run_telling(move |database, news| {
            let (number, id) = (record.jid.microseconds(), record.id.0);
            let sql = "INSERT INTO jobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            database.change(sql, params![number, id, Blob(&record), expires])?;
            if database.rows("SELECT jid FROM jobs WHERE id = ?", [id], jid)? != [record.jid] {
                return Ok(None);
            }
            let sql = "INSERT INTO deliveries (jid, minion, stage, told)
                       VALUES (?, ?, 'queued', 'sent') ON CONFLICT DO NOTHING";
            let mut new = Vec::new();
            for minion in minions {
                if database.change(sql, params![number, minion.as_str()])? > 0 {
                    new.push(minion);
                } else {
                    tell_again(database, record.id, &minion)?;
                }
            }
            if !new.is_empty() {
                database
                    .change("REPLACE INTO sealed_jobs VALUES (?, ?)", params![number, sealed])?;
                news.tell(|| Event::job(&record, &new, &[]));
            }
            Ok(Some(new))
        })
    }

    /// Ends the deliveries from above whose job was closed just as the syndic stopped.
    pub fn end_abandoned(&self) -> impl Pending<()> {
        self.run(|database| {
            let sql = "SELECT jid, minion FROM deliveries WHERE told NOT NULL AND stage = 'queued'
                       AND jid NOT IN (SELECT jid FROM sealed_jobs)";
            let abandoned = database.rows(sql, [], |row| Ok((jid(row)?, word(row, 1)?)))?;
            abandoned.iter().try_for_each(|(jid, minion)| end_unsent(database, *jid, minion))
        })
    }

    /// The first of the steps that the upper master has not confirmed.
    pub fn owed_steps(&self) -> impl Pending<Vec<Step>> {
        self.run(|database| {
            let mut query = database.prepare_cached(
                "SELECT id, minion, outcome FROM deliveries JOIN jobs USING (jid)
                 WHERE told != stage AND stage IN ('running', 'ended')",
            )?;
            let (mut rows, mut steps, mut bytes) = (query.query([])?, Vec::new(), 0);
            while steps.len() < MAX_BATCH
                && bytes < BATCH_BYTES
                && let Some(row) = rows.next()?
            {
                let outcome = row.get::<_, Option<Blob<Outcome>>>(2)?.map(|blob| Arc::new(blob.0));
                bytes += outcome.as_ref().map_or(0, |outcome| outcome.value.0.len());
                steps.push(Step { job: JobId(row.get(0)?), minion: word(row, 1)?, outcome });
            }
            Ok(steps)
        })
    }

    pub fn mark_told(&self, steps: Vec<Step>) -> impl Pending<()> {
        self.run(move |database| {
            let sql = "UPDATE deliveries SET told = ?
                       WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ?";
            for Step { job, minion, outcome } in steps {
                let stage = if outcome.is_some() { Stage::Ended } else { Stage::Running };
                database.change(sql, params![Word(stage), job.0, minion.as_str()])?;
            }
            Ok(())
        })
    }

    /// Makes these deliveries' steps owed again. Returns those that never arrived here.
    pub fn tell_again(
        &self,
        deliveries: Vec<(JobId, MinionId)>,
    ) -> impl Pending<Vec<(JobId, MinionId)>> {
        self.run(move |database| {
            let mut unknown = Vec::new();
            for (job, minion) in deliveries {
                if tell_again(database, job, &minion)? == 0 {
                    unknown.push((job, minion));
                }
            }
            Ok(unknown)
        })
    }

    /// Those of these jobs that came from above.
    pub fn jobs_from_above(&self, jids: BTreeSet<Jid>) -> impl Pending<BTreeSet<Jid>> {
        self.run(move |database| {
            let sql = "SELECT jid FROM (SELECT jid, told FROM deliveries WHERE jid = ? LIMIT 1)
                       WHERE told NOT NULL";
            let found = jids.iter().map(|one| database.rows(sql, [one.microseconds()], jid));
            Ok(found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        })
    }
}

/// A delivery from above needs a stored end to pass on, also if the job never left.
pub(super) fn end_unsent(
    database: &Connection,
    jid: Jid,
    minion: &MinionId,
) -> rusqlite::Result<()> {
    let why = "the job reached the minion's syndic, which could not send it on in time";
    let sql = "UPDATE deliveries SET stage = 'ended', outcome = ?
               WHERE jid = ? AND minion = ? AND stage = 'queued' AND told NOT NULL";
    let outcome = Blob(Outcome::because(State::NotDelivered, why));
    database.change(sql, params![outcome, jid.microseconds(), minion.as_str()]).map(drop)
}

fn tell_again(database: &Connection, job: JobId, minion: &MinionId) -> rusqlite::Result<usize> {
    let sql = "UPDATE deliveries SET told = 'sent'
               WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ? AND told NOT NULL";
    database.change(sql, params![job.0, minion.as_str()])
}
