//! A job's way to each of its targets, and its result there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::ModuleName;
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::link::Readiness;
use brine_protocol::{Event, Outcome, State};
use serde::{Deserialize, Serialize};

use super::gather::Steps;
use super::{Blob, Change, Database, Holder, News, Pending, Result, Row, Store, params};

/// A job with less time left might expire before it is sent again, and then never be settled.
const LEAST_TIME_TO_RESEND: Duration = Duration::from_millis(100);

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

pub struct Delivery {
    pub minion: MinionId,
    pub stage: Stage,
    pub route: Route,
    /// The job has not been closed, so a master may still send it.
    pub is_due: bool,
}

pub struct RunningDelivery {
    pub id: JobId,
    pub jid: Jid,
    pub minion: MinionId,
    pub route: Route,
}

pub struct OpenDelivery {
    pub job: JobId,
    stage: Stage,
    journaled: bool,
    /// `None` once the job is closed.
    pub(super) due_until: Option<i64>,
}

/// The wish to send a job.
pub struct Claim {
    pub jid: Jid,
    pub minion: MinionId,
    pub route: Route,
    /// In a cluster, the session that would carry it.
    pub holder: Option<Holder>,
}

pub struct Ending {
    pub job: JobId,
    pub minion: MinionId,
    /// As it may rest on a disk.
    pub outcome: Arc<Outcome>,
    /// For a caller that waits on another master.
    pub sealed: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Gathered {
    claims: Steps<Claim, bool>,
    dispatches: Steps<(Jid, MinionId, u64, bool), ()>,
    acceptances: Steps<(JobId, MinionId), ()>,
    endings: Steps<Ending, Option<bool>>,
    pub events: Steps<Event, ()>,
    pub unready: Steps<(MinionId, BTreeMap<ModuleName, Readiness>), ()>,
}

impl OpenDelivery {
    /// How it has ended, given that its minion does not hold the job, which is due for `left` more.
    /// `None` if that does not tell.
    pub fn denied(&self, left: Option<Duration>) -> Option<Outcome> {
        let is_due = left.is_some_and(|left| left > LEAST_TIME_TO_RESEND);
        let (state, why) = match self.stage {
            Stage::Running => (State::Interrupted, "the minion stopped while it ran the job"),
            _ if self.journaled && !is_due => {
                (State::NotDelivered, "the minion's journal shows that it never arrived")
            }
            _ => return None,
        };
        Some(Outcome::because(state, why))
    }
}

impl Store {
    /// Comes before a job leaves. False if it must not: the delivery has ended meanwhile, or, in a
    /// cluster, the job is closed or the minion has moved.
    pub fn record_sending(&self, claim: Claim) -> impl Pending<bool> + use<> {
        self.gathered.claims.run(self, claim, grant)
    }

    /// Takes back a "sent" that was recorded ahead of a sending that never came.
    pub fn note_unsent(&self, jid: Jid, minion: MinionId) {
        let sql = "UPDATE deliveries SET stage = 'queued' WHERE jid = ? AND minion = ? AND stage = 'sent'";
        self.note(move |database| database.change(sql, params![jid, &minion]));
    }

    pub fn note_dispatch(&self, jid: Jid, minion: MinionId, set_number: u64, journaled: bool) {
        self.gathered.dispatches.note(self, (jid, minion, set_number, journaled), |database, _, all| {
            let sql = "UPDATE deliveries SET set_number = ?3, journaled = ?4 /*each*/ WHERE jid = ?1 AND minion = ?2";
            let rows = all.iter().map(|(jid, minion, set, journaled)| params![*jid, minion, *set, *journaled]);
            database.change_each(sql, rows).map(|()| Vec::new())
        });
    }

    /// Changes nothing unless the job has been sent.
    pub fn note_accepted(&self, job: JobId, minion: MinionId) {
        self.gathered.acceptances.note(self, (job, minion), accept);
    }

    /// `None` if the job was not this minion's, or has its outcome already. Else whether the
    /// upper master is owed the outcome.
    pub fn end_delivery(&self, ending: Ending) -> impl Pending<Option<bool>> + use<> {
        self.gathered.endings.run(self, ending, end)
    }

    pub fn open_deliveries(&self, minion: MinionId) -> impl Pending<Vec<OpenDelivery>> {
        self.read(move |database| open(database, &minion))
    }

    pub fn deliveries(&self, jid: Jid) -> impl Pending<Vec<Delivery>> {
        self.read(move |database| of_job(database, jid))
    }

    pub fn outcome(&self, jid: Jid, minion: MinionId) -> impl Pending<Option<Outcome>> {
        self.read(move |database| {
            let sql = "SELECT outcome FROM deliveries WHERE jid = ? AND minion = ? AND outcome IS NOT NULL";
            database.row(sql, params![jid, &minion], |row| row.blob(0))
        })
    }

