//! A bound on how often something happens. No clock: callers say what time it is.

use std::time::{Duration, Instant};

/// What was left unused can be caught up on, for this long.
const BURST: Duration = Duration::from_secs(10);

/// A message counts once more for each so many bytes.
const BYTES_PER_UNIT: usize = 16 << 10;

#[derive(Default)]
pub struct Rate {
    /// When all that has been taken would be through, at the steady rate.
    busy_until: Option<Instant>,
}

impl Rate {
    /// Counts a message, or says how long it must wait.
    pub fn take(&mut self, per_second: u32, bytes: usize, now: Instant) -> Result<(), Duration> {
        let start = self.busy_until.map_or(now, |busy| busy.max(now));
        if let Some(excess) = (start - now).checked_sub(BURST) {
            return Err(excess);
        }
        let units = 1 + (bytes / BYTES_PER_UNIT) as u64;
        self.busy_until = Some(start + Duration::from_secs(units) / per_second);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate() {
        let (mut rate, start) = (Rate::default(), Instant::now());
        let mut passing = |seconds, bytes| {
            let now = start + Duration::from_secs(seconds);
            (0..1000).filter(|_| rate.take(5, bytes, now).is_ok()).count()
        };
        assert_eq!(passing(0, 0), 50);
        assert_eq!(passing(1, 0), 5);
        assert_eq!(passing(3600, 0), 50);
        assert_eq!(passing(7200, 9 * BYTES_PER_UNIT), 5);
    }
}
