//! Help, versions, and output that nobody reads.

use std::process::Stdio;

use crate::harness::{BRINE, BRINE_MINION, Fleet, run};

/// Every command below this one, as its help lists them, and itself.
fn commands(fleet: &Fleet, words: Vec<String>) -> Vec<(Vec<String>, String)> {
    let help = run(fleet.command(BRINE).args(&words).arg("--help"), "").ok().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let verbs =
        listed.map_while(|line| line.split_whitespace().next()).filter(|verb| *verb != "help");
    let below = verbs.flat_map(|verb| commands(fleet, [&words[..], &[verb.to_owned()]].concat()));
    let below: Vec<_> = below.collect();
    [(words, help)].into_iter().chain(below).collect()
}

#[test]
fn every_help_has_an_example_that_parses() {
    let fleet = Fleet::new();
    let commands = commands(&fleet, Vec::new());
    assert!(commands.len() > 40);
    for (words, help) in commands {
        let example = help.lines().find_map(|line| line.strip_prefix("Example: "));
        let example =
            shlex::split(example.unwrap_or_else(|| panic!("{words:?} has none"))).unwrap();
        assert!(words.last().is_none_or(|verb| verb == "exec" || example.join(" ").contains(verb)));
        // Help is given at the last word, and a mistake before it is reported first.
        let first =
            example[1..].iter().take_while(|word| !["|", ">", "&&"].contains(&word.as_str()));
        let program = if example[0] == "brine" { BRINE } else { BRINE_MINION };
        run(fleet.command(program).args(first).arg("--help"), "").ok().says("Usage:");
    }
}

#[test]
fn every_program_tells_its_version() {
    let (fleet, version) = (Fleet::new(), env!("CARGO_PKG_VERSION"));
    fleet.brine(&["links", "bin"]).ok();
    let (brine, key) = (BRINE.to_owned(), fleet.at("bin/salt-key"));
    for words in [&[&*brine][..], &[&brine, "module"], &[&key], &[BRINE_MINION]] {
        let ask = |flag| run(fleet.command(words[0]).args(&words[1..]).arg(flag), "").ok();
        assert_eq!(ask("--version").stdout, format!("brine {version}\n"));
        let report = ask("--versions-report").says(&format!("Brine: {version}\n"));
        assert_eq!(report.says("brine:files").says("system: Linux").stdout, ask("-V").stdout);
    }
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (fleet, _master, [_minion]) = Fleet::of(["web1"]);
    for (line, code) in [
        ("--help", 0),
        ("key --help", 0),
        ("--versions-report", 0),
        ("--no-such-flag", 64),
        ("web1 test.ping -v --summary --progress -l trace", 0),
        ("web1 test.ping --batch 1", 0),
        ("nobody test.ping", 2),
        ("key -L", 0),
        ("run", 0),
        ("run jobs.list_jobs --out=json", 0),
        ("run state.event", 0),
        ("call -c web1 test.ping -l trace", 0),
        ("module list", 0),
        ("module sync --to -", 1),
        ("doctor", 0),
        ("manual commands", 0),
        ("manual completions bash", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = fleet.command(BRINE);
        command.args(line.split(' ')).stdin(Stdio::null());
        let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        crate::harness::eventually(line, || {
            // An event stream finds out at its next event.
            fleet.brine(&["run", "event.send", "tick"]).ok();
            child.try_wait().unwrap().is_some()
        });
        assert_eq!(child.wait().unwrap().code(), Some(code), "{line}");
    }
}
