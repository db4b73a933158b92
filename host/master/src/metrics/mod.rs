//! What the master counts, and what it looks up when Prometheus asks.

mod http;

use anyhow::Result;
use brine_model::Jid;
use brine_protocol::State;
use brine_protocol::operator::{Backlog, KeyState};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::{Registry, Unit};

pub use http::serve;

use crate::Master;

type By<M> = Family<[(&'static str, String); 1], M>;

pub struct Metrics {
    pub published: Counter,
    outcomes: By<Counter>,
    latency: Histogram,
    refusals: By<Counter>,
}

#[derive(Clone, Copy)]
pub enum Refused {
    /// A minion whose key is denied or rejected, or has no room.
    Key,
    /// By `publisher_acl`, `peer` or `peer_run`.
    Permission,
    /// For `minion_event_rate`.
    Event,
    /// A minion's request that was answered with an error.
    Request,
}

/// How a job ended on one target.
pub struct Ended {
    pub state: State,
    /// `None` if the job never was on its way there.
    pub published: Option<Jid>,
}

impl Default for Metrics {
    /// Every series is there from the start, so that its first rise shows as one.
    fn default() -> Self {
        use State::{Cancelled, ContactLost, Done, Failed, Interrupted, NotDelivered};
        let metrics = Self {
            published: Counter::default(),
            outcomes: By::default(),
            latency: Histogram::new(exponential_buckets(0.004, 4.0, 10)),
            refusals: By::default(),
        };
        for state in [Done, Failed, NotDelivered, ContactLost, Cancelled, Interrupted] {
            metrics.outcomes_of(state);
        }
        for what in [Refused::Key, Refused::Permission, Refused::Event, Refused::Request] {
            metrics.refusals_of(what);
        }
        metrics
    }
}

impl Metrics {
    pub fn count_ending(&self, Ended { state, published }: Ended) {
        self.outcomes_of(state).inc();
        if let Some(jid) = published.filter(|_| matches!(state, State::Done | State::Failed)) {
            let microseconds = (Jid::now().microseconds() - jid.microseconds()).max(0);
            self.latency.observe(microseconds as f64 / 1e6);
        }
    }

    pub fn count_refusal(&self, what: Refused) {
        self.refusals_of(what).inc();
    }

    fn outcomes_of(&self, state: State) -> Counter {
        self.outcomes.get_or_create_owned(&[("state", state.to_string().replace(' ', "_"))])
    }

    fn refusals_of(&self, what: Refused) -> Counter {
        let name = match what {
            Refused::Key => "key",
            Refused::Permission => "permission",
            Refused::Event => "event",
            Refused::Request => "request",
        };
        self.refusals.get_or_create_owned(&[("of", name.to_owned())])
    }
}

impl Master {
    /// In the OpenMetrics text format.
    async fn scrape(&self) -> Result<String> {
        let mut page = Registry::with_prefix("brine");
        page.register("build", "The release", Info::new([("version", brine_protocol::RELEASE)]));
        self.show_fleet(&mut page);
        self.show_counts(&mut page);
        let is_up = self.show_stored_queues(&mut page).await.is_ok();
        page.register(
            "store_up",
            "Whether the database answers",
            ConstGauge::new(i64::from(is_up)),
        );
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &page)?;
        Ok(text)
    }

    fn show_fleet(&self, page: &mut Registry) {
        let minions = self.all_minions();
        let connected = minions.iter().filter(|id| self.fleet.is_connected(id)).count();
        let presence = [("connected", connected), ("away", minions.len() - connected)];
        page.register("minions", "Accepted minions", gauges("state", presence));
        let keys = [
            ("accepted", KeyState::Accepted),
            ("denied", KeyState::Denied),
            ("rejected", KeyState::Rejected),
            ("unaccepted", KeyState::Unaccepted),
        ];
        let keys = keys.map(|(name, state)| (name, self.keyring.count(state)));
        page.register("keys", "Minions' keys", gauges("state", keys));
        let waiting = ConstGauge::new(self.jobs.waiting_deliveries() as u64);
        page.register("deliveries_waiting", "Jobs that a target has not acknowledged", waiting);
    }

    fn show_counts(&self, page: &mut Registry) {
        let Metrics { published, outcomes, latency, refusals } = self.store.metrics();
        page.register("jobs_published", "Jobs that this master has published", published.clone());
        page.register("job_outcomes", "How jobs ended, for each target", outcomes.clone());
        let help = "From publishing a job until a target's result is stored";
        page.register_with_unit("job_latency", help, Unit::Seconds, latency.clone());
        page.register("refusals", "What this master has turned down", refusals.clone());
    }

    async fn show_stored_queues(&self, page: &mut Registry) -> Result<()> {
        let running = ConstGauge::new(self.store.running_deliveries().await?.len() as u64);
        page.register("deliveries_running", "Jobs that a target has yet to answer", running);
        let backlogs = self.backlogs().await?;
        let each = |figure: fn(&Backlog) -> u64| {
            gauges("returner", backlogs.iter().map(|it| (&*it.returner, figure(it) as usize)))
        };
        page.register("returner_queue_records", "Records that wait", each(|it| it.records));
        page.register("returner_queue_bytes", "Their size", each(|it| it.bytes));
        page.register("returner_dropped_records", "Let go by a full queue", each(|it| it.dropped));
        Ok(())
    }
}

fn gauges<'a>(
    label: &'static str,
    values: impl IntoIterator<Item = (&'a str, usize)>,
) -> By<Gauge> {
    let family = By::<Gauge>::default();
    for (name, value) in values {
        // The encoder does not escape.
        let name = name.replace(['"', '\\', '\n'], "_");
        family.get_or_create(&[(label, name)]).set(value as i64);
    }
    family
}
