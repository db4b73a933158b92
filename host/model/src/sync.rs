//! State that tasks share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A mutex that a panic in one task does not close to the others: a daemon must keep serving.
#[derive(Debug, Default)]
pub struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
