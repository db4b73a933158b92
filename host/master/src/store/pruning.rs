//! Removing old jobs.

use std::collections::HashSet;
use std::sync::Arc;

use brine_model::Jid;

use super::{Database, Pending, Result, Store, params};

/// The most that one step removes.
const STEP: usize = 200;

/// What PostgreSQL takes for a row besides its values, with its indexes.
const ROW_BYTES: usize = 150;

impl Store {
    /// The jobs before this one do not fit in `max_bytes`. It is for PostgreSQL, whose tables do not
    /// shrink as rows go, so that [`Self::prune_jobs`] cannot tell.
    pub fn first_job_that_fits(&self, max_bytes: u64) -> impl Pending<Jid> {
        self.read(move |database| {
            let sql = "SELECT jid + 1 FROM (
                           SELECT jid, sum(?2 + length(record) + (
                               SELECT coalesce(sum(?2 + coalesce(length(outcome), 0)), 0)
                               FROM deliveries WHERE deliveries.jid = jobs.jid
                           )) OVER (ORDER BY jid DESC) AS bytes FROM jobs
                       ) AS sums WHERE bytes > ?1 ORDER BY jid DESC LIMIT 1";
            let first = match database.used_bytes()? {
                None => database.row(sql, params![max_bytes, ROW_BYTES], |row| row.jid(0))?,
                Some(_) => None,
            };
            Ok(first.unwrap_or(Jid::from_microseconds(0)))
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
            let limit = STEP + spared.len();
            let oldest = database.rows(sql, params![limit], |row| row.jid(0))?;
            for jid in oldest.iter().filter(|jid| !spared.contains(jid)) {
                if *jid >= before && !exceeds(database, max_bytes)? {
                    return Ok(false);
                }
                database.change("DELETE FROM jobs WHERE jid = ?", params![*jid])?;
            }
            Ok(oldest.len() == limit)
        })
    }
}

fn exceeds(database: &Database, max_bytes: u64) -> Result<bool> {
    let Some(used) = database.used_bytes()? else {
        return Ok(false);
    };
    // Returners' queues have a bound of their own.
    let queued =
        database.rows("SELECT bytes FROM return_queues", params![], |row| row.int::<u64>(0))?;
    Ok(used.saturating_sub(queued.iter().sum()) > max_bytes)
}