    pub fn running_deliveries(&self) -> impl Pending<Vec<RunningDelivery>> {
        self.read(|database| {
            // The first condition is the index's.
            let sql = "SELECT jid, id, minion, route FROM deliveries JOIN jobs USING (jid)
                       WHERE stage IN ('sent', 'running') AND stage = 'running'";
            database.rows(sql, params![], |row| {
                Ok(RunningDelivery {
                    jid: row.jid(0)?,
                    id: row.job(1)?,
                    minion: row.word(2)?,
                    route: route(row, 3)?,
                })
            })
        })
    }
}

pub(super) fn of_job(database: &Database, jid: Jid) -> Result<Vec<Delivery>> {
    let sql = "SELECT minion, stage, route, EXISTS (SELECT 1 FROM sealed_jobs WHERE jid = ?1)
               FROM deliveries WHERE jid = ?1 ORDER BY minion";
    database.rows(sql, params![jid], |row| {
        Ok(Delivery {
            minion: row.word(0)?,
            stage: row.word(1)?,
            route: route(row, 2)?,
            is_due: row.flag(3)?,
        })
    })
}

pub(super) fn open(database: &Database, minion: &MinionId) -> Result<Vec<OpenDelivery>> {
    let sql = "SELECT id, stage, journaled, (SELECT expires FROM sealed_jobs WHERE sealed_jobs.jid = jobs.jid)
               FROM deliveries JOIN jobs USING (jid)
               WHERE minion = ? AND stage IN ('sent', 'running') AND route = ''";
    database.rows(sql, params![minion], |row| {
        let due_until = row.unless_null(3, |column| row.int(column))?;
        Ok(OpenDelivery {
            job: row.job(0)?,
            stage: row.word(1)?,
            journaled: row.flag(2)?,
            due_until,
        })
    })
}

fn grant(database: &Database, _: &mut News, claims: Vec<Claim>) -> Result<Vec<bool>> {
    let sql = "UPDATE deliveries SET stage = CASE stage WHEN 'queued' THEN 'sent' ELSE stage END, route = ?3
               /*each*/ WHERE jid = ?1 AND minion = ?2 AND stage != 'ended' AND (?5 = 0
                   OR (SELECT 1 FROM sealed_jobs WHERE jid = ?1) = 1
                   AND (SELECT 1 FROM sessions WHERE minion = ?2 AND master = ?4 AND number = ?5) = 1)
               RETURNING jid, minion, ?5";
    let holder = |claim: &Claim| claim.holder.unwrap_or(Holder { master: 0, session: 0 });
    let rows = claims.iter().map(|claim| {
        let route = claim.route.as_ref().map_or("", MinionId::as_str);
        params![claim.jid, &claim.minion, route, holder(claim).master, holder(claim).session]
    });
    let granted =
        database.each(sql, rows, |row| Ok(Some((row.jid(0)?, row.word(1)?, row.int(2)?))))?;
    let granted: HashSet<(Jid, MinionId, u64)> = granted.into_iter().collect();
    Ok(claims
        .iter()
        .map(|claim| granted.contains(&(claim.jid, claim.minion.clone(), holder(claim).session)))
        .collect())
}

pub(super) fn accept(
    database: &Database,
    news: &mut News,
    accepted: Vec<(JobId, MinionId)>,
) -> Result<Vec<()>> {
    let sql = "UPDATE deliveries SET stage = 'running' /*each*/
               WHERE jid = (SELECT jid FROM jobs WHERE id = ?1) AND minion = ?2 AND stage = 'sent'
               RETURNING ?1, minion";
    let rows = accepted.iter().map(|(job, minion)| params![*job, minion]);
    for (job, minion) in database.each(sql, rows, |row| Ok(Some((row.job(0)?, row.word(1)?))))? {
        news.log(|| Change::Accepted(job, minion));
    }
    Ok(Vec::new())
}

pub(super) fn end(
    database: &Database,
    news: &mut News,
    endings: Vec<Ending>,
) -> Result<Vec<Option<bool>>> {
    let sql = "UPDATE deliveries SET stage = 'ended', outcome = ?3 /*each*/
               WHERE jid = (SELECT jid FROM jobs WHERE id = ?1) AND minion = ?2 AND stage != 'ended'
               RETURNING ?1, minion, jid, told IS NOT NULL";
    let mut seen = HashSet::new();
    let firsts = endings.iter().filter(|ending| seen.insert((ending.job, &ending.minion)));
    let rows = firsts.map(|ending| params![ending.job, &ending.minion, Blob(&ending.outcome)]);
    let read = |row: &Row| Ok(Some(((row.job(0)?, row.word(1)?), (row.jid(2)?, row.flag(3)?))));
    let mut ended: HashMap<(JobId, MinionId), _> =
        database.each(sql, rows, read)?.into_iter().collect();
    let tell = |Ending { job, minion, outcome, sealed }| {
        let Some((jid, is_owed)) = ended.remove(&(job, minion.clone())) else {
            return Ok(None);
        };
        news.ended(jid, &minion, &outcome)?;
        news.log(|| Change::Ended(job, minion, sealed.map(Into::into)));
        Ok(Some(is_owed))
    };
    endings.into_iter().map(tell).collect()
}

fn route(row: &Row, column: usize) -> Result<Route> {
    Ok(row.text(column)?.parse().ok())
}
