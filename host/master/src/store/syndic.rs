//! What a master keeps for the syndics below it, and a syndic for the master above.

use std::collections::BTreeSet;

use brine_model::{Jid, JobId, MinionId};
use brine_protocol::syndic::{MAX_BATCH, Step};
use brine_protocol::{Event, JobRecord, Outcome, State};

use super::{Blob, Database, Pending, Result, Stage, Store, Word, params};

/// A larger step goes up by itself, since it may nearly fill a message.
const BATCH_BYTES: usize = 1 << 20;

impl Store {
    pub fn subtrees(&self) -> impl Pending<Vec<(MinionId, Vec<MinionId>)>> {
        self.run(|database| {
            let sql = "SELECT syndic, minions FROM subtrees";
            database.rows(sql, params![], |row| Ok((row.word(0)?, row.blob(1)?)))
        })
    }

    pub fn set_subtree(&self, syndic: MinionId, minions: Vec<MinionId>) -> impl Pending<u64> {
        self.run(move |database| {
            let sql = "INSERT INTO subtrees VALUES (?1, ?2) ON CONFLICT (syndic) DO UPDATE SET minions = ?2";
            database.change(sql, params![syndic.as_str(), Blob(&minions)])
        })
    }

    /// What was sent to this syndic and has no outcome yet.
    pub fn open_below(&self, syndic: MinionId) -> impl Pending<Vec<(JobId, MinionId)>> {
        self.run(move |database| {
            let sql = "SELECT id, minion FROM deliveries JOIN jobs USING (jid)
                       WHERE stage IN ('sent', 'running') AND route = ?";
            database.rows(sql, params![&syndic], |row| Ok((row.job(0)?, row.word(1)?)))
        })
    }

    /// Those of the steps that are about a delivery to this syndic, each with the stage of that.
    pub fn routed(&self, syndic: MinionId, steps: Vec<Step>) -> impl Pending<Vec<(Step, Stage)>> {
        self.run(move |database| {
            let sql = "SELECT stage FROM deliveries JOIN jobs USING (jid)
                       WHERE id = ? AND minion = ? AND route = ?";
            let mut routed = Vec::new();
            for step in steps {
                let delivery = params![step.job, step.minion.as_str(), syndic.as_str()];
                let stage = database.rows(sql, delivery, |row| row.word(0))?.pop();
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
        is_journaled: bool,
        minions: Vec<MinionId>,
    ) -> impl Pending<Option<Vec<MinionId>>> {
        self.run_telling(move |database, news| {
            let (number, id) = (record.jid.microseconds(), record.id);
            let sql = "INSERT INTO jobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
            database.change(sql, params![number, id, Blob(&record), expires])?;
            if database.rows("SELECT jid FROM jobs WHERE id = ?", params![id], |row| row.jid(0))? != [record.jid] {
                return Ok(None);
            }
            let sql = "INSERT INTO deliveries (jid, minion, journaled, stage, told)
                       VALUES (?, ?, ?, 'queued', 'sent') ON CONFLICT DO NOTHING";
            let mut new = Vec::new();
            for minion in minions {
                if database.change(sql, params![number, &minion, is_journaled])? > 0 {
                    new.push(minion);
                } else {
                    tell_again(database, record.id, &minion)?;
                }
            }
            if !new.is_empty() {
                database
                    .change("INSERT INTO sealed_jobs VALUES (?1, ?2) ON CONFLICT (jid) DO UPDATE SET sealed = ?2", params![number, &sealed[..]])?;
                news.tell(|| Event::job(&record, &new, &[]));
            }
            Ok(Some(new))
        })
    }

    /// Ends the deliveries from above whose job was closed just as the syndic stopped.
    pub fn end_abandoned(&self) -> impl Pending<()> {
        self.run(|database| {
            let sql =
                "SELECT jid, minion FROM deliveries WHERE told IS NOT NULL AND stage = 'queued'
                       AND jid NOT IN (SELECT jid FROM sealed_jobs)";
            let abandoned = database.rows(sql, params![], |row| Ok((row.jid(0)?, row.word(1)?)))?;
            abandoned.iter().try_for_each(|(jid, minion)| end_unsent(database, *jid, minion))
        })
    }

    /// The first of the steps that the upper master has not confirmed.
    pub fn owed_steps(&self) -> impl Pending<Vec<Step>> {
        self.run(|database| {
            let sql = "SELECT id, minion, outcome FROM deliveries JOIN jobs USING (jid)
                       WHERE told != stage AND stage IN ('running', 'ended') LIMIT ?";
            let mut bytes = 0;
            database.rows_while(sql, params![MAX_BATCH], |row| {
                let is_first = bytes == 0;
                bytes += row.bytes(2).map_or(0, <[u8]>::len);
                if bytes > BATCH_BYTES && !is_first {
                    return Ok(None);
                }
                let outcome = row.unless_null(2, |column| row.blob(column))?;
                Ok(Some(Step { job: row.job(0)?, minion: row.word(1)?, outcome }))
            })
        })
    }

    pub fn mark_told(&self, steps: Vec<Step>) -> impl Pending<()> {
        self.run(move |database| {
            let sql = "UPDATE deliveries SET told = ?
                       WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ?";
            for Step { job, minion, outcome } in steps {
                let stage = if outcome.is_some() { Stage::Ended } else { Stage::Running };
                database.change(sql, params![Word(stage), job, minion.as_str()])?;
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
            let sql =
                "SELECT jid FROM (SELECT jid, told FROM deliveries WHERE jid = ? LIMIT 1) AS one
                       WHERE told IS NOT NULL";
            let found = jids.iter().map(|one| database.rows(sql, params![*one], |row| row.jid(0)));
            Ok(found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        })
    }
}

/// A delivery from above needs a stored end to pass on, also if the job never left.
pub(super) fn end_unsent(database: &Database, jid: Jid, minion: &MinionId) -> Result<()> {
    let why = "the job reached the minion's syndic, which could not send it on in time";
    let sql = "UPDATE deliveries SET stage = 'ended', outcome = ?
               WHERE jid = ? AND minion = ? AND stage = 'queued' AND told IS NOT NULL";
    let outcome = Blob(Outcome::because(State::NotDelivered, why));
    database.change(sql, params![outcome, jid.microseconds(), minion.as_str()]).map(drop)
}

fn tell_again(database: &Database, job: JobId, minion: &MinionId) -> Result<u64> {
    let sql = "UPDATE deliveries SET told = 'sent'
               WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ? AND told IS NOT NULL";
    database.change(sql, params![job, minion.as_str()])
}
