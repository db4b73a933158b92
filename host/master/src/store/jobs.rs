//! Jobs, from their publication until they are closed and will not be sent again.

use std::time::Duration;

use brine_model::{BootTime, Jid, MinionId};
use brine_protocol::syndic::Contact;
use brine_protocol::{Event, JobRecord, Outcome};
use brine_value::Map;

use super::deliveries::{self, Delivery, Stage};
use super::{Audit, Blob, Change, Database, News, Pending, Result, Store, Word, params};
use crate::jobs::unanswered;

/// The most that one listing returns.
const MAX_LISTED_JOBS: usize = 10_000;

pub struct NewJob {
    pub record: JobRecord,
    pub sealed: Vec<u8>,
    pub expires: BootTime,
    pub deliveries: Vec<(MinionId, Stage)>,
    /// Whichever release runs it, a minion writes it in its journal.
    pub is_journaled: bool,
    /// Targets that will not be sent the job.
    pub excluded: Vec<(MinionId, Outcome)>,
    pub audit: Audit,
}

pub struct SealedJob {
    pub jid: Jid,
    pub sealed: Vec<u8>,
    pub expires: BootTime,
    pub deliveries: Vec<Delivery>,
}

impl Store {
    pub fn add_job(&self, job: NewJob) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            let NewJob { record, sealed, expires, deliveries, is_journaled, excluded, audit } = &job;
            let expires = database.now()? + expires.since(BootTime::now()).as_micros() as i64;
            let jid = record.jid;
            database.change("INSERT INTO jobs VALUES (?, ?, ?, ?)", params![jid, record.id, Blob(record), expires])?;
            database.change("INSERT INTO sealed_jobs VALUES (?, ?)", params![jid, &sealed[..]])?;
            let open = deliveries.iter().map(|(id, stage)| (id, *stage, None));
            let ended = excluded.iter().map(|(id, outcome)| (id, Stage::Ended, Some(Blob(outcome))));
            database.change_each(
                "INSERT INTO deliveries (jid, minion, stage, journaled, outcome) SELECT ?1, ?2, ?3, ?4, ?5 /*each*/",
                open.chain(ended).map(|(id, stage, outcome)| params![jid, id, Word(stage), *is_journaled, outcome]),
            )?;
            news.log(|| Change::Job(jid));
            news.tell(|| {
                let minions: Vec<_> = deliveries.iter().map(|(id, _)| id.clone()).collect();
                let missing: Vec<_> = excluded.iter().map(|(id, _)| id.clone()).collect();
                Event::job(record, &minions, &missing)
            });
            excluded.iter().for_each(|(id, outcome)| news.result(record, id, outcome, Map::new()));
            audit.insert(database)
        })
    }

    /// The job will not be sent again: erases its arguments, and tells who never acknowledged it.
    pub fn close_job(&self, jid: Jid, unanswered: Vec<(MinionId, Outcome)>) {
        self.note_telling(move |database, news| {
            database.change("DELETE FROM sealed_jobs WHERE jid = ?", params![jid])?;
            for (minion, outcome) in &unanswered {
                super::syndic::end_unsent(database, jid, minion)?;
                news.ended(jid, minion, outcome)?;
            }
            Ok(())
        });
    }

    /// As [`Self::close_job`], in a cluster, where no one master knows who has been sent the job.
    /// Returns how its deliveries stand.
    pub fn close_shared_job(&self, jid: Jid) -> impl Pending<Vec<Delivery>> {
        self.run_telling(move |database, news| close_shared(database, news, jid))
    }

    /// All that are still due, or only that one.
    pub fn sealed_jobs(&self, only: Option<Jid>) -> impl Pending<Vec<SealedJob>> {
        let is_shared = self.is_shared;
        self.read(move |database| {
            let (first, last) = only.map_or((0, i64::MAX), |jid| (jid.microseconds(), jid.microseconds()));
            let (asked, now) = (BootTime::now(), database.now()?);
            let sql = "SELECT jid, sealed, expires FROM sealed_jobs JOIN jobs USING (jid) WHERE jid BETWEEN ? AND ?";
            let mut jobs = database.rows(sql, params![first, last], |row| {
                let jid = row.jid(0)?;
                // A master's own clock that was set back must not give the job more time than it ever had.
                let now = if is_shared { now } else { now.max(jid.microseconds()) };
                let left = Duration::from_micros((row.int::<i64>(2)? - now).try_into().unwrap_or(0));
                Ok(SealedJob { jid, sealed: row.bytes(1)?.to_vec(), expires: asked + left, deliveries: Vec::new() })
            })?;
            for job in &mut jobs {
                job.deliveries = deliveries::of_job(database, job.jid)?;
            }
            Ok(jobs)
        })
    }

    pub fn latest_jid(&self) -> impl Pending<Jid> {
        self.read(|database| {
            let latest = database.row(
                "SELECT jid FROM jobs ORDER BY jid DESC LIMIT 1",
                params![],
                |row| row.jid(0),
            )?;
            Ok(latest.unwrap_or(Jid::from_microseconds(0)))
        })
    }

    /// The latest jobs, oldest first.
    pub fn jobs(&self, only_running: bool) -> impl Pending<Vec<JobRecord>> {
        self.read(move |database| {
            let sql = match only_running {
                false => "SELECT record FROM jobs ORDER BY jid DESC LIMIT ?",
                true => "SELECT record FROM jobs WHERE jid IN
                         (SELECT jid FROM deliveries WHERE stage IN ('sent', 'running') AND stage = 'running')
                         ORDER BY jid DESC LIMIT ?",
            };
            let mut jobs = database.rows(sql, params![MAX_LISTED_JOBS], |row| row.blob(0))?;
            jobs.reverse();
            Ok(jobs)
        })
    }

    pub fn job(&self, jid: Jid) -> impl Pending<Option<JobRecord>> {
        self.read(move |database| record(database, jid))
    }
}

pub(super) fn record(database: &Database, jid: Jid) -> Result<Option<JobRecord>> {
    database.row("SELECT record FROM jobs WHERE jid = ?", params![jid], |row| row.blob(0))
}

pub(super) fn close_expired(database: &Database, news: &mut News, now: i64) -> Result<()> {
    let sql = "SELECT jid FROM sealed_jobs WHERE (SELECT expires FROM jobs WHERE jobs.jid = sealed_jobs.jid) < ?";
    let expired = database.rows(sql, params![now], |row| row.jid(0))?;
    expired.into_iter().try_for_each(|jid| close_shared(database, news, jid).map(drop))
}

fn close_shared(database: &Database, news: &mut News, jid: Jid) -> Result<Vec<Delivery>> {
    let sql = "DELETE FROM sealed_jobs WHERE jid = ?1 RETURNING (SELECT id FROM jobs WHERE jobs.jid = ?1)";
    let closed = database.row(sql, params![jid], |row| row.job(0))?;
    let deliveries = deliveries::of_job(database, jid)?;
    if let Some(id) = closed {
        news.log(|| Change::Closed(id));
        for Delivery { minion, stage, .. } in &deliveries {
            if matches!(stage, Stage::Queued | Stage::Sent) {
                news.ended(jid, minion, &unanswered(*stage, Contact::Away, None))?;
            }
        }
    }
    Ok(deliveries)
}
