//! A real PostgreSQL that takes only SCRAM over TLS. The master's own tests use this file too.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid, User};
use tempfile::TempDir;

pub const PORT: &str = "25432";
pub const PASSWORD: &str = "marker-7f3a 'é\\";
const PASSWORD_IN_A_URL: &str = "marker-7f3a%20'%C3%A9%5C";

pub struct Postgres {
    server: Option<Child>,
    folder: TempDir,
    pub address: Ipv4Addr,
}

impl Postgres {
    /// The user `salt` owns these databases.
    pub fn start(address: Ipv4Addr, databases: &[&str]) -> Self {
        let mut postgres = Self { server: None, folder: tempfile::tempdir().unwrap(), address };
        if let Some(owner) = owner() {
            nix::unistd::chown(postgres.folder.path(), Some(owner.uid), None).unwrap();
        }
        let initdb = ["--no-sync", "--encoding=UTF8", "--no-locale", "--username=admin", "data"];
        output(postgres.command(program("initdb")).args(initdb)).unwrap();
        certify(&mut postgres.command("sh"), address);
        let rules = "local all admin trust\nhostssl all salt all scram-sha-256\n";
        fs::write(postgres.path("data/pg_hba.conf"), rules).unwrap();
        postgres.resume();
        postgres.query("postgres", &format!("CREATE USER salt PASSWORD $${PASSWORD}$$"));
        for database in databases {
            postgres.query("postgres", &format!("CREATE DATABASE {database} OWNER salt"));
        }
        postgres
    }

    /// In its folder, which has the files of [`certify`].
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self, database: &str) -> String {
        let (address, authority) = (self.address, self.path("ca.pem"));
        format!(
            "postgres://salt:{PASSWORD_IN_A_URL}@{address}:{PORT}/{database}?sslrootcert={}",
            authority.display()
        )
    }

    pub fn stop(&mut self) {
        self.end(Signal::SIGINT);
    }

    /// With all its processes, as a crash would.
    pub fn kill(&mut self) {
        if let Some(pid) = self.server.as_ref().map(Child::id) {
            signal(pid, Signal::SIGSTOP);
            let children =
                output(Command::new("pgrep").args(["-P", &pid.to_string()])).unwrap_or_default();
            children.lines().for_each(|child| signal(child.parse().unwrap(), Signal::SIGKILL));
        }
        self.end(Signal::SIGKILL);
    }

    pub fn resume(&mut self) {
        let started = Instant::now();
        while self.psql("postgres", "SELECT").is_err() {
            // After a crash it does not start while any old process lingers.
            if self.server.as_mut().is_none_or(|server| server.try_wait().unwrap().is_some()) {
                self.server = Some(self.spawn());
            }
            let log = || fs::read_to_string(self.path("log")).unwrap();
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "PostgreSQL does not serve:\n{}",
                log()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn query(&self, database: &str, sql: &str) -> String {
        self.psql(database, sql).unwrap().trim_end().to_owned()
    }

    fn spawn(&self) -> Child {
        let mut command = self.command(program("postgres"));
        command
            .args(["-D", "data", "-h", &self.address.to_string(), "-p", PORT, "-k"])
            .arg(self.folder.path());
        command.args(["--ssl=on", "--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem"]);
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        command.stderr(log).spawn().unwrap()
    }

    fn end(&mut self, how: Signal) {
        if let Some(mut server) = self.server.take() {
            signal(server.id(), how);
            server.wait().unwrap();
        }
    }

    fn psql(&self, database: &str, sql: &str) -> Result<String, String> {
        let mut psql = self.command(program("psql"));
        psql.args(["-XAt", "-U", "admin", "-p", PORT, "-d", database, "-c", sql, "-h"]);
        output(psql.arg(self.folder.path()).env("PGCLIENTENCODING", "UTF8"))
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path());
        if let Some(owner) = owner() {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }
}

impl Drop for Postgres {
    /// Killed, it would leave its shared memory behind.
    fn drop(&mut self) {
        self.end(Signal::SIGQUIT);
    }
}

/// Makes, in the shell's folder: `ca.pem`; `cert.pem` and `key.pem`, which it vouches for; and
/// `own.pem` and `own.key`, self-signed as in the servers' manuals.
pub fn certify(shell: &mut Command, address: Ipv4Addr) {
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let script = format!(
        "{request} -subj /CN=authority -keyout ca.key -out ca.pem
         {request} -subj /CN=sink -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{address}
         {request} -subj /CN=sink -keyout own.key -out own.pem"
    );
    output(shell.args(["-ec", &script])).unwrap();
}

fn output(command: &mut Command) -> Result<String, String> {
    let (ran, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    if ran.status.success() { Ok(text(ran.stdout)) } else { Err(text(ran.stderr)) }
}

fn signal(pid: u32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
}

/// PostgreSQL does not run as root.
fn owner() -> Option<User> {
    Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
}

/// Debian keeps them off the path.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = versions.map(|version| version.path().join("bin").join(name)).max();
    found.unwrap_or_else(|| name.into())
}
