//! Every way in over SSH, against a server in this process.

use russh::MethodKind::{KeyboardInteractive, Password, PublicKey};
use serde_json::json;

use super::{Lab, quiet_host};
use crate::peers_ssh::*;

const PING: &[&str] = &["test.ping"];

fn ssh(lab: &Lab, server: &Scripted, login: &str) -> String {
    format!("proxytype: ssh, {}, user: {USER}, {login}", server.place(&lab.fleet))
}

#[test]
fn a_password_is_sent_in_the_way_that_the_device_takes_it() {
    let lab = Lab::new();
    for method in [Password, KeyboardInteractive] {
        let server = Scripted::offering(&[method], quiet_host);
        let device = |login: &str| ssh(&lab, &server, login);
        assert_eq!(lab.result(&device(&format!("passwd: '{PASSWORD}'")), PING), true);
        let ran =
            lab.refusal(&device("passwd: n0t-it"), PING, "rejected the user name or the password");
        assert!(!format!("{ran:?}").contains("n0t-it"));
        lab.refusal(&device(""), PING, "has no `passwd`, `key_file` or `allow_agent` that fits");
    }
}

#[test]
fn only_a_question_for_the_password_is_answered() {
    let (lab, server) = (Lab::new(), Scripted::offering(&[KeyboardInteractive], quiet_host));
    let device = ssh(&lab, &server, &format!("username: other, passwd: '{PASSWORD}'"));
    lab.refusal(&device, PING, "Verification code:").says("which Brine cannot answer");
}

#[test]
fn a_login_has_only_so_many_rounds() {
    let (lab, server) = (Lab::new(), Scripted::offering(&[KeyboardInteractive], quiet_host));
    let device = |user| ssh(&lab, &server, &format!("username: {user}, passwd: unasked"));
    assert_eq!(lab.result(&device("rounds5"), PING), true);
    lab.refusal(&device("rounds6"), PING, "does not stop asking questions");
}

#[test]
fn a_key_comes_from_a_file_the_pillar_or_an_agent() {
    let (lab, server) = (Lab::new(), Scripted::offering(&[PublicKey], quiet_host));
    let device = |login: &str| ssh(&lab, &server, login);
    let good = key_file(&user_key());
    lab.fleet.write("home/saved", format!("\u{feff}{}", good.trim().replace('\n', " \r\n")));
    lab.fleet.write("home/.ssh/id_ed25519", &good);
    lab.fleet.write("wrong", key_file(&key(9)));
    lab.fleet.write("public", user_key().public_key().to_openssh().unwrap());
    for login in
        ["key_file: ~/saved", "optional_args: {use_keys: True}", &format!("private_key: {good:?}")]
    {
        assert_eq!(lab.result(&device(login), PING), true);
    }
    lab.refusal(&device("key_file: wrong"), PING, "rejected the user name or the key");
    lab.refusal(&device("key_file: public"), PING, "the key public is not a private key");
    lab.refusal(&device("key_file: absent"), PING, "cannot read the key absent");

    lab.refusal(&device("allow_agent: True"), PING, "cannot use the SSH agent");
    let _agent = agent_with(&lab.fleet.path("agent"), &[key(9), user_key()]);
    assert_eq!(lab.result(&device("allow_agent: True"), PING), true);
}

#[test]
fn a_host_key_must_be_known_or_new() {
    let (lab, server) = (Lab::new(), Scripted::start(quiet_host));
    let (host, port) = (server.address.ip(), server.address.port());
    let strict =
        format!("proxytype: ssh, host: {host}, port: {port}, user: {USER}, pass: '{PASSWORD}'");
    let lenient = format!("{strict}, host_key_policy: accept-new");
    lab.refusal(&strict, PING, "is not known (ssh-ed25519 SHA256:");

    lab.fleet.write("home/.ssh/known_hosts", known_hosts_line(server.address, key(9).public_key()));
    lab.refusal(&lenient, PING, "has changed").says("home/.ssh/known_hosts, line 1");
    assert_eq!(server.logins(), 0);

    lab.fleet.write("home/.ssh/known_hosts", "");
    assert_eq!(lab.result(&lenient, PING), true);
    assert_eq!(lab.result(&strict, PING), true);
    assert_eq!(lab.fleet.read("home/.ssh/known_hosts"), "");
}

