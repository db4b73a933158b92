//! What minions have reported, and the module set that each was last sent.

use std::sync::Arc;

use brine_model::MinionId;
use brine_registry::{Modules, SetLabel};

use super::{Blob, Change, Pending, Result, Row, Store, params};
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
        self.read(|database| {
            let sql = "SELECT release, grains, pillarenv, minion FROM minions";
            database.rows(sql, params![], |row| Ok((row.word(3)?, facts(row)?)))
        })
    }

    pub fn facts(&self, id: MinionId) -> impl Pending<Option<Facts>> {
        self.read(move |database| {
            database.row(
                "SELECT release, grains, pillarenv FROM minions WHERE minion = ?",
                params![&id],
                facts,
            )
        })
    }

    pub fn set_facts(&self, id: MinionId, facts: Arc<Facts>) -> impl Pending<()> {
        self.run_telling(move |database, news| {
            database.change(
                "INSERT INTO minions (minion, release, grains, pillarenv) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (minion) DO UPDATE SET release = ?2, grains = ?3, pillarenv = ?4",
                params![
                    &id,
                    &facts.release,
                    Blob(facts.grains.whole()),
                    facts.pillarenv.as_deref()
                ],
            )?;
            news.log(|| Change::Facts(id));
            Ok(())
        })
    }

    pub fn note_module_set(&self, id: MinionId, label: SetLabel, modules: Arc<Modules>) {
        self.note(move |database| {
            let SetLabel { number, content } = label;
            if database
                .row("SELECT 1 FROM module_sets WHERE digest = ?", params![content], |_| Ok(()))?
                .is_none()
            {
                database.change(
                    "INSERT INTO module_sets VALUES (?, ?)",
                    params![content, Blob(modules)],
                )?;
            }
            let sql = "UPDATE minions SET set_number = ?, set_digest = ? WHERE minion = ?";
            database.change(sql, params![number, content, &id])
        });
    }

    pub fn module_set_of(&self, id: MinionId) -> impl Pending<Option<Modules>> {
        self.read(move |database| {
            let sql = "SELECT modules FROM minions JOIN module_sets ON digest = set_digest WHERE minion = ?";
            database.row(sql, params![&id], |row| row.blob(0))
        })
    }

    pub fn prune_module_sets(&self) {
        let sql = "DELETE FROM module_sets
                   WHERE digest NOT IN (SELECT set_digest FROM minions WHERE set_digest IS NOT NULL)";
        self.note(|database| database.change(sql, params![]));
    }
}

fn facts(row: &Row) -> Result<Facts> {
    let pillarenv = row.unless_null(2, |column| row.text(column))?;
    Ok(Facts { release: row.text(0)?, grains: Compact::new(&row.blob(1)?), pillarenv })
}
