//! Results and events into PostgreSQL.
