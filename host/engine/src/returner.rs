//! One delivery to a returner, in a fresh instance.

use std::sync::Arc;

use brine_manifest::{Limits, Rule};
use brine_value::{Map, Value};

use crate::bindings::returner::Returner;
use crate::bindings::returner::exports::brine::returner::sink;
use crate::capabilities::Sandbox;
use crate::host::Bare;
use crate::policy::Policy;
use crate::{Failure, Module, guest, text};

pub struct Delivery {
    pub records: Vec<Record>,
    pub settings: Map,
    pub granted: Vec<Rule>,
    pub cap: Option<Arc<[Rule]>>,
    pub limits: Limits,
    /// For the command that a refusal suggests.
    pub host_id: String,
}

/// As in `wit/deps/returner.wit`.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub kind: RecordKind,
    pub key: String,
    pub tag: String,
    pub time: f64,
    pub data: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordKind {
    Job,
    Result,
    Event,
}

pub async fn deliver(module: Module, delivery: Delivery) -> Result<(), Failure> {
    let Delivery { records, settings, granted, cap, limits, host_id } = delivery;
    guest::supervise(&module.clone(), limits, move |cancellation| async move {
        let host = Arc::new(Bare(host_id));
        let policy = Policy::new(module.clone(), granted, cap, &*host);
        let sandbox = Sandbox::new(&module, policy, limits, host);
        let settings = guest::encode_input(&sandbox, &settings)?;
        let records = records.into_iter().map(|record| record.for_guest(&sandbox));
        let records = records.collect::<Result<Vec<_>, _>>()?;
        let mut store = guest::new_store(&module, sandbox);
        let delivered = guest::enter(&mut store, cancellation, async |store| {
            let instance = module.0.linked.instantiate_async(&mut *store).await?;
            let exports = Returner::new(&mut *store, &instance)?;
            exports.brine_returner_sink().call_deliver(store, &records, &settings).await
        });
        delivered.await?.map_err(|message| Failure::Module(text::paragraph(&message)))
    })
    .await
}

impl Record {
    fn for_guest(self, sandbox: &Sandbox) -> Result<sink::Record, Failure> {
        let Self { kind, key, tag, time, data } = self;
        let kind = match kind {
            RecordKind::Job => sink::Kind::Job,
            RecordKind::Result => sink::Kind::Result,
            RecordKind::Event => sink::Kind::Event,
        };
        Ok(sink::Record { kind, key, tag, time, data: guest::encode_input(sandbox, &data)? })
    }
}
