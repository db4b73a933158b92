//! A throwaway copy of this machine's system folders, in namespaces of its own and with no network.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{BRINE, Fleet, Ran, run};

const COVERED: [&str; 5] = ["/etc", "/home", "/root", "/usr", "/var"];
/// These must come out as they went in.
const WATCHED: [&str; 4] = ["/etc/passwd", "/etc/group", "/etc/hosts", "/var/lib/dpkg/status"];

/// Changes land in memory. An empty /run hides the machine's daemons from the tools.
const SETUP: &str = r#"
mount --no-mtab -t tmpfs none /run
mkdir layers
mount -t tmpfs none layers
for folder; do
    mkdir "layers$folder" "layers$folder.work"
    mount -t overlay -o "lowerdir=$folder,upperdir=layers$folder,workdir=layers$folder.work" none "$folder"
done
echo ready
read until_the_test_ends
"#;

pub struct Machine {
    /// Keeps the namespaces alive.
    holder: Child,
    pub fleet: Fleet,
    watched: [Option<Vec<u8>>; 4],
}

impl Machine {
    /// `options` are the minion's. Fails, having changed nothing, unless the isolation is in place.
    pub fn new(options: &str) -> Self {
        let fleet = Fleet::new();
        fleet.configure_minion("local", options);
        let mut unshare = fleet.command("unshare");
        unshare.args(["--mount", "--net", "--propagation=private", "sh", "-ec", SETUP, "sh"]);
        let holder = unshare.args(COVERED).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut machine = Self { holder: holder.spawn().unwrap(), fleet, watched: watched() };
        let said = BufReader::new(machine.holder.stdout.take().unwrap()).lines().next();
        assert!(said.is_some(), "cannot mount overlays in a namespace: this test needs root");

        let inside = machine.sh("readlink /proc/self/ns/mnt");
        assert_ne!(fs::read_link("/proc/self/ns/mnt").unwrap().as_os_str(), inside.trim());
        let mounts = machine.sh("cat /proc/self/mounts");
        for folder in COVERED {
            let layer = format!("lowerdir={folder},upperdir=layers{folder},");
            assert!(mounts.contains(&layer), "{folder} is not covered");
        }
        machine
    }

    /// Runs a script that must succeed, in the fleet's folder, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        run(self.enter().args(["sh", "-ec", script]), "").ok().stdout
    }

    /// As [`Fleet::call`].
    pub fn call(&self, call: &[&str]) -> Ran {
        let brine = [BRINE, "call", "-c", "local", "--local", "--out=json"];
        run(self.enter().args(brine).args(call), "")
    }

    #[track_caller]
    pub fn result(&self, call: &[&str]) -> serde_json::Value {
        self.call(call).ok().json()["local"].take()
    }

    /// Runs the program that follows it, inside.
    pub fn enter(&self) -> Command {
        let mut nsenter = self.fleet.command("nsenter");
        nsenter.args(["--mount", "--net", "--wd", "--target", &self.holder.id().to_string()]);
        nsenter
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
        assert!(std::thread::panicking() || watched() == self.watched, "this machine has changed");
    }
}

fn watched() -> [Option<Vec<u8>>; 4] {
    WATCHED.map(|path| fs::read(path).ok())
}
