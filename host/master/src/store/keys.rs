//! Minions' keys.

use brine_model::MinionId;
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{Outcome, State};
use brine_wire::PublicKey;
use rusqlite::{Connection, params};

use super::{Blob, Pending, Sql, Store, Word, word};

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
        self.run(move |database| {
            for (id, keys) in &keys {
                database.change("DELETE FROM keys WHERE minion = ?", [id.as_str()])?;
                for (key, state) in keys {
                    database.change(
                        "INSERT INTO keys VALUES (?, ?, ?, 'minion', 'x25519')",
                        params![id.as_str(), key.0, Word(state)],
                    )?;
                }
            }
            disowned.iter().try_for_each(|id| forget(database, id))
        })
    }
}

/// Whoever takes the id next gets neither the grains nor the jobs of the one before.
fn forget(database: &Connection, id: &MinionId) -> rusqlite::Result<()> {
    let because = |state| Blob(Outcome::because(state, "its key was taken away"));
    database.change("DELETE FROM minions WHERE minion = ?", [id.as_str()])?;
    database.change(
        "UPDATE deliveries SET stage = 'ended', outcome = ?2
         WHERE minion = ?1 AND stage IN ('sent', 'running')",
        params![id.as_str(), because(State::ContactLost)],
    )?;
    database.change(
        "UPDATE deliveries SET stage = 'ended', outcome = ?2
         WHERE jid IN (SELECT jid FROM sealed_jobs) AND minion = ?1 AND stage = 'queued'",
        params![id.as_str(), because(State::NotDelivered)],
    )?;
    Ok(())
}
