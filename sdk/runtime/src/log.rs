//! Lines for the minion's log.

use crate::host::runtime::{self, Level};

pub fn debug(message: impl AsRef<str>) {
    runtime::log(Level::Debug, message.as_ref());
}

pub fn info(message: impl AsRef<str>) {
    runtime::log(Level::Info, message.as_ref());
}

pub fn warning(message: impl AsRef<str>) {
    runtime::log(Level::Warning, message.as_ref());
}

pub fn error(message: impl AsRef<str>) {
    runtime::log(Level::Error, message.as_ref());
}
