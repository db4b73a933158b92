//! Who did what, and who was refused.

use brine_manifest::ModuleName;
use brine_protocol::operator::AuditEntry;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Pending, Sql, Store, Word, word};

/// Kept for each kind apart, so that a flood of refusals cannot push the rest out.
const MAX_ENTRIES_PER_KIND: u32 = 100_000;
const MAX_ACTION_CHARS: usize = 1000;

pub struct Audit {
    pub user: String,
    pub kind: AuditKind,
    pub module: Option<ModuleName>,
    pub action: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    Action,
    Refusal,
    Registry,
}

impl Audit {
    pub(super) fn insert(&self, database: &Connection) -> rusqlite::Result<usize> {
        let action: String = self.action.chars().take(MAX_ACTION_CHARS).collect();
        database.change(
            "INSERT INTO audit (time, user, kind, module, action) VALUES (unixepoch(), ?, ?, ?, ?)",
            params![self.user, Word(self.kind), self.module.as_ref().map(Word), action],
        )
    }
}

impl Store {
    pub fn audit(&self, audit: Audit) -> impl Pending<usize> {
        self.run(move |database| audit.insert(database))
    }

    /// The last `count` entries, oldest first. Revocations are part of every module's history.
    pub fn audit_entries(
        &self,
        only_registry: bool,
        module: Option<ModuleName>,
        count: u32,
    ) -> impl Pending<Vec<AuditEntry>> {
        self.run(move |database| {
            let sql = "SELECT time, user, kind, action FROM audit
                       WHERE (NOT ?1 OR kind = 'registry') AND (?2 IS NULL OR module IS NULL OR module = ?2)
                       ORDER BY number DESC LIMIT ?3";
            let mut entries = database.rows(sql, params![only_registry, module.map(Word), count], |row| {
                Ok(AuditEntry {
                    time: row.get(0)?,
                    user: row.get(1)?,
                    refused: word::<AuditKind>(row, 2)? == AuditKind::Refusal,
                    action: row.get(3)?,
                })
            })?;
            entries.reverse();
            Ok(entries)
        })
    }

    pub fn prune_audit(&self) {
        for kind in [AuditKind::Action, AuditKind::Refusal, AuditKind::Registry] {
            self.note(move |database| {
                database.change(
                    "DELETE FROM audit WHERE kind = ?1 AND number <=
                     (SELECT number FROM audit WHERE kind = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
                    params![Word(kind), MAX_ENTRIES_PER_KIND],
                )
            });
        }
    }
}
