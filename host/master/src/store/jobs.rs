//! Jobs, their deliveries and their results.

use std::collections::HashSet;
use std::sync::Arc;

use brine_model::{Jid, JobId, MinionId};
use brine_protocol::{Event, JobRecord, Outcome};
use brine_value::Map;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::news::jid;
use super::{Audit, Blob, Pending, Sql, Store, Word, blob, word};

/// The most that one listing returns, and that one step of pruning removes.
const MAX_LISTED_JOBS: u32 = 10_000;
const PRUNE_STEP: usize = 200;

/// How far a delivery is, as far as a crash would leave it known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Certainly never sent: `Sent` is on disk before a job leaves.
    Queued,
    Sent,
    Running,
    Ended,
}

/// The syndic that a delivery went to. It never goes to another, which might run it again.
pub type Route = Option<MinionId>;

pub struct NewJob {
    pub record: JobRecord,
    pub sealed: Vec<u8>,
    /// Microseconds since 1970.
    pub expires: i64,
    pub deliveries: Vec<(MinionId, Stage)>,
    /// Targets that will not be sent the job.
    pub excluded: Vec<(MinionId, Outcome)>,
    pub audit: Audit,
}

pub struct SealedJob {
    pub jid: Jid,
    pub sealed: Vec<u8>,
    pub expires: i64,
}

pub struct Delivery {
    pub minion: MinionId,
    pub stage: Stage,
    pub route: Route,
}

pub struct RunningDelivery {
    pub id: JobId,
    pub jid: Jid,
    pub minion: MinionId,
    pub route: Route,
}

pub struct OpenDelivery {
    pub job: JobId,
    pub stage: Stage,
    pub journaled: bool,
}

impl Store {
    pub fn add_job(&self, job: NewJob) -> impl Pending<usize> {
        self.run_telling(move |database, news| {
            let jid = job.record.jid.microseconds();
            database.change(
                "INSERT INTO jobs VALUES (?, ?, ?, ?)",
                params![jid, job.record.id.0, Blob(&job.record), job.expires],
            )?;
            database.change("INSERT INTO sealed_jobs VALUES (?, ?)", params![jid, job.sealed])?;
            let open = job.deliveries.iter().map(|(id, stage)| (id, *stage, None));
            let ended =
                job.excluded.iter().map(|(id, outcome)| (id, Stage::Ended, Some(Blob(outcome))));
            for (id, stage, outcome) in open.chain(ended) {
                database.change(
                    "INSERT INTO deliveries (jid, minion, stage, outcome) VALUES (?, ?, ?, ?)",
                    params![jid, id.as_str(), Word(stage), outcome],
                )?;
            }
            news.tell(|| {
                let minions: Vec<_> = job.deliveries.iter().map(|(id, _)| id.clone()).collect();
                let missing: Vec<_> = job.excluded.iter().map(|(id, _)| id.clone()).collect();
                Event::job(&job.record, &minions, &missing)
            });
            for (id, outcome) in &job.excluded {
                news.result(&job.record, id, outcome, Map::new());
            }
            job.audit.insert(database)
        })
    }

    /// Changes nothing unless the delivery is at `from`.
    pub fn advance(
        &self,
        job: JobId,
        minion: MinionId,
        from: Stage,
        to: Stage,
    ) -> impl Pending<usize> {
        self.run(move |database| advance(database, job, &minion, from, to))
    }

    /// Comes before a job leaves. False if the delivery has ended meanwhile.
    pub fn record_sending(&self, jid: Jid, minion: MinionId, route: Route) -> impl Pending<bool> {
        self.run(move |database| {
            let sql =
                "UPDATE deliveries SET stage = iif(stage = 'queued', 'sent', stage), route = ?
                       WHERE jid = ? AND minion = ? AND stage != 'ended'";
            let route = route.as_ref().map_or("", MinionId::as_str);
            Ok(database.change(sql, params![route, jid.microseconds(), minion.as_str()])? > 0)
        })
    }

