//! YAML and command-line words as Salt reads and writes them.
//!
//! Salt's YAML is version 1.1 with changes: `yes` is true, `0644` is 644, dates are text,
//! keys keep their order, and a repeated key is an error.

mod decode;
mod dump;
mod error;
mod load;
mod mend;
mod scalar;
#[cfg(test)]
mod tests;
pub mod word;

pub use decode::decode;
pub use dump::{Layout, Style, dump};
pub use error::Error;
pub use load::{MAX_BYTES, MAX_DEPTH, load};
