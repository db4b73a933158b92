//! What systemd tells a service about itself.

use std::process::Command;

const VARIABLES: &str = "NOTIFY_SOCKET FDSTORE LISTEN_FDS LISTEN_FDNAMES LISTEN_PID \
    LISTEN_PIDFDID WATCHDOG_PID WATCHDOG_USEC INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID \
    MEMORY_PRESSURE_WATCH MEMORY_PRESSURE_WRITE RUNTIME_DIRECTORY STATE_DIRECTORY CACHE_DIRECTORY \
    LOGS_DIRECTORY CONFIGURATION_DIRECTORY";

/// A program that saw them would take them for its own: it could report the daemon as ready or
/// stopping, or write into its folders.
pub fn withhold_variables(program: &mut Command) {
    for name in VARIABLES.split_whitespace() {
        program.env_remove(name);
    }
}
