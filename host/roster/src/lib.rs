//! Rosters: which devices there are.
