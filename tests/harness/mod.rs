//! A fleet of real processes in a scratch folder, on a loopback address of its own.

pub mod client;
pub mod guests;
mod machine;
pub mod postgres;
mod process;
pub mod relay;
mod salt;
pub mod scripted;
pub mod stand_in;

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub use machine::Machine;
pub use process::{Daemon, Ran, Service, run};
pub use salt::Salt;

pub const BRINE: &str = env!("CARGO_BIN_EXE_brine");
pub const BRINE_MINION: &str = env!("CARGO_BIN_EXE_brine-minion");

/// Generous, since it bounds only how long a failing test takes.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub const PUBLISH_PORT: u16 = 24505;
pub const REQUEST_PORT: u16 = 24506;

/// Each role has a folder, named `master` or by its id, that is its config folder and `root_dir`.
pub struct Fleet {
    scratch: TempDir,
    pub address: Ipv4Addr,
}

impl Fleet {
    /// Nothing runs yet.
    pub fn new() -> Self {
        Self {
            scratch: tempfile::Builder::new().prefix("brine-").tempdir().unwrap(),
            address: own_address(),
        }
    }

    /// A master and these minions, accepted and answering. They stop when the daemons are dropped.
    pub fn of<const N: usize>(ids: [&str; N]) -> (Self, Daemon, [Daemon; N]) {
        let fleet = Self::new();
        let master = fleet.master("auto_accept: True");
        let minions = ids.map(|id| fleet.minion(id, ""));
        ids.iter().for_each(|id| fleet.await_minion(id));
        (fleet, master, minions)
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// As [`Self::path`], for a command line.
    pub fn at(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if name.contains("srv/pillar/") {
            // A master reads these unprompted, and must not find one empty.
            fs::write(self.path("draft"), content).unwrap();
            return fs::rename(self.path("draft"), path).unwrap();
        }
        fs::write(path, content).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn port(&self, port: u16) -> SocketAddr {
        (self.address, port).into()
    }

    pub fn request_port(&self) -> SocketAddr {
        self.port(REQUEST_PORT)
    }

    /// `options` are YAML, and override the ones that every test needs.
    pub fn configure_master(&self, options: &str) {
        let (root, address) = (self.at("master"), self.address);
        let ports = format!("publish_port: {PUBLISH_PORT}\nret_port: {REQUEST_PORT}");
        self.write(
            "master/master",
            format!(
                "root_dir: {root}\ninterface: {address}\n{ports}\ntimeout: 60\nlog_level: trace\n"
            ),
        );
        self.write("master/master.d/test.conf", options);
    }

    pub fn configure_minion(&self, id: &str, options: &str) {
        let (root, master) = (self.at(id), self.port(REQUEST_PORT));
        // Tests share compiled code, since compiling takes most of their time.
        let cache =
            format!("module_prefetch: False\ncompiled_cache_dir: {}", kept("compiled").display());
        self.write(
            &format!("{id}/minion"),
            format!("id: {id}\nroot_dir: {root}\nmaster: {master}\nrecon_max: 200\nlog_level: trace\n{cache}\n"),
        );
        self.write(&format!("{id}/minion.d/test.conf"), options);
    }

    /// Returns once it serves.
    pub fn master(&self, options: &str) -> Daemon {
        self.configure_master(options);
        self.serve("master")
    }

    /// It accepts keys by itself. Returns once it serves its own minions.
    pub fn syndic(&self, id: &str, upper: &Fleet, options: &str) -> Daemon {
        self.configure_syndic(id, upper.request_port(), options);
        self.serve("syndic")
    }

    pub fn configure_syndic(&self, id: &str, upper: SocketAddr, options: &str) {
        let own = format!("id: {id}\nsyndic_master: {upper}\nrecon_max: 200\nauto_accept: True");
        self.configure_master(&format!("{own}\n{options}"));
    }

    fn serve(&self, program: &str) -> Daemon {
        let mut master = Daemon::start(self.command(BRINE).arg(program), self.path("master/log"));
        eventually("the master to serve", || {
            assert!(!master.has_ended(), "the master has stopped");
            self.brine(&["run", "manage.present"]).code == 0
        });
        master
    }

    pub fn minion(&self, id: &str, options: &str) -> Daemon {
        self.configure_minion(id, options);
        Daemon::start(self.command(BRINE_MINION).args(["-c", id]), self.path(id).join("log"))
    }

    /// Minions named `prefix` and a number from 1, in a folder of that name.
    pub fn swarm(&self, prefix: &str, count: usize, options: &str) -> Daemon {
        self.configure_minion(prefix, options);
        let words = ["swarm", "-c", prefix, "--prefix", prefix, "--count", &count.to_string()];
        Daemon::start(self.command(BRINE).args(words), self.path(prefix).join("log"))
    }

    pub fn is_connected(&self, id: &str) -> bool {
        self.brine(&["run", "manage.present"]).stdout.lines().any(|line| line == format!("- {id}"))
    }

    pub fn await_minion(&self, id: &str) {
        eventually(&format!("{id} to connect"), || self.is_connected(id));
    }

    /// In the scratch folder, with the master's config as the default.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(self.root())
            .env("SALT_CONFIG_DIR", self.path("master"))
            .env_remove("RUST_BACKTRACE");
        command
    }

    /// A `brine` whose names are those in the scratch folder's `hosts`. It needs root.
    pub fn with_own_hosts(&self) -> Command {
        self.write("nsswitch.conf", "hosts: files\n");
        self.write("host.conf", "multi on\n");
        let script = r#"for file in hosts host.conf nsswitch.conf; do mount --no-mtab --bind $file /etc/$file; done
                        exec "$0" "$@""#;
        let mut unshare = self.command("unshare");
        unshare.args(["--mount", "--propagation=private", "sh", "-ec", script, BRINE]);
        unshare
    }

    /// A minion for which `folder` is a file system of 1 MiB, and the way into that. It needs root.
    pub fn minion_with_disk(&self, id: &str, folder: &str) -> (Daemon, PathBuf) {
        self.configure_minion(id, "");
        let folder = self.at(folder);
        fs::create_dir_all(&folder).unwrap();
        let script = r#"mount --no-mtab -t tmpfs -o size=1m none "$1"; exec "$0" minion -c "$2""#;
        let mut unshare = self.command("unshare");
        unshare.args(["--mount", "--propagation=private", "sh", "-ec", script, BRINE, &folder, id]);
        let minion = Daemon::start(&mut unshare, self.path(&format!("{id}/log")));
        self.await_minion(id);
        let disk = format!("/proc/{}/root{folder}", minion.pid());
        (minion, disk.into())
    }

    /// Opens the scratch folder to other users, and returns a `brine` that they can reach.
    pub fn program_for_anyone(&self) -> PathBuf {
        fs::set_permissions(self.root(), fs::Permissions::from_mode(0o755)).unwrap();
        // Copied by a child: a file that this process had open for writing may be too busy to run.
        run(self.command("cp").args([BRINE, "brine"]), "").ok();
        self.path("brine")
    }

    pub fn brine(&self, words: &[&str]) -> Ran {
        run(self.command(BRINE).args(words), "")
    }

    /// One minion's result of a job that must succeed.
    pub fn result(&self, id: &str, call: &[&str]) -> serde_json::Value {
        self.brine(&[&["--out=json", id], call].concat()).ok().json()[id].take()
    }

    /// Publishes a job without waiting, and returns its jid.
    pub fn start_job(&self, words: &[&str]) -> String {
        let started = self.brine(&[&["--async", "--out=json"], words].concat()).ok().json();
        started["jid"].as_str().unwrap().to_owned()
    }

    /// The named state of a job on one target, as a look-up shows it.
    pub fn state(&self, jid: &str, id: &str) -> String {
        let job = self.brine(&["run", "jobs.list_job", jid, "--out=json"]).ok().json();
        job["Result"][id]["state"].as_str().or(job["Unanswered"][id].as_str()).unwrap().to_owned()
    }

    #[track_caller]
    pub fn await_state(&self, jid: &str, id: &str, state: &str) {
        eventually(&format!("job {jid} to be {state} on {id}"), || self.state(jid, id) == state);
    }

    /// A shell command that appends a line to `runs`, and then waits until `go` exists.
    pub fn gated_command(&self) -> String {
        let (runs, go) = (self.at("runs"), self.at("go"));
        format!(
            "echo $$ >> {runs}; while [ -e {runs} -a ! -e {go} ]; do sleep 0.05; done; echo through"
        )
    }

    #[track_caller]
    pub fn await_runs(&self, count: usize) {
        eventually("the command to start", || self.read("runs").lines().count() == count);
    }

    /// `brine call --local --out=json`, as the minion `local`, whose files and pillar are in
    /// `local/srv/salt` and `local/srv/pillar`.
    pub fn call(&self, call: &[&str]) -> Ran {
        if !self.path("local/minion").exists() {
            self.configure_minion("local", "");
        }
        self.brine(&[&["call", "-c", "local", "--local", "--out=json"], call].concat())
    }
}

/// No other test, in this process or another, listens on it.
pub fn own_address() -> Ipv4Addr {
    const EACH: u32 = 1 << 10;
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    assert!(number < EACH, "this process has used up its addresses");
    // The first block has 127.0.0.1, and the last the broadcast address.
    let block = 1 + std::process::id() % ((1 << 24) / EACH - 2);
    Ipv4Addr::from_bits(127 << 24 | (block * EACH + number))
}

/// A folder that lasts from one run of the tests to the next.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// A program of the Python environment that holds Salt, pyzmq and componentize-py.
pub fn from_venv(program: &str) -> PathBuf {
    let venv = std::env::var_os("BRINE_TEST_VENV").expect("set BRINE_TEST_VENV, as .ci/run does");
    Path::new(&venv).join("bin").join(program)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
