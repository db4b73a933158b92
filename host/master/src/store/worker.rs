//! The thread that owns the database. Operations that arrive together share one commit.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::{Error, Sql};

const MAX_BATCH: usize = 2000;

/// How long operations that nobody waits for may stay uncommitted.
const LINGER: Duration = Duration::from_millis(100);

/// Is told whether the commit succeeded.
type Completion = Box<dyn FnOnce(Result<(), Error>)>;

pub struct Work {
    awaited: bool,
    run: Box<dyn FnOnce(&Connection) -> Completion + Send>,
}

impl Work {
    pub fn new<T: 'static>(
        awaited: bool,
        operation: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
        complete: impl FnOnce(Result<T, Error>) + Send + 'static,
    ) -> Self {
        let run = Box::new(move |database: &Connection| -> Completion {
            let result = operation(database).map_err(Error::from);
            Box::new(move |committed| complete(result.and_then(|value| committed.map(|()| value))))
        });
        Self { awaited, run }
    }
}

pub fn run(database: &Connection, queue: &Receiver<Work>) {
    while let Ok(first) = queue.recv() {
        let begun = database.change("BEGIN", []);
        let linger_until = Instant::now() + LINGER;
        let mut awaited = first.awaited;
        let mut batch = vec![(first.run)(database)];
        // A full disk can roll the whole transaction back, which ends the batch.
        while batch.len() < MAX_BATCH && !database.is_autocommit() {
            let next = match awaited {
                true => queue.try_recv().ok(),
                false => {
                    queue.recv_timeout(linger_until.saturating_duration_since(Instant::now())).ok()
                }
            };
            let Some(work) = next else { break };
            awaited |= work.awaited;
            batch.push((work.run)(database));
        }
        let committed =
            begun.and_then(|_| database.change("COMMIT", [])).map(drop).map_err(Error::from);
        if !database.is_autocommit() {
            let _ = database.change("ROLLBACK", []);
        }
        batch.into_iter().for_each(|complete| complete(committed.clone()));
    }
}

/// A single statement needs none of this.
pub fn atomically<T>(
    database: &Connection,
    operation: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    database.change("SAVEPOINT operation", [])?;
    let result = operation(database);
    if result.is_err() {
        // If this fails, the transaction is gone already, and the commit will say so.
        let _ = database.change("ROLLBACK TO operation", []);
    }
    let released = database.change("RELEASE operation", []);
    result.and_then(|value| released.map(|_| value))
}
