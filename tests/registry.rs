//! Pushing, trusting, caching and withdrawing modules.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;

use brine_model::BootTime;
use brine_protocol::operator::{Push, Reply, Request};
use brine_registry::Digest;
use brine_wire::Transport;
use brine_wire::client::Dealer;

use crate::harness::guests::{GREETER, greeter_with, second_greeter, unfit};
use crate::harness::stand_in::{StandIn, job};
use crate::harness::{BRINE, Fleet, PATIENCE, eventually, run};

const SOCKET: &str = "master/var/run/brine/master/operator.ipc";

fn blob(role_folder: &str, component: &[u8]) -> String {
    format!("{role_folder}/modules/{}", Digest::of(component).to_hex())
}

#[test]
fn the_frozen_module_still_runs() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.push(GREETER, &[]).ok();
    assert_eq!(fleet.result("web1", &["greeter.hello", "007"]), "Hello, 007!");
    assert_eq!(fleet.result("web1", &["greeter.kernel"]), "Linux");
    fleet
        .brine(&["web1", "sys.doc", "greeter.hello"])
        .ok()
        .says("hello(name='world')")
        .says("Greet someone.");
}

#[tokio::test]
async fn an_unfit_module_is_refused_by_the_command_the_master_and_the_minion() {
    let fleet = Fleet::new();
    let master = fleet.master("");
    let before = fleet.brine(&["module", "history"]).ok().stdout;
    for (bytes, cause) in unfit() {
        fleet.push(&bytes, &[]).exits(1).says(cause);
        let push =
            Request::from(Push { component: bytes.into(), signatures: Vec::new(), staged: false });
        let mut socket = Dealer::connect_local(&fleet.path(SOCKET)).await.unwrap();
        socket.send(brine_value::to_msgpack(&push).unwrap()).unwrap();
        let reply: Reply<String> =
            brine_value::from_msgpack(&socket.receive().await.unwrap()).unwrap();
        assert!(
            matches!(reply, Reply::Refused(refusal) if refusal.message.contains(cause)),
            "{cause}"
        );
    }
    assert_eq!(fleet.brine(&["module", "history"]).ok().stdout, before);
    drop(master);

    let _minion = fleet.minion("web1", "");
    let mut careless = StandIn::meet(&fleet).await;
    let misnamed = (
        greeter_with(&[(r#""name":"greeter""#, r#""name":"another""#)]),
        "its manifest calls it another",
    );
    for (number, (bytes, cause)) in (1..).zip(unfit().into_iter().chain([misnamed])) {
        careless.offer(number, "greeter", &bytes).await;
        careless.send(&job("greeter.hello", &[]), number, BootTime::now() + PATIENCE).await;
        let said = careless.outcome(true).await.1.value.unpack().unwrap().to_string();
        assert!(said.contains("greeter@1 was refused") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_changed_byte_is_refused_and_pushing_again_mends_it() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    fleet.push(GREETER, &[]).ok();
    fleet.write(
        &blob("master/var/lib/brine/master", GREETER),
        greeter_with(&[("Hello, ", "Jello, ")]),
    );
    fleet
        .brine(&["web1", "greeter.hello"])
        .exits(1)
        .says("does not match the digest that was signed");
    eventually("the status to say so", || {
        fleet.brine(&["module", "status", "greeter"]).stdout.contains("refused: its content")
    });
    fleet.push(GREETER, &[]).ok();
    assert_eq!(fleet.result("web1", &["greeter.hello"]), "Hello, world!");
}

#[test]
fn push_shows_what_is_new_and_what_is_root_and_asks() {
    let fleet = Fleet::new();
    let _master = fleet.master("");
    fleet.push(GREETER, &[]).ok();
    let greedy = greeter_with(&[
        ("\"0.1.0\"", "\"0.3.0\""),
        ("\"read:/proc/sys/kernel/ostype\"", "\"read:/srv\",  \"call:cmd.run\"  "),
    ]);
    fleet.write("greedy.wasm", greedy);
    let push = |answer| run(fleet.command(BRINE).args(["module", "push", "greedy.wasm"]), answer);
    push("").exits(1).says("scripts can pass --yes");
    push("\n")
        .exits(1)
        .says("  read:/srv     new\n  call:cmd.run  new, amounts to root\nProceed? [N/y] ");
    assert!(!fleet.brine(&["module", "show", "greeter"]).ok().stdout.contains("0.3.0"));
    push("y\n").ok();
    fleet.brine(&["module", "list"]).ok().says("0.3.0");
    fleet
        .push(&greeter_with(&[("Hello, ", "Jello, ")]), &[])
        .exits(1)
        .says("greeter@0.1.0 already exists with other content");
}

#[test]
fn an_interrupted_push_leaves_the_registry_as_it_was() {
    let fleet = Fleet::new();
    let _master = fleet.master("");
    let state = || {
        (
            fleet.brine(&["module", "list"]).ok().stdout,
            fleet.path("master/var/lib/brine/master/modules").read_dir().unwrap().count(),
        )
    };
    let before = state();
    let push = Request::from(Push {
        component: GREETER.to_vec().into(),
        signatures: Vec::new(),
        staged: false,
    });
    let request = brine_value::to_msgpack(&push).unwrap();
    let frame = [
        &crate::wire::greeting_and_ready("DEALER")[..],
        &[2],
        &(request.len() as u64).to_be_bytes(),
        &request,
    ]
    .concat();
    let send = |bytes: &[u8]| {
        let mut socket = UnixStream::connect(fleet.path(SOCKET)).unwrap();
        socket.write_all(bytes).unwrap();
        socket.shutdown(std::net::Shutdown::Write).unwrap();
        std::io::copy(&mut socket, &mut std::io::sink()).unwrap();
    };
    send(&frame[..frame.len() - 1]);
    assert_eq!(state(), before);
    send(&frame);
    assert_ne!(state(), before);
}

#[test]
fn a_running_job_ends_on_its_version_and_an_absent_minion_catches_up() {
    let (fleet, mut master, [_web1, web2]) = Fleet::of(["web1", "web2"]);
    fleet.brine(&["*", "cmd.run", "true"]).ok();
    drop(web2);
    let running = fleet.start_job(&[
        "web1",
        "cmd.run,cmd.run",
        &fleet.gated_command(),
        ",",
        "echo still-cmd",
    ]);
    fleet.await_runs(1);
    // The greeter, under the name of a bundled module.
    fleet
        .push(&greeter_with(&[(r#""name":"greeter""#, r#""name":    "cmd""#)]), &[])
        .ok()
        .says("bundled with Brine");
    assert_eq!(fleet.result("web1", &["cmd.hello"]), "Hello, world!");
    fleet.write("go", "");
    fleet.await_state(&running, "web1", "done");
    fleet.brine(&["run", "jobs.lookup_jid", &running]).ok().says("still-cmd");

    // A start of the master installs the bundled modules again, beneath the operator's.
    master.stop(nix::sys::signal::Signal::SIGTERM);
    let _master = fleet.master("");
    let _web2 = fleet.minion("web2", "");
    assert_eq!(fleet.result("web2", &["cmd.hello"]), "Hello, world!");
    fleet.brine(&["module", "remove", "cmd"]).ok();
    assert_eq!(fleet.result("web2", &["cmd.run", "echo back"]), "back");
    fleet.brine(&["module", "gc"]).ok().says(&format!("Freed {} KB", GREETER.len() >> 10));
    fleet.brine(&["module", "gc"]).ok().says("Freed 0 KB");
}

#[test]
fn a_minion_that_lists_publishers_refuses_what_only_the_master_signed() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    let [team, vendor] = ["team.key", "vendor.key"]
        .map(|file| fleet.brine(&["module", "keygen", file]).ok().stdout.trim().to_owned());
    fleet.brine(&["module", "keygen", "team.key"]).exits(1);
    let _wary = fleet.minion(
        "wary",
        &format!("module_publishers:\n  {team}: ['test', 'sys']\n  {vendor}: ['greet*']"),
    );
    let _trusting = fleet.minion("trusting", "");
    ["wary", "trusting"].iter().for_each(|id| fleet.await_minion(id));
    let refuses = |function| {
        fleet.brine(&["wary", function]).exits(1).says("no key that this host trusts for that name")
    };

    refuses("test.ping");
    fleet.brine(&["module", "sign", "--bundled", "--key", "team.key"]).ok();
    fleet.result("wary", &["test.ping"]);
    refuses("grains.items");

    fleet.push(GREETER, &[]).ok();
    refuses("greeter.hello");
    fleet.write("pushed.wasm", second_greeter());
    fleet.brine(&["module", "sign", "pushed.wasm", "--key", "vendor.key"]).ok();
    fleet.push(&second_greeter(), &[]).ok().says(&format!("published by {vendor}"));
    assert_eq!(fleet.result("wary", &["greeter.hello"]), "Howdy, world!");
    fleet.push(GREETER, &[]).exits(1).says("has changed since it was signed");

    fleet.brine(&["module", "revoke", &vendor]).ok();
    refuses("greeter.hello");
    assert_eq!(fleet.result("trusting", &["greeter.hello"]), "Hello, world!");
    fleet.push(&second_greeter(), &[]).exits(1).says("has been revoked");
}

#[test]
fn modules_are_compiled_ahead_and_a_damaged_cache_heals() {
    let fleet = Fleet::new();
    let _master = fleet.master("auto_accept: True");
    // With the bundled ones out of the way, there is one module to wait for.
    let listing = fleet.brine(&["module", "list"]).ok().stdout;
    for line in listing.lines().skip(1) {
        fleet.brine(&["module", "remove", "--bundled", line.split(' ').next().unwrap()]).ok();
    }
    let options = format!(
        "module_prefetch: True\nmodule_cache_mb: 0\ncompiled_cache_dir: {}",
        fleet.at("compiled")
    );
    let await_ready = |version| {
        eventually("it to be ready", || {
            fleet
                .brine(&["module", "status"])
                .stdout
                .contains(&format!("greeter  {version}    ready"))
        });
    };
    let minion = fleet.minion("web1", &options);
    fleet.push(GREETER, &[]).ok();
    await_ready("0.1.0");
    drop(minion);

    let cached = fleet.path(&blob("web1/var/cache/brine/minion", GREETER));
    let compiled = fleet.path("compiled").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let compiled: Vec<_> = compiled.filter(|path| path.metadata().unwrap().len() > 1000).collect();
    assert_eq!(compiled.len(), 1);
    for path in [&cached, &compiled[0]] {
        let mut bytes = fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    let _minion = fleet.minion("web1", &options);
    assert_eq!(fleet.result("web1", &["greeter.hello"]), "Hello, world!");
    assert!(fs::read(&cached).unwrap() == GREETER);

    // Over its cap, the cache keeps only what is in use.
    fleet.push(&second_greeter(), &[]).ok();
    await_ready("0.2.0");
    assert!(!cached.exists() && !compiled[0].exists());
}

#[test]
#[ignore = "needs Debian's docker-registry"]
fn a_signed_module_travels_through_an_oci_registry() {
    let (fleet, _master, _minion) = Fleet::of(["web1"]);
    let address = fleet.port(25000);
    let storage = format!("storage: {{filesystem: {{rootdirectory: {}}}}}", fleet.at("oci"));
    fleet.write("oci.yml", format!("version: 0.1\n{storage}\nhttp: {{addr: '{address}'}}\n"));
    let _registry = crate::harness::Daemon::start(
        fleet.command("docker-registry").args(["serve", "oci.yml"]),
        fleet.path("oci.log"),
    );
    eventually("the registry to listen", || std::net::TcpStream::connect(address).is_ok());

    let publisher = fleet.brine(&["module", "keygen", "key"]).ok().stdout;
    fleet.write("built.wasm", GREETER);
    fleet.brine(&["module", "sign", "built.wasm", "--key", "key"]).ok();
    fleet
        .brine(&[
            "module",
            "push",
            "built.wasm",
            "--to",
            &format!("{address}/team/greeter"),
            "--plain-http",
        ])
        .ok();
    fleet.brine(&["module", "pull", &format!("{address}/team/greeter:0.1.0"), "--plain-http"]).ok();
    fleet
        .brine(&["module", "push", "greeter.wasm", "--yes"])
        .ok()
        .says(&format!("published by {publisher}"));
    assert_eq!(fleet.result("web1", &["greeter.hello"]), "Hello, world!");
}
