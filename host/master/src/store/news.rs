//! Events that go with a change: queued for returners in its commit, and shown after that commit.

use std::sync::Arc;

use brine_model::{Jid, MinionId};
use brine_protocol::syndic::Contact;
use brine_protocol::{Event, JobRecord, Outcome};
use brine_value::Map;
use tokio::sync::oneshot;

use super::{
    Change, Database, Kind, Pending, Result, Stage, Store, Work, answer, changes, params, report,
    returns,
};
use crate::events::Bus;
use crate::jobs::unanswered;
use crate::metrics::{Ended, Metrics};

/// What one operation has to tell. While nobody listens, no event is even made.
pub(super) struct News<'a> {
    database: &'a Database,
    teller: &'a Teller,
    events: Vec<Event>,
    endings: Vec<Ended>,
    changes: Vec<Change>,
    latest_record: Option<JobRecord>,
}

#[derive(Clone)]
pub(super) struct Teller {
    bus: Arc<Bus>,
    metrics: Arc<Metrics>,
    is_shared: bool,
}

type Told<T> = Result<(T, Vec<Event>, Vec<Ended>)>;

impl News<'_> {
    pub fn tell(&mut self, event: impl FnOnce() -> Event) {
        if self.teller.has_listeners() {
            self.events.push(event());
        }
    }

    /// To the masters of a cluster, this one included.
    pub fn log(&mut self, change: impl FnOnce() -> Change) {
        self.changes.extend(self.teller.is_shared.then(change));
    }

    /// Of a job that never had to be sent there.
    pub fn result(&mut self, record: &JobRecord, minion: &MinionId, outcome: &Outcome, extra: Map) {
        self.endings.push(Ended { state: outcome.state, published: None });
        self.tell_result(record, minion, outcome, extra);
    }

    /// The result of a stored job.
    pub fn ended(&mut self, jid: Jid, id: &MinionId, outcome: &Outcome) -> Result<()> {
        self.endings.push(Ended { state: outcome.state, published: Some(jid) });
        if self.teller.has_listeners() {
            let record = match self.latest_record.take().filter(|record| record.jid == jid) {
                None => super::jobs::record(self.database, jid)?,
                known => known,
            };
            record.iter().for_each(|record| self.tell_result(record, id, outcome, Map::new()));
            self.latest_record = record;
        }
        Ok(())
    }

    fn tell_result(&mut self, record: &JobRecord, id: &MinionId, outcome: &Outcome, extra: Map) {
        let max_bytes = self.teller.bus.config.max_bytes;
        self.tell(|| Event::result(record, id, outcome, max_bytes, extra));
    }
}

impl Teller {
    /// Another master may have some.
    fn has_listeners(&self) -> bool {
        self.is_shared || self.bus.has_listeners()
    }

    /// The two halves of a [`Work`].
    pub fn wrap<T>(
        self,
        operation: impl FnOnce(&Database, &mut News) -> Result<T>,
        complete: impl FnOnce(Result<T>),
    ) -> (impl FnOnce(&Database) -> Told<T>, impl FnOnce(Told<T>)) {
        let Self { bus, metrics, .. } = self.clone();
        let operation = move |database: &Database| {
            database.atomically(|database| self.run(database, operation))
        };
        let complete = move |told: Told<T>| {
            complete(told.map(|(value, events, endings)| {
                endings.into_iter().for_each(|ended| metrics.count_ending(ended));
                events.into_iter().for_each(|event| bus.show(event));
                value
            }));
        };
        (operation, complete)
    }

    /// Returns the events that are still to be shown. A cluster shows them from its log.
    fn run<T>(
        &self,
        database: &Database,
        operation: impl FnOnce(&Database, &mut News) -> Result<T>,
    ) -> Told<T> {
        let mut news = News {
            database,
            teller: self,
            events: Vec::new(),
            endings: Vec::new(),
            changes: Vec::new(),
            latest_record: None,
        };
        let value = operation(database, &mut news)?;
        let News { mut events, mut changes, endings, .. } = news;
        returns::enqueue(database, &self.bus.config, &events)?;
        if self.is_shared {
            changes.extend(events.drain(..).map(Change::Event));
            changes::append(database, &changes)?;
        }
        Ok((value, events, endings))
    }
}

impl Store {
    /// It goes out whether or not this is awaited. Once that returns, it is safe for returners.
    pub fn fire(&self, event: Event) -> impl Pending<()> + use<> {
        let stored = if self.is_shared || self.bus.config.is_returned(&event.tag) {
            Some(self.gathered.events.run(self, event, |_, news, events| {
                Ok(events.into_iter().map(|event| news.tell(|| event)).collect())
            }))
        } else {
            self.bus.show(event);
            None
        };
        async { futures::future::OptionFuture::from(stored).await.unwrap_or(Ok(())) }
    }

    pub fn has_listeners(&self) -> bool {
        self.teller().has_listeners()
    }

    /// Tells, once for each job, that this minion accepted it and went silent.
    pub fn give_up_on(&self, minion: MinionId) {
        self.note_telling(move |database, news| {
            // The first condition on the stage is the index's.
            let sql = "UPDATE deliveries SET given_up = 1 WHERE minion = ? AND given_up = 0
                       AND stage IN ('sent', 'running') AND stage = 'running' RETURNING jid";
            let outcome = unanswered(Stage::Running, Contact::Away, None);
            let jids = database.rows(sql, params![&minion], |row| row.jid(0))?;
            jids.into_iter().try_for_each(|jid| news.ended(jid, &minion, &outcome))
        });
    }

    pub(super) fn teller(&self) -> Teller {
        Teller { bus: self.bus.clone(), metrics: self.metrics.clone(), is_shared: self.is_shared }
    }

    /// As [`Self::run`].
    pub(super) fn run_telling<T, F>(&self, operation: F) -> impl Pending<T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Database, &mut News) -> Result<T> + Send + 'static,
    {
        let ((sender, result), teller) = (oneshot::channel(), self.teller());
        let prepare = || teller.wrap(operation, |result| drop(sender.send(result)));
        let _ = self.queue.send(Work::new(Kind::Write, prepare));
        answer(result)
    }

    /// As [`Self::note`].
    pub(super) fn note_telling(
        &self,
        operation: impl FnOnce(&Database, &mut News) -> Result<()> + Send + 'static,
    ) {
        let teller = self.teller();
        let _ = self.queue.send(Work::new(Kind::Note, || teller.wrap(operation, report)));
    }
}
