//! Clocks and sleeping, in place of `std`'s, which panic in the sandbox.

use std::time::Duration;

use crate::host::runtime;

/// The time since 1970, by the wall clock.
pub fn now() -> Duration {
    Duration::from_nanos(runtime::now())
}

/// The time since some fixed moment; it never goes back.
pub fn monotonic() -> Duration {
    Duration::from_nanos(runtime::monotonic())
}

pub fn sleep(duration: Duration) {
    runtime::sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX));
}

/// Rounded up, so that a short timeout does not become none at all.
pub(crate) fn milliseconds(duration: Duration) -> u64 {
    let milliseconds = duration.as_nanos().div_ceil(1_000_000);
    milliseconds.try_into().unwrap_or(u64::MAX)
}
