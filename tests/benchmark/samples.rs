//! Repeated timings, and what is said of them.

use std::fmt::{self, Display, Formatter};
use std::time::{Duration, Instant};

/// Sorted, and never empty.
pub struct Samples(Vec<Duration>);

impl Samples {
    pub fn of(runs: usize, mut work: impl FnMut()) -> Self {
        let timed = |_| {
            let started = Instant::now();
            work();
            started.elapsed()
        };
        (0..runs).map(timed).collect()
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[((self.0.len() - 1) * percent + 50) / 100]
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        assert!(!times.is_empty(), "nothing was timed");
        times.sort();
        Self(times)
    }
}

/// The median, and the 5th and 95th percentiles.
impl Display for Samples {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (unit, scale, decimals) = match self.median().as_secs_f64() {
            10.0.. => ("s", 1.0, 1),
            0.1.. => ("ms", 1e3, 0),
            0.002.. => ("ms", 1e3, 1),
            _ => ("ms", 1e3, 2),
        };
        let [median, low, high] = [50, 5, 95].map(|at| self.percentile(at).as_secs_f64() * scale);
        write!(f, "{median:.decimals$} {unit} ({low:.decimals$} to {high:.decimals$})")
    }
}
