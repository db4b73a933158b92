//! How long to pause before the next attempt to reach a master. It has no clock of its own.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub struct Retry {
    /// Who dials whom, for the log.
    what: String,
    longest: Duration,
    pause: Duration,
    last_complaint: String,
}

impl Retry {
    /// `what` completes "No session ...".
    pub fn new(what: String, longest: Duration) -> Self {
        Self { what, longest, pause: FIRST_PAUSE, last_complaint: String::new() }
    }

    /// The pause after an attempt that `lasted` so long. A reason is logged when it is news.
    pub fn after(&mut self, lasted: Duration, reason: &anyhow::Error) -> Duration {
        if lasted > self.longest {
            (self.pause, self.last_complaint) = (FIRST_PAUSE, String::new());
        }
        let complaint = format!("{reason:#}");
        if complaint != self.last_complaint {
            tracing::warn!("No session {}: {complaint}; trying again", self.what);
            self.last_complaint = complaint;
        }
        // Jitter, so that a fleet does not return in step.
        let pause = self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.pause = (self.pause * 2).min(self.longest);
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_the_longest_and_start_again_after_a_lasting_session() {
        let longest = Duration::from_secs(5);
        let (mut retry, reason) = (Retry::new(String::new(), longest), anyhow::anyhow!("down"));
        for _ in 0..3 {
            assert!(retry.after(2 * longest, &reason) <= FIRST_PAUSE);
            let pauses: Vec<_> = (0..100).map(|_| retry.after(Duration::ZERO, &reason)).collect();
            assert!(pauses[0] <= 2 * FIRST_PAUSE);
            assert!(pauses[6..].iter().all(|pause| (longest / 2..=longest).contains(pause)));
        }
    }
}
