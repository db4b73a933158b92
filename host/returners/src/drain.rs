//! Emptying one returner's queue, by the [`Plan`].

use std::time::{Duration, Instant};

use anyhow::Result;
use brine_protocol::Event;

use crate::plan::{Offer, Plan, Tried};
use crate::{Host, Route, wall_clock};

/// A record that still fails at this age is dropped.
const MAX_AGE_DAYS: f64 = 7.0;
/// But not on the word of the wall clock alone, which may have jumped.
const LEAST_EFFORT: Duration = Duration::from_hours(1);
const PAUSE_AFTER_QUEUE_ERROR: Duration = Duration::from_secs(2);

/// The records that wait for one returner. Their numbers are above 0, and grow.
pub trait Queue: Sync {
    /// Oldest first. It may give fewer than `limit` if they are large, but one at least.
    fn read(
        &self,
        after: u64,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<(u64, Event)>>> + Send;
    fn remove(&self, numbers: Vec<u64>) -> impl Future<Output = Result<()>> + Send;
    /// Why records are waiting, for whoever asks about the backlog.
    fn report(&self, error: Option<String>);
}

struct Drain<'a, Q> {
    queue: &'a Q,
    route: &'a Route,
    host: &'a dyn Host,
    began: Instant,
    last_error: Option<String>,
}

/// Returns once the queue is empty, however long the sink is down.
pub async fn drain(queue: &impl Queue, route: &Route, host: &dyn Host) {
    let mut drain = Drain { queue, route, host, began: Instant::now(), last_error: None };
    let mut plan = Plan::new(drain.began);
    loop {
        let pause = match drain.attempt(plan.offer()).await {
            Ok(tried) => plan.note(tried, Instant::now()),
            Err(error) => {
                drain.complain(format!("its queue failed: {error:#}"));
                Some(PAUSE_AFTER_QUEUE_ERROR)
            }
        };
        match pause {
            Some(Duration::ZERO) => {}
            Some(pause) => tokio::time::sleep(pause).await,
            None => break,
        }
    }
    if drain.last_error.is_some() {
        tracing::info!("The returner {} has caught up", route.returner);
    }
    queue.report(None);
}

impl<Q: Queue> Drain<'_, Q> {
    async fn attempt(&mut self, Offer { after, through, limit }: Offer) -> Result<Tried> {
        let offered = self.queue.read(after, limit).await?.into_iter();
        let (numbers, events): (Vec<_>, Vec<_>) =
            offered.filter(|(number, _)| *number <= through).unzip();
        let Some(&first) = numbers.first() else {
            return Ok(Tried::Nothing);
        };
        let Err(error) = self.route.deliver(self.host, &events).await else {
            self.queue.remove(numbers).await?;
            return Ok(Tried::Delivered);
        };
        self.complain(error);
        if let [Event { tag, time, .. }] = &events[..]
            && wall_clock() - time > MAX_AGE_DAYS * 86_400.0
            && self.began.elapsed() > LEAST_EFFORT
        {
            self.queue.remove(numbers).await?;
            tracing::error!(
                "Dropped {}: the returner {} has not taken it in {MAX_AGE_DAYS} days",
                tag.escape_debug(),
                self.route.returner
            );
        }
        Ok(Tried::Failed { first, count: events.len() })
    }

    fn complain(&mut self, error: String) {
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!("Records wait for the returner {}: {error}", self.route.returner);
            self.last_error = Some(error);
            self.queue.report(self.last_error.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use brine_model::Shared;
    use brine_value::{Map, Value};
    use futures::future::BoxFuture;

    use super::*;
    use crate::Loaded;

    /// Holds one record, and is a host on which no returner loads.
    struct Stuck {
        record: Shared<Option<Event>>,
        error: Shared<Option<String>>,
    }

    impl Queue for Stuck {
        async fn read(&self, _: u64, _: usize) -> Result<Vec<(u64, Event)>> {
            Ok(self.record.lock().iter().map(|event| (1, event.clone())).collect())
        }

        async fn remove(&self, _: Vec<u64>) -> Result<()> {
            self.record.lock().take();
            Ok(())
        }

        fn report(&self, error: Option<String>) {
            *self.error.lock() = error;
        }
    }

    impl Host for Stuck {
        fn id(&self) -> &str {
            "web1"
        }

        fn engine(&self) -> &brine_engine::Engine {
            unreachable!("there is nothing to run")
        }

        fn options(&self) -> BoxFuture<'_, Result<Vec<Arc<Value>>>> {
            unreachable!("there is nothing to configure")
        }

        fn load<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Option<Loaded>>> {
            Box::pin(async { anyhow::bail!("no\n".repeat(1000)) })
        }
    }

    #[tokio::test]
    async fn a_failing_record_is_dropped_after_a_week_and_an_hour_of_trying() {
        for (days, minutes, is_dropped) in [(6.9, 61, false), (7.1, 0, false), (7.1, 61, true)] {
            let time = wall_clock() - days * 86_400.0;
            let record = Shared::new(Some(Event { time, ..Event::new("tag", Map::new()) }));
            let stuck = Stuck { record, error: Shared::default() };
            let (route, began) =
                (&Route::to("redis"), Instant::now() - Duration::from_mins(minutes));
            let mut drain = Drain { queue: &stuck, route, host: &stuck, began, last_error: None };
            drain.attempt(Plan::new(began).offer()).await.unwrap();
            assert_eq!(stuck.record.lock().is_none(), is_dropped);
            assert_eq!(stuck.error.lock().as_deref(), Some(&"no ".repeat(200)[..500]));
        }
    }
}
