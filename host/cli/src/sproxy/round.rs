//! A window of devices that moves on as each one ends.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use brine_minion::DEVICE_JOBS_AT_ONCE;
use brine_model::MinionId;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Arguments;
use super::events::Events;
use super::grain_cache::Grains;
use super::inventory::Selected;
use super::tally::Tally;
use super::visit::{End, Ended, Visitor};

/// The devices that have not had their turn.
pub struct Targets {
    pub direct: VecDeque<Selected>,
    pub proxied: VecDeque<MinionId>,
}

pub struct Round<'a> {
    visitor: Arc<Visitor>,
    waiting: Targets,
    arguments: &'a Arguments,
    pub reported_grains: Grains,
}

impl From<Vec<Selected>> for Targets {
    fn from(direct: Vec<Selected>) -> Self {
        Self { direct: direct.into(), proxied: VecDeque::new() }
    }
}

impl Targets {
    pub fn is_empty(&self) -> bool {
        self.direct.is_empty() && self.proxied.is_empty()
    }

    pub fn ids(&self) -> Vec<MinionId> {
        self.direct.iter().map(|device| &device.id).chain(&self.proxied).cloned().collect()
    }
}

impl<'a> Round<'a> {
    pub fn new(visitor: Arc<Visitor>, waiting: Targets, arguments: &'a Arguments) -> Self {
        Self { visitor, waiting, arguments, reported_grains: Grains::new() }
    }

    pub async fn run(&mut self, tally: &mut Tally<'_>, events: &mut Events) -> Result<()> {
        let Arguments { batch, batch_wait, failhard, .. } = *self.arguments;
        let Self { visitor, waiting, .. } = self;
        let count = waiting.direct.len() + waiting.proxied.len();
        let (mut free, mut running) = (batch.map_or(count, |size| size.of(count)), 0);
        // The window bounds it: a device's place is free only once its end is shown.
        let (sender, mut ends) = mpsc::unbounded_channel();
        let (mut visits, mut jobs, mut pauses) = (JoinSet::new(), JoinSet::new(), JoinSet::new());
        let mut skipped = Vec::new();
        while running > 0 || !waiting.is_empty() {
            let ids: Vec<_> = waiting.proxied.drain(..free.min(waiting.proxied.len())).collect();
            if !ids.is_empty() {
                (free, running) = (free - ids.len(), running + ids.len());
                let (visitor, sender) = (visitor.clone(), sender.clone());
                jobs.spawn(async move { visitor.publish(ids, sender).await });
            }
            while free > 0
                && visits.len() < DEVICE_JOBS_AT_ONCE
                && let Some(device) = waiting.direct.pop_front()
            {
                (free, running) = (free - 1, running + 1);
                let visitor = visitor.clone();
                visits.spawn(async move { visitor.visit(device).await });
            }
            let next = async {
                tokio::select! {
                    Some(ended) = visits.join_next() => ended.map(Some),
                    Some(ended) = ends.recv() => Ok(Some(ended)),
                    Some(over) = jobs.join_next() => over.map(|()| None),
                    Some(over) = pauses.join_next() => over.map(|()| free += 1).map(|()| None),
                }
            };
            let Some(Ended { id, end, grains }) = tally.during(next).await? else { continue };
            running -= 1;
            match batch_wait.is_zero() || matches!(end, End::Unmatched) {
                true => free += 1,
                false => drop(pauses.spawn(tokio::time::sleep(batch_wait))),
            }
            if failhard && end.status() != 0 {
                skipped.extend(waiting.ids());
                *waiting = Vec::new().into();
            }
            self.reported_grains.extend(grains.map(|grains| (id.clone(), grains)));
            tally.record(&id, &end)?;
            events.result(&id, &end).await;
        }
        skipped.iter().try_for_each(|id| tally.record(id, &End::Skipped))
    }
}
