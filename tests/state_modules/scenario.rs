//! A folder of states, applied three times: as a test, for real, and again.
//!
//! | File | What it is |
//! |---|---|
//! | `prepare.sh` | Makes what the states start from: `files/` is `salt://`, and `w/` is theirs |
//! | `init.sls` | The states. `@/` stands for the scratch folder |
//! | `look.sh` | Prints what they have done outside `w/`, if anything |
//! | `salt.txt` | Salt 3008.4's outcomes and files. `BRINE_RECORD=1` makes `recorded` rewrite it |
//! | `differences.txt` | The lines that Brine has in their place, with the reasons |

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{BRINE, Fleet, Machine, Salt, checkout, run};

const OPTIONS: &str = "file_roots: {base: [@/files]}\npillar_roots: {base: [@/pillar]}\n\
    grains: {os_family: Debian, role: web}\nsystemd.scope: False\n";
const PILLAR: &str = "app: {port: 8080, motd: \"one\\ntwo\\n\", lines: [a, b]}";

/// A line for each thing in `w/`: its name, kind, mode, and target or content.
const LISTING: &str = r#"
find w -mindepth 1 | while read -r path; do
    printf '%s: %s %s' "$path" "$(stat -c %A "$path")" "$(readlink "$path")"
    if [ -f "$path" -a ! -L "$path" ]; then sed -z 's/\n/\\n/g; s/\r/\\r/g' "$path" | cat -v; fi
    echo
done
"#;

/// By what comes before the first colon of a line.
type Transcript = BTreeMap<String, String>;

pub struct Scenario {
    folder: PathBuf,
    ground: Ground,
}

enum Ground {
    Folder(Fleet),
    Machine(Machine),
}

impl Scenario {
    pub fn in_folder(name: &str) -> Self {
        Self::new(name, Ground::Folder(Fleet::new()))
    }

    pub fn on_machine(name: &str) -> Self {
        Self::new(name, Ground::Machine(Machine::new("")))
    }

    pub fn check_brine(&self) {
        self.fleet().configure_minion("local", &self.placed(OPTIONS));
        let found = self.play(|call| {
            let brine = [BRINE, "call", "-c", "local", "--local", "--out=json"];
            run(self.launcher().args(brine).args(call), "").json()["local"].take()
        });
        let (mut wanted, differences) = (self.transcript("salt"), self.transcript("differences"));
        for (key, line) in differences {
            assert_ne!(wanted.insert(key.clone(), line.clone()), Some(line), "{key} is as in Salt");
        }
        wanted.retain(|_, line| line != "nothing");
        assert_same(&wanted, &found);
    }

    pub fn check_salt(&self) {
        let config = format!("id: local\nroot_dir: @/salt\nlog_level: quiet\n{OPTIONS}");
        self.fleet().write("salt/minion", self.placed(&config));
        let mut salt = Salt::start(self.launcher(), "salt");
        let found = self.play(|call| salt.call(call));
        if std::env::var_os("BRINE_RECORD").is_some() {
            let lines = found.iter().map(|(key, line)| format!("{key}: {line}\n"));
            fs::write(self.folder.join("salt.txt"), String::from_iter(lines)).unwrap();
        }
        assert_same(&self.transcript("salt"), &found);
    }

    fn new(name: &str, ground: Ground) -> Self {
        let scenario = Self { folder: checkout().join("tests/state_modules").join(name), ground };
        let fleet = scenario.fleet();
        fleet.write("files/scenario.sls", scenario.placed(&scenario.file("init.sls")));
        fleet.write("pillar/top.sls", "base: {'*': [all]}");
        fleet.write("pillar/all.sls", PILLAR);
        scenario.sh(&format!("mkdir w\n{}", scenario.file("prepare.sh")));
        scenario
    }

    fn play(&self, mut call: impl FnMut(&[&str]) -> Value) -> Transcript {
        let (before, mut transcript) = (self.look(), Transcript::new());
        for (pass, test) in
            [("1 test", "test=True"), ("2 real", "test=False"), ("3 again", "test=False")]
        {
            let states = call(&["state.apply", "scenario", test]);
            for (key, state) in states.as_object().unwrap_or_else(|| panic!("{states:#}")) {
                // `file.recurse` has a section for each path, which Salt gives in any order.
                let mut sections =
                    Vec::from_iter(state["comment"].as_str().unwrap().split("\n\n").map(str::trim));
                sections.sort_unstable();
                let mut outcome = json!([state["result"], sections.join("\n\n"), state["changes"]]);
                outcome[2].as_object_mut().unwrap().remove("pid");
                outcome.sort_all_objects();
                let id = key.split("_|-").nth(1).unwrap();
                transcript.insert(format!("{id} {pass}"), outcome.to_string());
            }
            if test == "test=True" {
                assert_same(&before, &self.look());
            }
        }
        transcript.extend(self.look());
        let (root, owners) = (self.fleet().at(""), self.sh("echo by $(id -un):$(id -gn)"));
        for line in transcript.values_mut() {
            *line = line.replace(&root, "@/").replace(owners.trim(), "by USER:GROUP");
        }
        transcript
    }

    fn look(&self) -> Transcript {
        parse(&self.sh(&format!("{LISTING}{}", self.file("look.sh"))))
    }

    fn transcript(&self, name: &str) -> Transcript {
        parse(&self.file(&format!("{name}.txt")))
    }

    /// Empty if the scenario has none.
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    fn placed(&self, text: &str) -> String {
        text.replace("@/", &self.fleet().at(""))
    }

    fn sh(&self, script: &str) -> String {
        run(self.launcher().args(["sh", "-ec", script]), "").ok().stdout
    }

    fn launcher(&self) -> Command {
        let mut command = match &self.ground {
            Ground::Folder(fleet) => fleet.command("env"),
            Ground::Machine(machine) => machine.enter(),
        };
        // Salt goes through some sets in the order of their hashes.
        command.env("PYTHONHASHSEED", "1").env("SHELL", "/bin/sh").args([
            "sh",
            "-c",
            r#"umask 022; exec "$@""#,
            "sh",
        ]);
        command
    }

    fn fleet(&self) -> &Fleet {
        match &self.ground {
            Ground::Folder(fleet) | Ground::Machine(Machine { fleet, .. }) => fleet,
        }
    }
}

fn parse(text: &str) -> Transcript {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let entries = lines.map(|line| line.split_once(':').unwrap_or_else(|| panic!("{line}")));
    entries.map(|(key, rest)| (key.to_owned(), rest.trim().to_owned())).collect()
}

#[track_caller]
fn assert_same(wanted: &Transcript, found: &Transcript) {
    let mut report = String::new();
    for key in wanted.keys().chain(found.keys().filter(|key| !wanted.contains_key(*key))) {
        let [wanted, found] = [wanted, found].map(|it| it.get(key).map_or("nothing", |it| it));
        if wanted != found {
            report += &format!("-{key}: {wanted}\n+{key}: {found}\n");
        }
    }
    assert!(report.is_empty(), "wanted (-) and found (+):\n{report}");
}
