//! What minions have put in the mine. It goes with their row in `minions`, and so with their key.

use std::time::Duration;

use brine_model::{Jid, MinionId};
use brine_protocol::Packed;
use brine_target::Expression;

use super::{Blob, Pending, Store, params};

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
            let sql = "SELECT name, length(value) FROM mine WHERE minion = ? AND ? = 0";
            let held = database
                .rows(sql, params![id, clear], |row| Ok((row.text(0)?, row.int::<usize>(1)?)))?;
            let kept = held.iter().filter(|(name, _)| !entries.iter().any(|(new, _)| new == name));
            let new = entries.iter().filter_map(|(_, entry)| Some(entry.as_ref()?.value.0.len()));
            let sizes: Vec<_> = kept.map(|(_, bytes)| *bytes).chain(new).collect();
            if sizes.len() > max_entries || sizes.iter().sum::<usize>() > max_bytes {
                return Ok(false);
            }
            database.change("DELETE FROM mine WHERE minion = ? AND ? = 1", params![id, clear])?;
            for (name, entry) in &entries {
                database
                    .change("DELETE FROM mine WHERE minion = ? AND name = ?", params![id, name])?;
                if let Some(MineEntry { value, readers }) = entry {
                    let row = params![id, name, now, Blob(readers), &value.0[..]];
                    database.change("INSERT INTO mine VALUES (?, ?, ?, ?, ?)", row)?;
                }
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
        self.read(move |database| {
            let sql = match name {
                Some(_) => "SELECT minion, name, time, readers, value FROM mine /*each*/ WHERE minion = ?1 AND name = ?2",
                None => "SELECT minion, name, time, readers, NULL FROM mine /*each*/ WHERE minion = ?1 AND ?2 IS NULL",
            };
            let (now, mut bytes) = (Jid::now().microseconds(), 0);
            let wanted = minions.iter().map(|minion| params![minion, name.as_deref()]);
            let mut rows = database.each(sql, wanted, |row| {
                let (minion, age): (MinionId, _) = (row.word(0)?, now - row.int::<i64>(2)?);
                let value = row.unless_null(4, |column| row.bytes(column))?.unwrap_or_default();
                bytes += minion.as_str().len() + value.len();
                let entry = MineEntry { readers: row.blob(3)?, value: Packed(value.to_vec()) };
                let (name, age) = (row.text(1)?, Duration::from_micros(age.try_into().unwrap_or(0)));
                Ok((bytes <= max_bytes).then_some(MineRow { minion, name, age, entry }))
            })?;
            rows.sort_by(|one, other| (&one.minion, &one.name).cmp(&(&other.minion, &other.name)));
            Ok((bytes <= max_bytes).then_some(rows))
        })
    }
}
