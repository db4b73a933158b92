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
