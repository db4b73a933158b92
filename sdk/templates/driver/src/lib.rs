/// Drives a device that takes one command at a time over SSH.
#[brine_sdk::driver(name = "{{name}}")]
mod driver {
    use std::time::Duration;

    use brine_sdk::driver::Driver;
    use brine_sdk::{Map, Result, device, ensure, map};

    const TIMEOUT: Duration = Duration::from_secs(60);

    /// Lives from `open` until the device has been idle for a while.
    pub struct Session {
        id: String,
    }

    impl Driver for Session {
        fn open(settings: Map) -> Result<Self> {
            // The host dials at the first use, with credentials that a driver never sees.
            run("true")?;
            Ok(Self { id: settings["id"].to_string() })
        }

        fn alive(&mut self) -> bool {
            run("true").is_ok()
        }

        fn grains(&mut self) -> Result<Map> {
            Ok(map! { "kernel" => run("uname -s")? })
        }
    }

    /// Greet the device.
    #[function(read_only)]
    pub fn hello(session: &mut Session) -> String {
        format!("Hello, {}!", session.id)
    }

    /// Run a command on the device. With a dot in its name, this takes the place of `cmd.run` there.
    #[function(name = "cmd.run")]
    pub fn run(cmd: &str) -> Result<String> {
        let output = device::exec(cmd, b"", Some(TIMEOUT))?;
        ensure!(output.status == Some(0), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::device::Output;
    use brine_sdk::driver::Driver;
    use brine_sdk::map;
    use brine_sdk::testing::{Device, Host};

    use super::driver::{MODULE, Session};

    struct Unix;

    impl Device for Unix {
        fn exec(&mut self, line: &str, _stdin: &[u8]) -> Option<Output> {
            let stdout = if line == "uname -s" { "Linux\n" } else { "" };
            Some(Output { status: Some(0), stdout: stdout.into(), stderr: Vec::new() })
        }
    }

    #[test]
    fn the_kernel_is_a_grain() {
        let _host = Host::new(&MODULE).device(Unix);
        let mut session = Session::open(map! { "id" => "box1" }).unwrap();
        assert_eq!(session.grains().unwrap(), map! { "kernel" => "Linux" });
    }
}
