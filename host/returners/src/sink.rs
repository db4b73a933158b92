//! One delivery: find the returner, gather its settings, run it.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use brine_engine::{Delivery, Engine, Module, Record, RecordKind};
use brine_manifest::{Kind, Limits, Rule};
use brine_protocol::{Event, EventKind};
use brine_value::{Map, Value};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

/// However the returner's own limits are set, a sink that hangs is tried anew after this.
const MAX_DELIVERY_SECONDS: u32 = 120;
const MAX_ERROR_CHARS: usize = 500;

/// The minion or master on which returners run.
pub trait Host: Send + Sync {
    /// For the command that a refusal suggests.
    fn id(&self) -> &str;
    fn engine(&self) -> &Engine;
    /// Where settings may be written: the config, and then the pillar if there is one.
    fn options(&self) -> BoxFuture<'_, Result<Vec<Arc<Value>>>>;
    /// `None` if there is no module of this name.
    fn load<'a>(&'a self, module: &'a str) -> BoxFuture<'a, Result<Option<Loaded>>>;
}

pub struct Loaded {
    pub module: Module,
    pub granted: Vec<Rule>,
    pub cap: Option<Arc<[Rule]>>,
    pub limits: Limits,
}

/// A returner, and which of its settings to use. It may hold passwords, so it rests only sealed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    pub returner: String,
    /// The prefix of an alternative set of options.
    pub config: Option<String>,
    /// Options that outrank the configured ones.
    pub kwargs: Map,
}

impl Route {
    pub fn to(returner: &str) -> Self {
        Self { returner: returner.to_owned(), config: None, kwargs: Map::new() }
    }

    /// The error is fit for a log.
    pub(crate) async fn deliver(&self, host: &dyn Host, events: &[Event]) -> Result<(), String> {
        self.run(host, events).await.map_err(|error| {
            let message = format!("{error:#}");
            let inert = message.chars().map(|c| if c.is_control() { ' ' } else { c });
            inert.take(MAX_ERROR_CHARS).collect()
        })
    }

    async fn run(&self, host: &dyn Host, events: &[Event]) -> Result<()> {
        let Loaded { module, granted, cap, mut limits } = self.find(host).await?;
        limits.timeout_seconds = limits.timeout_seconds.min(MAX_DELIVERY_SECONDS);
        // Gathered anew each time, so pillar stays out of the queue and a mended option counts.
        let settings = Settings::gather(self, &host.options().await?);
        let delivery = Delivery {
            records: events.iter().map(record).collect::<Result<_>>()?,
            settings: settings.options.clone(),
            host_id: host.id().to_owned(),
            granted,
            cap,
            limits,
        };
        let delivered = host.engine().deliver(&module, delivery).await;
        delivered.map_err(|failure| anyhow!(settings.redact(failure.to_string())))
    }

    /// The longer name is for a returner whose own is taken, as `http` is by an execution module.
    pub(crate) async fn find(&self, host: &dyn Host) -> Result<Loaded> {
        for name in [&format!("{}_return", self.returner), &self.returner] {
            match host.load(name).await? {
                Some(loaded) if loaded.module.manifest().kind == Kind::Returner => {
                    return Ok(loaded);
                }
                _ => {}
            }
        }
        bail!("there is no such returner; `brine module list` shows what there is")
    }
}

fn record(event: &Event) -> Result<Record> {
    Ok(Record {
        kind: match event.kind {
            EventKind::Job => RecordKind::Job,
            EventKind::Result => RecordKind::Result,
            EventKind::Event => RecordKind::Event,
        },
        key: event.key.clone(),
        tag: event.tag.clone(),
        time: event.time,
        data: event.data.unpack()?,
    })
}
