//! What a minion says of itself: as its session begins, and whenever its grains change.

use std::sync::Arc;

use anyhow::{Result, ensure};
use brine_model::BootTime;
use brine_protocol::Packed;
use brine_protocol::link::{Ready, Role};
use brine_registry::{Interfaces, SetLabel};
use brine_value::{Value, to_msgpack};

use super::Session;
use crate::Master;
use crate::compact::Compact;
use crate::fleet::read_grains;
use crate::store::Facts;

const MAX_INTRODUCTION_BYTES: usize = 16 << 10;

/// Grains that describe the process, in which `brine call` always differs from the minion.
const PROCESS_GRAINS: [&str; 3] = ["path", "pid", "shell"];

/// What a session keeps of the minion's [`Ready`].
pub(super) struct Introduction {
    pub interfaces: Interfaces,
    pub held_set: Option<SetLabel>,
    pub pillarenv: Option<String>,
}

pub(super) async fn introduce(master: &Master, session: &Arc<Session>, ready: Ready) -> Result<()> {
    let Ready { clock, grains, pillarenv, interfaces, held_set, jobs, resumed } = ready;
    let id = session.id();
    ensure!(session.ready.get().is_none(), "it introduced itself twice");
    session.clock.lock().hear(clock, BootTime::now());
    let size = to_msgpack(&(&pillarenv, &interfaces))?.len();
    ensure!(
        size <= MAX_INTRODUCTION_BYTES,
        "its introduction is over {MAX_INTRODUCTION_BYTES} bytes"
    );
    if session.role() == Role::Syndic {
        // It counts as connected from its first subtree on.
        session.ready.get_or_init(|| Introduction { interfaces, held_set, pillarenv });
        return Ok(());
    }
    master.catch_up().await?;
    session.report_grains(master, &grains, pillarenv.clone()).await?;
    match &master.cluster {
        _ if !session.takes_jobs() => {}
        Some(cluster) => cluster.begin_session(master, session, &jobs).await?,
        None => master.jobs.reconcile(id, &jobs).await?,
    }
    session.ready.get_or_init(|| Introduction { interfaces, held_set, pillarenv });
    if session.takes_jobs() {
        if let Some(before) = master.fleet.attach(id, session.clone()) {
            before.supersede();
        }
        if let Some(cluster) = &master.cluster {
            ensure!(
                master.fleet.whereabouts.holder(id) == Some(cluster.holder(session)),
                "it has moved on"
            );
        }
        session.wake();
        tracing::info!("{id} is connected");
        if !resumed {
            master.announce_start(id);
        }
    }
    Ok(())
}

impl Session {
    pub(super) async fn report_grains(
        &self,
        master: &Master,
        grains: &Packed,
        pillarenv: Option<String>,
    ) -> Result<()> {
        let mut grains = read_grains(grains)?;
        let member = master.fleet.member(self.id());
        let daemon =
            member.facts.filter(|_| !self.takes_jobs() && master.fleet.is_connected(self.id()));
        if let Some(known) = &daemon
            && let Value::Map(own) = known.grains.only(Some(&PROCESS_GRAINS.map(String::from)))
        {
            grains.extend(own);
        }
        let (release, grains) = (self.minion.hello.release.clone(), Compact::new(&grains.into()));
        let facts = Facts { release, grains, pillarenv };
        let is_outdated = daemon.is_some_and(|known| known.grains != facts.grains);
        master.fleet.set_facts(self.id(), Arc::new(facts)).await?;
        if let Some(daemon) = member.session.filter(|_| is_outdated) {
            daemon.has_stale_grains.notify_one();
        }
        Ok(())
    }
}
