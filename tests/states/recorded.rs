//! What Salt was recorded on: whole trees with their files, and the corners of the language.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use serde_json::{Map, Value, json};

use super::{Lab, in_order};
use crate::harness::{BRINE, Fleet, checkout, run};

/// The trees that do not compile, and what Brine says in words of its own.
const REFUSED: &[(&str, &str)] = &[
    ("error-cycle", "main.sls:3: 'a' waits for 'b' (require)"),
    ("error-duplicate-id", "'same' is found in SLS 'base:main' (main.sls:2) and SLS 'base:other'"),
    (
        "error-missing-requisite",
        "main.sls:4: Referenced state does not exist for requisite [require: (file: typo)] in state [orphan] in SLS [main]",
    ),
    ("error-undefined", "Rendering SLS 'base:main' failed: main.sls:3"),
];

#[test]
fn trees_give_salts_order_results_changes_and_files() {
    let (mut differences, mut replayed) = (Vec::new(), 0);
    for tree in checkout().join("tests/salt-cases/trees").read_dir().unwrap() {
        let tree = tree.unwrap().path();
        let (name, expected) = (tree.file_name().unwrap(), read_json(&tree.join("expected.json")));
        if expected.get("quirk").is_some() {
            continue;
        }
        replayed += 1;
        let replay = Replay::of(&tree);
        let mut compare = |what: &str, ours: Value, salts: &Value| {
            if ours != *salts {
                differences.push(format!("{name:?}, {what}:\n  Salt:  {salts}\n  Brine: {ours}"));
            }
        };
        let seed = replay.files();
        let refusal = REFUSED.iter().find(|(known, _)| name == *known).map(|(_, said)| *said);
        for (turn, test, files) in [
            ("test", "test=True", &seed),
            ("first", "test=False", &expected["files_after_first"]),
            ("second", "test=False", &expected["files"]),
        ] {
            let (retcode, answer) = replay.apply(test);
            compare(turn, retcode.into(), &expected[turn]["retcode"]);
            match refusal {
                Some(said) => assert!(answer[0].as_str().unwrap().contains(said), "{answer}"),
                None => compare(
                    turn,
                    sorted_comments(as_recorded(&answer)),
                    &sorted_comments(expected[turn]["states"].clone()),
                ),
            }
            compare(&format!("files after {turn}"), replay.files(), files);
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert_eq!(replayed, 17);
}

#[test]
fn the_language_gives_salts_order_and_results() {
    let (lab, mut differences) = (Lab::new(), Vec::new());
    let cases = fs::read_to_string(checkout().join("tests/salt-cases/states.jsonl")).unwrap();
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for (path, text) in case["files"].as_object().unwrap() {
            lab.serve(path, text.as_str().unwrap());
        }
        let call = case["call"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let ran = lab.run(&call.chain(["--out=json"]).collect::<Vec<_>>());
        let (id, answer) = (case["id"].as_str().unwrap(), &ran.json()["web1"]);
        let agrees = match (case.get("states"), case.get("data")) {
            (Some(states), _) if answer.is_object() => {
                let mut ours = as_recorded(answer);
                for state in ours.as_array_mut().unwrap() {
                    state.as_object_mut().unwrap().remove("sls");
                }
                ours == *states
            }
            (_, Some(data)) => answer == data,
            // The words are Brine's own, and name the place.
            _ => {
                case.get("errors").is_some()
                    && answer[0]
                        .as_str()
                        .is_some_and(|said| said.contains(&format!("{id}/init.sls:")))
            }
        };
        if !agrees || (ran.code == 0) != (case["retcode"] == 0) {
            differences.push(format!("Salt:  {line}\nBrine: {} {answer}", ran.code));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn slips_that_salt_ignores_fail_their_states() {
    let replay = Replay::of(&checkout().join("tests/salt-cases/trees/error-typos"));
    let (retcode, answer) = replay.apply("test=False");
    let states = as_recorded(&answer);
    for (position, said) in [
        "main.sls:2: State 'file.manged' was not found in SLS 'main'; did you mean 'file.managed'?",
        "main.sls:7: file.managed has no argument 'content'; did you mean 'contents'?",
        "main.sls:10: test.nop has no argument 'requires'; did you mean 'require'?",
        "Specified file etc/app is not an absolute path",
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(
            (&states[position]["result"], &states[position]["comment"]),
            (&json!(false), &json!(said))
        );
    }
    assert_eq!((retcode, replay.files()), (2, json!({})));
}

/// A masterless minion with one tree, whose `@ROOT@` is the folder `root`.
struct Replay(Fleet);

impl Replay {
    fn of(tree: &Path) -> Self {
        let fleet = Fleet::new();
        fs::create_dir(fleet.path("root")).unwrap();
        for (from, to) in
            [("states", "local/srv/salt"), ("pillar", "local/srv/pillar"), ("seed", "root")]
        {
            for path in walk(&tree.join(from)) {
                let copy = fleet.path(to).join(path.strip_prefix(tree.join(from)).unwrap());
                if path.is_file() {
                    let text = fs::read_to_string(&path).unwrap();
                    fleet.write(copy.to_str().unwrap(), text.replace("@ROOT@", &fleet.at("root")));
                }
                let mode = if path.is_file() { 0o644 } else { 0o755 };
                fs::create_dir_all(if path.is_file() { copy.parent().unwrap() } else { &copy })
                    .unwrap();
                fs::set_permissions(copy, fs::Permissions::from_mode(mode)).unwrap();
            }
        }
        fleet.configure_minion("local", &read_json(&tree.join("minion.json")).to_string());
        Self(fleet)
    }

    fn apply(&self, option: &str) -> (i32, Value) {
        let script = r#"umask 022; exec "$0" call -c local --local --out=json --retcode-passthrough state.apply "$1""#;
        let mut ran = run(self.0.command("sh").args(["-c", script, BRINE, option]), "");
        let pid = Regex::new(r#""pid": \d+"#).unwrap();
        ran.stdout = pid.replace_all(&self.portable(&ran.stdout), r#""pid": "@PID@""#).into_owned();
        (ran.code, ran.json()["local"].take())
    }

    fn files(&self) -> Value {
        let describe = |path: PathBuf| {
            let found = path.symlink_metadata().unwrap();
            let mode = format!("{:04o}", found.permissions().mode() & 0o7777);
            let entry = match path.read_link() {
                Ok(target) => {
                    json!({"type": "link", "target": self.portable(target.to_str().unwrap())})
                }
                _ if found.is_dir() => json!({"type": "dir", "mode": mode}),
                _ => {
                    let content = self.portable(&fs::read_to_string(&path).unwrap());
                    json!({"type": "file", "mode": mode, "content": content})
                }
            };
            (path.strip_prefix(self.0.path("root")).unwrap().display().to_string(), entry)
        };
        walk(&self.0.path("root")).into_iter().map(describe).collect::<Map<_, _>>().into()
    }

    fn portable(&self, text: &str) -> String {
        text.replace(&self.0.at("root"), "@ROOT@")
    }
}

fn as_recorded(answer: &Value) -> Value {
    let recorded = |(key, state): (&String, &Value)| {
        let [sls, result, changes, comment] =
            ["__sls__", "result", "changes", "comment"].map(|field| &state[field]);
        json!({"key": key, "sls": sls, "result": result, "changes": changes, "comment": comment})
    };
    in_order(answer).into_iter().map(recorded).collect()
}

/// `file.recurse` has a paragraph for each path, in an order that Salt leaves to chance.
fn sorted_comments(mut states: Value) -> Value {
    for state in states.as_array_mut().unwrap() {
        let mut paragraphs: Vec<_> =
            state["comment"].as_str().unwrap().split("\n\n#### ").collect();
        paragraphs.iter_mut().for_each(|text| *text = text.trim_start_matches("#### "));
        paragraphs.sort_unstable();
        state["comment"] = json!(paragraphs);
    }
    states
}

/// All that is below `folder`, if it exists.
fn walk(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().map(Result::unwrap) {
        paths.push(entry.path());
        if entry.file_type().unwrap().is_dir() {
            paths.extend(walk(&entry.path()));
        }
    }
    paths
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}
