//! Minions' keys.

use brine_model::MinionId;
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{Outcome, State};
use brine_wire::PublicKey;
use rusqlite::{Connection, params};

use super::news::jid;
use super::{Blob, News, Pending, Sql, Store, Word, word};

impl Store {
    pub fn keys(&self) -> impl Pending<Vec<Key>> {
        self.run(|database| {
            database.rows("SELECT minion, state, key FROM keys", [], |row| {
                Ok(Key { id: word(row, 0)?, state: word(row, 1)?, key: PublicKey(row.get(2)?) })
            })
        })
    }

    /// Gives each id exactly these keys. All that is known of the `disowned` is forgotten.
    pub fn set_keys(
        &self,
        keys: Vec<(MinionId, Vec<(PublicKey, KeyState)>)>,
        disowned: Vec<MinionId>,
    ) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            for (id, keys) in &keys {
                database.change("DELETE FROM keys WHERE minion = ?", [id.as_str()])?;
                for (key, state) in keys {
                    database.change(
                        "INSERT INTO keys VALUES (?, ?, ?, 'minion', 'x25519')",
                        params![id.as_str(), key.0, Word(state)],
                    )?;
                }
            }
            disowned.iter().try_for_each(|id| forget(database, news, id))
        })
    }
}

/// Whoever takes the id next gets neither the grains, the mine nor the jobs of the one before.
fn forget(database: &Connection, news: &mut News, id: &MinionId) -> rusqlite::Result<()> {
    database.change("DELETE FROM minions WHERE minion = ?", [id.as_str()])?;
    for (state, deliveries) in [
        (State::ContactLost, "stage IN ('sent', 'running')"),
        (State::NotDelivered, "jid IN (SELECT jid FROM sealed_jobs) AND stage = 'queued'"),
    ] {
        let outcome = Outcome::because(state, "its key was taken away");
        let sql = format!(
            "UPDATE deliveries SET stage = 'ended', outcome = ?2
             WHERE minion = ?1 AND {deliveries} RETURNING jid"
        );
        for jid in database.rows(&sql, params![id.as_str(), Blob(&outcome)], jid)? {
            news.ended(jid, id, &outcome)?;
        }
    }
    Ok(())
}
