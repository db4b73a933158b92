//! Minions' keys.

use std::sync::Arc;

use brine_config::Enrolment;
use brine_model::MinionId;
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{ClassicKey, MinionKey, Outcome, State};
use brine_wire::PublicKey;

use super::{Blob, Change, Database, Error, News, Pending, Result, Row, Store, Word, params};

type Keys = Vec<(MinionKey, KeyState)>;

pub struct KeyUpdate {
    pub id: MinionId,
    pub before: Keys,
    pub keys: Keys,
    /// Its accepted key goes, and all that is known of it is forgotten.
    pub is_disowned: bool,
    pub is_converted: bool,
}

impl Store {
    pub fn keys(&self) -> impl Pending<Vec<Key>> {
        self.read(|database| {
            database.rows("SELECT minion, state, algorithm, key FROM keys", params![], key)
        })
    }

    pub fn keys_of(&self, ids: Vec<MinionId>) -> impl Pending<Vec<(MinionId, Keys)>> {
        self.read(move |database| {
            ids.into_iter().map(|id| Ok((id.clone(), keys_of(database, &id)?))).collect()
        })
    }

    pub fn converted(&self) -> impl Pending<Vec<MinionId>> {
        self.read(|database| {
            database.rows("SELECT minion FROM converted", params![], |row| row.word(0))
        })
    }

    /// Changes nothing unless every id's keys are as they were `before`.
    pub fn set_keys(&self, updates: Arc<[KeyUpdate]>, syndics: Arc<Enrolment>) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            for KeyUpdate { id, before, keys, is_disowned, is_converted } in &*updates {
                let held = keys_of(database, id)?;
                if held.len() != before.len() || !held.iter().all(|key| before.contains(key)) {
                    return Err(Error::Conflict);
                }
                database.change("DELETE FROM keys WHERE minion = ?", params![id])?;
                let role = if syndics.is_syndic(id.as_str()) { "syndic" } else { "minion" };
                for (key, state) in keys {
                    let (algorithm, bytes) = match key {
                        MinionKey::Native(key) => ("x25519", &key.0[..]),
                        MinionKey::Classic(key) => ("rsa", key.der()),
                    };
                    let sql = "INSERT INTO keys VALUES (?, ?, ?, ?, ?)";
                    database.change(sql, params![id, bytes, Word(state), role, algorithm])?;
                }
                if *is_converted {
                    database.change(
                        "INSERT INTO converted VALUES (?) ON CONFLICT DO NOTHING",
                        params![id],
                    )?;
                }
                if *is_disowned {
                    forget(database, news, id)?;
                }
                news.log(|| Change::Keys { minion: id.clone(), is_disowned: *is_disowned });
            }
            Ok(())
        })
    }
}

fn keys_of(database: &Database, id: &MinionId) -> Result<Keys> {
    let sql = "SELECT minion, state, algorithm, key FROM keys WHERE minion = ?";
    database.rows(sql, params![id], |row| key(row).map(|key| (key.key, key.state)))
}

fn key(row: &Row) -> Result<Key> {
    let key = match &*row.text(2)? {
        "rsa" => MinionKey::Classic(
            ClassicKey::from_der(row.bytes(3)?).map_err(|why| Error::Database(why.into()))?,
        ),
        _ => MinionKey::Native(PublicKey(row.array(3)?)),
    };
    Ok(Key { id: row.word(0)?, state: row.word(1)?, key })
}

/// Whoever takes the id next gets neither the grains, the mine nor the jobs of the one before.
fn forget(database: &Database, news: &mut News, id: &MinionId) -> Result<()> {
    database.change("DELETE FROM minions WHERE minion = ?", params![id])?;
    database.change("DELETE FROM subtrees WHERE syndic = ?", params![id])?;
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
        let read = |row: &Row| Ok((row.jid(0)?, row.word(1)?));
        for (jid, minion) in database.rows(&sql, params![id, Blob(&outcome)], read)? {
            news.ended(jid, &minion, &outcome)?;
        }
    }
    Ok(())
}
