//! What the master knows of a minion's clock: only ever a time that it has surely reached.

use std::time::Duration;

use brine_model::BootTime;

/// Two clocks drift apart by less than one part in this many.
const DRIFT: u32 = 1000;
const ROUNDING: Duration = Duration::from_millis(2);

pub struct MinionClock {
    reported: BootTime,
    /// On the master's clock. The minion's had moved on by then.
    arrived: BootTime,
}

impl MinionClock {
    pub fn unknown(now: BootTime) -> Self {
        Self { reported: BootTime(0), arrived: now }
    }

    /// A report that was held up on its way says less than the one before, and is passed over.
    pub fn hear(&mut self, reported: BootTime, now: BootTime) {
        if reported >= self.at(now) {
            *self = Self { reported, arrived: now };
        }
    }

    /// The minion's time at that time of the master's, erring early.
    pub fn at(&self, time: BootTime) -> BootTime {
        let passed = time.since(self.arrived);
        self.reported + passed.saturating_sub(passed / DRIFT + ROUNDING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deadlines_err_early_and_a_late_heartbeat_does_not_expire_them() {
        let mut clock = MinionClock::unknown(BootTime(1_000_000));
        clock.hear(BootTime(70), BootTime(1_000_000));
        assert_eq!(clock.at(BootTime(1_005_000)), BootTime(70 + 5000 - 7));
        assert_eq!(clock.at(BootTime(999_000)), BootTime(70));

        // Sent after 15 s, and read after 40.
        clock.hear(BootTime(15_070), BootTime(1_040_000));
        assert_eq!(clock.at(BootTime(1_045_000)), BootTime(70 + 45_000 - 47));
    }
}