#[test]
fn a_jump_host_is_checked_like_a_device() {
    let (lab, jump, server) =
        (Lab::new(), Scripted::start(quiet_host), Scripted::start(quiet_host));
    let through =
        |jump: &str| format!("proxytype: ssh, {}, jump_host: {jump}", server.pillar(&lab.fleet));
    let gate = format!("{{ {} }}", jump.pillar(&lab.fleet));
    assert_eq!(lab.result(&through(&gate), PING), true);
    assert_eq!((jump.logins(), server.logins()), (1, 1));

    lab.refusal(&through(&format!("'{}'", jump.address)), PING, "jump host: the host key");
    let without_password = format!("{{ {} }}", jump.place(&lab.fleet));
    lab.refusal(&through(&without_password), PING, "jump host: ").says("has no `passwd`");
    let closed = format!("{}, optional_args: {{port: 24023}}", through(&gate));
    lab.refusal(&closed, PING, &format!("jump host {} cannot reach", jump.address));
}

#[test]
fn a_command_has_input_two_outputs_a_status_and_a_bound() {
    let server = Scripted::start(|mut device| match device.asked.clone() {
        Asked::Exec(line) if line.contains("report") => {
            let input = device.line().unwrap();
            device.say(format!("{input} {PASSWORD}"));
            device.complain("careful");
            device.exit(3);
        }
        Asked::Exec(line) if line.contains("flood") => device.say(vec![b'x'; 2 << 20]),
        _ => device.exit(0),
    });
    let lab = Lab::new();
    let device = format!("proxytype: ssh, {}", server.pillar(&lab.fleet));
    let ran = lab.visit(&device, &["cmd.run_all", "report", "stdin=hello\n"]).json();
    let stdout = format!("hello {}", "*".repeat(PASSWORD.len()));
    assert_eq!(
        ran["sw1"],
        json!({"pid": null, "retcode": 3, "stdout": stdout, "stderr": "careful"})
    );

    let _master = lab.master();
    lab.fleet.brine(&["module", "limit", "ssh", "--output-mb", "1"]).ok();
    lab.refusal(&device, &["cmd.run", "flood"], "sent more than 1 MB");
}

#[test]
fn only_so_much_may_come_before_the_driver_reads() {
    let (lab, server) = (Lab::new(), Scripted::start(|mut device| device.say(vec![0; 17 << 20])));
    let _master = lab.master_with_probe();
    let device = format!("proxytype: probe, {}", server.pillar(&lab.fleet));
    let talk = ["probe.talk", "hi", &format!("subsystem={UNCONFIRMED}")];
    lab.refusal(&device, &talk, "sent more than 16 MB before the driver could read");
}

#[test]
fn credentials_go_in_and_do_not_come_back() {
    let (heard, lines) = std::sync::mpsc::channel();
    let server = Scripted::start(move |mut device| {
        while let Some(line) = device.line() {
            heard.send((device.asked.clone(), line.clone())).unwrap();
            format!("{line} by admin\n>").bytes().for_each(|byte| device.say([byte]));
        }
    });
    let lab = Lab::new();
    let _master = lab.master_with_probe();
    let device =
        format!("proxytype: probe, {}, secret: admin, vrf: blue", server.pillar(&lab.fleet));

    let answers = lab.result(&device, &["probe.talk", "USER PASSWORD", "SECRET", "show"]);
    let first = format!("{USER} {} by admin\n>", "*".repeat(PASSWORD.len()));
    // So plain a word is blanked only where it can be an echo.
    assert_eq!(answers, json!([first, "***** by *****\n>", "show by admin\n>"]));
    lab.result(&device, &["probe.talk", "hi", "subsystem=xml"]);
    let shell =
        [&format!("{USER} {PASSWORD}"), "admin", "show"].map(|line| (Asked::Shell, line.into()));
    let expected = [&shell[..], &[(Asked::Subsystem("xml".into()), "hi".into())]].concat();
    assert_eq!(lines.try_iter().collect::<Vec<_>>(), expected);

    let (host, port) = (server.address.ip(), server.address.port());
    let settings = json!({
        "proxytype": "probe", "host": host, "port": port, "vrf": "blue",
        "id": "sw1", "driver": "probe", "timeout": 60,
    });
    assert_eq!(lab.result(&device, &["probe.settings"]), settings);
}

/// Serves until the runtime is dropped.
fn agent_with(
    socket: &std::path::Path,
    keys: &[russh::keys::PrivateKey],
) -> tokio::runtime::Runtime {
    use russh::keys::agent::{client::AgentClient, server};
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let listener = tokio::net::UnixListener::bind(socket).unwrap();
        let clients = futures::stream::poll_fn(move |context| {
            listener.poll_accept(context).map(|accepted| Some(accepted.map(|(client, _)| client)))
        });
        tokio::spawn(server::serve(clients, ()));
        let mut agent = AgentClient::connect_uds(socket).await.unwrap();
        for key in keys {
            agent.add_identity(key, &[]).await.unwrap();
        }
    });
    runtime
}
