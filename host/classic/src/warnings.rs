//! Warnings that a peer can cause again and again. Each is logged once an hour.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use brine_model::Shared;

const MAX_PER_HOUR: usize = 1000;
const MAX_CHARACTERS: usize = 400;

#[derive(Default)]
pub struct Warnings(Shared<HashMap<String, Instant>>);

impl Warnings {
    pub fn tell(&self, warning: String) {
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let warning: String = warning.chars().take(MAX_CHARACTERS).map(printable).collect();
        let mut told = self.0.lock();
        told.retain(|_, when| when.elapsed() < Duration::from_hours(1));
        if told.len() < MAX_PER_HOUR && !told.contains_key(&warning) {
            tracing::warn!("{warning}");
            told.insert(warning, Instant::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classic_warnings_are_few_and_short() {
        let warnings = Warnings::default();
        (0..1001).for_each(|number| warnings.tell(format!("{number:x<500}")));
        let told = warnings.0.lock();
        assert!(told.len() == 1000 && told.keys().all(|warning| warning.len() == 400));
    }
}