    pub fn note_stage(&self, job: JobId, minion: MinionId, from: Stage, to: Stage) {
        self.note(move |database| advance(database, job, &minion, from, to));
    }

    pub fn note_dispatch(&self, jid: Jid, minion: MinionId, set_number: u64, journaled: bool) {
        self.note(move |database| {
            database.change(
                "UPDATE deliveries SET set_number = ?, journaled = ? WHERE jid = ? AND minion = ?",
                params![set_number.cast_signed(), journaled, jid.microseconds(), minion.as_str()],
            )
        });
    }

    /// `None` if the job was not this minion's, or has its outcome already. Else whether the
    /// upper master is owed the outcome.
    pub fn end_delivery(
        &self,
        job: JobId,
        minion: MinionId,
        outcome: Outcome,
    ) -> impl Pending<Option<bool>> + use<> {
        self.run_telling(move |database, news| {
            let sql = "UPDATE deliveries SET stage = 'ended', outcome = ?
                       WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ? AND stage != 'ended'
                       RETURNING jid, told NOT NULL";
            let parameters = params![Blob(&outcome), job.0, minion.as_str()];
            let ended = database.rows(sql, parameters, |row| Ok((jid(row)?, row.get(1)?)))?.pop();
            ended.map(|(jid, owed)| news.ended(jid, &minion, &outcome).map(|()| owed)).transpose()
        })
    }

    /// The job will not be sent again: erases its arguments, and tells who never acknowledged it.
    pub fn close_job(&self, jid: Jid, unanswered: Vec<(MinionId, Outcome)>) {
        self.note_telling(move |database, news| {
            database.change("DELETE FROM sealed_jobs WHERE jid = ?", [jid.microseconds()])?;
            for (minion, outcome) in &unanswered {
                super::syndic::end_unsent(database, jid, minion)?;
                news.ended(jid, minion, outcome)?;
            }
            Ok(())
        });
    }

    pub fn sealed_jobs(&self) -> impl Pending<Vec<SealedJob>> {
        self.run(|database| {
            database.rows(
                "SELECT jid, sealed, expires FROM sealed_jobs JOIN jobs USING (jid)",
                [],
                |row| {
                    Ok(SealedJob {
                        jid: Jid::from_microseconds(row.get(0)?),
                        sealed: row.get(1)?,
                        expires: row.get(2)?,
                    })
                },
            )
        })
    }

    pub fn open_deliveries(&self, minion: MinionId) -> impl Pending<Vec<OpenDelivery>> {
        self.run(move |database| {
            let sql = "SELECT id, stage, journaled FROM deliveries JOIN jobs USING (jid)
                       WHERE minion = ? AND stage IN ('sent', 'running') AND route = ''";
            database.rows(sql, [minion.as_str()], |row| {
                Ok(OpenDelivery {
                    job: JobId(row.get(0)?),
                    stage: word(row, 1)?,
                    journaled: row.get(2)?,
                })
            })
        })
    }

    pub fn latest_jid(&self) -> impl Pending<Jid> {
        self.run(|database| {
            let latest =
                database.query_one("SELECT coalesce(max(jid), 0) FROM jobs", [], |row| row.get(0));
            latest.map(Jid::from_microseconds)
        })
    }

    /// The latest jobs, oldest first.
    pub fn jobs(&self, only_running: bool) -> impl Pending<Vec<JobRecord>> {
        self.run(move |database| {
            let sql = "SELECT record FROM jobs WHERE NOT ? OR jid IN
                       (SELECT jid FROM deliveries WHERE stage IN ('sent', 'running') AND stage = 'running')
                       ORDER BY jid DESC LIMIT ?";
            let mut jobs = database.rows(sql, params![only_running, MAX_LISTED_JOBS], |row| blob(row, 0))?;
            jobs.reverse();
            Ok(jobs)
        })
    }

