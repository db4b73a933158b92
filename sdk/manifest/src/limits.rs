//! How much one call of a module may use.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub memory_mb: u32,
    /// Time spent in the module's own code; waiting for a program or a peer does not count.
    pub compute_seconds: u32,
    /// Time from start to end, waiting included.
    pub timeout_seconds: u32,
    /// The size of the result, and of a program's output.
    pub output_mb: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_mb: 512, compute_seconds: 300, timeout_seconds: 24 * 60 * 60, output_mb: 64 }
    }
}

impl Display for Limits {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{} MB of memory, {} s of computing, {} s in all, {} MB of output",
            self.memory_mb, self.compute_seconds, self.timeout_seconds, self.output_mb
        )
    }
}
