//! A bound on how much of something each holder has at once.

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
    amount: usize,
    held: Arc<Shared<HashMap<K, usize>>>,
}

impl<K: Hash + Eq + Clone> Quota<K> {
    pub fn new(each: usize) -> Self {
        Self { each, held: Arc::default() }
    }

    pub fn take(&self, holder: K) -> Option<Share<K>> {
        self.take_many(holder, 1)
    }

    pub fn take_many(&self, holder: K, amount: usize) -> Option<Share<K>> {
        let mut held = self.held.lock();
        let total = held.get(&holder).unwrap_or(&0).checked_add(amount)?;
        (total <= self.each).then(|| {
            held.insert(holder.clone(), total);
            Share { holder, amount, held: self.held.clone() }
        })
    }
}

impl<K: Hash + Eq> Drop for Share<K> {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        match held.get_mut(&self.holder) {
            Some(total) if *total > self.amount => *total -= self.amount,
            _ => drop(held.remove(&self.holder)),
        }
    }
}
