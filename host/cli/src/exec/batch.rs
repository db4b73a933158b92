//! `--batch`: a window of minions that moves on as each one ends.

use std::collections::VecDeque;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use brine_model::MinionId;
use brine_protocol::operator::{Presence, Progress, Publish, RefusalKind, Report, Targeted};
use brine_protocol::{Outcome, State};
use brine_value::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Results, publish};
use crate::client::refusal_kind;
use crate::options::listing;

#[derive(Clone, Copy)]
pub enum Size {
    Count(usize),
    Percent(f64),
}

pub struct Batches {
    pub size: Size,
    pub wait: Duration,
    pub failhard: bool,
}

impl Batches {
    pub async fn run(
        &self,
        job: Publish,
        targets: Vec<Targeted>,
        socket: &Path,
        results: &mut Results<'_>,
    ) -> Result<()> {
        results.expect(targets.len());
        let mut waiting = VecDeque::new();
        for Targeted { minion, presence } in targets {
            match presence {
                Presence::Excluded(why) => results.record(not_delivered(minion, &why))?,
                Presence::Away if job.ttl.is_none() => {
                    results.record(not_delivered(minion, "the minion was not connected"))?
                }
                _ => waiting.push_back(minion),
            }
        }
        let (mut free, mut running) = (self.size.of(waiting.len()), 0);
        let (sender, mut progress) = mpsc::channel(1);
        let (mut jobs, mut pauses) = (JoinSet::new(), JoinSet::new());
        let mut skipped = Vec::new();
        while running > 0 || !waiting.is_empty() {
            let next: Vec<_> = waiting.drain(..free.min(waiting.len())).collect();
            if !next.is_empty() {
                (free, running) = (free - next.len(), running + next.len());
                results.remark(format_args!(
                    "\nExecuting run on {}\n",
                    next.iter().map(MinionId::as_str).collect::<Value>()
                ));
                // A minion that could still get the job later would run it outside the window.
                let timeout = job.timeout.max(job.ttl.unwrap_or_default());
                let job = Publish {
                    target: listing(next.iter().map(MinionId::as_str))?,
                    timeout,
                    ..job.clone()
                };
                let (socket, sender) = (socket.to_owned(), sender.clone());
                jobs.spawn(async move { publish_to(next, job, &socket, sender).await });
            }
            tokio::select! {
                Some(step) = results.next(&mut progress) => {
                    if let Progress::Report(report) = &step {
                        running -= 1;
                        pauses.spawn(tokio::time::sleep(self.wait));
                        if self.failhard && report.outcome.state != State::Done {
                            skipped.extend(waiting.drain(..));
                        }
                    }
                    results.record(step)?;
                }
                Some(_) = pauses.join_next() => free += 1,
                Some(ended) = jobs.join_next() => ended??,
            }
        }
        skipped.into_iter().try_for_each(|minion| {
            results.record(not_delivered(minion, "--failhard stopped the batch before its turn"))
        })
    }
}

/// Keys may have been taken away since the batch began.
async fn publish_to(
    minions: Vec<MinionId>,
    job: Publish,
    socket: &Path,
    progress: mpsc::Sender<Progress>,
) -> Result<()> {
    match publish(job, socket, progress.clone()).await {
        Err(error) if refusal_kind(&error) == Some(RefusalKind::NoMatch) => {
            for minion in minions {
                progress.send(not_delivered(minion, "it has no accepted key")).await?;
            }
            Ok(())
        }
        ended => ended,
    }
}

fn not_delivered(minion: MinionId, why: &str) -> Progress {
    Progress::Report(Report { minion, outcome: Outcome::because(State::NotDelivered, why) })
}

impl Size {
    pub fn of(self, targets: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => ((percent * targets as f64 / 100.0) as usize).max(1),
        }
    }
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size = match text.strip_suffix('%') {
            Some(percent) => {
                percent.parse().ok().filter(|percent| *percent > 0.0).map(Self::Percent)
            }
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        size.ok_or("expected a number of minions or a percentage, such as 10 or 25%")
    }
}
