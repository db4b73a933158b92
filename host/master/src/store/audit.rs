//! Who did what, and who was refused.

use brine_manifest::ModuleName;
use brine_protocol::operator::AuditEntry;
use serde::{Deserialize, Serialize};

use super::{Database, Pending, Result, Store, Word, params};

/// Kept for each kind apart, so that a flood of refusals cannot push the rest out.
const MAX_ENTRIES_PER_KIND: usize = 100_000;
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
    pub fn action(user: &str, action: String) -> Self {
        Self { user: user.to_owned(), kind: AuditKind::Action, module: None, action }
    }

    /// `what` completes "Tried to ...".
    pub fn refusal(user: &str, what: &str) -> Self {
        Self { kind: AuditKind::Refusal, ..Self::action(user, format!("Tried to {what}")) }
    }

    pub(super) fn insert(&self, database: &Database) -> Result<()> {
        let action: String = self.action.chars().take(MAX_ACTION_CHARS).collect();
        let (now, module) =
            (jiff::Timestamp::now().as_second(), self.module.as_ref().map(ModuleName::as_str));
        let sql =
            r#"INSERT INTO audit (time, "user", kind, module, action) VALUES (?, ?, ?, ?, ?)"#;
        database.change(sql, params![now, &self.user, Word(self.kind), module, &action]).map(drop)
    }
}

impl Store {
    pub fn audit(&self, audit: Audit) -> impl Pending<()> {
        self.run(move |database| audit.insert(database))
    }

    /// The last `count` entries, oldest first. Revocations are part of every module's history.
    pub fn audit_entries(
        &self,
        only_registry: bool,
        module: Option<ModuleName>,
        count: u32,
    ) -> impl Pending<Vec<AuditEntry>> {
        self.read(move |database| {
            let sql = r#"SELECT time, "user", kind, action FROM audit
                         WHERE (?1 = 0 OR kind = 'registry') AND (?2 IS NULL OR module IS NULL OR module = ?2)
                         ORDER BY number DESC LIMIT ?3"#;
            let wanted = params![only_registry, module.as_ref().map(ModuleName::as_str), i64::from(count)];
            let mut entries = database.rows(sql, wanted, |row| {
                Ok(AuditEntry {
                    time: row.int(0)?,
                    user: row.text(1)?,
                    refused: row.word::<AuditKind>(2)? == AuditKind::Refusal,
                    action: row.text(3)?,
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
