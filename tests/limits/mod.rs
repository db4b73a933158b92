//! Input past the limits of masters and minions, which docs/limits.md lists.

mod jobs;
mod processes;
mod requests;
mod sessions;
mod syndics;
