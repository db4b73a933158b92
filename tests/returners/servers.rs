//! The sinks that the tests start: a mock webhook, and real PostgreSQL and Redis.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use brine_model::Shared;
use nix::sys::signal::Signal;
use nix::unistd::{Uid, User};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Daemon, Fleet, Ran, eventually, run};

pub const POSTGRES_PORT: &str = "25432";
pub const REDIS_PORT: &str = "26379";
pub const PASSWORD: &str = "marker-7f3a 'é\\";

/// The columns and indexes that Salt asks its users to make.
const TABLES: &str = "
    CREATE TABLE jids (jid varchar(255) PRIMARY KEY, load jsonb NOT NULL);
    CREATE TABLE salt_returns (
        fun varchar(50) NOT NULL, jid varchar(255) NOT NULL, return jsonb NOT NULL,
        id varchar(255) NOT NULL, success varchar(10) NOT NULL, full_ret jsonb NOT NULL,
        alter_time timestamptz DEFAULT now());
    CREATE INDEX ON salt_returns (jid);
    CREATE TABLE salt_events (
        id bigserial UNIQUE, tag varchar(255) NOT NULL, data jsonb NOT NULL,
        alter_time timestamptz DEFAULT now(), master_id varchar(255) NOT NULL);
    CREATE INDEX ON salt_events USING gin (data);";

/// Refuses everything until it is up, and any request with the word "poison" in it.
#[derive(Default)]
pub struct Webhook {
    pub is_up: AtomicBool,
    pub heads: Shared<Vec<String>>,
    pub records: Shared<Vec<Value>>,
}

pub struct Postgres {
    server: Option<Daemon>,
    folder: TempDir,
    address: Ipv4Addr,
}

pub struct Redis {
    _server: Daemon,
    address: Ipv4Addr,
}

impl Webhook {
    /// With its URL.
    pub fn start(fleet: &Fleet) -> (Arc<Self>, String) {
        let listener = TcpListener::bind(fleet.port(0)).unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let webhook = Arc::new(Self::default());
        let serving = webhook.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(serving.answer(&stream)));
        });
        (webhook, url)
    }

    pub fn returned(&self) -> Vec<Value> {
        self.records.lock().iter().map(|record| record["data"]["return"].clone()).collect()
    }

    fn answer(&self, mut stream: &TcpStream) -> anyhow::Result<()> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while reader.read_line(&mut head)? > 2 {}
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = String::new();
        reader.take(length.unwrap_or_default().parse()?).read_to_string(&mut body)?;
        let takes = self.is_up.load(SeqCst) && !body.contains("poison");
        if takes {
            self.records.lock().extend(serde_json::from_str::<Vec<Value>>(&body)?);
            self.heads.lock().push(head);
        }
        let status = if takes { "204 No Content" } else { "503 Service Unavailable" };
        Ok(write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n")?)
    }
}

impl Postgres {
    /// It has these databases, each with Salt's tables, and takes only SCRAM over TLS.
    pub fn start(fleet: &Fleet, databases: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut postgres = Self { server: None, folder, address: fleet.address };
        if let Some(owner) = owner() {
            nix::unistd::chown(postgres.folder.path(), Some(owner.uid), None).unwrap();
        }
        let initdb = ["--no-sync", "--encoding=UTF8", "--no-locale", "--username=admin", "data"];
        run(postgres.command(postgres_program("initdb")).args(initdb), "").ok();
        certify(&mut postgres.command("sh"), fleet.address);
        let rules = "local all admin trust\nhostssl all salt all scram-sha-256\n";
        std::fs::write(postgres.folder.path().join("data/pg_hba.conf"), rules).unwrap();
        postgres.resume();
        postgres.query("postgres", &format!("CREATE USER salt PASSWORD $${PASSWORD}$$"));
        for database in databases {
            postgres.query("postgres", &format!("CREATE DATABASE {database} OWNER salt"));
            postgres.query(database, &format!("SET ROLE salt; {TABLES}"));
        }
        postgres
    }

