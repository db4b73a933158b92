//! How much one call of a module may use.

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
        Self {
            memory_mb: 512,
            compute_seconds: 300,
            timeout_seconds: 24 * 60 * 60,
            output_mb: 64,
        }
    }
}
