//! The `http` module.

mod answer;
mod query;
mod request;

/// Send HTTP and HTTPS requests from a minion.
#[brine_sdk::module(requests = [
    "net:http://*:*",
    "net:https://*:*",
    // `data_file` and `ca_bundle` may be anywhere. All else works without this.
    "read:/",
])]
mod http {
    pub use crate::query::{query, wait_for_successful_query};
}
