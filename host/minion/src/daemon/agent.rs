//! One identity in a daemon: its key, its journal, its timers and its lines to the masters.

use std::convert::Infallible;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use brine_model::{MinionId, private};
use brine_wire::Identity;
use futures::future::join_all;
use futures::{Stream, StreamExt, stream};
use tokio::time::timeout;

use super::gate::Gate;
use super::jobs::Jobs;
use super::line::{FarEnd, Line, NearEnd};
use super::seats::Seats;
use super::sets::HeldSet;
use super::tray::Tray;
use super::{failover, unattended};
use crate::journal::Journal;
use crate::link::{Link, Retry, Route};
use crate::platform::Platform;
use crate::returns::Returns;
use crate::runtime::{Runtime, Subject};
use crate::source::Source;
use crate::unblock;

/// How long a stopping identity lets jobs finish. The rest are reported as interrupted.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// A new identity's key is synced to the disk.
const STARTS_AT_ONCE: usize = 16;

/// What the identities of one daemon share.
pub struct Station {
    pub platform: Arc<Platform>,
    gates: Vec<Arc<Gate>>,
}

pub struct Agent {
    near: NearEnd,
    lines: Vec<Line>,
    tray: Arc<Tray>,
    _lock: File,
}

impl Station {
    pub fn new(platform: Arc<Platform>) -> Self {
        platform.config.common.warn_of_unknown_options();
        let gates = Route::all_of(&platform.config).into_iter().map(Gate::new).map(Arc::new);
        Self { gates: gates.collect(), platform }
    }

    /// In no fixed order. `start` may block.
    pub fn start_all(
        self: Arc<Self>,
        ids: Vec<MinionId>,
        start: fn(&Self, &MinionId) -> Result<Agent>,
    ) -> impl Stream<Item = Result<Agent>> {
        let start_one = move |id: MinionId| {
            let station = self.clone();
            unblock(move || start(&station, &id).with_context(|| format!("cannot serve {id}")))
        };
        stream::iter(ids).map(start_one).buffer_unordered(STARTS_AT_ONCE)
    }
}

impl Agent {
    /// `state` is this identity's alone. Blocks on the disk.
    pub fn start(
        station: &Station,
        subject: Subject,
        key_file: &Path,
        state: &Path,
    ) -> Result<Self> {
        let Station { platform, gates } = station;
        let config = &platform.config;
        private::create_dir(state)?;
        let kind = if subject.device.is_some() { "proxy" } else { "minion" };
        let lock = private::try_lock(&state.join("lock"))?
            .with_context(|| format!("another {kind} is already running on {}", state.display()))?;
        let identity = Identity::load_or_create(key_file)?;
        let (links, outboxes): (Vec<_>, Vec<_>) = gates.iter().map(|_| Link::new()).unzip();
        let sources = links.iter().map(|link| link.clone() as Arc<dyn Source>);
        let runtime = Runtime::new(platform.clone(), subject, sources);

        let line = |(index, (link, outbox))| {
            let (gate, upstream): (&Arc<Gate>, _) = (&gates[index], &runtime.upstreams[index]);
            let far = FarEnd { index, gate: gate.clone(), link, upstream: Arc::clone(upstream) };
            let (set, saved) = HeldSet::load(config.module_set_file(state, &gate.route.address));
            saved.iter().for_each(|saved| far.adopt(&runtime, saved));
            let what = format!("with the master {} for {}", gate.route.address, runtime.id);
            Line { far, outbox, set, retry: Retry::new(what, config.recon_max), resumed: false }
        };
        let lines: Vec<_> = links.into_iter().zip(outboxes).enumerate().map(line).collect();
        let jobs = Jobs::recover(
            runtime.clone(),
            lines.iter().map(|line| line.far.clone()).collect(),
            Journal::open(state.join("journal"))?,
            Arc::new(Returns::new(runtime.clone(), &identity, state)),
        )?;
        let tray = Arc::new(Tray::open(state.join("scheduled-results")));
        Ok(Self {
            near: NearEnd { runtime, identity, jobs, seats: Seats::default() },
            lines,
            tray,
            _lock: lock,
        })
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.near.runtime
    }

    pub fn jobs(&self) -> &Arc<Jobs> {
        &self.near.jobs
    }

    /// Never gives up for want of a master.
    pub async fn serve_until(mut self, stop: impl Future<Output = ()>) {
        let NearEnd { runtime, jobs, .. } = &self.near;
        let stopped = async {
            stop.await;
            let _ = timeout(STOP_GRACE, jobs.wind_down()).await;
        };
        tokio::select! {
            () = stopped => {}
            never = keep_connected(&mut self.lines, &self.near) => match never {},
            never = unattended::serve(runtime, &jobs.returns, &self.tray) => match never {},
            () = jobs.returns.deliver() => {}
        }
        jobs.abandon().await;
        if let Some(device) = &runtime.device {
            let _ = timeout(STOP_GRACE, device.close()).await;
        }
    }
}

async fn keep_connected(lines: &mut [Line], near: &NearEnd) -> Infallible {
    match near.runtime.platform.config.masters.failover {
        Some(options) => Box::pin(failover::serve(lines, near, options)).await,
        None => join_all(lines.iter_mut().map(|line| line.keep_connected(near))).await[0],
    }
}
