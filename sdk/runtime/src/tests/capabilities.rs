//! Every capability but files, against the kit's scripts.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::time::Duration;

use crate::calls::Call;
use crate::fileserver::{self, Source};
use crate::minion::{self, Job};
use crate::process::{self, Command};
use crate::testing::{Host, exit};
use crate::{Context, Error, ErrorKind, Result, Value};
use crate::{config, grains, http, map, pillar, random, sockets, time};

#[crate::module(requests = [
    "run:systemctl is-active <unit>",
    "net:https://example.org",
    "net:tcp://db:5432",
    "grains:*",
    "pillar:app",
    "fileserver:app/*",
    "call:pkg.*",
    "minion:jobs",
    "minion:kill",
    "minion:set-grains",
])]
mod busy {
    pub fn nothing() {}
}

const STATUS: [&str; 3] = ["systemctl", "is-active", "web"];

fn status() -> Result<process::Output> {
    process::run(STATUS[0], STATUS[1..].iter().copied())
}

#[test]
fn commands_are_answered_in_turn() -> Result<()> {
    let host = Host::new(&busy::MODULE)
        .command(&STATUS, exit(3, "", "no such unit\n"))
        .command(&STATUS, "active");
    let failure = status()?.check().unwrap_err().to_string();
    assert_eq!(failure, "the program ended with status 3: no such unit");
    assert_eq!(status()?.check()?.stdout_text(), "active");
    let command = Command::new("systemctl").args(["is-active", "web"]);
    assert!(command.timeout(Duration::from_nanos(1)).run()?.success());
    assert_eq!(host.commands()[2].timeout_milliseconds, Some(1));
    assert_eq!(process::which("systemctl").unwrap(), "/usr/bin/systemctl");
    assert_eq!(process::which("ctl"), None);
    Ok(())
}

#[test]
#[should_panic(expected = "add it with Host::command")]
fn a_command_without_an_answer_fails_the_test() {
    let _host = Host::new(&busy::MODULE);
    let _ = status();
}

#[test]
#[should_panic(expected = "start with `let host")]
fn a_capability_without_a_host_fails_the_test() {
    let _ = status();
}

#[test]
fn what_is_not_requested_and_granted_is_refused() {
    let host = Host::new(&busy::MODULE).granted(&["grains:os", "config:*"]);
    let errors = [
        process::run("reboot", ["now"]).unwrap_err(),
        http::get("https://me@example.org:8443/a:b").unwrap_err(),
        sockets::udp("db", 5432, Duration::MAX).unwrap_err(),
        pillar::all().unwrap_err(),
        config::get::<Value>("id").unwrap_err(),
        fileserver::read("salt://top.sls").unwrap_err(),
        Call::new("cmd.run").reply().unwrap_err(),
        minion::modules().unwrap_err(),
        grains::get::<Value>("id").unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Denied));
    let missing = [
        "run:reboot ...",
        "net:https://example.org:8443",
        "net:udp://db:5432",
        "pillar:*",
        "config:id",
        "fileserver:top.sls",
        "call:cmd.run",
        "minion:modules",
        "grains:id",
    ];
    assert_eq!(host.refusals(), missing);
    let messages = [4, 8].map(|index| errors[index].to_string());
    assert_eq!(messages[0], "the module does not request \"config:id\"");
    assert_eq!(messages[1], "the module was not granted \"grains:id\"");
}

