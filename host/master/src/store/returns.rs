//! The queues of `event_return`: one for each returner, bounded in bytes.

use brine_config::EventConfig;
use brine_protocol::Event;
use brine_protocol::operator::Backlog;
use rusqlite::{Connection, params};

use super::{Blob, Pending, Sql, Store, Word, blob};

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
        self.run(move |database| {
            let mut query = database.prepare_cached(
                "SELECT number, event FROM returns WHERE returner = ? AND number > ? ORDER BY number",
            )?;
            let mut rows = query.query(params![returner, after.cast_signed()])?;
            let (mut queued, mut bytes) = (Vec::new(), 0);
            while queued.len() < limit
                && bytes < READ_BYTES
                && let Some(row) = rows.next()?
            {
                let event: Event = blob(row, 1)?;
                bytes += event.data.0.len();
                queued.push(Queued { number: count(row, 0)?, event });
            }
            Ok(queued)
        })
    }

    pub fn dequeue(&self, returner: String, numbers: Vec<u64>) -> impl Pending<()> {
        self.run(move |database| {
            numbers.iter().try_for_each(|number| {
                let sql = "DELETE FROM returns WHERE number = ? AND returner = ?";
                database.change(sql, params![number.cast_signed(), returner]).map(drop)
            })
        })
    }

    /// Of every returner that anything was ever queued for.
    pub fn backlogs(&self) -> impl Pending<Vec<Backlog>> {
        self.run(|database| {
            let sql = "SELECT returner, records, bytes, dropped, last_dropped,
                       (SELECT event FROM returns WHERE returner = queue.returner ORDER BY number)
                       FROM return_queues AS queue";
            database.rows(sql, [], |row| {
                Ok(Backlog {
                    returner: row.get(0)?,
                    records: count(row, 1)?,
                    bytes: count(row, 2)?,
                    dropped: count(row, 3)?,
                    last_dropped: row.get(4)?,
                    oldest: row.get::<_, Option<Blob<Event>>>(5)?.map(|event| event.0.time),
                    error: None,
                })
            })
        })
    }
}

pub(super) fn enqueue(
    database: &Connection,
    config: &EventConfig,
    event: &Event,
) -> rusqlite::Result<()> {
    for returner in &config.returners {
        database.change(
            "INSERT INTO returns (returner, kind, event) VALUES (?, ?, ?)",
            params![returner, Word(event.kind), Blob(event)],
        )?;
        if bytes_queued(database, returner)? > config.queue_bytes {
            // More than is needed, so that the log gets a line now and then, and not one a record.
            shrink(database, returner, config.queue_bytes / 10 * 9)?;
        }
    }
    Ok(())
}

/// Oldest first, but jobs and results last, so that no flood of events pushes those out.
fn shrink(database: &Connection, returner: &str, to_bytes: u64) -> rusqlite::Result<()> {
    let sql = "DELETE FROM returns WHERE number = coalesce(
                   (SELECT min(number) FROM returns WHERE returner = ?1 AND kind = 'event'),
                   (SELECT min(number) FROM returns WHERE returner = ?1)
               ) RETURNING event";
    let mut tags = Vec::new();
    while bytes_queued(database, returner)? > to_bytes
        && let Some(event) = database.rows(sql, [returner], |row| blob::<Event>(row, 0))?.pop()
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
            params![tags.len() as i64, last, returner],
        )?;
    }
    Ok(())
}

fn bytes_queued(database: &Connection, returner: &str) -> rusqlite::Result<u64> {
    let sql = "SELECT bytes FROM return_queues WHERE returner = ?";
    Ok(database.rows(sql, [returner], |row| count(row, 0))?.pop().unwrap_or(0))
}

fn count(row: &rusqlite::Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
