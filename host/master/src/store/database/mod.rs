//! One way to speak SQL to SQLite and to PostgreSQL. All of it blocks.
//!
//! Statements are written once, in what both understand, with parameters `?` or `?N`.

mod cell;
mod copy;
mod postgres;
mod server;
mod sqlite;

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::Path;

pub use cell::{Blob, Cell, Row, Word};
pub use copy::copy_all;
pub use server::Server;

use super::{Error, Result};

/// In a statement for [`Database::each`], where a clause for its rows would stand.
pub const EACH: &str = "/*each*/";

pub type Parameters<'a> = Vec<Cell<'a>>;

type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<ControlFlow<()>>;

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        vec![$($crate::store::database::Cell::from($value)),*]
    };
}
pub(super) use params;

pub struct Database(RefCell<Box<dyn Backend>>);

trait Backend: Send {
    /// Returns the number of rows that it has changed.
    fn run(&mut self, sql: &str, parameters: &[Cell], visit: Visit) -> Result<u64>;

    fn run_for_each(&mut self, sql: &str, rows: &[Parameters], visit: Visit) -> Result<()>;

    /// One transaction at a time is open in all masters together.
    fn begin(&mut self) -> Result<()>;

    /// False also once a failure has doomed the transaction.
    fn is_in_transaction(&self) -> bool;

    /// Leaves no transaction open, whether or not it succeeds.
    fn commit(&mut self) -> Result<()>;

    /// Microseconds since 1970, on the one clock that all masters share.
    fn now(&mut self) -> Result<i64>;

    /// The bytes in use, if deleting rows lowers that at once.
    fn used_bytes(&mut self) -> Result<Option<u64>>;
}

impl Database {
    pub fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self::of(sqlite::Sqlite::open(path)?))
    }

    /// Beside a master, which goes on writing.
    pub fn sqlite_for_reading(path: &Path) -> Result<Self> {
        Ok(Self::of(sqlite::Sqlite::open_for_reading(path)?))
    }

    /// It connects when it is first used, and again whenever it must.
    pub fn postgres(server: Server) -> Result<Self> {
        Ok(Self::of(postgres::Postgres::new(server)?))
    }

    fn of(backend: impl Backend + 'static) -> Self {
        Self(RefCell::new(Box::new(backend)))
    }

    pub fn change(&self, sql: &str, parameters: Parameters) -> Result<u64> {
        self.0.borrow_mut().run(sql, &parameters, &mut |_| Ok(ControlFlow::Continue(())))
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        mut read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows_while(sql, parameters, |row| read(row).map(Some))
    }

    pub fn row<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(sql, parameters, read)?.pop())
    }

    /// Stops at the first row for which `read` gives `None`.
    pub fn rows_while<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl FnMut(&Row) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        collect(read, |visit| self.0.borrow_mut().run(sql, &parameters, visit).map(drop))
    }

    /// Runs the statement for each of the rows, in one round trip. It must hold [`EACH`], and no two
    /// rows may change the same one. Reads as [`Self::rows_while`] does, in no fixed order.
    pub fn each<'a, T>(
        &self,
        sql: &str,
        rows: impl IntoIterator<Item = Parameters<'a>>,
        read: impl FnMut(&Row) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let rows = Vec::from_iter(rows);
        collect(read, |visit| self.0.borrow_mut().run_for_each(sql, &rows, visit))
    }

    pub fn change_each<'a>(
        &self,
        sql: &str,
        rows: impl IntoIterator<Item = Parameters<'a>>,
    ) -> Result<()> {
        self.each(sql, rows, |_| Ok(Some(()))).map(drop)
    }

    /// A single statement needs none of this.
    pub fn atomically<T>(&self, operation: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.change("SAVEPOINT operation", params![])?;
        let result = operation(self);
        if result.is_err() {
            // If this fails, the transaction is gone already, and the commit will say so.
            let _ = self.change("ROLLBACK TO operation", params![]);
        }
        let released = self.change("RELEASE operation", params![]);
        result.and_then(|value| released.map(|_| value))
    }

    pub fn begin(&self) -> Result<()> {
        self.0.borrow_mut().begin()
    }

    pub fn is_in_transaction(&self) -> bool {
        self.0.borrow().is_in_transaction()
    }

    pub fn commit(&self) -> Result<()> {
        self.0.borrow_mut().commit()
    }

    pub fn now(&self) -> Result<i64> {
        self.0.borrow_mut().now()
    }

    pub fn used_bytes(&self) -> Result<Option<u64>> {
        self.0.borrow_mut().used_bytes()
    }
}

fn collect<T>(
    mut read: impl FnMut(&Row) -> Result<Option<T>>,
    run: impl FnOnce(Visit) -> Result<()>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    run(&mut |row| {
        let item = read(row)?;
        let flow = if item.is_some() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        items.extend(item);
        Ok(flow)
    })?;
    Ok(items)
}

/// The migrations that a database of this format still lacks.
fn pending<'a>(migrations: &'a [&'a str], format: u32) -> Result<&'a [&'a str]> {
    migrations.get(format as usize..).ok_or(Error::Newer(format))
}
