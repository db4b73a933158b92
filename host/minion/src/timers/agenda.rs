//! All of one minion's tasks: which to start, and how long to sleep. It does no I/O.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brine_value::Value;

use super::alarm::{Alarm, Now, Timing};
use super::beacon::Beacon;
use super::job::Scheduled;

#[derive(PartialEq)]
pub struct Task {
    pub name: String,
    pub timing: Timing,
    pub max_running: usize,
    pub action: Action,
}

#[derive(PartialEq)]
pub enum Action {
    Job(Scheduled),
    Beacon(Beacon),
    /// Holds `mine_functions`, so that a change of them shows.
    Mine(Vec<Value>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Job(String),
    Beacon(String),
    Mine,
}

#[derive(Default)]
pub struct Agenda {
    slots: BTreeMap<Key, Slot>,
    /// Apart from the slots, so that a job which is deleted and added again still counts.
    running: BTreeMap<Key, usize>,
}

struct Slot {
    task: Arc<Task>,
    alarm: Alarm,
    /// It starts as soon as there is room, whatever the alarm says.
    owed: bool,
}

impl Task {
    pub fn key(&self) -> Key {
        match self.action {
            Action::Job(_) => Key::Job(self.name.clone()),
            Action::Beacon(_) => Key::Beacon(self.name.clone()),
            Action::Mine(_) => Key::Mine,
        }
    }
}

impl Agenda {
    /// A task whose timing is unchanged keeps its place in time.
    pub fn replace(&mut self, tasks: Vec<Task>, now: &Now) {
        let mut before = std::mem::take(&mut self.slots);
        for task in tasks {
            let (key, timing) = (task.key(), task.timing.clone());
            let slot = match before.remove(&key) {
                Some(same) if *same.task == task => same,
                Some(old) => Slot {
                    alarm: match old.task.timing == timing {
                        true => old.alarm,
                        false => Alarm::set(timing, false, now),
                    },
                    owed: key == Key::Mine,
                    task: Arc::new(task),
                },
                None => {
                    Slot { alarm: Alarm::set(timing, true, now), owed: false, task: Arc::new(task) }
                }
            };
            self.slots.insert(key, slot);
        }
    }

    pub fn owe(&mut self, key: &Key) {
        self.slots.get_mut(key).into_iter().for_each(|slot| slot.owed = true);
    }

    /// Each counts as running until [`Self::ended`]. A beat that finds no room is skipped.
    pub fn start_due(&mut self, now: &Now) -> Vec<Arc<Task>> {
        let mut started = Vec::new();
        for (key, slot) in &mut self.slots {
            let has_room = self.running.get(key).is_none_or(|count| *count < slot.task.max_running);
            if (slot.alarm.rings(now) || slot.owed) && has_room {
                slot.owed = false;
                *self.running.entry(key.clone()).or_default() += 1;
                started.push(slot.task.clone());
            }
        }
        started
    }

    pub fn ended(&mut self, key: &Key) {
        self.running.get_mut(key).into_iter().for_each(|count| *count -= 1);
        self.running.retain(|_, count| *count > 0);
    }

    pub fn wait(&self, now: &Now) -> Duration {
        self.slots.values().map(|slot| slot.alarm.wait(now)).min().unwrap_or(Duration::MAX)
    }
}
