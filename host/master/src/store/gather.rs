//! Steps that every target of a job takes. Those that wait together become one statement.
//!
//! So such a step may overtake other operations, though never the earlier ones of its own kind.

use std::sync::Arc;

use brine_model::Shared;
use tokio::sync::oneshot;

use super::{Database, Kind, News, Pending, Result, Store, Work, answer, report};

pub struct Steps<I, O>(Arc<Shared<Waiting<I, O>>>);

/// With whoever waits for each.
type Waiting<I, O> = Vec<(I, Option<Asker<O>>)>;

type Asker<O> = oneshot::Sender<Result<O>>;

/// Gives a result for each step, in their order.
pub type Operation<I, O> = fn(&Database, &mut News, Vec<I>) -> Result<Vec<O>>;

impl<I, O> Default for Steps<I, O> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<I: Send + 'static, O: Send + 'static> Steps<I, O> {
    pub fn run(
        &self,
        store: &Store,
        step: I,
        operation: Operation<I, O>,
    ) -> impl Pending<O> + use<I, O> {
        let (asker, result) = oneshot::channel();
        self.add(store, step, Some(asker), operation);
        answer(result)
    }

    pub fn note(&self, store: &Store, step: I, operation: Operation<I, O>) {
        self.add(store, step, None, operation);
    }

    fn add(&self, store: &Store, step: I, asker: Option<Asker<O>>, operation: Operation<I, O>) {
        let kind = if asker.is_some() { Kind::Write } else { Kind::Note };
        let mut waiting = self.0.lock();
        waiting.push((step, asker));
        if waiting.len() > 1 {
            return;
        }
        let (steps, teller) = (self.0.clone(), store.teller());
        let prepare = move || {
            let (steps, askers): (Vec<_>, Vec<_>) =
                std::mem::take(&mut *steps.lock()).into_iter().unzip();
            teller.wrap(
                move |database, news| operation(database, news, steps),
                |results| reply(askers, results),
            )
        };
        let _ = store.queue.send(Work::new(kind, prepare));
    }
}

fn reply<O>(askers: Vec<Option<Asker<O>>>, results: Result<Vec<O>>) {
    match results {
        Ok(results) => {
            let answered = askers
                .into_iter()
                .zip(results)
                .filter_map(|(asker, result)| Some((asker?, result)));
            answered.for_each(|(asker, result)| drop(asker.send(Ok(result))));
        }
        Err(error) if askers.iter().all(Option::is_none) => report::<()>(Err(error)),
        Err(error) => {
            askers.into_iter().flatten().for_each(|asker| drop(asker.send(Err(error.clone()))))
        }
    }
}
