//! The host's side of devices: SSH, TLS, credentials and sessions.

mod faults;
mod http;
mod openssh;
mod sessions;
mod ssh;

use std::sync::LazyLock;

use serde_json::Value;

use crate::harness::{BRINE, Daemon, Fleet, REQUEST_PORT, Ran, checkout, kept, run};
use crate::peers_ssh::{Asked, Conversation};

static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let built =
        brine_toolchain::build_packages(&checkout(), &["brine-driver-probe"], &kept("../modules"));
    built.unwrap().remove(0).1
});

/// Devices that are described in pillar alone, and reached by `sproxy` or through a proxy.
pub struct Lab {
    pub fleet: Fleet,
}

impl Lab {
    pub fn new() -> Self {
        let fleet = Fleet::new();
        fleet.configure_master(&Self::master_options());
        fleet.write("master/srv/pillar/top.sls", "base: {'*': ['{{ grains.id }}']}");
        Self { fleet }
    }

    pub fn master(&self) -> Daemon {
        self.fleet.master(&Self::master_options())
    }

    /// A master that has the driver in `tests/guests/driver-probe`.
    pub fn master_with_probe(&self) -> Daemon {
        let master = self.master();
        self.fleet.push(&PROBE, &[]).ok();
        master
    }

    /// `entries` are those of its `proxy` pillar, in flow style.
    pub fn describe(&self, id: &str, entries: &str) {
        self.fleet.write(&format!("master/srv/pillar/{id}.sls"), format!("proxy: {{ {entries} }}"));
    }

    /// Returns once the master has all of them.
    pub fn proxy(&self, ids: &[&str]) -> Daemon {
        let (root, master) = (self.fleet.at("proxy"), self.fleet.port(REQUEST_PORT));
        self.fleet.write(
            "proxy/proxy",
            format!(
                "root_dir: {root}\nmaster: {master}\nlog_level: trace\nmodule_prefetch: False\n{}",
                Self::shared_cache()
            ),
        );
        let mut command = self.command(&["proxy", "-c", "proxy"]);
        command.args(ids.iter().map(|id| format!("--proxyid={id}")));
        let proxy = Daemon::start(&mut command, self.fleet.path("proxy/log"));
        ids.iter().for_each(|id| self.fleet.await_minion(id));
        proxy
    }

    pub fn sproxy(&self, words: &[&str]) -> Ran {
        run(self.command(&["sproxy", "--static", "--out=json"]).args(words), "")
    }

    /// Describes a device, and runs a function on it with `sproxy`.
    pub fn visit(&self, entries: &str, call: &[&str]) -> Ran {
        self.describe("sw1", entries);
        self.sproxy(&[&["sw1"], call].concat())
    }

    #[track_caller]
    pub fn result(&self, entries: &str, call: &[&str]) -> Value {
        self.visit(entries, call).ok().json()["sw1"].take()
    }

    #[track_caller]
    pub fn refusal(&self, entries: &str, call: &[&str], reason: &str) -> Ran {
        let ran = self.visit(entries, call).says(reason);
        assert_ne!(ran.code, 0, "{ran:?}");
        ran
    }

    /// With no keys, agent or known hosts of whoever runs the tests.
    fn command(&self, words: &[&str]) -> std::process::Command {
        let mut command = self.fleet.command(BRINE);
        command.args(words).env("HOME", self.fleet.path("home"));
        command.env("SSH_AUTH_SOCK", self.fleet.path("agent"));
        command
    }

    fn master_options() -> String {
        format!("auto_accept: True\n{}", Self::shared_cache())
    }

    fn shared_cache() -> String {
        format!("compiled_cache_dir: {}", kept("compiled").display())
    }
}

/// A host on which every command succeeds, and prints nothing.
fn quiet_host(conversation: Conversation) {
    assert!(matches!(conversation.asked, Asked::Exec(_)));
    conversation.exit(0);
}
