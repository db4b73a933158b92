//! The real processes of a trial, with a relay on every link between them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::Signal;

use crate::harness::relay::Relay;
use crate::harness::{
    BRINE, BRINE_MINION, Daemon, Fleet, PUBLISH_PORT, REQUEST_PORT, eventually, own_address,
};

/// Each minion, its `master_type`, and its masters' places in [`Network::masters`].
const MINIONS: [(&str, &str, &[usize]); 3] =
    [("single", "str", &[0]), ("both", "str", &[0, 1]), ("failover", "failover", &[1, 0])];

const MASTER_OPTIONS: &str = "auto_accept: True\nheartbeat_interval: 0.5\nlog_level: info\n";

pub struct Network {
    pub processes: Vec<Process>,
    pub links: Vec<Link>,
    /// Those that jobs are published on.
    pub masters: Arc<[Fleet]>,
    /// Holds the minions' folders.
    pub site: Fleet,
}

pub struct Process {
    pub name: String,
    pub role: &'static str,
    command: Command,
    folder: PathBuf,
    daemon: Option<Daemon>,
    /// How often it has been started.
    pub life: u32,
}

pub struct Link {
    pub name: String,
    pub requests: Relay,
    pub publications: Relay,
}

impl Network {
    /// Returns once the minions are connected, and have compiled what the jobs need.
    pub fn start() -> Self {
        let masters = [Fleet::new(), Fleet::new()].into();
        let mut network =
            Self { processes: Vec::new(), links: Vec::new(), masters, site: Fleet::new() };
        for (place, fleet) in network.masters.iter().enumerate() {
            fleet.configure_master(MASTER_OPTIONS);
            let mut command = fleet.command(BRINE);
            command.arg("master");
            let name = format!("master{place}");
            network.processes.push(Process::new(&name, "master", command, fleet.path("master")));
        }
        MINIONS.iter().for_each(|(id, kind, masters)| network.add_minion(id, kind, masters));
        network.processes.iter_mut().for_each(Process::revive);
        for (id, kind, places) in MINIONS {
            let is_connected = |place: &&usize| network.masters[**place].is_connected(id);
            let sessions = if kind == "failover" { 1 } else { places.len() };
            eventually("sessions", || places.iter().filter(is_connected).count() == sessions);
        }
        for master in network.masters.iter() {
            master.brine(&["*", "cmd.run", "true", "--timeout=10"]);
        }
        network
    }

    pub fn minions() -> impl Iterator<Item = &'static str> {
        MINIONS.iter().map(|(id, ..)| *id)
    }

    pub fn process(&mut self, name: &str) -> &mut Process {
        self.processes.iter_mut().find(|process| process.name == name).unwrap()
    }

    fn add_minion(&mut self, id: &str, kind: &str, masters: &[usize]) {
        let mut addresses = Vec::new();
        for place in masters {
            let link = Link::new(format!("{id} to master{place}"), &self.masters[*place]);
            addresses.push(link.requests.address.to_string());
            self.links.push(link);
        }
        let options = format!("master: {addresses:?}\nmaster_type: {kind}\nlog_level: info");
        self.site.configure_minion(id, &options);
        let mut command = self.site.command(BRINE_MINION);
        command.args(["-c", id]).env("LINES_FILE", self.site.path(id).join("lines"));
        self.processes.push(Process::new(id, "minion", command, self.site.path(id)));
    }
}

impl Process {
    fn new(name: &str, role: &'static str, command: Command, folder: PathBuf) -> Self {
        Self { name: name.to_owned(), role, command, folder, daemon: None, life: 0 }
    }

    pub fn kill(&mut self) {
        self.stop(Signal::SIGKILL);
    }

    pub fn stop(&mut self, signal: Signal) {
        if let Some(mut daemon) = self.daemon.take() {
            let status = daemon.stop(signal);
            // With no status it died of the signal, perhaps before it could handle one.
            assert!(status.code().is_none_or(|code| code == 0), "{}", daemon.log());
        }
    }

    pub fn freeze(&self) {
        self.daemon.iter().for_each(|daemon| daemon.signal(Signal::SIGSTOP));
    }

    /// Thaws it, or starts it again.
    pub fn revive(&mut self) {
        if let Some(daemon) = &self.daemon {
            return daemon.signal(Signal::SIGCONT);
        }
        self.life += 1;
        self.command.env("LIFE", self.life.to_string());
        self.daemon = Some(Daemon::start(&mut self.command, self.folder.join("log")));
    }
}

impl Link {
    /// On an address of its own, so that the ports are the ones that the master announces.
    fn new(name: String, master: &Fleet) -> Self {
        let address = own_address();
        let relay = |port| Relay::between((address, port).into(), master.port(port));
        Self { name, requests: relay(REQUEST_PORT), publications: relay(PUBLISH_PORT) }
    }

    pub fn mend(&self) {
        self.requests.mend();
        self.publications.mend();
    }
}
