//! The daemons: a [`Minion`] is one identity, and a [`Proxy`] is one for each of its devices.

mod agent;
mod case;
mod failover;
mod gate;
mod jobs;
mod line;
mod proxy;
mod seats;
pub(crate) mod sets;
mod swarm;
mod tray;
mod unattended;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_model::private;

use agent::{Agent, Station};
pub use proxy::{Proxy, descriptors_needed};
pub use swarm::Swarm;

use crate::platform::Platform;
use crate::runtime::Subject;

pub struct Minion(Agent);

/// A minion's jobs, for choosing the moment to stop it.
pub struct Workload(Arc<jobs::Jobs>);

impl Minion {
    pub fn start(config: MinionConfig) -> Result<Self> {
        let station = Station::new(Platform::new(config)?);
        let config = &station.platform.config;
        let (subject, folders) = (Subject::this_machine(config)?, &config.common.folders);
        let agent = Agent::start(&station, subject, &config.key_file(), &folders.state)?;
        if config.id.is_none() {
            // So that renaming the machine does not make it another minion.
            let line = format!("{}\n", agent.runtime().id);
            let _ = private::create(&folders.config.join("minion_id"), line.as_bytes());
        }
        Ok(Self(agent))
    }

    pub fn workload(&self) -> Workload {
        Workload(self.0.jobs().clone())
    }

    /// Never gives up for want of a master.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) {
        self.0.serve_until(stop).await;
    }
}

impl Workload {
    /// Takes no more jobs. The masters send those again, until they expire.
    pub fn close(&self) {
        self.0.close();
    }

    pub fn running(&self) -> usize {
        self.0.under_way()
    }

    pub async fn idle(&self) {
        while self.running() > 0 {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
