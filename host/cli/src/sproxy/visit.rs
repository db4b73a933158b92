//! One device, from its turn to its end, in this process.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use brine_minion::standalone::{Describe, Standalone, Visit};
use brine_model::{Call, MinionId, Shared};
use brine_protocol::{Job, Outcome, Packed};
use brine_registry::Modules;
use brine_target::{Candidate, Target, Verdict};
use brine_value::Value;
use tokio::time::timeout;

use super::inventory::{Inventory, Selected};
use super::stock::Stock;

/// A device that is slow to say goodbye does not hold up its result for longer.
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// What all devices of a run share.
pub struct Visitor {
    pub host: Standalone,
    pub inventory: Arc<Inventory>,
    pub stock: Arc<Stock>,
    pub target: Target,
    /// `None` only finds out which devices match.
    pub job: Option<Job>,
    pub timeout: Option<Duration>,
    pub connect: bool,
    pub ping_first: bool,
    /// The master's, for devices that are left to their proxy minions.
    pub socket: PathBuf,
}

pub enum End {
    Reported(Outcome),
    /// The function was not started, for this reason.
    Unreachable(String),
    TimedOut,
    /// `--failhard` stopped the run before its turn.
    Skipped,
    /// It matches, and there is no job.
    Matched,
    Unmatched,
}

pub struct Ended {
    pub id: MinionId,
    pub end: End,
    /// What the device itself reported.
    pub grains: Option<Packed>,
}

struct Description {
    id: MinionId,
    inventory: Arc<Inventory>,
    stock: Arc<Stock>,
    /// The latest pillar, and the grains that it was compiled with.
    compiled: Shared<Option<(Value, Arc<Value>)>>,
}

impl Visitor {
    pub async fn visit(&self, device: Selected) -> Ended {
        let Self { inventory, stock, .. } = self;
        let id = device.id.clone();
        let description = Description {
            id: id.clone(),
            inventory: inventory.clone(),
            stock: stock.clone(),
            compiled: Shared::default(),
        };
        let (fixed, cached) = (inventory.fixed_grains(&id), inventory.cached_grains(&id));
        let visit = match self.host.device(
            id.clone(),
            fixed,
            cached,
            Arc::new(description),
            self.connect,
        ) {
            Ok(visit) => visit,
            Err(error) => return Ended::with(id, End::Unreachable(format!("{error:#}"))),
        };
        // A first compile is no fault of the device, so it comes before the time starts.
        if self.connect || self.job.is_some() {
            visit.prepare(self.job.as_ref().map_or(&[], |job| &job.calls)).await;
        }
        let end = match self.in_time(self.work(&visit, &device)).await {
            Some(end) => end.unwrap_or_else(|error| End::Unreachable(format!("{error:#}"))),
            None => End::TimedOut,
        };
        let grains = visit.driver_grains().map(|grains| Packed::new(&grains));
        let _ = timeout(CLOSING_TIME, visit.close()).await;
        Ended { id, end, grains }
    }

    pub async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        timeout(self.timeout.unwrap_or(Duration::MAX), work).await.ok()
    }

    async fn work(&self, visit: &Visit, device: &Selected) -> Result<End> {
        if self.connect {
            visit.connect().await.map_err(|reason| anyhow!(reason))?;
        }
        if !device.is_certain && !self.matches(&device.id, &visit.grains())? {
            return Ok(End::Unmatched);
        }
        let Some(job) = &self.job else {
            return Ok(End::Matched);
        };
        if self.ping_first {
            check_ping(&visit.run(&Job::new(job.record.clone(), vec![ping()])).await)?;
        }
        Ok(End::Reported(visit.run(job).await))
    }

    fn matches(&self, id: &MinionId, grains: &Value) -> Result<bool> {
        let compile = || tokio::task::block_in_place(|| self.inventory.pillar(id, grains));
        let pillar = self.target.needs_pillar().then(compile).transpose()?;
        let candidate =
            Candidate { id: id.as_str(), grains: Some(grains), pillar: pillar.as_ref() };
        Ok(self.target.matches(&candidate)? == Verdict::Yes)
    }
}

impl Ended {
    pub fn with(id: MinionId, end: End) -> Self {
        Self { id, end, grains: None }
    }
}

impl Describe for Description {
    fn pillar(&self, grains: &Value) -> Result<Arc<Value>> {
        let mut compiled = self.compiled.lock();
        if let Some((_, pillar)) = compiled.as_ref().filter(|(before, _)| before == grains) {
            return Ok(pillar.clone());
        }
        let pillar = Arc::new(self.inventory.pillar(&self.id, grains)?);
        Ok(compiled.insert((grains.clone(), pillar)).1.clone())
    }

    fn modules(&self, grains: &Value) -> Result<Arc<Modules>> {
        let pillar = self.stock.needs_pillar().then(|| self.pillar(grains)).transpose()?;
        let device =
            Candidate { id: self.id.as_str(), grains: Some(grains), pillar: pillar.as_deref() };
        Ok(self.stock.modules_for(&device))
    }
}

pub fn ping() -> Call {
    Call::from_words("test.ping", [])
}

pub fn check_ping(outcome: &Outcome) -> Result<()> {
    let answer = outcome.value.unpack()?;
    ensure!(answer == Value::Bool(true), "test.ping gave: {answer}");
    Ok(())
}