    pub fn job(&self, jid: Jid) -> impl Pending<Option<JobRecord>> {
        self.run(move |database| {
            let sql = "SELECT record FROM jobs WHERE jid = ?";
            Ok(database.rows(sql, [jid.microseconds()], |row| blob(row, 0))?.pop())
        })
    }

    pub fn deliveries(&self, jid: Jid) -> impl Pending<Vec<Delivery>> {
        self.run(move |database| {
            let sql = "SELECT minion, stage, route FROM deliveries WHERE jid = ? ORDER BY minion";
            database.rows(sql, [jid.microseconds()], |row| {
                Ok(Delivery { minion: word(row, 0)?, stage: word(row, 1)?, route: route(row, 2)? })
            })
        })
    }

    pub fn outcome(&self, jid: Jid, minion: MinionId) -> impl Pending<Option<Outcome>> {
        self.run(move |database| {
            let sql =
                "SELECT outcome FROM deliveries WHERE jid = ? AND minion = ? AND outcome NOT NULL";
            Ok(database
                .rows(sql, params![jid.microseconds(), minion.as_str()], |row| blob(row, 0))?
                .pop())
        })
    }

    pub fn running_deliveries(&self) -> impl Pending<Vec<RunningDelivery>> {
        self.run(|database| {
            // The first condition is the index's.
            let sql = "SELECT jid, id, minion, route FROM deliveries JOIN jobs USING (jid)
                       WHERE stage IN ('sent', 'running') AND stage = 'running'";
            database.rows(sql, [], |row| {
                let (id, minion) = (JobId(row.get(1)?), word(row, 2)?);
                Ok(RunningDelivery { id, jid: jid(row)?, minion, route: route(row, 3)? })
            })
        })
    }

    /// Removes some jobs that started `before`, or that make the database exceed `max_bytes`,
    /// oldest first. Returns whether there may be more. Jobs stay that are due, owed to
    /// the upper master, or `spared`.
    pub fn prune_jobs(
        &self,
        before: Jid,
        max_bytes: u64,
        spared: Arc<HashSet<Jid>>,
    ) -> impl Pending<bool> {
        self.run(move |database| {
            let sql = "SELECT jid FROM jobs WHERE jid NOT IN (SELECT jid FROM sealed_jobs) AND jid NOT IN
                       (SELECT jid FROM deliveries WHERE told != stage AND stage IN ('running', 'ended'))
                       ORDER BY jid LIMIT ?";
            let limit = (PRUNE_STEP + spared.len()) as i64;
            let oldest = database.rows(sql, [limit], |row| row.get(0).map(Jid::from_microseconds))?;
            for jid in oldest.iter().filter(|jid| !spared.contains(jid)) {
                if *jid >= before && used_bytes(database)? <= max_bytes {
                    return Ok(false);
                }
                database.change("DELETE FROM jobs WHERE jid = ?", [jid.microseconds()])?;
            }
            Ok(oldest.len() as i64 == limit)
        })
    }
}

fn advance(
    database: &Connection,
    job: JobId,
    minion: &MinionId,
    from: Stage,
    to: Stage,
) -> rusqlite::Result<usize> {
    database.change(
        "UPDATE deliveries SET stage = ?
         WHERE jid = (SELECT jid FROM jobs WHERE id = ?) AND minion = ? AND stage = ?",
        params![Word(to), job.0, minion.as_str(), Word(from)],
    )
}

fn route(row: &rusqlite::Row, column: usize) -> rusqlite::Result<Route> {
    Ok(row.get::<_, String>(column)?.parse().ok())
}

fn used_bytes(database: &Connection) -> rusqlite::Result<u64> {
    // Returners' queues have a bound of their own.
    let sql = "SELECT max(0, (page_count - freelist_count) * page_size
                      - (SELECT coalesce(sum(bytes), 0) FROM return_queues))
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    database.query_one(sql, [], |row| row.get(0)).map(i64::cast_unsigned)
}
