//! The daemons: a [`Minion`] is one identity, and a [`Proxy`] is one for each of its devices.

mod agent;
mod case;
mod failover;
mod gate;
mod jobs;
mod line;
mod proxy;
mod seats;
mod sets;
mod swarm;
mod tray;
mod unattended;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_model::private;

use agent::{Agent, Station};
pub use proxy::Proxy;
pub use swarm::Swarm;

use crate::platform::Platform;
use crate::runtime::Subject;

pub struct Minion(Agent);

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

    /// Never gives up for want of a master.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) {
        self.0.serve_until(stop).await;
    }
}
