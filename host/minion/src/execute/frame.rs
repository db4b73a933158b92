//! What a function sets up for itself and its callees, until it returns.

use std::sync::Arc;

use anyhow::Result;
use brine_model::Shared;
use brine_value::{Map, Value, merge};

use super::Context;
use crate::locks::Held;

#[derive(Default)]
pub struct Frame {
    overlay: Shared<Option<Arc<Overlay>>>,
    locks: Shared<Vec<(String, Held)>>,
    caller: Option<Arc<Self>>,
}

struct Overlay {
    upper: Map,
    /// The pillar that it was last merged over, and what that gave.
    merged: Shared<Option<(Arc<Value>, Arc<Value>)>>,
}

/// Releases the frame's locks, also if a stopped guest still holds the frame.
pub struct Entered(pub Arc<Frame>);

impl Frame {
    pub fn enter(self: &Arc<Self>) -> Entered {
        let overlay = Shared::new(self.overlay.lock().clone());
        Entered(Arc::new(Self { overlay, locks: Shared::default(), caller: Some(self.clone()) }))
    }

    fn holds(&self, name: &str) -> bool {
        self.locks.lock().iter().any(|(held, _)| held == name)
            || self.caller.as_ref().is_some_and(|caller| caller.holds(name))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.0.locks.lock().clear();
    }
}

impl Context {
    pub(super) async fn overlaid_pillar(&self) -> Result<Arc<Value>> {
        let pillar = self.runtime.pillar(&self.upstream).await?;
        let Some(overlay) = self.frame.overlay.lock().clone() else {
            return Ok(pillar);
        };
        let mut held = overlay.merged.lock();
        held.take_if(|(lower, _)| !Arc::ptr_eq(lower, &pillar));
        let (_, merged) = held.get_or_insert_with(|| {
            let merged = self.merged(pillar.as_map(), overlay.upper.clone());
            (pillar, Arc::new(merged.into()))
        });
        Ok(merged.clone())
    }

    pub(super) fn lay_over_pillar(&self, upper: Map) {
        let mut overlay = self.frame.overlay.lock();
        let upper = self.merged(overlay.as_ref().map(|before| &before.upper), upper);
        *overlay = Some(Arc::new(Overlay { upper, merged: Shared::default() }));
    }

    /// `None` once it is taken; otherwise its holder.
    pub(super) async fn take_lock(&self, name: String, wait: bool) -> Result<Option<String>> {
        if self.frame.holds(&name) {
            // Waiting for that would have no end.
            return Ok(Some(self.job.label.clone()));
        }
        let take = |wait| self.runtime.locks.take(&name, &self.job.label, wait);
        let mut taken = take(false).await?;
        if taken.is_err() && wait {
            // The holder may be waiting for the device.
            self.release_device();
            taken = take(true).await?;
        }
        Ok(taken.map(|held| self.frame.locks.lock().push((name.clone(), held))).err())
    }

    fn merged(&self, lower: Option<&Map>, upper: Map) -> Map {
        let options = &self.runtime.platform.config.common.options;
        let mut merged = lower.cloned().unwrap_or_default();
        let merge_lists = options.get("pillar_merge_lists").is_some_and(Value::is_truthy);
        merge::recurse(&mut merged, upper, merge_lists);
        merged
    }
}
