//! What the spool's folder holds, and what must go to make room.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use brine_value::{Map, Value, map};
use jiff::Timestamp;

/// Each lane with records has a delivery of its own under way.
const MAX_LANES: usize = 64;
/// A file takes a block of the disk, however small it is.
const BLOCK_BYTES: u64 = 4096;

/// The records that go to one returner with one choice of settings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub returner: String,
    /// Stands for the choice of settings, and reveals nothing of it.
    pub variant: String,
}

/// Its file is named `number.returner.variant`.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// When it was queued, in microseconds since 1970; later if the clock has gone back.
    pub number: u64,
    pub lane: Lane,
}

#[derive(Default)]
pub struct Index {
    lanes: BTreeMap<Lane, Waiting>,
    last_number: u64,
    /// By returner, since this process started.
    dropped: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Waiting {
    sizes: BTreeMap<u64, u64>,
    bytes: u64,
    error: Option<String>,
}

impl Index {
    pub fn next_number(&mut self, now: Timestamp) -> u64 {
        self.last_number = now.as_microsecond().unsigned_abs().max(self.last_number + 1);
        self.last_number
    }

    pub fn insert(&mut self, Slot { number, lane }: Slot, size: u64) {
        let (waiting, size) = (self.lanes.entry(lane).or_default(), room_for(size));
        waiting.bytes += size;
        waiting.bytes -= waiting.sizes.insert(number, size).unwrap_or(0);
        self.last_number = self.last_number.max(number);
    }

    pub fn remove(&mut self, Slot { number, lane }: &Slot) {
        if let Some(waiting) = self.lanes.get_mut(lane) {
            waiting.bytes -= waiting.sizes.remove(number).unwrap_or(0);
            if waiting.sizes.is_empty() {
                self.lanes.remove(lane);
            }
        }
    }

    pub fn contains(&self, Slot { number, lane }: &Slot) -> bool {
        self.lanes.get(lane).is_some_and(|waiting| waiting.sizes.contains_key(number))
    }

    pub fn lanes(&self) -> Vec<Lane> {
        self.lanes.keys().cloned().collect()
    }

    /// The first record of the lane after this number, and the room that it takes.
    pub fn after(&self, lane: &Lane, number: u64) -> Option<(Slot, u64)> {
        let (&number, &size) = self.lanes.get(lane)?.sizes.range(number + 1..).next()?;
        Some((Slot { number, lane: lane.clone() }, size))
    }

    /// The record to drop next, if there is too much. A busy lane does not crowd out a quiet one.
    pub fn excess(&self, limit_bytes: u64) -> Option<Slot> {
        let lanes = self.lanes.iter();
        let (lane, _) = if self.lanes.len() > MAX_LANES {
            lanes.min_by_key(|(_, waiting)| (waiting.sizes.len(), waiting.sizes.keys().next()))?
        } else if lanes.clone().map(|(_, waiting)| waiting.bytes).sum::<u64>() > limit_bytes {
            lanes.max_by_key(|(_, waiting)| waiting.bytes)?
        } else {
            return None;
        };
        self.after(lane, 0).map(|(slot, _)| slot)
    }

    pub fn count_drop(&mut self, returner: &str) {
        if self.dropped.len() < MAX_LANES || self.dropped.contains_key(returner) {
            *self.dropped.entry(returner.to_owned()).or_default() += 1;
        }
    }

    pub fn report(&mut self, lane: &Lane, error: Option<String>) {
        if let Some(waiting) = self.lanes.get_mut(lane) {
            waiting.error = error;
        }
    }

    pub fn backlog(&self) -> Map {
        let returners = self.lanes.keys().map(|lane| &lane.returner).chain(self.dropped.keys());
        returners.map(|name| (name.into(), self.backlog_of(name))).collect()
    }

    fn backlog_of(&self, returner: &str) -> Value {
        let own = self.lanes.iter().filter(|(lane, _)| lane.returner == returner);
        let lanes = || own.clone().map(|(_, waiting)| waiting);
        let oldest = lanes().filter_map(|waiting| waiting.sizes.keys().next()).min();
        let oldest = oldest.and_then(|at| Timestamp::from_second((at / 1_000_000) as i64).ok());
        Value::from(map! {
            "waiting" => lanes().map(|waiting| waiting.sizes.len()).sum::<usize>(),
            "bytes" => lanes().map(|waiting| waiting.bytes).sum::<u64>(),
            "oldest" => oldest.map(|time| time.to_string()),
            "dropped" => self.dropped.get(returner).copied().unwrap_or(0),
            "error" => lanes().find_map(|waiting| waiting.error.as_ref()),
        })
    }
}

pub fn room_for(size: u64) -> u64 {
    size.max(1).next_multiple_of(BLOCK_BYTES)
}

impl Slot {
    pub fn parse(file_name: &str) -> Option<Self> {
        let [number, returner, variant] = file_name.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let number = number.parse::<i64>().ok().filter(|number| *number > 0)?.unsigned_abs();
        let lane = Lane { returner: returner.to_owned(), variant: variant.to_owned() };
        Some(Self { number, lane })
    }
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.number, self.lane.returner, self.lane.variant)
    }
}
