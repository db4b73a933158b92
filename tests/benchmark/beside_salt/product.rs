//! Either product, by Salt's program names and with its defaults, in a scratch folder.

use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::unistd::{User, geteuid};
use serde_json::{Value, json};

use super::install;
use crate::harness::client::Client;
use crate::harness::{Fleet, PUBLISH_PORT, REQUEST_PORT, Ran, Service, checkout, run};
use crate::samples::Samples;

/// Each piece of work is repeated for about this long, within these counts.
const TIME_FOR_EACH: Duration = Duration::from_secs(10);
const RUNS: std::ops::RangeInclusive<usize> = 3..=300;

/// Twenty of Salt's minions take minutes to start on two cores.
const START_TIME: Duration = Duration::from_mins(10);

pub struct Product {
    pub site: Fleet,
    is_salt: bool,
    programs: PathBuf,
    sproxy_programs: PathBuf,
}

impl Product {
    pub fn salt() -> Self {
        let (programs, sproxy_programs) = (install::salt(), install::sproxy());
        Self { site: Fleet::new(), is_salt: true, programs, sproxy_programs }
    }

    pub fn brine() -> Self {
        let site = Fleet::new();
        site.brine(&["links", "bin"]).ok();
        // What a minion's machine has, in place of the link to the whole program.
        std::fs::remove_file(site.path("bin/salt-minion")).unwrap();
        std::os::unix::fs::symlink(crate::harness::BRINE_MINION, site.path("bin/salt-minion"))
            .unwrap();
        Self { is_salt: false, programs: site.path("bin"), sproxy_programs: site.path("bin"), site }
    }

    pub fn configure(&self, folder: &str, role: &str, mut options: Value) {
        let site = &self.site;
        let common = json!({
            "root_dir": site.at(folder),
            "user": User::from_uid(geteuid()).unwrap().unwrap().name,
            "interface": site.address,
            "publish_port": PUBLISH_PORT,
            "enable_fqdns_grains": false,
            "timeout": 60,
            "file_roots": {"base": [site.at("srv/salt")]},
            "pillar_roots": {"base": [site.at("srv/pillar")]},
            // Or each of Brine's twenty would compile every module on these same cores.
            "compiled_cache_dir": site.at("compiled"),
        });
        options.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        site.write(&format!("{folder}/{role}"), options.to_string());
    }

    pub fn start_master(&self) -> Service {
        self.configure("master", "master", json!({"auto_accept": true, "ret_port": REQUEST_PORT}));
        self.start("salt-master", "master")
    }

    pub fn start_minion(&self, id: &str) -> Service {
        let options = json!({"id": id, "master": self.site.address, "master_port": REQUEST_PORT});
        self.configure(id, "minion", options);
        self.start("salt-minion", id)
    }

    /// Also waits until they have done what they do at their first start.
    pub fn await_minions(&self, count: usize) {
        let started = Instant::now();
        let is_ready = || {
            let pinged = self.run("salt", &["*", "test.ping", "-t", "5"]);
            let is_compiled = || {
                let status = self.site.brine(&["module", "status"]).stdout;
                status.lines().skip(1).all(|line| line.ends_with("ready"))
            };
            pinged.stdout.matches("true").count() == count && (self.is_salt || is_compiled())
        };
        while !is_ready() {
            assert!(started.elapsed() < START_TIME, "the minions do not answer");
            sleep(Duration::from_secs(1));
        }
        sleep(Duration::from_secs(5));
    }

    pub fn json(&self, program: &str, words: &[&str]) -> Value {
        self.run(program, words).ok().json()
    }

    /// Times the whole process, after one run that warms its caches.
    pub fn time(&self, program: &str, words: &[&str], check: impl Fn(Value)) -> Samples {
        check(self.json(program, words));
        let (started, mut times) = (Instant::now(), Vec::new());
        while times.len() < *RUNS.start()
            || times.len() < *RUNS.end() && started.elapsed() < TIME_FOR_EACH
        {
            let began = Instant::now();
            let ran = self.run(program, words);
            times.push(began.elapsed());
            check(ran.ok().json());
        }
        times.into_iter().collect()
    }

    pub fn time_connected_pings(&self, id: &str) -> Samples {
        if self.is_salt {
            let mut python = self.site.command(self.programs.join("python"));
            python.arg(checkout().join("tests/peers/salt_client.py"));
            let times =
                run(python.args([&self.site.at("master/master"), id, "40"]), "").ok().stdout;
            return times
                .lines()
                .map(|line| Duration::from_secs_f64(line.parse().unwrap()))
                .collect();
        }
        let mut client = Client::connect(&self.site.path("master"));
        Samples::of(2000, || assert_eq!(client.run(id, "test.ping", &[]).1, [true.into()]))
    }

    fn run(&self, program: &str, words: &[&str]) -> Ran {
        run(self.command(program).arg("--out=json").args(words), "")
    }

    fn start(&self, program: &str, folder: &str) -> Service {
        let mut command = self.command(program);
        command.args(["-c", &self.site.at(folder)]);
        Service::start(&mut command, self.site.path(folder).join("log"))
    }

    fn command(&self, program: &str) -> Command {
        let folder = if program == "salt-sproxy" { &self.sproxy_programs } else { &self.programs };
        self.site.command(folder.join(program))
    }
}
