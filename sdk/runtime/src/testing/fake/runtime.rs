//! Clocks that only sleeping moves, and randomness that is the same in every run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub use super::generated::base::runtime::Level;
use crate::testing::State;

/// The start of 2030.
const START_NANOSECONDS: u64 = 1_893_456_000 * 1_000_000_000;

pub fn log(_: Level, message: &str) {
    State::with(|state| state.log.push(message.to_owned()));
}

pub fn now() -> u64 {
    START_NANOSECONDS.saturating_add(monotonic())
}

pub fn monotonic() -> u64 {
    State::with(|state| state.slept_nanoseconds)
}

pub fn sleep(nanoseconds: u64) {
    let total = monotonic().saturating_add(nanoseconds);
    State::with(|state| state.slept_nanoseconds = total);
}

pub fn random(count: u32) -> Vec<u8> {
    let draw = |state: &mut State| {
        state.random_bytes_drawn += 1;
        BuildHasherDefault::<DefaultHasher>::new().hash_one(state.random_bytes_drawn) as u8
    };
    State::with(|state| (0..count).map(|_| draw(state)).collect())
}

pub fn report_panic(message: &str) {
    eprintln!("{message}");
}
