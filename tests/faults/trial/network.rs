//! The real processes of a trial, with a relay on every link between them.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use nix::sys::signal::Signal;

use crate::harness::postgres::Postgres;
use crate::harness::relay::Relay;
use crate::harness::{
    BRINE, BRINE_MINION, Daemon, Fleet, PUBLISH_PORT, REQUEST_PORT, eventually, own_address,
};

pub struct Layout {
    /// Those with none above them.
    masters: &'static [&'static str],
    is_cluster: bool,
    /// Each syndic, and the master above it.
    syndics: &'static [(&'static str, &'static str)],
    /// Each minion, its `master_type`, and its masters.
    minions: &'static [(&'static str, &'static str, &'static [&'static str])],
}

pub const TREE: Layout = Layout {
    masters: &["first", "second"],
    is_cluster: false,
    syndics: &[("left", "first"), ("right", "first"), ("lower", "left")],
    minions: &[
        ("single", "str", &["first"]),
        ("both", "str", &["first", "second"]),
        ("failover", "failover", &["second", "first"]),
        ("twice", "str", &["left", "right"]),
        ("deep", "str", &["lower"]),
    ],
};

pub const CLUSTER: Layout = Layout {
    masters: &["first", "second", "third"],
    is_cluster: true,
    syndics: &[],
    minions: &[
        ("single", "str", &["first"]),
        ("both", "str", &["second", "third"]),
        ("all", "str", &["first", "second", "third"]),
        ("in-turn", "failover", &["third", "second", "first"]),
    ],
};

pub struct Network {
    layout: &'static Layout,
    pub processes: Vec<Process>,
    pub links: Vec<Link>,
    pub database: Option<Postgres>,
    /// Those that jobs are published on.
    pub masters: Arc<[Fleet]>,
    syndics: Vec<Fleet>,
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
    pub fn start(layout: &'static Layout) -> Self {
        let Layout { masters, is_cluster, syndics, minions } = *layout;
        let mut network = Self {
            layout,
            processes: Vec::new(),
            links: Vec::new(),
            database: is_cluster.then(|| Postgres::start(own_address(), &["brine"])),
            masters: masters.iter().map(|_| Fleet::new()).collect(),
            syndics: syndics.iter().map(|_| Fleet::new()).collect(),
            site: Fleet::new(),
        };
        minions.iter().for_each(|(id, kind, masters)| network.add_minion(id, kind, masters));
        masters.iter().for_each(|name| network.add_master(name, None));
        syndics.iter().for_each(|(name, upper)| network.add_master(name, Some(upper)));
        network.processes.iter_mut().for_each(Process::revive);
        for (id, kind, masters) in minions {
            let is_connected = |name: &&&str| network.master(name).is_connected(id);
            let sessions = if *kind == "failover" { 1 } else { masters.len() };
            eventually("sessions", || masters.iter().filter(is_connected).count() >= sessions);
        }
        for (id, ..) in minions.iter().filter(|(_, kind, _)| *kind != "failover") {
            network.master("first").await_minion(id);
        }
        for master in network.masters.iter() {
            master.brine(&["*", "cmd.run", "true", "--timeout=10"]);
        }
        network
    }

    pub fn minions(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.layout.minions.iter().map(|(id, ..)| *id)
    }

    pub fn process(&mut self, name: &str) -> &mut Process {
        self.processes.iter_mut().find(|process| process.name == name).unwrap()
    }

    fn master(&self, name: &str) -> &Fleet {
        let names =
            self.layout.masters.iter().chain(self.layout.syndics.iter().map(|(name, _)| name));
        let mut named = names.zip(self.masters.iter().chain(&self.syndics));
        named.find(|(own, _)| **own == name).unwrap().1
    }

    /// Returns the address that leads to the master.
    fn add_link(&mut self, from: &str, master: &str) -> SocketAddr {
        let link = Link::new(format!("{from} to {master}"), self.master(master));
        let address = link.requests.address;
        self.links.push(link);
        address
    }

    fn add_master(&mut self, name: &str, upper: Option<&str>) {
        let enrolled =
            Vec::from_iter(self.layout.syndics.iter().map(|(name, _)| format!("{name}: '*'")));
        let others = match &self.database {
            Some(database) => format!("store: {}", database.url("brine")),
            None => format!("order_masters: True\nsyndics: {{{}}}", enrolled.join(", ")),
        };
        let options = format!("heartbeat_interval: 0.5\nlog_level: info\n{others}");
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
