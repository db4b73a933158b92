//! Minions' keys.

use std::sync::Arc;

use brine_config::Enrolment;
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
        syndics: Arc<Enrolment>,
    ) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            for (id, keys) in &keys {
                database.change("DELETE FROM keys WHERE minion = ?", [id.as_str()])?;
                let role = if syndics.is_syndic(id.as_str()) { "syndic" } else { "minion" };
                for (key, state) in keys {
                    database.change(
                        "INSERT INTO keys VALUES (?, ?, ?, ?, 'x25519')",
                        params![id.as_str(), key.0, Word(state), role],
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
    database.change("DELETE FROM subtrees WHERE syndic = ?", [id.as_str()])?;
    let open = "stage IN ('sent', 'running')";
    let unsent = "jid IN (SELECT jid FROM sealed_jobs) AND stage = 'queued'";
    for (state, whose, column, deliveries) in [
        (State::ContactLost, "its", "route = '' AND minion", open),
        (State::ContactLost, "its syndic's", "route", open),
        (State::NotDelivered, "its", "minion", unsent),
    ] {
        let outcome = Outcome::because(state, format!("{whose} key was taken away"));
        let sql = format!(
            "UPDATE deliveries SET stage = 'ended', outcome = ?2
             WHERE {column} = ?1 AND {deliveries} RETURNING jid, minion"
        );
        let read = |row: &rusqlite::Row| Ok((jid(row)?, word(row, 1)?));
        for (jid, minion) in database.rows(&sql, params![id.as_str(), Blob(&outcome)], read)? {
            news.ended(jid, &minion, &outcome)?;
        }
    }
    Ok(())
}
