//! How many sessions may stay open between jobs: each has memory maps, which the kernel counts.

use std::sync::LazyLock;

use tokio::sync::{Semaphore, SemaphorePermit};

const USUAL_MAP_LIMIT: usize = 65_530;
/// For code, threads, the heap and the jobs that are running.
const SPARE_MAPS: usize = 9_530;
/// A driver's memory and stack, and their guards.
const MAPS_PER_SESSION: usize = 7;
/// Each reserves 4 GiB of the 128 TiB that a process can address.
const MOST_SESSIONS: usize = 24_000;

pub type Place = SemaphorePermit<'static>;

/// `None` if the process has no room for one more idle session.
pub fn take() -> Option<Place> {
    static PLACES: LazyLock<Semaphore> = LazyLock::new(|| {
        let stated = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
        Semaphore::new(room(stated.trim().parse().unwrap_or(USUAL_MAP_LIMIT)))
    });
    PLACES.try_acquire().ok()
}

fn room(map_limit: usize) -> usize {
    (map_limit.saturating_sub(SPARE_MAPS) / MAPS_PER_SESSION).min(MOST_SESSIONS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_follow_the_kernels_limit_and_come_back() {
        assert_eq!([1_000, USUAL_MAP_LIMIT, 1 << 20].map(room), [0, 8_000, MOST_SESSIONS]);
        let mut all: Vec<_> = std::iter::from_fn(take).collect();
        assert!(all.len() <= MOST_SESSIONS && all.pop().is_some());
        assert!(take().is_some());
    }
}
