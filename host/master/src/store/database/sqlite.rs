//! SQLite, for a master by itself.

use std::ops::ControlFlow;
use std::path::Path;

use brine_model::Jid;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::{Backend, Cell, Parameters, Row, Visit, pending};
use crate::store::{Error, Result};

/// Never edit one that has been released: add the next, here and for PostgreSQL.
const MIGRATIONS: &[&str] = &[include_str!("sqlite-1.sql")];

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let mut database = Connection::open(path)?;
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;",
        )?;
        database.set_prepared_statement_cache_capacity(64);
        let transaction = database.transaction()?;
        for migration in pending(MIGRATIONS, format(&transaction)?)? {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
        Ok(Self(database))
    }

    pub fn open_for_reading(path: &Path) -> Result<Self> {
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        pending(MIGRATIONS, format(&database)?)?;
        Ok(Self(database))
    }

    fn visit_rows(&self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<ControlFlow<()>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns = statement.column_count();
        let mut rows = statement.query(params_from_iter(parameters))?;
        while let Some(row) = rows.next()? {
            let cells = (0..columns).map(|column| cell(row.get_ref(column)?));
            if visit(&Row(cells.collect::<Result<_>>()?))?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn command(&self, sql: &str) -> Result<()> {
        Ok(self.0.prepare_cached(sql)?.execute([]).map(drop)?)
    }
}

impl Backend for Sqlite {
    fn run(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<u64> {
        self.visit_rows(sql, parameters, visit).map(|_| self.0.changes())
    }

    fn run_for_each(&mut self, sql: &str, rows: &[Parameters], visit: Visit) -> Result<()> {
        for parameters in rows {
            if self.visit_rows(sql, parameters, visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.command("BEGIN")
    }

    fn is_in_transaction(&self) -> bool {
        !self.0.is_autocommit()
    }

    fn commit(&mut self) -> Result<()> {
        let committed = self.command("COMMIT");
        if self.is_in_transaction() {
            let _ = self.command("ROLLBACK");
        }
        committed
    }

    fn now(&mut self) -> Result<i64> {
        Ok(Jid::now().microseconds())
    }

    fn used_bytes(&mut self) -> Result<Option<u64>> {
        let sql = "SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(Some(self.0.query_one(sql, [], |row| row.get(0)).map(i64::cast_unsigned)?))
    }
}

fn format(database: &Connection) -> Result<u32> {
    Ok(database.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

fn cell(value: ValueRef<'_>) -> Result<Cell<'_>> {
    Ok(match value {
        ValueRef::Null => Cell::Int(None),
        ValueRef::Blob(bytes) => bytes.into(),
        ValueRef::Text(_) => value.as_str().map_err(rusqlite::Error::from)?.into(),
        _ => value.as_i64().map_err(rusqlite::Error::from)?.into(),
    })
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Int(number) => number.to_sql(column),
            Self::Text(text) => text.as_deref().to_sql(column),
            Self::Bytes(bytes) => bytes.as_deref().to_sql(column),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(Sqlite::open(&path), Err(Error::Newer(99))));
    }
}
