//! Many minions of this machine in one process, to put a master under load.

use std::sync::Arc;

use anyhow::Result;
use brine_config::MinionConfig;
use brine_model::MinionId;
use futures::TryStreamExt;
use tokio::task::JoinSet;

use super::agent::{Agent, Station};
use crate::grains::Grains;
use crate::platform::Platform;
use crate::runtime::Subject;

/// Each minion has its own key, journal, sockets and session. They share compiled modules, and
/// `process_count_max`.
pub struct Swarm {
    _agents: JoinSet<()>,
}

impl Swarm {
    /// They serve until this is dropped.
    pub async fn start(config: MinionConfig, ids: Vec<MinionId>) -> Result<Self> {
        let station = Arc::new(Station::new(Platform::of_swarm(config)?));
        let (mut started, mut agents) = (station.start_all(ids, start_one), JoinSet::new());
        while let Some(agent) = started.try_next().await? {
            agents.spawn(agent.serve_until(std::future::pending()));
        }
        Ok(Self { _agents: agents })
    }
}

fn start_one(station: &Station, id: &MinionId) -> Result<Agent> {
    let config = &station.platform.config;
    let state = config.common.folders.state.join("swarm").join(id.as_str());
    let grains = Grains::of_machine(id, config)?;
    let subject = Subject { id: id.clone(), grains, device: None, state: Some(state.clone()) };
    Agent::start(station, subject, &state.join("minion.key"), &state)
}
