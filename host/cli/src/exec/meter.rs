//! The progress bar of a job. It draws on terminals only.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::Instant;

/// A job gets a bar when it has this many targets, or has taken this long.
const WIDE: usize = 50;
const LONG: Duration = Duration::from_secs(1);

pub struct Meter {
    /// What the targets are called.
    noun: &'static str,
    at_once: bool,
    started: Instant,
    ended: u64,
    bar: Option<ProgressBar>,
}

impl Meter {
    pub fn new(noun: &'static str, at_once: bool) -> Self {
        Self { noun, at_once, started: Instant::now(), ended: 0, bar: None }
    }

    /// Waits for `step`, with a bar if that is worth it.
    pub async fn during<T>(&mut self, targets: Option<usize>, step: impl Future<Output = T>) -> T {
        let mut step = std::pin::pin!(step);
        if let (None, Some(targets)) = (&self.bar, targets) {
            let patience = if targets >= WIDE || self.at_once { Duration::ZERO } else { LONG };
            if let Ok(step) = tokio::time::timeout_at(self.started + patience, &mut step).await {
                return step;
            }
            let template = format!("{{bar:30}} {{pos}}/{{len}} {}, {{elapsed}}", self.noun);
            let bar = ProgressBar::new(targets as u64)
                .with_style(ProgressStyle::with_template(&template).expect("it is valid"))
                .with_position(self.ended)
                .with_elapsed(self.started.elapsed());
            self.bar.insert(bar).enable_steady_tick(Duration::from_millis(200));
        }
        step.await
    }

    pub fn count(&mut self) {
        self.ended += 1;
        self.bar.iter().for_each(|bar| bar.inc(1));
    }

    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub fn clear(&mut self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}
