//! The listening side of ZMTP 3 (<https://rfc.zeromq.org/spec/23/>, and 37 for `PING`).
//!
//! Written here because no library bounds what a stranger can make a listener hold.

mod connection;
mod frame;
mod listener;

pub use connection::{Connection, SocketType};
pub use listener::{Stranger, serve};
