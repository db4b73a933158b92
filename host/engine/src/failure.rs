//! Why a module could not be loaded, and why a call gave no reply.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the cache of compiled modules at {}: {cause}", path.display())]
    Cache { path: PathBuf, cause: io::Error },
    #[error("the compiler failed: {0}")]
    Compile(String),
    /// Seen in the compiling child only; its parent reports it as [`Self::Compile`].
    #[error("the module is not valid: {0}")]
    Invalid(String),
    #[error("cannot run the compiler: {0}")]
    Compiler(io::Error),
    #[error("its compiled code is unusable: {0}")]
    Damaged(String),
    #[error("the module does not fit this host's interfaces: {0}")]
    Link(String),
    #[error("the WebAssembly engine failed: {0}")]
    Engine(String),
}

/// `Display` gives what the operator sees.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The module's own error.
    #[error("{0}")]
    Module(String),
    #[error("the module panicked: {0}")]
    Panic(String),
    #[error("the module crashed: {0}")]
    Trap(String),
    #[error("the module needed more than {0} MB of memory (limit `memory_mb`)")]
    Memory(u32),
    #[error("the module computed for more than {0} s (limit `compute_seconds`)")]
    Compute(u32),
    #[error("the module did not finish within {0} s (limit `timeout_seconds`)")]
    Timeout(u32),
    #[error("the module's output is larger than {0} MB (limit `output_mb`)")]
    Output(u32),
    #[error("the arguments cannot be passed to the module: {0}")]
    Arguments(String),
    #[error("the module's result is unusable: {0}")]
    Result(String),
    #[error("the WebAssembly engine failed: {0}")]
    Engine(String),
}
