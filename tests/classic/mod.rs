//! Salt's own minions under a Brine master.

mod bad_requests;
mod migration;
mod offline;
mod stock;
