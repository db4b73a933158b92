//! Results into Redis.
