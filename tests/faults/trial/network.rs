//! The real processes of a trial, with a relay on every link between them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::Signal;

use crate::harness::relay::Relay;
use crate::harness::{
    BRINE, BRINE_MINION, Daemon, Fleet, PUBLISH_PORT, REQUEST_PORT, eventually, own_address,
};

/// Each syndic, and the master above it.
const SYNDICS: [(&str, &str); 3] = [("left", "first"), ("right", "first"), ("lower", "left")];

/// Each minion, its `master_type`, and its masters.
const MINIONS: [(&str, &str, &[&str]); 5] = [
    ("single", "str", &["first"]),
    ("both", "str", &["first", "second"]),
    ("failover", "failover", &["second", "first"]),
    ("twice", "str", &["left", "right"]),
    ("deep", "str", &["lower"]),
];

/// Those with none above them.
const MASTERS: [&str; 2] = ["first", "second"];

pub struct Network {
    pub processes: Vec<Process>,
    pub links: Vec<Link>,
    /// Those that jobs are published on.
    pub masters: Arc<[Fleet]>,
    syndics: [Fleet; SYNDICS.len()],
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
        let mut network = Self {
            processes: Vec::new(),
            links: Vec::new(),
            masters: MASTERS.map(|_| Fleet::new()).into(),
            syndics: SYNDICS.map(|_| Fleet::new()),
            site: Fleet::new(),
        };
        MINIONS.iter().for_each(|(id, kind, masters)| network.add_minion(id, kind, masters));
        MASTERS.iter().for_each(|name| network.add_master(name, None));
        SYNDICS.iter().for_each(|(name, upper)| network.add_master(name, Some(upper)));
        network.processes.iter_mut().for_each(Process::revive);
        for (id, kind, masters) in MINIONS {
            let is_connected = |name: &&&str| network.master(name).is_connected(id);
            let sessions = if kind == "failover" { 1 } else { masters.len() };
            eventually("sessions", || masters.iter().filter(is_connected).count() == sessions);
        }
        ["twice", "deep"].iter().for_each(|id| network.master("first").await_minion(id));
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

    fn master(&self, name: &str) -> &Fleet {
        let names = MASTERS.into_iter().chain(SYNDICS.map(|(name, _)| name));
        let mut named = names.zip(self.masters.iter().chain(&self.syndics));
        named.find(|(own, _)| *own == name).unwrap().1
    }

    /// Returns the address that leads to the master.
    fn add_link(&mut self, from: &str, master: &str) -> SocketAddr {
        let link = Link::new(format!("{from} to {master}"), self.master(master));
        let address = link.requests.address;
        self.links.push(link);
        address
    }

    fn add_master(&mut self, name: &str, upper: Option<&str>) {
        let enrolled = SYNDICS.map(|(name, _)| format!("{name}: '*'")).join(", ");
        let options = format!(
            "heartbeat_interval: 0.5\nlog_level: info\norder_masters: True\nsyndics: {{{enrolled}}}"
        );
        let upper = upper.map(|upper| self.add_link(name, upper));
        let fleet = self.master(name);
        match upper {
            Some(upper) => fleet.configure_syndic(name, upper, &options),
            None => fleet.configure_master(&format!("auto_accept: True\n{options}")),
        }
        let (role, mut command) = (upper.map_or("master", |_| "syndic"), fleet.command(BRINE));
        command.arg(role);
        self.processes.push(Process::new(name, role, command, fleet.path("master")));
    }

    fn add_minion(&mut self, id: &str, kind: &str, masters: &[&str]) {
        let addresses: Vec<_> =
            masters.iter().map(|it| self.add_link(id, it).to_string()).collect();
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
