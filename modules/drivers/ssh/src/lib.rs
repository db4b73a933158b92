//! The `ssh` driver.

mod command;
mod grains;

/// A plain Unix host over SSH. `cmd.run` and its kin run there.
#[brine_sdk::driver]
mod ssh {
    use std::time::Duration;

    use brine_sdk::driver::Driver;
    use brine_sdk::{Map, Result, Value, device};

    pub use crate::command::{retcode, run, run_all, run_stderr, run_stdout};

    pub struct Session {
        /// For the driver's own commands; an operator's have none unless they ask for one.
        timeout: Duration,
    }

    impl Driver for Session {
        fn open(settings: Map) -> Result<Self> {
            let seconds = settings.get("timeout").and_then(Value::as_i64).unwrap_or(60);
            let timeout = Duration::from_secs(seconds.max(1).cast_unsigned());
            device::exec("true", b"", Some(timeout)).map(|_| Self { timeout })
        }

        fn alive(&mut self) -> bool {
            device::exec("true", b"", Some(self.timeout)).is_ok()
        }

        fn grains(&mut self) -> Result<Map> {
            let output =
                device::exec("/bin/sh", crate::grains::SCRIPT.as_bytes(), Some(self.timeout))?;
            Ok(crate::grains::read(&String::from_utf8_lossy(&output.stdout)))
        }
    }
}
