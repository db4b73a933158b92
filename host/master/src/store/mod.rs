//! Everything that the master remembers, in SQLite. No SQL leaves this module.
//!
//! Operations take effect in the order of the calls, whether or not they are awaited. One that is
//! awaited is on disk when it returns.

mod audit;
mod backup;
mod jobs;
mod keys;
mod mine;
mod minions;
mod modules;
mod news;
mod own_jobs;
mod returns;
mod syndic;
mod worker;

use std::path::Path;
use std::sync::{Arc, mpsc};

use rusqlite::Connection;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

pub use audit::{Audit, AuditKind};
pub use backup::{read_catalog, snapshot};
pub use jobs::{Delivery, NewJob, OpenDelivery, Route, Stage};
pub use keys::KeyUpdate;
pub use mine::{MineEntry, MineRow};
pub use minions::Facts;
use news::News;
pub use returns::Queued;
use worker::Work;

use crate::events::Bus;

/// Never edit one that has been released: add the next.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

#[derive(Clone)]
pub struct Store {
    queue: mpsc::Sender<Work>,
    bus: Arc<Bus>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the master's database failed: {0}")]
    Database(Arc<rusqlite::Error>),
    #[error("the database has format {0}, which only a newer Brine can open")]
    Newer(u32),
    #[error("the master is stopping")]
    Stopped,
}

/// A store operation that is already under way.
pub trait Pending<T>: Future<Output = Result<T, Error>> + Send + 'static {}
impl<T, F: Future<Output = Result<T, Error>> + Send + 'static> Pending<T> for F {}

impl Store {
    pub fn open(path: &Path, bus: Arc<Bus>) -> Result<Self, Error> {
        let mut database = Connection::open(path)?;
        database.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;",
        )?;
        database.set_prepared_statement_cache_capacity(64);
        migrate(&mut database)?;
        let (queue, work) = mpsc::channel();
        std::thread::spawn(move || worker::run(&database, &work));
        Ok(Self { queue, bus })
    }

    pub fn bus(&self) -> Arc<Bus> {
        self.bus.clone()
    }

    /// Returns once all earlier operations are on disk.
    pub fn flush(&self) -> impl Pending<()> + use<> {
        self.run(|_| Ok(()))
    }

    fn run<T, F>(&self, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let operation = |database: &Connection| worker::atomically(database, operation);
        // A stopped worker drops the sender, which the receiver reports.
        let _ = self.queue.send(Work::new(true, operation, |result| drop(sender.send(result))));
        async { result.await.unwrap_or(Err(Error::Stopped)) }
    }

    /// For what may be lost, whole or in part, without harm: it waits briefly to share the next commit.
    fn note(
        &self,
        operation: impl FnOnce(&Connection) -> rusqlite::Result<usize> + Send + 'static,
    ) {
        let report = |result: Result<usize, Error>| {
            drop(result.inspect_err(|error| tracing::error!("{error}")))
        };
        let _ = self.queue.send(Work::new(false, operation, report));
    }
}

fn migrate(database: &mut Connection) -> Result<(), Error> {
    let transaction = database.transaction()?;
    let format: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    for migration in MIGRATIONS.get(format as usize..).ok_or(Error::Newer(format))? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(Arc::new(error))
    }
}

/// Statements through the cache, each in one call.
trait Sql {
    fn change(&self, sql: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<usize>;

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>>;
}

impl Sql for Connection {
    fn change(&self, sql: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<usize> {
        self.prepare_cached(sql)?.execute(parameters)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.prepare_cached(sql)?.query_map(parameters, read)?.collect()
    }
}

/// A column of MessagePack.
struct Blob<T>(T);

/// A column of text, for a type that serde writes as a string.
struct Word<T>(T);

impl<T: Serialize> ToSql for Blob<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        brine_value::to_msgpack(&self.0).map_err(unwritable)?.to_sql(column)
    }
}

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        brine_value::to_value(&self.0).map_err(unwritable)?.to_string().to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Blob<T> {
    fn column_result(column: ValueRef) -> FromSqlResult<Self> {
        brine_value::from_msgpack(column.as_blob()?).map(Self).map_err(FromSqlError::other)
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(column: ValueRef) -> FromSqlResult<Self> {
        brine_value::from_value(column.as_str()?.into()).map(Self).map_err(FromSqlError::other)
    }
}

fn unwritable(error: brine_value::Error) -> rusqlite::Error {
    rusqlite::Error::ToSqlConversionFailure(error.into())
}

fn blob<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    Ok(row.get::<_, Blob<T>>(column)?.0)
}

fn word<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    Ok(row.get::<_, Word<T>>(column)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failed_operation_leaves_nothing_and_spares_its_neighbours() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db"), Arc::default()).unwrap();
        let insert = |database: &Connection, name| {
            database.change("INSERT INTO modules VALUES (?, x'')", [name])
        };
        store.note(move |database| insert(database, "kept"));
        let failed =
            store.run(move |database| insert(database, "undone").and(insert(database, "kept")));
        assert!(failed.await.is_err());
        let names = store.run(|database| {
            database.rows("SELECT name FROM modules", [], |row| row.get::<_, String>(0))
        });
        assert_eq!(names.await.unwrap(), ["kept"]);
    }

    #[test]
    fn a_newer_format_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(Store::open(&path, Arc::default()), Err(Error::Newer(99))));
    }
}