    /// The options of a returner that can log in, but for the password.
    pub fn options(&self) -> String {
        let (host, certificate) = (self.address, self.folder.path().join("ca.pem"));
        format!(
            "returner.pgjsonb:\n  host: {host}\n  port: '{POSTGRES_PORT}'\n  sslmode: verify-full\n  sslrootcert: {}\n",
            certificate.display()
        )
    }

    /// A certificate that has nothing to do with the server's.
    pub fn stranger(&self) -> PathBuf {
        self.folder.path().join("own.pem")
    }

    pub fn stop(&mut self) {
        self.server.take().unwrap().stop(Signal::SIGINT);
    }

    pub fn resume(&mut self) {
        let (folder, address) = (self.folder.path(), self.address.to_string());
        let mut command = self.command(postgres_program("postgres"));
        command.args(["-D", "data", "-h", &address, "-p", POSTGRES_PORT, "-k"]).arg(folder);
        command.args(["--fsync=off", "--ssl=on", "--shared_buffers=16MB"]);
        command.args(["--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem"]);
        self.server = Some(Daemon::start(&mut command, folder.join("log")));
        eventually("PostgreSQL to serve", || self.psql("postgres", "SELECT").code == 0);
    }

    #[track_caller]
    pub fn query(&self, database: &str, sql: &str) -> String {
        self.psql(database, sql).ok().stdout.trim_end().to_owned()
    }

    fn psql(&self, database: &str, sql: &str) -> Ran {
        let mut psql = self.command(postgres_program("psql"));
        psql.args(["-XAt", "-U", "admin", "-p", POSTGRES_PORT, "-d", database, "-c", sql, "-h"]);
        run(psql.arg(self.folder.path()).env("PGCLIENTENCODING", "UTF8"), "")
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
        if let Some(server) = &mut self.server {
            server.stop(Signal::SIGQUIT);
        }
    }
}

impl Redis {
    /// It takes only TLS, with the fleet's `own.pem`, and [`PASSWORD`].
    pub fn start(fleet: &Fleet) -> Self {
        certify(&mut fleet.command("sh"), fleet.address);
        let mut command = fleet.command("redis-server");
        command.args(["--bind", &fleet.address.to_string(), "--port", "0", "--save", ""]);
        command.args(["--tls-port", REDIS_PORT, "--tls-auth-clients", "no"]);
        command.args(["--tls-cert-file", "own.pem", "--tls-key-file", "own.key"]);
        command.args(["--requirepass", PASSWORD]);
        let server = Daemon::start(&mut command, fleet.path("redis.log"));
        server.await_log("Ready to accept connections");
        Self { _server: server, address: fleet.address }
    }

    pub fn ask(&self, database: u32, words: &[&str]) -> String {
        let mut command = Command::new("redis-cli");
        command.args(["--tls", "--insecure", "-h", &self.address.to_string(), "-p", REDIS_PORT]);
        command.args(["-n", &database.to_string()]).args(words).env("REDISCLI_AUTH", PASSWORD);
        run(&mut command, "").ok().stdout.trim_end().to_owned()
    }
}

/// Makes, in the shell's folder: `ca.pem`; `cert.pem` and `key.pem`, which it vouches for; and
/// `own.pem` and `own.key`, self-signed as in the servers' manuals.
fn certify(shell: &mut Command, address: Ipv4Addr) {
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let script = format!(
        "{request} -subj /CN=authority -keyout ca.key -out ca.pem
         {request} -subj /CN=sink -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:{address}
         {request} -subj /CN=sink -keyout own.key -out own.pem"
    );
    run(shell.args(["-ec", &script]), "").ok();
}

/// PostgreSQL does not run as root.
fn owner() -> Option<User> {
    Uid::effective().is_root().then(|| User::from_name("nobody").unwrap().unwrap())
}

/// Debian keeps them off the path.
fn postgres_program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = versions.map(|version| version.path().join("bin").join(name)).max();
    found.unwrap_or_else(|| name.into())
}
