//! A bound on how many of something each holder has at once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use brine_model::Shared;

pub struct Quota<K> {
    each: usize,
    held: Arc<Shared<HashMap<K, usize>>>,
}

/// Is given back when dropped.
pub struct Share<K: Hash + Eq> {
    holder: K,
    held: Arc<Shared<HashMap<K, usize>>>,
}

impl<K: Hash + Eq + Clone> Quota<K> {
    pub fn new(each: usize) -> Self {
        Self { each, held: Arc::default() }
    }

    pub fn take(&self, holder: K) -> Option<Share<K>> {
        let mut held = self.held.lock();
        let count =
            Some(held.entry(holder.clone()).or_default()).filter(|count| **count < self.each)?;
        *count += 1;
        Some(Share { holder, held: self.held.clone() })
    }
}

impl<K: Hash + Eq> Drop for Share<K> {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        match held.get_mut(&self.holder) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(held.remove(&self.holder)),
        }
    }
}
