//! Queues of records, and delivering them through returner components.
