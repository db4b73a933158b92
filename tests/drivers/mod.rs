//! The bundled drivers and `net`, through `brine proxy` and `brine sproxy`.

mod dummy;
mod eapi;
mod frr;
mod simulated;
mod switches;
mod unix;

use std::net::SocketAddr;

use serde_json::Value;

use crate::harness::{BRINE, Daemon, Fleet, Ran, checkout, from_venv, kept};

/// Devices that exist only in pillar, and a master's configuration.
struct Lab {
    fleet: Fleet,
    options: String,
}

impl Lab {
    fn new() -> Self {
        let fleet = Fleet::new();
        let options = format!(
            "file_roots: {{base: [{}]}}\npillar_roots: {{base: [{}]}}\ncompiled_cache_dir: {}\n",
            fleet.at("files"),
            fleet.at("pillar"),
            kept("compiled").display()
        );
        fleet.configure_master(&options);
        fleet.write("pillar/top.sls", "base:\n");
        Self { fleet, options }
    }

    /// `proxy` is the entries of a flow mapping. More pillar goes in `pillar/ID.sls`.
    fn describe(&self, id: &str, proxy: &str) {
        let top = self.fleet.read("pillar/top.sls");
        self.fleet.write("pillar/top.sls", format!("{top}  {id}: [{id}-proxy, {id}]\n"));
        self.fleet.write(&format!("pillar/{id}-proxy.sls"), format!("proxy: {{{proxy}}}\n"));
        self.fleet.write(&format!("pillar/{id}.sls"), "");
    }

    fn configure_proxy(&self) {
        self.fleet.configure_minion("proxy", "");
        let minion = self.fleet.read("proxy/minion");
        let options = minion.lines().filter(|line| !line.starts_with("id:"));
        self.fleet.write("proxy/proxy", options.collect::<Vec<_>>().join("\n"));
        std::fs::remove_file(self.fleet.path("proxy/minion")).unwrap();
    }

    /// Starts a master, and a proxy for the device.
    fn serve<'a>(&'a self, id: &'a str) -> Device<'a> {
        let master = self.fleet.master(&format!("{}auto_accept: True", self.options));
        self.configure_proxy();
        let mut proxy = self.fleet.command(BRINE);
        proxy.args(["proxy", "-c", "proxy", "--proxyid", id]);
        let proxy = Daemon::start(&mut proxy, self.fleet.path("proxy/log"));
        self.fleet.await_minion(id);
        Device { fleet: &self.fleet, id, program: "exec", _daemons: vec![proxy, master] }
    }

    /// Each call is a run of `brine sproxy`, and so a session of its own.
    fn visit<'a>(&'a self, id: &'a str) -> Device<'a> {
        Device { fleet: &self.fleet, id, program: "sproxy", _daemons: Vec::new() }
    }

    /// Starts a server from tests/peers.
    fn peer(&self, script: &str, address: SocketAddr, more: &[&str]) -> Daemon {
        let peer =
            Daemon::start(self.python(script, address).args(more), self.fleet.path("peer.log"));
        peer.await_log("serving");
        peer
    }

    fn python(&self, script: &str, address: SocketAddr) -> std::process::Command {
        let mut python = self.fleet.command(from_venv("python"));
        python.arg(checkout().join("tests/peers").join(script));
        python.args([address.ip().to_string(), address.port().to_string()]);
        python
    }
}

struct Device<'a> {
    fleet: &'a Fleet,
    id: &'a str,
    program: &'static str,
    _daemons: Vec<Daemon>,
}

impl Device<'_> {
    fn run(&self, call: &[&str]) -> Ran {
        self.fleet.brine(&[&[self.program, "--out=json", self.id], call].concat())
    }

    #[track_caller]
    fn result(&self, call: &[&str]) -> Value {
        self.run(call).ok().json()[self.id].take()
    }

    #[track_caller]
    fn out(&self, call: &[&str]) -> Value {
        self.result(call)["out"].take()
    }

    #[track_caller]
    fn running(&self) -> String {
        self.out(&["net.config", "source=running"])["running"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn load(&self, text: &str, options: &[&str]) -> Value {
        self.result(&[&["net.load_config", &format!("text={text}")], options].concat())
    }

    /// A function of `net` must fail in NAPALM's shape, and with these words.
    #[track_caller]
    fn refuses(&self, call: &[&str], words: &str) {
        let ran = self.run(call);
        let result = &ran.json()[self.id];
        assert!(ran.code != 0 && result["result"] == false, "{ran:?}");
        assert!(result["comment"].as_str().unwrap().contains(words), "{result}");
    }
}
