//! Programs: what they start with, and that none is left behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use brine_value::{Map, Value, map};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::harness::{Probe, eventually};

/// Leaves a second process in the group, and both pids in a file.
const FAMILY: &str = "sleep 100 & echo $$ $! > @/draft; mv @/draft @/pids; echo early; wait";

async fn stdout(probe: &Probe, arguments: Map) -> String {
    let output = probe.value("shell", arguments).await;
    output.get("stdout").unwrap().to_string()
}

async fn pids(probe: &Probe) -> Vec<String> {
    let pids = eventually(|| fs::read_to_string(probe.path("@/pids")).ok()).await;
    pids.split_whitespace().map(str::to_owned).collect()
}

/// Our own child must be reaped; an orphan is for init to reap.
async fn family_ends(probe: &Probe) {
    let pids = pids(probe).await;
    let state = |pid: &str| fs::read_to_string(format!("/proc/{pid}/stat")).ok();
    let ended = || state(&pids[0]).is_none() && state(&pids[1]).is_none_or(|it| it.contains(") Z"));
    eventually(|| ended().then_some(())).await;
}

#[tokio::test]
async fn a_rule_fixes_the_program_and_its_arguments() {
    let probe = Probe::granted(&["run:echo <word>"]);
    let echo = |args: &[&str]| map! { "program" => "echo", "args" => args.to_vec() };
    assert_eq!(probe.value("run", echo(&["$HOME; *"])).await, "$HOME; *\n".into());
    assert_eq!(probe.needs("run:echo ...", "run", echo(&["-n"])).await, "".into());
    assert!(!probe.error("run", echo(&["two", "hunter2"])).await.contains("hunter2"));
    probe.needs("run:true", "run", map! { "program" => "true" }).await;
    probe.needs("run:sh ...", "spawn", map! { "script" => ":" }).await;
}

#[tokio::test]
async fn the_environment_is_bare_unless_a_rule_allows_more() {
    let probe = Probe::granted(&["run:sh ..."]);
    let script = "echo $LC_ALL,$CARGO_PKG_NAME,$EXTRA";
    assert_eq!(stdout(&probe, map! { "script" => script }).await, "C,,\n");
    let extra = map! { "script" => script, "EXTRA" => "x" };
    let output = probe.needs("run:EXTRA=* sh ...", "shell", extra).await;
    assert_eq!(output.get("stdout"), Some(&"C,,x\n".into()));
    let inherit = map! { "script" => "echo $CARGO_PKG_NAME", "inherit" => true };
    let output = probe.needs("run:*", "shell", inherit).await;
    assert_eq!(output.get("stdout"), Some(&"brine-engine\n".into()));
}

#[tokio::test]
async fn a_modules_own_path_does_not_choose_the_program() {
    let probe = Probe::granted(&["run:PATH=* sh ..."]);
    probe.put("@/bin/sh", "#!/bin/sh\necho impostor\n");
    fs::set_permissions(probe.path("@/bin/sh"), fs::Permissions::from_mode(0o755)).unwrap();
    let arguments = map! { "script" => "echo real", "PATH" => "@/bin", "cwd" => "@/bin" };
    assert_eq!(stdout(&probe, arguments).await, "real\n");

    let which = |name| probe.value("which", map! { "name" => name });
    assert!(which("sh").await.to_string().ends_with("bin/sh"));
    assert_eq!(which("no-such-program").await, Value::Null);
    assert_eq!(which("@/bin/sh").await, Value::Null);
}

#[tokio::test]
async fn a_program_gets_its_folder_umask_and_input() {
    let probe = Probe::granted(&["run:*"]);
    probe.put("@/here/file", "");
    // More than a pipe holds, in both directions at once.
    let input = "x".repeat(300_000);
    let arguments = map! {
        "script" => "ls; umask; cat", "cwd" => "@/here", "umask" => 0o027, "stdin" => input.clone(),
    };
    assert!(stdout(&probe, arguments).await == format!("file\n0027\n{input}"));
    assert_eq!(stdout(&probe, map! { "script" => "echo deaf", "stdin" => input }).await, "deaf\n");
}

#[tokio::test]
async fn the_outcome_has_the_status_and_both_outputs() {
    let probe = Probe::granted(&["run:*"]);
    let outcome = |status, stdout, stderr| {
        map! { "status" => status, "timed_out" => false, "stdout" => stdout, "stderr" => stderr }
    };
    let script = "echo a; echo b >&2; echo c; exit 3";
    let cases = [
        (map! { "script" => script }, outcome(3, "a\nc\n", "b\n")),
        (map! { "script" => script, "merge" => true }, outcome(3, "a\nb\nc\n", "")),
        (map! { "script" => "kill -TERM $$" }, outcome(-15, "", "")),
    ];
    for (arguments, expected) in cases {
        assert_eq!(probe.value("shell", arguments).await, expected.into());
    }
}

