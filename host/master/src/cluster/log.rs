//! Following the cluster's log of changes, this master's own among them.

use std::sync::Arc;
use std::time::Duration;

use brine_model::MinionId;
use tokio::time::timeout;

use super::Cluster;
use crate::Master;
use crate::store::{Change, Changes, Error, Facts, Holder};

/// The log is read this often even if no notification comes.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

impl Cluster {
    pub(super) async fn follow_log(&self, master: &Master) {
        let mut last = self.first_change;
        loop {
            let _ = timeout(POLL_INTERVAL, self.heard.notified()).await;
            let readers = std::mem::take(&mut *self.readers.lock());
            let read = self.read_to_end(master, &mut last).await;
            readers.into_iter().for_each(|reader| drop(reader.send(read.clone())));
        }
    }

    async fn read_to_end(&self, master: &Master, last: &mut u64) -> Result<(), Error> {
        loop {
            let Some(Changes { changes, are_all }) = master.store.changes_after(*last).await?
            else {
                let latest = master.store.latest_change().await?;
                self.read_afresh(master).await?;
                *last = latest;
                continue;
            };
            let mut changes = changes.into_iter().peekable();
            while let Some((mut number, change)) = changes.next() {
                if let Change::Keys { minion, is_disowned } = change {
                    // `brine key -A` may change thousands, and each reload wakes every session.
                    let mut ids = vec![(minion, is_disowned)];
                    let is_keys = |(_, next): &(_, Change)| matches!(next, Change::Keys { .. });
                    while let Some((next, Change::Keys { minion, is_disowned })) =
                        changes.next_if(is_keys)
                    {
                        ids.push((minion, is_disowned));
                        number = next;
                    }
                    master
                        .keyring
                        .reload(Some(ids.iter().map(|(id, _)| id.clone()).collect()))
                        .await?;
                    ids.iter()
                        .filter(|(_, is_disowned)| *is_disowned)
                        .for_each(|(id, _)| master.disown(id));
                } else {
                    self.apply(master, change).await?;
                }
                *last = number;
            }
            if are_all {
                return Ok(());
            }
        }
    }

    async fn apply(&self, master: &Master, change: Change) -> Result<(), Error> {
        let Master { fleet, jobs, store, .. } = master;
        match change {
            // This master's own too: another's, which it overwrote, may have been read after it.
            Change::Facts(id) => store
                .facts(id.clone())
                .await?
                .into_iter()
                .for_each(|facts| learn_facts(master, &id, facts)),
            Change::Pillar(id, at) if at != self.me.id => {
                fleet.forget_pillar(&id);
                fleet.wake(&id);
            }
            Change::Catalog => {
                master.registry.reload().await?;
                fleet.wake_all();
            }
            Change::Arrived(id, holder) => self.learn_of_arrival(master, id, holder),
            Change::Left(id, holder) => {
                fleet.whereabouts.leave(&id, holder);
                fleet.announce_change();
            }
            Change::Job(jid) => jobs.learn_of_job(jid).await?.iter().for_each(|id| fleet.wake(id)),
            Change::Closed(job) => jobs.learn_of_closing(job),
            Change::Accepted(job, id) => jobs.learn_of_acceptance(job, &id),
            Change::Ended(job, id, sealed) => {
                jobs.learn_of_end(job, &id, sealed.as_ref().map(|it| &it[..]))
            }
            Change::Event(event) => master.events.show(event),
            Change::Keys { .. } | Change::Pillar(..) | Change::Nothing => {}
        }
        Ok(())
    }

    /// Takes up the sessions that the store has now, and ends this master's that it does not.
    pub async fn read_sessions(&self, master: &Master) -> Result<(), Error> {
        let sessions = master.store.sessions().await?;
        master.fleet.whereabouts.clear();
        sessions.into_iter().for_each(|(id, holder)| master.fleet.whereabouts.arrive(id, holder));
        master.keyring.accepted().iter().for_each(|id| self.end_stale_session(master, id));
        Ok(())
    }

    async fn read_afresh(&self, master: &Master) -> Result<(), Error> {
        tracing::warn!(
            "This master has missed a part of the cluster's log, and reads everything again"
        );
        master.keyring.reload(None).await?.iter().for_each(|id| master.disown(id));
        for (id, facts) in master.store.minions().await? {
            master.fleet.forget_pillar(&id);
            learn_facts(master, &id, facts);
        }
        master.registry.reload().await?;
        self.read_sessions(master).await?;
        master.jobs.learn_all().await?;
        master.events.confess_gap();
        master.fleet.wake_all();
        Ok(())
    }

    fn learn_of_arrival(&self, master: &Master, id: MinionId, holder: Holder) {
        if holder.master != self.me.id {
            master.fleet.whereabouts.add_other(holder.master);
        }
        master.fleet.whereabouts.arrive(id.clone(), holder);
        self.end_stale_session(master, &id);
        master.fleet.announce_change();
    }

    fn end_stale_session(&self, master: &Master, id: &MinionId) {
        let holder = master.fleet.whereabouts.holder(id);
        let stale = master.fleet.member(id).session.filter(|own| holder != Some(self.holder(own)));
        stale.iter().for_each(|session| session.supersede());
    }
}

fn learn_facts(master: &Master, id: &MinionId, facts: Facts) {
    // News of a minion that is connected here comes from `brine call` at another master.
    if master.fleet.learn_facts(id, Arc::new(facts))
        && let Some(daemon) = master.fleet.member(id).session
    {
        daemon.has_stale_grains.notify_one();
        daemon.wake();
    }
}
