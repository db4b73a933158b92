//! Minions' keys.

use std::sync::Arc;

use brine_config::Enrolment;
use brine_model::MinionId;
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{ClassicKey, MinionKey, Outcome, State};
use brine_wire::PublicKey;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};

use super::news::jid;
use super::{Blob, News, Pending, Sql, Store, Word, word};

/// One id's keys after a change.
pub struct KeyUpdate {
    pub id: MinionId,
    pub keys: Vec<(MinionKey, KeyState)>,
    /// Its accepted key goes, and all that is known of it is forgotten.
    pub is_disowned: bool,
    pub is_converted: bool,
}

impl Store {
    pub fn keys(&self) -> impl Pending<Vec<Key>> {
        self.run(|database| {
            database.rows("SELECT minion, state, algorithm, key FROM keys", [], |row| {
                Ok(Key { id: word(row, 0)?, state: word(row, 1)?, key: key(row, 2)? })
            })
        })
    }

    pub fn converted(&self) -> impl Pending<Vec<MinionId>> {
        self.run(|database| database.rows("SELECT minion FROM converted", [], |row| word(row, 0)))
    }

    pub fn set_keys(&self, updates: Arc<[KeyUpdate]>, syndics: Arc<Enrolment>) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            for KeyUpdate { id, keys, is_disowned, is_converted } in &*updates {
                database.change("DELETE FROM keys WHERE minion = ?", [id.as_str()])?;
                let role = if syndics.is_syndic(id.as_str()) { "syndic" } else { "minion" };
                for (key, state) in keys {
                    let (algorithm, bytes) = match key {
                        MinionKey::Native(key) => ("x25519", &key.0[..]),
                        MinionKey::Classic(key) => ("rsa", key.der()),
                    };
                    database.change(
                        "INSERT INTO keys VALUES (?, ?, ?, ?, ?)",
                        params![id.as_str(), bytes, Word(state), role, algorithm],
                    )?;
                }
                if *is_converted {
                    database.change("INSERT OR IGNORE INTO converted VALUES (?)", [id.as_str()])?;
                }
                if *is_disowned {
                    forget(database, news, id)?;
                }
            }
            Ok(())
        })
    }
}

/// From the columns of its algorithm and its bytes.
fn key(row: &Row, column: usize) -> rusqlite::Result<MinionKey> {
    if row.get::<_, String>(column)? != "rsa" {
        return Ok(MinionKey::Native(PublicKey(row.get(column + 1)?)));
    }
    let key = ClassicKey::from_der(&row.get::<_, Vec<u8>>(column + 1)?);
    Ok(MinionKey::Classic(key.map_err(|why| FromSqlError::Other(why.into()))?))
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
        let read = |row: &Row| Ok((jid(row)?, word(row, 1)?));
        for (jid, minion) in database.rows(&sql, params![id.as_str(), Blob(&outcome)], read)? {
            news.ended(jid, &minion, &outcome)?;
        }
    }
    Ok(())
}