#[tokio::test]
async fn what_cannot_start_says_why() {
    let probe = Probe::granted(&["run:*"]);
    let missing = probe.error("run", map! { "program" => "no-such-program" }).await;
    assert_eq!(missing, "no-such-program: no such program");
    let cases = [
        ("cwd", "@/missing", "working directory"),
        ("user", "no-such-user", "there is no user"),
        ("group", "no-such-group", "there is no group"),
        ("A=B", "c", "a variable's name"),
        ("A", "\0", "nul byte"),
    ];
    for (option, value, cause) in cases {
        let message = probe.error("shell", map! { "script" => ":", option => value }).await;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_timeout_kills_the_group_and_keeps_the_output() {
    let probe = Probe::granted(&["run:*"]);
    let output = probe.value("shell", map! { "script" => FAMILY, "timeout_ms" => 2000 }).await;
    let expected =
        map! { "status" => -9, "timed_out" => true, "stdout" => "early\n", "stderr" => "" };
    assert_eq!(output, expected.into());
    family_ends(&probe).await;
}

#[tokio::test]
async fn cancelling_kills_the_group() {
    let probe = Probe::granted(&["run:*"]);
    tokio::select! {
        ended = probe.call("shell", map! { "script" => FAMILY }) => panic!("{ended:?}"),
        _ = pids(&probe) => family_ends(&probe).await,
    }
}

#[tokio::test]
async fn too_much_output_kills_the_group() {
    let mut probe = Probe::granted(&["run:*"]);
    probe.limits.output_mb = 1;
    let message = probe.error("shell", map! { "script" => FAMILY.replace("wait", "yes") }).await;
    assert_eq!(message, "sh: its output is larger than 1 MB (limit `output_mb`)");
    family_ends(&probe).await;
}

#[tokio::test]
async fn a_daemon_that_keeps_the_pipe_lives_on_and_may_write() {
    let probe = Probe::granted(&["run:*"]);
    let script = "(for i in $(seq 6000); do [ -e @/go ] && break; sleep 0.01; done
                   echo late; echo > @/alive) & echo started";
    assert_eq!(stdout(&probe, map! { "script" => script }).await, "started\n");
    probe.put("@/go", "");
    eventually(|| probe.path("@/alive").exists().then_some(())).await;
}

#[tokio::test]
async fn a_spawned_program_outlives_the_call_and_is_reaped() {
    let probe = Probe::granted(&["run:*"]);
    let script = "cat > @/draft; mv @/draft @/pids; exec sleep 100";
    let pid = probe.value("spawn", map! { "script" => script, "stdin" => "fed" }).await;
    assert_eq!(pids(&probe).await, ["fed"]);
    kill(Pid::from_raw(pid.as_i64().unwrap() as i32), Signal::SIGKILL).unwrap();
    eventually(|| (!Path::new(&format!("/proc/{pid}")).exists()).then_some(())).await;
}

#[tokio::test]
async fn a_spawned_program_meets_its_timeout() {
    let probe = Probe::granted(&["run:*"]);
    probe.value("spawn", map! { "script" => FAMILY, "timeout_ms" => 2000 }).await;
    family_ends(&probe).await;
}

#[tokio::test]
async fn a_program_gets_no_descriptor_but_its_own_three() {
    let probe = Probe::granted(&["run:*"]);
    let listing =
        probe.value("run", map! { "program" => "ls", "args" => vec!["/proc/self/fd"] }).await;
    // The fourth is the one that `ls` reads the folder with.
    assert_eq!(listing, "0\n1\n2\n3\n".into());
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_program_can_run_as_another_user_and_group() {
    let probe = Probe::granted(&["run:*"]);
    let script = "echo $USER $(id -un) $(id -G)";
    let own_groups = stdout(&probe, map! { "script" => "id -G nobody" }).await;
    let as_nobody = stdout(&probe, map! { "script" => script, "user" => "nobody" }).await;
    assert_eq!(as_nobody, format!("nobody nobody {own_groups}"));
    let with_group = map! { "script" => script, "user" => "nobody", "group" => "4242" };
    assert_eq!(stdout(&probe, with_group).await, format!("nobody nobody 4242 {own_groups}"));
}
