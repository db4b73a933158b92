//! State trees, through the real programs.

mod recorded;
