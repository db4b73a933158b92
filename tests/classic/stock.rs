//! Salt's real daemons, laid out as its packages do it, under a fleet's scratch folder.

use std::path::PathBuf;

use nix::unistd::{User, geteuid};
use serde_json::{Value, json};

use crate::harness::{Fleet, PUBLISH_PORT, REQUEST_PORT, Ran, Service, from_venv, run};

#[derive(Clone, Copy)]
pub enum Release {
    Current,
    /// 3006, which has long-term support.
    Lts,
}

impl Release {
    fn program(self, name: &str) -> PathBuf {
        match self {
            Self::Current => from_venv(name),
            Self::Lts => {
                let venv = std::env::var_os("BRINE_TEST_VENV_3006");
                PathBuf::from(venv.expect("set BRINE_TEST_VENV_3006, as .ci/run does"))
                    .join("bin")
                    .join(name)
            }
        }
    }

    /// With the config of the machine `name`.
    pub fn run(self, fleet: &Fleet, name: &str, program: &str, words: &[&str]) -> Ran {
        run(fleet.command(self.program(program)).args(["-c", &config(fleet, name)]).args(words), "")
    }

    /// On the machine `salt`, with the files and the ports of the fleet's Brine master.
    pub fn master(self, fleet: &Fleet) -> Service {
        let options = json!({
            "interface": fleet.address,
            "publish_port": PUBLISH_PORT,
            "ret_port": REQUEST_PORT,
            "auto_accept": true,
            "worker_threads": 3,
            "file_roots": {"base": [fleet.at("master/srv/salt")]},
            "pillar_roots": {"base": [fleet.at("master/srv/pillar")]},
        });
        self.start(fleet, "salt", "master", options)
    }

    pub fn minion(self, fleet: &Fleet, id: &str, mut options: Value) -> Service {
        options["id"] = id.into();
        options["master"] = json!(fleet.address);
        options["master_port"] = REQUEST_PORT.into();
        options["acceptance_wait_time"] = 1.into();
        // It would dial a subscription again only after up to eleven seconds.
        options["recon_randomize"] = false.into();
        self.start(fleet, id, "minion", options)
    }

    fn start(self, fleet: &Fleet, name: &str, role: &str, mut options: Value) -> Service {
        options["root_dir"] = fleet.at(name).into();
        options["user"] = User::from_uid(geteuid()).unwrap().unwrap().name.into();
        options["enable_fqdns_grains"] = false.into();
        fleet.write(&format!("{name}/etc/salt/{role}"), options.to_string());
        let mut command = fleet.command(self.program(&format!("salt-{role}")));
        Service::start(
            command.args(["-c", &config(fleet, name)]),
            fleet.path(name).join("salt.log"),
        )
    }
}

pub fn config(fleet: &Fleet, name: &str) -> String {
    fleet.at(&format!("{name}/etc/salt"))
}
