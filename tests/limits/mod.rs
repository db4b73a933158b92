//! Input past the limits of masters and minions, which docs/limits.md lists.

mod jobs;
mod requests;
mod sessions;
