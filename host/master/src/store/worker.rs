//! The thread that owns the database. Operations that arrive together share one commit.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::{Database, Error, Result};

const MAX_BATCH: usize = 2000;

/// How long operations that nobody waits for may wait for one that somebody does.
const LINGER: Duration = Duration::from_millis(100);

/// Is told whether the commit succeeded.
type Completion = Box<dyn FnOnce(Result<()>)>;

/// Is given the database, or why there is no transaction for it.
type Run = Box<dyn FnOnce(Result<&Database>) -> Completion + Send>;

pub struct Work {
    kind: Kind,
    run: Run,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One that is sound without a transaction, and so need not wait for other masters.
    Read,
    Write,
    /// A write that nobody waits for.
    Note,
}

impl Work {
    /// `prepare` gives the operation, and what to do with its result once that is on disk.
    pub fn new<T: 'static, O, C>(
        kind: Kind,
        prepare: impl FnOnce() -> (O, C) + Send + 'static,
    ) -> Self
    where
        O: FnOnce(&Database) -> Result<T>,
        C: FnOnce(Result<T>) + 'static,
    {
        let run = move |database: Result<&Database>| -> Completion {
            let (operation, complete) = prepare();
            let result = database.and_then(operation);
            Box::new(move |committed| complete(result.and_then(|value| committed.map(|()| value))))
        };
        Self { kind, run: Box::new(run) }
    }
}

pub fn run(database: &Database, queue: &Receiver<Work>) {
    let mut waiting = std::collections::VecDeque::new();
    while let Some(first) = waiting.pop_front().or_else(|| queue.recv().ok()) {
        waiting.push_front(first);
        let linger_until = Instant::now() + LINGER;
        while waiting.len() < MAX_BATCH
            && waiting.back().is_some_and(|work: &Work| work.kind == Kind::Note)
            && let Ok(next) =
                queue.recv_timeout(linger_until.saturating_duration_since(Instant::now()))
        {
            waiting.push_back(next);
        }
        run_batch(
            database,
            std::iter::from_fn(|| waiting.pop_front().or_else(|| queue.try_recv().ok())),
        );
    }
}

fn run_batch(database: &Database, works: impl Iterator<Item = Work>) {
    let (mut begun, mut batch): (Option<Result<(), Error>>, _) = (None, Vec::new());
    for work in works.take(MAX_BATCH) {
        if work.kind == Kind::Read && begun.is_none() {
            (work.run)(Ok(database))(Ok(()));
            continue;
        }
        let is_open = begun.get_or_insert_with(|| database.begin()).clone();
        batch.push((work.run)(is_open.clone().map(|()| database)));
        // A full disk can roll the whole transaction back, which ends the batch.
        if is_open.is_ok() && !database.is_in_transaction() {
            break;
        }
    }
    if let Some(begun) = begun {
        let committed = begun.and_then(|()| database.commit());
        batch.into_iter().for_each(|complete| complete(committed.clone()));
    }
}
