//! The sinks that the tests start: a mock webhook, and real PostgreSQL and Redis.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use brine_model::Shared;
use serde_json::Value;

use crate::harness::postgres::{self, PASSWORD, Postgres, certify};
use crate::harness::{Daemon, Fleet, run};

pub const REDIS_PORT: &str = "26379";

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

/// It has these databases, each with Salt's tables.
pub fn postgres_for_salt(fleet: &Fleet, databases: &[&str]) -> Postgres {
    let postgres = Postgres::start(fleet.address, databases);
    databases
        .iter()
        .for_each(|database| drop(postgres.query(database, &format!("SET ROLE salt; {TABLES}"))));
    postgres
}

/// The options of a returner that can log in, but for the password.
pub fn login(server: &Postgres) -> String {
    let (host, port, certificate) = (server.address, postgres::PORT, server.path("ca.pem"));
    format!(
        "returner.pgjsonb:\n  host: {host}\n  port: '{port}'\n  sslmode: verify-full\n  sslrootcert: {}\n",
        certificate.display()
    )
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
