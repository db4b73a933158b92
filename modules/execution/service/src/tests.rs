//! What needs a running systemd, with its answers in the forms of systemctl(1).

use brine_sdk::process::Output;
use brine_sdk::testing::{Host, exit};
use brine_sdk::{Value, map};

use crate::service;

/// A host that answers `systemctl` with these arguments.
fn systemd<const N: usize>(answers: [(&str, Output); N]) -> Host {
    let answer = |host: Host, (arguments, output): (&str, Output)| {
        let line = format!("systemctl {arguments}");
        host.command(&line.split(' ').collect::<Vec<_>>(), output)
    };
    answers.into_iter().fold(Host::new(&service::MODULE), answer)
}

fn verbs(host: &Host) -> Vec<String> {
    let commands = host.commands().into_iter();
    commands.map(|command| command.arguments[0].clone()).collect()
}

#[test]
fn a_changed_unit_file_is_read_before_a_start() {
    let host = systemd([
        ("unmask -- app-1.2.service", "".into()),
        ("show --property=NeedDaemonReload --value -- app-1.2.service", "yes\n".into()),
        ("daemon-reload", "".into()),
        ("start -- app-1.2.service", "".into()),
    ]);
    assert_eq!(service::start("app-1.2", false, true, false), Ok(true));
    assert_eq!(verbs(&host), ["unmask", "show", "daemon-reload", "start"]);
}

#[test]
fn the_minion_does_not_wait_for_its_own_restart() {
    let host = systemd([
        ("show --property=NeedDaemonReload --value -- brine-minion.service", "no\n".into()),
        ("restart --no-block -- brine-minion.service", "".into()),
    ]);
    assert_eq!(service::restart("brine-minion", None, false, false), Ok(true));
    assert_eq!(verbs(&host), ["show", "restart"]);
}

#[test]
fn a_failure_names_its_cause() {
    let complaint = "Unit --all.service not found.";
    let host = systemd([
        ("show --property=NeedDaemonReload --value -- --all.service", "no\n".into()),
        ("reload -- --all.service", exit(5, "", complaint)),
        ("stop -- --all.service", exit(5, "", complaint)),
    ]);
    let error = service::reload("--all", false, false, false).unwrap_err();
    assert_eq!(error.to_string(), complaint);
    assert_eq!(service::stop("--all", None), Ok(false));
    assert!(host.retcode() == 1 && host.log()[0].contains(complaint));
}

#[test]
fn status_tells_stopped_from_unknown() {
    let files = "web.service disabled enabled\nwebsocket.service enabled enabled\n\
                 web@.service indirect enabled\ndb.service enabled enabled\n";
    let units = "web@1.service loaded active running Web 1\nweb.service loaded failed failed Web\n\
                 websocket.service loaded active exited Setup\n";
    let _host = systemd([
        ("is-active -- websocket.service", "active\n".into()),
        ("is-active -- db.timer", exit(3, "inactive\n", "")),
        ("is-active -- db.service", exit(1, "", "Failed to connect to bus: Host is down\n")),
        ("list-unit-files --full --no-legend", files.into()),
        ("list-units --plain --full --no-legend", units.into()),
    ]);
    assert_eq!(service::status("websocket", None), Ok(true.into()));
    assert_eq!(service::status("db.timer", None), Ok(false.into()));
    assert!(service::status("db", None).unwrap_err().to_string().contains("Host is down"));
    let expected = map! { "web" => false, "web@" => false, "web@1" => true, "websocket" => true };
    assert_eq!(service::status("web*", None), Ok(expected.into()));
    assert_eq!(Vec::from_iter(service::get_running().unwrap()), ["web@1"]);
}

#[test]
fn an_alias_is_as_enabled_as_its_unit() {
    let _host = systemd([
        ("is-enabled -- sshd.service", "alias\n".into()),
        ("show --property=Id --value -- sshd.service", "ssh.service\n".into()),
        ("is-enabled -- ssh.service", exit(1, "disabled\n", "")),
        ("show --property=LoadState --value -- no.service", "not-found\n".into()),
    ]);
    assert_eq!(service::enabled("sshd", None), Ok(false));
    assert_eq!(service::missing("no"), Ok(true));
}

#[test]
fn properties_keep_their_structure() {
    let properties = "After=a.target b.socket\nEnvironment=A=1\n\
                      ExecStart={ path=/bin/app ; argv[]=/bin/app --port=80 ${X} ; pid=0 }\n";
    let _host = systemd([("show -- app.service", properties.into())]);
    let expected = map! {
        "After" => Value::from(vec!["a.target", "b.socket"]),
        "Environment" => "A=1",
        "ExecStart" => map! { "path" => "/bin/app", "argv[]" => "/bin/app --port=80 ${X}", "pid" => "0" },
    };
    assert_eq!(service::show("app", None), Ok(expected));
}
