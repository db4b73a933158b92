//! When something is due. It is told the time, and reads no clock.

use std::ops::RangeInclusive;
use std::time::Duration;

use brine_model::BootTime;
use croner::Cron;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

/// A wall clock that moves this far was wrong, and what cron planned by it no longer counts.
const CORRECTION: SignedDuration = SignedDuration::from_hours(3);

/// Intervals follow the boot clock, which nobody can set. Cron follows the wall clock.
#[derive(Clone)]
pub struct Now {
    pub boot: BootTime,
    pub wall: ZonedDateTime,
}

#[derive(Clone, PartialEq)]
pub struct Timing {
    pub rhythm: Rhythm,
    /// Each run starts later by a random number of milliseconds in this range.
    pub splay: RangeInclusive<u64>,
    pub run_on_start: bool,
}

#[derive(Clone, PartialEq)]
pub enum Rhythm {
    Every(Duration),
    Cron(Box<Cron>),
}

pub struct Alarm {
    timing: Timing,
    next: Beat,
    /// The end of the splay of a beat that has come.
    release: Option<BootTime>,
    /// Both clocks at the last look.
    seen: (BootTime, Timestamp),
}

#[derive(Clone, Copy)]
enum Beat {
    Boot(BootTime),
    Wall(Timestamp),
    Never,
}

impl Now {
    pub fn read() -> Self {
        Self { boot: BootTime::now(), wall: ZonedDateTime::now() }
    }
}

impl Alarm {
    /// Only something `new` runs on start; a change of its timing is no start.
    pub fn set(timing: Timing, new: bool, now: &Now) -> Self {
        Self {
            next: timing.rhythm.after(now),
            release: (new && timing.run_on_start).then(|| timing.splayed(now)),
            seen: (now.boot, now.wall.timestamp()),
            timing,
        }
    }

    /// True once for each beat. Several that were missed count as one.
    pub fn rings(&mut self, now: &Now) -> bool {
        if self.was_clock_corrected(now) && !matches!(self.next, Beat::Boot(_)) {
            self.next = self.timing.rhythm.after(now);
        }
        if self.next.wait(now).is_zero() {
            self.release = self.release.or_else(|| Some(self.timing.splayed(now)));
            self.next = match (self.next, &self.timing.rhythm) {
                // From the beat rather than from now, so that lateness does not add up.
                (Beat::Boot(beat), Rhythm::Every(span)) if beat + *span > now.boot => {
                    Beat::Boot(beat + *span)
                }
                (_, rhythm) => rhythm.after(now),
            };
        }
        self.release.take_if(|release| *release <= now.boot).is_some()
    }

    pub fn wait(&self, now: &Now) -> Duration {
        let release = self.release.map_or(Beat::Never, Beat::Boot);
        self.next.wait(now).min(release.wait(now))
    }

    fn was_clock_corrected(&mut self, now: &Now) -> bool {
        let (boot, wall) = std::mem::replace(&mut self.seen, (now.boot, now.wall.timestamp()));
        let passed = SignedDuration::try_from(now.boot.since(boot)).unwrap_or_default();
        (now.wall.timestamp().duration_since(wall) - passed).abs() >= CORRECTION
    }
}

impl Timing {
    pub fn every(span: Duration) -> Self {
        Self { rhythm: Rhythm::Every(span), splay: 0..=0, run_on_start: true }
    }

    fn splayed(&self, now: &Now) -> BootTime {
        now.boot + Duration::from_millis(fastrand::u64(self.splay.clone()))
    }
}

impl Rhythm {
    fn after(&self, now: &Now) -> Beat {
        match self {
            Self::Every(span) => Beat::Boot(now.boot + *span),
            Self::Cron(cron) => match cron.find_next_occurrence(&now.wall, false) {
                Ok(next) => Beat::Wall(next.timestamp()),
                Err(_) => Beat::Never,
            },
        }
    }
}

impl Beat {
    fn wait(self, now: &Now) -> Duration {
        match self {
            Self::Boot(beat) => beat.since(now.boot),
            Self::Wall(beat) => {
                beat.duration_since(now.wall.timestamp()).try_into().unwrap_or_default()
            }
            Self::Never => Duration::MAX,
        }
    }
}
