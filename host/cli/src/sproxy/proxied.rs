//! `--use-proxy`: devices that have a proxy minion get the job through the master.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use brine_model::{Call, MinionId};
use brine_protocol::operator::{Presence, Preview, Progress, Publish, RefusalKind, Report};
use brine_protocol::{Outcome, State};
use brine_target::Expression;
use tokio::sync::mpsc;

use super::DEFAULT_TIMEOUT;
use super::round::Targets;
use super::visit::{End, Ended, Visitor, check_ping, ping};
use crate::client::{Client, refusal_kind};
use crate::options::listing;

/// Adds the minions that the master finds for the target, and hands it those that are connected.
/// A device whose proxy minion is away is still visited.
pub async fn take_over(
    master: &mut Client,
    target: &Expression,
    targets: &mut Targets,
) -> Result<()> {
    let mut known = match master.all(Preview { target: target.clone() }).await {
        // The master knows nothing of an inventory's groups.
        Err(error) if refusal_kind(&error) == Some(RefusalKind::MalformedTarget) => Vec::new(),
        found => found?,
    };
    let certain = targets.direct.iter().filter(|device| device.is_certain);
    let own: HashSet<_> = certain.map(|device| device.id.clone()).collect();
    if !own.is_empty() {
        known.extend(
            master.all(Preview { target: listing(own.iter().map(MinionId::as_str))? }).await?,
        );
    }
    let reachable: HashSet<_> = targets.direct.iter().map(|device| &device.id).collect();
    known.retain(|minion| match minion.presence {
        Presence::Connected => true,
        Presence::Away => !reachable.contains(&minion.minion),
        Presence::Excluded(_) => false,
    });
    let proxied: BTreeSet<_> = known.into_iter().map(|minion| minion.minion).collect();
    targets.direct.retain(|device| !proxied.contains(&device.id));
    targets.proxied = proxied.into_iter().collect();
    Ok(())
}

impl Visitor {
    /// Sends one end for each of `ids`, whatever happens.
    pub async fn publish(&self, ids: Vec<MinionId>, ends: mpsc::UnboundedSender<Ended>) {
        let mut open = BTreeSet::from_iter(ids);
        let ended = self.in_time(self.publish_to(&mut open, &ends)).await;
        for id in open {
            let end = match &ended {
                None => End::TimedOut,
                Some(Ok(())) if self.job.is_none() => End::Matched,
                Some(Ok(())) => End::Unreachable("the master no longer knows it".to_owned()),
                Some(Err(error)) if refusal_kind(error).is_some() => {
                    End::Unreachable(format!("{error:#}"))
                }
                Some(Err(error)) => {
                    End::Reported(Outcome::because(State::ContactLost, format!("{error:#}")))
                }
            };
            let _ = ends.send(Ended::with(id, end));
        }
    }

    /// Takes each device out of `open` as it ends.
    async fn publish_to(
        &self,
        open: &mut BTreeSet<MinionId>,
        ends: &mpsc::UnboundedSender<Ended>,
    ) -> Result<()> {
        let Some(job) = &self.job else {
            return Ok(());
        };
        let mut master = Client::connect(&self.socket).await?;
        let pings = self.ping_first.then(|| (vec![ping()], true));
        for (calls, is_ping) in pings.into_iter().chain([(job.calls.clone(), false)]) {
            if open.is_empty() {
                break;
            }
            let mut steps = master.ask(self.publication(open, calls)?)?;
            while let Some(step) = steps.next().await? {
                let Progress::Report(Report { minion, outcome }) = step else { continue };
                let end = match is_ping.then(|| check_ping(&outcome)) {
                    Some(Ok(())) => continue,
                    Some(Err(error)) => End::Unreachable(error.to_string()),
                    None => End::Reported(outcome),
                };
                if open.remove(&minion) {
                    let _ = ends.send(Ended::with(minion, end));
                }
            }
        }
        Ok(())
    }

    fn publication(&self, ids: &BTreeSet<MinionId>, calls: Vec<Call>) -> Result<Publish> {
        // Shorter than the wait here, so that the master's word on a silent minion arrives.
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT).mul_f64(0.9);
        Ok(Publish::new(listing(ids.iter().map(MinionId::as_str))?, calls, timeout))
    }
}
