//! The prompt engine of the command-line drivers.
