//! Which master of a cluster has each minion. Only that one can send it a job.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::ModuleName;
use brine_model::{JobId, MinionId};
use brine_protocol::link::Readiness;
use serde::{Deserialize, Serialize};

use super::deliveries::{self, Ending};
use super::{Blob, Change, Database, MemberId, News, Pending, Result, Store, params};

type Unready = BTreeMap<ModuleName, Readiness>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holder {
    pub master: MemberId,
    pub session: u64,
}

impl Store {
    /// On the clock that [`Self::begin_session`] goes by.
    pub fn now(&self) -> impl Pending<i64> {
        self.read(Database::now)
    }

    /// Settles what was open when the minion's last session ended, by the jobs that it `holds`.
    /// False, with nothing changed, if another session has begun since this one was `welcomed`:
    /// then that list is stale.
    pub fn begin_session(
        &self,
        minion: MinionId,
        holder: Holder,
        welcomed: i64,
        holds: HashSet<JobId>,
    ) -> impl Pending<bool> {
        self.run_telling(move |database, news| {
            let now = database.now()?;
            let sql =
                "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (minion) DO UPDATE
                       SET master = ?2, number = ?3, began = ?4, unready = NULL
                       WHERE sessions.began <= ?5 OR sessions.began > ?4";
            if database
                .change(sql, params![&minion, holder.master, holder.session, now, welcomed])?
                == 0
            {
                return Ok(false);
            }
            news.log(|| Change::Arrived(minion.clone(), holder));
            let (mut accepted, mut ended) = (Vec::new(), Vec::new());
            for open in deliveries::open(database, &minion)? {
                let left = open.due_until.and_then(|until| (until - now).try_into().ok());
                if holds.contains(&open.job) {
                    accepted.push((open.job, minion.clone()));
                } else if let Some(outcome) = open.denied(left.map(Duration::from_micros)) {
                    ended.push(Ending {
                        job: open.job,
                        minion: minion.clone(),
                        outcome: Arc::new(outcome),
                        sealed: None,
                    });
                }
            }
            deliveries::accept(database, news, accepted)?;
            deliveries::end(database, news, ended)?;
            Ok(true)
        })
    }

    pub fn sessions(&self) -> impl Pending<Vec<(MinionId, Holder)>> {
        self.read(|database| {
            let sql = "SELECT minion, master, number FROM sessions WHERE master IS NOT NULL";
            database.rows(sql, params![], |row| {
                Ok((row.word(0)?, Holder { master: row.int(1)?, session: row.int(2)? }))
            })
        })
    }

    pub fn note_unready(&self, minion: MinionId, unready: Unready) {
        self.gathered.unready.note(self, (minion, unready), |database, _, reports| {
            let latest = BTreeMap::from_iter(reports);
            let rows = latest.iter().map(|(minion, unready)| params![minion, Blob(unready)]);
            database
                .change_each("UPDATE sessions SET unready = ?2 /*each*/ WHERE minion = ?1", rows)?;
            Ok(Vec::new())
        });
    }

    pub fn unready(&self, minion: MinionId) -> impl Pending<Unready> {
        self.read(move |database| {
            let sql = "SELECT unready FROM sessions WHERE minion = ? AND unready IS NOT NULL";
            Ok(database.row(sql, params![&minion], |row| row.blob(0))?.unwrap_or_default())
        })
    }
}

pub(super) fn end(
    database: &Database,
    news: &mut News,
    sessions: Vec<(MinionId, Holder)>,
) -> Result<()> {
    let sql = "UPDATE sessions SET master = NULL /*each*/ WHERE minion = ?1 AND master = ?2 AND number = ?3";
    database.change_each(
        sql,
        sessions.iter().map(|(id, holder)| params![id, holder.master, holder.session]),
    )?;
    sessions.into_iter().for_each(|(id, holder)| news.log(|| Change::Left(id, holder)));
    Ok(())
}
