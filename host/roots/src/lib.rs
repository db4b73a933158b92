//! What a master, or `call --local`, serves from its own disk: files, and pillar.
//!
//! Everything here blocks.

mod files;
mod pillar;

pub use brine_value::merge::Strategy as MergeStrategy;
pub use files::{FileError, FileInfo, Listing, MAX_READ_BYTES, Roots};
pub use pillar::{ExtPillar, ExtPillarError, PillarError, PillarSettings, PillarSource};
