//! The publish port's half of a syndic's session: jobs for its minions, and news of the registry.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};

use anyhow::Result;
use brine_protocol::link::Publication;
use brine_protocol::syndic::{Contact, MAX_BATCH, Order, Task};
use brine_wire::Transport;

use super::publisher::Outlet;
use crate::jobs::{Due, Way};
use crate::registry::Edition;

struct Orders<'a> {
    outlet: Outlet<'a>,
    mirrored: Weak<Edition>,
    has_inquired: bool,
}

pub(super) async fn run(outlet: Outlet<'_>) -> Result<Infallible> {
    let session = outlet.session;
    let mut orders = Orders { outlet, mirrored: Weak::new(), has_inquired: false };
    orders.outlet.send(&Publication::Heartbeat).await?;
    loop {
        tokio::select! {
            () = session.has_heartbeat.notified() => orders.outlet.send(&Publication::Heartbeat).await?,
            () = session.has_work.notified() => orders.deliver().await?,
            () = session.questions.has_unsent.notified() => {
                for question in session.questions.take_unsent() {
                    orders.outlet.send(&Publication::Order(question)).await?;
                }
            }
            frame = orders.outlet.connection.receive() => drop(frame?),
        }
    }
}

impl Orders<'_> {
    async fn deliver(&mut self) -> Result<()> {
        let Outlet { master, session, .. } = self.outlet;
        let syndic = session.id();
        let Some(branch) = master.fleet.below.branch(syndic).filter(|it| it.is_served_by(session))
        else {
            return Ok(());
        };
        let waiting = master.jobs.waiting_minions().into_iter();
        let reach = |id| {
            let is_connected = branch.contact(syndic, &id)? == Contact::Connected;
            master.may_claim(syndic, id.as_str()).then_some((id, is_connected))
        };
        let minions: Vec<_> = waiting.filter_map(reach).collect();
        let way = Way { session: session.number, route: Some(syndic.clone()) };
        let mut jobs = BTreeMap::new();
        // Jobs first, so that none gets modules from before it was published.
        for Due { minion, job, expires, .. } in master.jobs.take_due(&minions, &way, None).await? {
            jobs.entry(job.record.jid).or_insert((job, expires, Vec::new())).2.push(minion);
        }
        let edition = Arc::downgrade(&master.registry.edition());
        if !edition.ptr_eq(&self.mirrored) {
            self.send(Task::Mirror).await?;
            self.mirrored = edition;
        }
        for (job, expires, minions) in jobs.into_values() {
            let deadline = session.clock.lock().at(expires);
            self.send(Task::Job { job, minions, deadline }).await?;
        }
        if !std::mem::replace(&mut self.has_inquired, true) {
            let mut open = master.store.open_below(syndic.clone()).await?;
            // The syndic's denial is final, so it is not asked about a job that may still go there.
            open.retain(|(job, minion)| master.jobs.held_for(*job, minion).is_none());
            for batch in open.chunks(MAX_BATCH) {
                self.send(Task::Inquire(batch.to_vec())).await?;
            }
        }
        Ok(())
    }

    async fn send(&mut self, task: Task) -> Result<()> {
        self.outlet.send(&Publication::Order(Order::Task(task))).await
    }
}
