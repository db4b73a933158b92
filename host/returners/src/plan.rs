//! Which records to offer next, and when. No I/O and no clock.
//!
//! A returner's error does not say whether the sink is down or cannot take one record. So when the
//! oldest keeps failing, a later one is sent as a scout. If the scout arrives and the oldest then
//! fails again, it is set aside: the rest flow past it, and it is offered again now and then.

use std::time::{Duration, Instant};

const MAX_BATCH: usize = 200;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A scout overtakes the oldest record, which one hiccup should not cause.
const FAILURES_BEFORE_SCOUTING: u32 = 3;
/// How often to look for new records while the only ones left are set aside.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub struct Plan {
    step: Step,
    batch: usize,
    /// Of the oldest record, offered alone.
    failures: u32,
    last_scout: u64,
    /// Records with numbers up to this are set aside.
    aside: u64,
    last_revisited: u64,
    revisit_at: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Oldest,
    Scout,
    /// The oldest again, just after a scout has arrived.
    Confirm,
    /// One that was set aside.
    Revisit,
}

/// The first `limit` records with numbers above `after`, and not above `through`.
pub struct Offer {
    pub after: u64,
    pub through: u64,
    pub limit: usize,
}

#[derive(Clone, Copy)]
pub enum Tried {
    Nothing,
    Delivered,
    Failed { first: u64, count: usize },
}

impl Plan {
    pub fn new(now: Instant) -> Self {
        Self {
            step: Step::Oldest,
            batch: MAX_BATCH,
            failures: 0,
            last_scout: 0,
            aside: 0,
            last_revisited: 0,
            revisit_at: now,
        }
    }

    pub fn offer(&self) -> Offer {
        let (after, through, limit) = match self.step {
            Step::Oldest | Step::Confirm => (self.aside, u64::MAX, self.batch),
            Step::Scout => (self.last_scout, u64::MAX, 1),
            Step::Revisit => (self.last_revisited, self.aside, 1),
        };
        Offer { after, through, limit }
    }

    /// Returns the pause before the next offer, or `None` if the queue is empty.
    pub fn note(&mut self, tried: Tried, now: Instant) -> Option<Duration> {
        let mut pause = Duration::ZERO;
        match (std::mem::replace(&mut self.step, Step::Oldest), tried) {
            (Step::Oldest | Step::Confirm, Tried::Nothing) if self.aside == 0 => return None,
            (Step::Oldest | Step::Confirm, Tried::Nothing) => pause = LOOK_AGAIN,
            (Step::Oldest | Step::Confirm, Tried::Delivered) => {
                (self.batch, self.failures) = (MAX_BATCH.min(self.batch * 2), 0);
            }
            (Step::Oldest, Tried::Failed { count: 2.., .. }) => self.batch = 1,
            (Step::Oldest, Tried::Failed { first, .. }) => {
                (self.batch, self.failures) = (1, self.failures.saturating_add(1));
                self.last_scout = self.last_scout.max(first);
                match self.failures < FAILURES_BEFORE_SCOUTING {
                    true => pause = self.back_off(),
                    false => self.step = Step::Scout,
                }
            }
            (Step::Scout, Tried::Delivered) => self.step = Step::Confirm,
            (Step::Scout, Tried::Failed { first, .. }) => {
                (self.last_scout, pause) = (first, self.back_off());
            }
            (Step::Scout, Tried::Nothing) => (self.last_scout, pause) = (0, self.back_off()),
            (Step::Confirm, Tried::Failed { first, .. }) => {
                if self.aside == 0 {
                    self.revisit_at = now + LONGEST_PAUSE;
                }
                (self.aside, self.failures) = (first, 0);
            }
            (Step::Revisit, Tried::Delivered) => {}
            (Step::Revisit, Tried::Failed { first, .. }) => {
                (self.last_revisited, self.revisit_at) = (first, now + LONGEST_PAUSE);
            }
            (Step::Revisit, Tried::Nothing) if self.last_revisited == 0 => self.aside = 0,
            (Step::Revisit, Tried::Nothing) => self.last_revisited = 0,
        }
        let is_due = self.aside != 0 && now >= self.revisit_at;
        if is_due && self.step == Step::Oldest {
            self.step = Step::Revisit;
        }
        Some(pause)
    }

    fn back_off(&self) -> Duration {
        FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.failures - 1)).min(LONGEST_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Drains records 1 to `count` on a fake clock, for three hours at most. `takes` is the sink.
    /// Returns what arrived, and how many offers were made.
    fn drained(count: u64, mut takes: impl FnMut(&[u64], Duration) -> bool) -> (Vec<u64>, usize) {
        let (start, mut elapsed) = (Instant::now(), Duration::ZERO);
        let (mut plan, mut queue) = (Plan::new(start), BTreeSet::from_iter(1..=count));
        let (mut arrived, mut offers) = (Vec::new(), 0);
        while elapsed < Duration::from_hours(3) {
            let Offer { after, through, limit } = plan.offer();
            let later = queue.range(after + 1..).copied().take(limit);
            let batch: Vec<_> = later.filter(|number| *number <= through).collect();
            offers += usize::from(!batch.is_empty());
            let tried = match batch.first() {
                None => Tried::Nothing,
                Some(_) if takes(&batch, elapsed) => {
                    queue.retain(|number| !batch.contains(number));
                    arrived.extend(batch);
                    Tried::Delivered
                }
                Some(&first) => Tried::Failed { first, count: batch.len() },
            };
            let Some(pause) = plan.note(tried, start + elapsed) else {
                assert!(queue.is_empty());
                break;
            };
            elapsed += pause;
        }
        (arrived, offers)
    }

    #[test]
    fn an_outage_costs_few_offers_and_keeps_the_order() {
        let (arrived, offers) = drained(1000, |_, elapsed| elapsed > Duration::from_mins(10));
        assert_eq!(arrived, Vec::from_iter(1..=1000));
        assert!(offers < 150, "{offers}");
    }

    #[test]
    fn a_batch_grows_back_to_200_records_and_no_further() {
        let mut largest = 0;
        drained(2000, |batch, elapsed| {
            largest = largest.max(batch.len());
            !elapsed.is_zero()
        });
        assert_eq!(largest, 200);
    }

    #[test]
    fn every_record_that_the_sink_can_take_arrives_once() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, share) = (random.u64(1..40), random.f64());
            let poisonous: BTreeSet<_> = (1..=count).filter(|_| random.f64() < share).collect();
            let outage = Duration::from_secs(random.u64(..100));
            let (mut arrived, _) = drained(count, |batch, elapsed| {
                let is_up = elapsed >= outage && random.f64() < 0.8;
                is_up && batch.iter().all(|number| !poisonous.contains(number))
            });
            arrived.sort();
            let healthy = (1..=count).filter(|number| !poisonous.contains(number));
            assert_eq!(arrived, Vec::from_iter(healthy), "seed {seed}");
        }
    }

    #[test]
    fn a_record_that_was_set_aside_arrives_once_the_sink_is_mended() {
        let is_mended = |elapsed| elapsed > Duration::from_mins(5);
        let (arrived, _) = drained(4, |batch, elapsed| !batch.contains(&2) || is_mended(elapsed));
        assert_eq!(arrived, [1, 3, 4, 2]);
    }
}
