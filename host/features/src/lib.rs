//! No code: see the description.
