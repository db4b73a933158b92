//! Events that go with a change: queued for returners in its commit, and shown after that commit.

use std::sync::Arc;

use brine_model::{Jid, MinionId};
use brine_protocol::{Event, JobRecord, Outcome, State};
use brine_value::Map;
use rusqlite::{Connection, params};
use tokio::sync::oneshot;

use super::{Error, Pending, Sql, Store, Work, blob, returns};
use crate::events::Bus;

/// What one operation has to tell. While nobody listens, no event is even made.
pub(super) struct News<'a> {
    database: &'a Connection,
    bus: &'a Bus,
    events: Vec<Event>,
}

impl News<'_> {
    pub fn tell(&mut self, event: impl FnOnce() -> Event) {
        if self.bus.has_listeners() {
            self.events.push(event());
        }
    }

    pub fn result(&mut self, record: &JobRecord, minion: &MinionId, outcome: &Outcome, extra: Map) {
        let max_bytes = self.bus.config.max_bytes;
        self.tell(|| Event::result(record, minion, outcome, max_bytes, extra));
    }

    /// As [`Self::result`], for a stored job.
    pub fn ended(&mut self, jid: Jid, id: &MinionId, outcome: &Outcome) -> rusqlite::Result<()> {
        if self.bus.has_listeners() {
            let sql = "SELECT record FROM jobs WHERE jid = ?";
            for record in self.database.rows(sql, [jid.microseconds()], |row| blob(row, 0))? {
                self.result(&record, id, outcome, Map::new());
            }
        }
        Ok(())
    }
}

impl Store {
    /// It goes out whether or not this is awaited. Once that returns, it is safe for returners.
    pub fn fire(&self, event: Event) -> impl Pending<()> + use<> {
        let stored = if self.bus.config.is_returned(&event.tag) {
            Some(self.run_telling(|_, news| {
                news.tell(|| event);
                Ok(())
            }))
        } else {
            self.bus.show(event);
            None
        };
        async { futures::future::OptionFuture::from(stored).await.unwrap_or(Ok(())) }
    }

    /// Tells, once for each job, that this minion accepted it and went silent.
    pub fn give_up_on(&self, minion: MinionId) {
        self.note_telling(move |database, news| {
            // The first condition on the stage is the index's.
            let sql = "UPDATE deliveries SET given_up = TRUE WHERE minion = ? AND NOT given_up
                       AND stage IN ('sent', 'running') AND stage = 'running' RETURNING jid";
            let why = "the minion accepted the job and then went silent";
            let outcome = Outcome::because(State::ContactLost, why);
            let jids = database.rows(sql, params![minion.as_str()], jid)?;
            jids.into_iter().try_for_each(|jid| news.ended(jid, &minion, &outcome))
        });
    }

    /// As [`Self::run`].
    pub(super) fn run_telling<T, F>(&self, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Connection, &mut News) -> rusqlite::Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        self.queue_telling(true, operation, |result| drop(sender.send(result)));
        async { result.await.unwrap_or(Err(Error::Stopped)) }
    }

    /// As [`Self::note`].
    pub(super) fn note_telling(
        &self,
        operation: impl FnOnce(&Connection, &mut News) -> rusqlite::Result<()> + Send + 'static,
    ) {
        self.queue_telling(false, operation, |result| {
            drop(result.inspect_err(|error| tracing::error!("{error}")));
        });
    }

    fn queue_telling<T: 'static>(
        &self,
        awaited: bool,
        operation: impl FnOnce(&Connection, &mut News) -> rusqlite::Result<T> + Send + 'static,
        complete: impl FnOnce(Result<T, Error>) + Send + 'static,
    ) {
        let (bus, bus_afterwards) = (Arc::clone(&self.bus), Arc::clone(&self.bus));
        let operation = move |database: &Connection| {
            let mut news = News { database, bus: &bus, events: Vec::new() };
            let value = operation(database, &mut news)?;
            for event in news.events.iter().filter(|event| bus.config.is_returned(&event.tag)) {
                returns::enqueue(database, &bus.config, event)?;
            }
            Ok((value, news.events))
        };
        let operation = |database: &Connection| super::worker::atomically(database, operation);
        let complete = move |result: Result<(T, Vec<Event>), Error>| {
            complete(result.map(|(value, events)| {
                events.into_iter().for_each(|event| bus_afterwards.show(event));
                value
            }));
        };
        let _ = self.queue.send(Work::new(awaited, operation, complete));
    }
}

/// Reads a row of one jid.
pub(super) fn jid(row: &rusqlite::Row) -> rusqlite::Result<Jid> {
    row.get(0).map(Jid::from_microseconds)
}
