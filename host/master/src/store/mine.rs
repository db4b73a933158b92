//! What minions have put in the mine. It goes with their row in `minions`, and so with their key.

use std::time::Duration;

use brine_model::{Jid, MinionId};
use brine_protocol::Packed;
use brine_target::Expression;
use rusqlite::params;

use super::{Blob, Pending, Sql, Store, blob};

pub struct MineEntry {
    pub value: Packed,
    /// `allow_tgt`
    pub readers: Option<Expression>,
}

pub struct MineRow {
    pub minion: MinionId,
    pub name: String,
    pub age: Duration,
    pub entry: MineEntry,
}

impl Store {
    /// `None` deletes. False, with nothing changed, if the minion would have more than it may.
    pub fn set_mine(
        &self,
        minion: MinionId,
        entries: Vec<(String, Option<MineEntry>)>,
        clear: bool,
        (max_entries, max_bytes): (usize, usize),
    ) -> impl Pending<bool> {
        self.run(move |database| {
            let (id, now) = (minion.as_str(), Jid::now().microseconds());
            let sql = "SELECT name, length(value) FROM mine WHERE minion = ? AND NOT ?";
            let held = database.rows(sql, params![id, clear], |row| {
                Ok((row.get::<_, String>(0)?, row.get::<_, u32>(1)? as usize))
            })?;
            let kept = held.iter().filter(|(name, _)| !entries.iter().any(|(new, _)| new == name));
            let new = entries.iter().filter_map(|(_, entry)| Some(entry.as_ref()?.value.0.len()));
            let sizes: Vec<_> = kept.map(|(_, bytes)| *bytes).chain(new).collect();
            if sizes.len() > max_entries || sizes.iter().sum::<usize>() > max_bytes {
                return Ok(false);
            }
            database.change("DELETE FROM mine WHERE minion = ? AND ?", params![id, clear])?;
            for (name, entry) in &entries {
                match entry {
                    Some(MineEntry { value, readers }) => database.change(
                        "REPLACE INTO mine VALUES (?, ?, ?, ?, ?)",
                        params![id, name, now, Blob(readers), value.0],
                    ),
                    None => database
                        .change("DELETE FROM mine WHERE minion = ? AND name = ?", [id, name]),
                }?;
            }
            Ok(true)
        })
    }

    /// Without a name, every entry, with its value left empty. `None` if it is over `max_bytes`.
    pub fn mine(
        &self,
        minions: Vec<MinionId>,
        name: Option<String>,
        max_bytes: usize,
    ) -> impl Pending<Option<Vec<MineRow>>> {
        self.run(move |database| {
            let sql = match name {
                Some(_) => {
                    "SELECT name, time, readers, value FROM mine WHERE minion = ? AND name = ?"
                }
                None => "SELECT name, time, readers, x'' FROM mine WHERE minion = ? AND ? IS NULL",
            };
            let (now, mut rows, mut bytes) = (Jid::now().microseconds(), Vec::new(), 0);
            for minion in minions {
                rows.extend(database.rows(sql, params![minion.as_str(), name], |row| {
                    let age = now - row.get::<_, i64>(1)?;
                    let entry = MineEntry { readers: blob(row, 2)?, value: Packed(row.get(3)?) };
                    bytes += minion.as_str().len() + entry.value.0.len();
                    Ok(MineRow {
                        minion: minion.clone(),
                        name: row.get(0)?,
                        age: Duration::from_micros(age.try_into().unwrap_or(0)),
                        entry,
                    })
                })?);
                if bytes > max_bytes {
                    return Ok(None);
                }
            }
            Ok(Some(rows))
        })
    }
}
