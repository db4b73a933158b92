//! Python's `os.path`.

use brine_files::path;
use brine_sdk::function;

/// Return what follows the last slash of a path.
#[function(read_only)]
pub fn basename(path: &str) -> String {
    path::basename(path)
}

/// Return what comes before the last slash of a path.
#[function(read_only)]
pub fn dirname(path: &str) -> String {
    path::dirname(path)
}

/// Join parts into a path. An absolute part discards those before it.
#[function(read_only)]
pub fn join(#[variadic] args: &[String]) -> String {
    args.iter().fold(String::new(), |joined, part| path::child(&joined, part))
}

/// Return a path without `.`, `..` and doubled slashes. Links are not looked at.
#[function(read_only)]
pub fn normpath(path: &str) -> String {
    path::normpath(path)
}