#[test]
fn http_carries_json_both_ways() -> Result<()> {
    let url = "https://example.org/hook";
    let host = Host::new(&busy::MODULE)
        .http_with_headers("POST", url, 201, &[("ETag", "7")], "[1, 2]")
        .http("GET", url, 404, "");
    let request = http::Request::new("POST", url).json(&map! { "a" => 1 })?;
    let response = request.send()?.check()?;
    assert_eq!(response.header("etag").unwrap(), "7");
    assert_eq!(response.json::<Vec<u8>>()?, [1, 2]);
    assert_eq!(host.requests()[0].body, br#"{"a":1}"#);
    let failure = http::get(url)?.check().unwrap_err().to_string();
    assert_eq!(failure, "the server answered with status 404");
    Ok(())
}

#[test]
fn a_connection_is_a_stream() -> Result<()> {
    let host = Host::new(&busy::MODULE).peer("tcp://db:5432", &[b"one ", b"two"]);
    let mut connection = sockets::tcp("db", 5432, Duration::from_secs(1))?;
    connection.send(b"hello")?;
    assert_eq!(connection.receive(2)?, b"on");
    let mut rest = String::new();
    connection.read_to_string(&mut rest)?;
    assert_eq!(rest, "e two");
    assert_eq!(host.sent("tcp://db:5432"), b"hello");
    Ok(())
}

#[test]
fn facts_are_typed_and_stay_out_of_errors() -> Result<()> {
    let _host = Host::new(&busy::MODULE).pillar("app:port", 80).pillar("app:token", "hunter2");
    assert_eq!(pillar::get("app:port")?, Some(80));
    assert_eq!(pillar::get::<u16>("app:none")?, None);
    let mismatch = pillar::get::<u16>("app:token").unwrap_err().to_string();
    assert_eq!(mismatch, "'app:token' in pillar does not fit the type u16");
    minion::set_grain("role", &"web".into())?;
    assert_eq!(grains::all()?, map! { "role" => "web" });
    minion::remove_grain("role")?;
    assert_eq!(grains::all()?, map! {});
    Ok(())
}

#[test]
fn a_url_names_a_file_and_perhaps_an_environment() -> Result<()> {
    let host = Host::new(&busy::MODULE)
        .served("salt://other/b", "")
        .served("salt://app/conf/a", "base")
        .served("salt://app/conf/a?saltenv=dev", "dev");
    assert_eq!(fileserver::read_to_string("salt:///app/conf/a")?, "base");
    let cached = Source::parse("salt://app/conf/a", "dev")?.cache()?;
    assert_eq!(host.content(&cached).unwrap(), "dev");
    let listing = fileserver::list("base", "")?;
    assert_eq!(listing.files, ["app/conf/a"]);
    assert_eq!(listing.directories, ["app", "app/conf"]);
    let kind = |url| fileserver::read(url).unwrap_err().kind();
    assert_eq!(kind("salt://app/b"), ErrorKind::NotFound);
    assert_eq!(kind("/app/conf/a"), ErrorKind::Invalid);
    Ok(())
}

#[test]
fn a_callee_that_fails_is_an_error() -> Result<()> {
    let host = Host::new(&busy::MODULE).function("pkg.version", "1.2").function_with_retcode(
        "pkg.version",
        "",
        2,
    );
    let call = Call::new("pkg.version").arg("vim").keyword("fresh", true);
    assert_eq!(call.run::<String>()?, "1.2");
    let failure = call.run::<String>().unwrap_err().to_string();
    assert_eq!(failure, "pkg.version failed with return code 2");
    assert_eq!(host.calls()[0], call);
    Ok(())
}

#[test]
fn jobs_are_listed_and_killed() -> Result<()> {
    let job = Job { jid: "1".into(), arguments: vec![120.into()], ..Job::default() };
    let _host = Host::new(&busy::MODULE).job(job.clone());
    assert_eq!(minion::jobs()?, [job]);
    assert_eq!([minion::kill("1")?, minion::kill("1")?], [true, false]);
    Ok(())
}

#[test]
fn sleeping_moves_the_clocks() {
    let host = Host::new(&busy::MODULE);
    let (start, hour) = (time::now(), Duration::from_secs(3600));
    time::sleep(hour);
    assert_eq!([time::now() - start, host.slept()], [hour; 2]);
}

#[test]
fn random_numbers_cover_their_range_and_no_more() {
    for max in [0, 1, 5, 8] {
        let seen: BTreeSet<_> = (0..200).map(|_| random::up_to(max)).collect();
        assert_eq!(seen, (0..=max).collect());
    }
}

#[test]
fn a_kind_survives_context_and_std_io() {
    let timeout = io::Error::from(Error::new(ErrorKind::TimedOut, "too slow"));
    let error = Err::<(), _>(timeout).context("asking").unwrap_err();
    assert_eq!(error, Error::new(ErrorKind::TimedOut, "asking: too slow"));
}
