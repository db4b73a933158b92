//! The publish port's half of a session: heartbeats, module sets and jobs, sealed for one minion.
//!
//! It takes jobs from the tracker as the minion reads them, so a slow minion grows no queue.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use brine_model::Call;
use brine_protocol::link::{Delivery, MISSED_HEARTBEATS, Publication};
use brine_registry::{Catalog, ModuleSet, Modules, SetLabel};
use brine_wire::{Sealer, Transport};

use super::introduction::Introduction;
use super::{Connection, Session};
use crate::Master;
use crate::compact::Compact;
use crate::jobs::{Due, Way};
use crate::registry::Edition;
use crate::store::Facts;

/// A session's connection on the publish port.
pub(super) struct Outlet<'a> {
    pub master: &'a Master,
    pub session: &'a Session,
    pub connection: Connection,
    pub sealer: Box<Sealer>,
}

struct Publisher<'a> {
    outlet: Outlet<'a>,
    held: Option<HeldSet>,
}

/// The set that the minion has, and what it was worked out from.
struct HeldSet {
    label: SetLabel,
    modules: Arc<Modules>,
    sources: (Weak<Edition>, Weak<Facts>, Weak<Compact>),
}

pub(super) async fn run(outlet: Outlet<'_>) -> Result<Infallible> {
    let session = outlet.session;
    let mut publisher = Publisher { outlet, held: None };
    publisher.outlet.send(&Publication::Heartbeat).await?;
    loop {
        tokio::select! {
            () = session.has_heartbeat.notified() => publisher.outlet.send(&Publication::Heartbeat).await?,
            () = session.has_stale_grains.notified() => publisher.outlet.send(&Publication::ReloadGrains).await?,
            () = session.has_work.notified() => Box::pin(publisher.deliver()).await?,
            frame = publisher.outlet.connection.receive() => drop(frame?),
        }
    }
}

impl Publisher<'_> {
    async fn deliver(&mut self) -> Result<()> {
        let Outlet { master, session, .. } = self.outlet;
        let Some(introduction) = session.ready.get() else {
            return Ok(());
        };
        let id = session.id();
        // Jobs first, so that none gets a set from before it was published.
        let way = Way { session: session.number, route: None };
        let holder = master.cluster.as_ref().map(|cluster| cluster.holder(session));
        let due = master.jobs.take_due(&[(id.clone(), true)], &way, holder).await?;
        let edition = master.registry.edition();
        let set = self.update_set(&edition, introduction).await?;
        for Due { job, bytes, expires, .. } in due {
            let _turn = self.outlet.beating_until(master.turns.for_job(bytes)).await?;
            let read_only =
                job.calls.iter().all(|call| is_read_only(call, &set.modules, &edition.catalog));
            master.store.note_dispatch(job.record.jid, id.clone(), set.number, !read_only);
            let deadline = session.clock.lock().at(expires);
            self.outlet
                .send(&Publication::Job(Delivery {
                    job,
                    module_set: set.number,
                    deadline,
                    read_only,
                }))
                .await?;
        }
        Ok(())
    }

    /// Sends the minion its set if that has changed, numbered past any that it has seen.
    async fn update_set(
        &mut self,
        edition: &Arc<Edition>,
        introduction: &Introduction,
    ) -> Result<ModuleSet> {
        let (master, id) = (self.outlet.master, self.outlet.session.id());
        let member = master.member_for(edition, id).await;
        let sources =
            (Arc::downgrade(edition), downgrade(&member.facts), downgrade(&member.pillar));
        if let Some(HeldSet { label, modules, sources: before }) = &self.held
            && before.0.ptr_eq(&sources.0)
            && before.1.ptr_eq(&sources.1)
            && before.2.ptr_eq(&sources.2)
        {
            return Ok(ModuleSet { number: label.number, modules: modules.clone() });
        }
        let (content, modules) = edition.modules_for(id, &member, &introduction.interfaces);
        let before = self.held.as_ref().map(|held| held.label).or(introduction.held_set);
        let label = before.filter(|before| before.content == content).unwrap_or(SetLabel {
            number: before.map_or(1, |before| before.number.saturating_add(1)),
            content,
        });
        let set = ModuleSet { number: label.number, modules: modules.clone() };
        master.store.note_module_set(id.clone(), label, modules.clone());
        if before != Some(label) {
            master.turns.pass_with_module_set().await;
            self.outlet.send(&Publication::Modules(set.clone())).await?;
        }
        self.held = Some(HeldSet { label, modules, sources });
        Ok(set)
    }
}

impl Outlet<'_> {
    /// Answers heartbeats meanwhile, or the minion would take a long wait for a lost master.
    async fn beating_until<T>(&mut self, wait: impl Future<Output = T>) -> Result<T> {
        let mut wait = pin!(wait);
        loop {
            tokio::select! {
                biased;
                done = &mut wait => return Ok(done),
                () = self.session.has_heartbeat.notified() => self.send(&Publication::Heartbeat).await?,
            }
        }
    }

    pub async fn send(&mut self, publication: &Publication) -> Result<()> {
        self.connection.send(self.sealer.seal(publication)?)?;
        let patience = self.master.config.heartbeat_interval * MISSED_HEARTBEATS;
        Ok(tokio::time::timeout(patience, self.connection.flush())
            .await
            .context("it is not reading its jobs")??)
    }
}

fn downgrade<T>(shared: &Option<Arc<T>>) -> Weak<T> {
    shared.as_ref().map_or_else(Weak::new, Arc::downgrade)
}

fn is_read_only(call: &Call, modules: &Modules, catalog: &Catalog) -> bool {
    let (name, function) = call.split();
    let release = || catalog.modules.get(name)?.release(modules.entries.get(name)?.digest);
    release().and_then(|release| release.manifest.function(function)).is_some_and(|f| f.read_only)
}
