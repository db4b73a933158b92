//! What minions have reported, and the module set that each was last sent.

use std::sync::Arc;

use brine_model::MinionId;
use brine_registry::{Modules, SetLabel};
use rusqlite::params;

use super::{Blob, Pending, Sql, Store, blob, word};
use crate::compact::Compact;

/// A minion's own claims.
#[derive(PartialEq)]
pub struct Facts {
    pub release: String,
    pub grains: Compact,
    pub pillarenv: Option<String>,
}

impl Store {
    pub fn minions(&self) -> impl Pending<Vec<(MinionId, Facts)>> {
        self.run(|database| {
            database.rows("SELECT minion, release, grains, pillarenv FROM minions", [], |row| {
                let grains = Compact::new(&blob(row, 2)?);
                let facts = Facts { release: row.get(1)?, grains, pillarenv: row.get(3)? };
                Ok((word(row, 0)?, facts))
            })
        })
    }

    pub fn set_facts(&self, id: MinionId, facts: Arc<Facts>) -> impl Pending<usize> {
        self.run(move |database| {
            database.change(
                "INSERT INTO minions (minion, release, grains, pillarenv) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET release = ?2, grains = ?3, pillarenv = ?4",
                params![id.as_str(), facts.release, Blob(facts.grains.whole()), facts.pillarenv],
            )
        })
    }

    pub fn note_module_set(&self, id: MinionId, label: SetLabel, modules: Arc<Modules>) {
        self.note(move |database| {
            let digest = label.content.0;
            if database
                .rows("SELECT 1 FROM module_sets WHERE digest = ?", [digest], |_| Ok(()))?
                .is_empty()
            {
                database.change(
                    "INSERT INTO module_sets VALUES (?, ?)",
                    params![digest, Blob(modules)],
                )?;
            }
            database.change(
                "UPDATE minions SET set_number = ?, set_digest = ? WHERE minion = ?",
                params![label.number.cast_signed(), digest, id.as_str()],
            )
        });
    }

    pub fn module_set_of(&self, id: MinionId) -> impl Pending<Option<Modules>> {
        self.run(move |database| {
            let sql = "SELECT modules FROM minions JOIN module_sets ON digest = set_digest WHERE minion = ?";
            Ok(database.rows(sql, [id.as_str()], |row| blob(row, 0))?.pop())
        })
    }

    pub fn prune_module_sets(&self) {
        self.note(|database| {
            database.change(
                "DELETE FROM module_sets
                 WHERE digest NOT IN (SELECT set_digest FROM minions WHERE set_digest NOT NULL)",
                [],
            )
        });
    }
}
