//! The masters of a cluster, and the identity that they share.

use std::time::Duration;

use brine_model::MinionId;

use super::{Holder, Pending, Store, jobs, params, sessions};

/// A master that has not said for so long that it lives is no member any more.
const LEASE: Duration = Duration::from_secs(5);

/// Random, and new at each start.
pub type MemberId = i64;

#[derive(Clone)]
pub struct Member {
    pub id: MemberId,
    pub name: String,
    pub release: String,
}

/// A master's sign of life.
pub struct Beat {
    pub member: Member,
    /// Its sessions that have ended.
    pub departed: Vec<(MinionId, Holder)>,
}

impl Store {
    /// The cluster's secret: `offered`, if it has none yet.
    pub fn share_identity(&self, offered: [u8; 32]) -> impl Pending<[u8; 32]> {
        self.run(move |database| {
            match database.row("SELECT secret FROM identity", params![], |row| row.array(0))? {
                Some(held) => Ok(held),
                None => database
                    .change("INSERT INTO identity VALUES (?)", params![&offered[..]])
                    .map(|_| offered),
            }
        })
    }

    /// Also closes the jobs that have expired. Returns the members, the oldest first.
    pub fn beat(&self, Beat { member, departed }: Beat) -> impl Pending<Vec<Member>> {
        self.run_telling(move |database, news| {
            let now = database.now()?;
            database.change(
                "INSERT INTO masters VALUES (?1, ?2, ?3, ?4, ?4) ON CONFLICT (id) DO UPDATE SET seen = ?4",
                params![member.id, &member.name, &member.release, now],
            )?;
            database.change("DELETE FROM masters WHERE seen < ?", params![now - LEASE.as_micros() as i64])?;
            sessions::end(database, news, departed)?;
            jobs::close_expired(database, news, now)?;
            database.rows("SELECT id, name, release FROM masters ORDER BY joined, id", params![], |row| {
                Ok(Member { id: row.int(0)?, name: row.text(1)?, release: row.text(2)? })
            })
        })
    }

    pub fn resign(&self, id: MemberId) -> impl Pending<u64> {
        self.run(move |database| database.change("DELETE FROM masters WHERE id = ?", params![id]))
    }
}
