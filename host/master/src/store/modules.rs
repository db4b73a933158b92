//! The registry's index.

use std::sync::Arc;

use brine_protocol::Event;
use brine_registry::Catalog;
use brine_target::Nodegroups;
use rusqlite::{Connection, params};

use super::{Audit, Blob, Pending, Sql, Store, blob, word};

impl Store {
    pub fn catalog(&self) -> impl Pending<Catalog> {
        self.run(catalog)
    }

    /// The upper master's, if its registry has ever been copied.
    pub fn mirrored_nodegroups(&self) -> impl Pending<Option<Nodegroups>> {
        self.run(|database| {
            Ok(database.rows("SELECT nodegroups FROM mirror", [], |row| blob(row, 0))?.pop())
        })
    }

    pub fn set_mirrored_nodegroups(&self, nodegroups: Nodegroups) -> impl Pending<usize> {
        self.run(move |database| {
            database.change("REPLACE INTO mirror VALUES (1, ?)", [Blob(&nodegroups)])
        })
    }

    /// Writes what differs between the two, and the history's entry, or nothing at all.
    pub fn update_catalog(
        &self,
        old: Arc<Catalog>,
        new: Arc<Catalog>,
        audit: Audit,
        event: Event,
    ) -> impl Pending<usize> {
        self.run_telling(move |database, news| {
            news.tell(|| event);
            for (name, module) in &new.modules {
                if old.modules.get(name) != Some(module) {
                    database.change(
                        "REPLACE INTO modules VALUES (?, ?)",
                        params![name.as_str(), Blob(module)],
                    )?;
                }
            }
            for name in old.modules.keys().filter(|name| !new.modules.contains_key(*name)) {
                database.change("DELETE FROM modules WHERE name = ?", [name.as_str()])?;
            }
            database.change("REPLACE INTO revocations VALUES (1, ?)", [Blob(&new.revoked)])?;
            audit.insert(database)
        })
    }
}

pub(super) fn catalog(database: &Connection) -> rusqlite::Result<Catalog> {
    let modules = database
        .rows("SELECT name, record FROM modules", [], |row| Ok((word(row, 0)?, blob(row, 1)?)))?;
    let revoked = database.rows("SELECT record FROM revocations", [], |row| blob(row, 0))?.pop();
    Ok(Catalog { modules: modules.into_iter().collect(), revoked: revoked.unwrap_or_default() })
}
