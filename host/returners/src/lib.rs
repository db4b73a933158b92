//! Getting records to returners: their settings, a minion's queue, and delivery from any queue.
//!
//! A record leaves its queue only after the returner has stored it, so it arrives at least once.

mod drain;
mod plan;
mod settings;
mod sink;
mod spool;

pub use drain::{Queue, drain};
pub use sink::{Host, Loaded, Route};
pub use spool::Spool;

/// Seconds since 1970, as in a record.
fn wall_clock() -> f64 {
    jiff::Timestamp::now().as_microsecond() as f64 / 1e6
}
