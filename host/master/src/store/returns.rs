//! The queues of `event_return`: one for each returner, bounded in bytes.

use brine_config::EventConfig;
use brine_protocol::Event;
use brine_protocol::operator::Backlog;

use super::{Blob, Database, Pending, Result, Store, Word, params};

/// A read stops once it has this much.
const READ_BYTES: usize = 4 << 20;

pub struct Queued {
    /// They start at 1, and are never used again.
    pub number: u64,
    pub event: Event,
}

impl Store {
    /// Oldest first.
    pub fn queued(&self, returner: String, after: u64, limit: usize) -> impl Pending<Vec<Queued>> {
        self.read(move |database| {
            let sql = "SELECT number, event FROM returns WHERE returner = ? AND number > ? ORDER BY number LIMIT ?";
            let mut bytes = 0;
            database.rows_while(sql, params![&returner, after, limit], |row| {
                if bytes >= READ_BYTES {
                    return Ok(None);
                }
                bytes += row.bytes(1)?.len();
                Ok(Some(Queued { number: row.int(0)?, event: row.blob(1)? }))
            })
        })
    }

    pub fn dequeue(&self, returner: String, numbers: Vec<u64>) -> impl Pending<()> {
        self.run(move |database| {
            let sql = "DELETE FROM returns /*each*/ WHERE number = ?1 AND returner = ?2";
            database.change_each(sql, numbers.iter().map(|number| params![*number, &returner]))
        })
    }

    /// Of every returner that anything was ever queued for.
    pub fn backlogs(&self) -> impl Pending<Vec<Backlog>> {
        self.read(|database| {
            let sql = "SELECT returner, records, bytes, dropped, last_dropped,
                       (SELECT event FROM returns WHERE returner = queue.returner ORDER BY number LIMIT 1)
                       FROM return_queues AS queue";
            database.rows(sql, params![], |row| {
                Ok(Backlog {
                    returner: row.text(0)?,
                    records: row.int(1)?,
                    bytes: row.int(2)?,
                    dropped: row.int(3)?,
                    last_dropped: row.unless_null(4, |column| row.text(column))?,
                    oldest: row.unless_null(5, |column| row.blob::<Event>(column))?.map(|event| event.time),
                    error: None,
                })
            })
        })
    }
}

/// Those of the events that go to returners.
pub(super) fn enqueue(database: &Database, config: &EventConfig, events: &[Event]) -> Result<()> {
    let events: Vec<_> = events.iter().filter(|event| config.is_returned(&event.tag)).collect();
    for returner in config.returners.iter().filter(|_| !events.is_empty()) {
        database.change_each(
            "INSERT INTO returns (returner, kind, event) SELECT ?1, ?2, ?3 /*each*/",
            events.iter().map(|event| params![returner, Word(event.kind), Blob(event)]),
        )?;
        if bytes_queued(database, returner)? > config.queue_bytes {
            // More than is needed, so that the log gets a line now and then, and not one a record.
            shrink(database, returner, config.queue_bytes / 10 * 9)?;
        }
    }
    Ok(())
}

/// Oldest first, but jobs and results last, so that no flood of events pushes those out.
fn shrink(database: &Database, returner: &str, to_bytes: u64) -> Result<()> {
    let sql = "DELETE FROM returns WHERE number = coalesce(
                   (SELECT min(number) FROM returns WHERE returner = ?1 AND kind = 'event'),
                   (SELECT min(number) FROM returns WHERE returner = ?1)
               ) RETURNING event";
    let mut tags = Vec::new();
    while bytes_queued(database, returner)? > to_bytes
        && let Some(event) = database.row(sql, params![returner], |row| row.blob::<Event>(0))?
    {
        tags.push(event.tag);
    }
    if let (Some(first), Some(last)) = (tags.first(), tags.last()) {
        tracing::warn!(
            "The queue for the returner {returner} is full (`event_return_queue_mb`): \
             dropped {} records, from {first} to {last}",
            tags.len()
        );
        database.change(
            "UPDATE return_queues SET dropped = dropped + ?, last_dropped = ? WHERE returner = ?",
            params![tags.len(), last, returner],
        )?;
    }
    Ok(())
}

fn bytes_queued(database: &Database, returner: &str) -> Result<u64> {
    let sql = "SELECT bytes FROM return_queues WHERE returner = ?";
    Ok(database.row(sql, params![returner], |row| row.int(0))?.unwrap_or(0))
}
