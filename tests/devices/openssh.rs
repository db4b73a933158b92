//! The same ways in, against OpenSSH.

use serde_json::json;

use super::Lab;
use crate::harness::{Daemon, eventually, run};
use crate::peers_ssh::{PASSWORD, Sshd};

const PING: &[&str] = &["test.ping"];

fn sh(lab: &Lab, script: &str) {
    run(lab.fleet.command("sh").args(["-ec", script]), "").ok();
}

#[test]
#[ignore = "needs root and OpenSSH"]
fn keys_of_every_kind_open_a_real_server() {
    let lab = Lab::new();
    sh(
        &lab,
        "ssh-keygen -q -t rsa -b 2048 -m PEM -N '' -f rsa
         ssh-keygen -q -t ecdsa -a 1 -N 'open sesame' -f ecdsa
         cat rsa.pub ecdsa.pub > authorized",
    );
    let sshd =
        Sshd::start(&lab.fleet, &format!("AuthorizedKeysFile {}", lab.fleet.at("authorized")));
    let device =
        |login: &str| format!("proxytype: ssh, {}, user: root, {login}", sshd.place(&lab.fleet));
    assert_eq!(lab.result(&device("key_file: rsa"), PING), true);
    assert_eq!(lab.result(&device("key_file: ecdsa, key_passphrase: open sesame"), PING), true);
    lab.refusal(&device("key_file: ecdsa"), PING, "is encrypted: set `key_passphrase`");
    lab.refusal(&device("key_file: ecdsa, key_passphrase: barley"), PING, "does not open the key");

    let mut agent = lab.fleet.command("ssh-agent");
    let _agent =
        Daemon::start(agent.args(["-D", "-a", &lab.fleet.at("own")]), lab.fleet.path("log"));
    eventually("the agent to listen", || lab.fleet.path("own").exists());
    lab.refusal(&device("agent_socket: own"), PING, "it holds no key");
    sh(&lab, "SSH_AUTH_SOCK=own ssh-add rsa");
    assert_eq!(lab.result(&device("agent_socket: own"), PING), true);
}

#[test]
#[ignore = "needs root, OpenSSH and openssl"]
fn a_password_opens_a_real_server_plainly_or_through_pam() {
    let lab = Lab::new();
    // Only the server's own namespace sees these.
    let accounts = format!(
        "echo \"root:$(openssl passwd -6 '{}'):19000:0:99999:7:::\" > /run/shadow
         mkdir /run/pam
         printf '%s required pam_unix.so nodelay\\n' auth account session > /run/pam/sshd
         mount --no-mtab --bind /run/shadow /etc/shadow
         mount --no-mtab --bind /run/pam /etc/pam.d",
        PASSWORD
    );
    for method in ["PasswordAuthentication yes", "KbdInteractiveAuthentication yes\nUsePAM yes"] {
        let sshd = Sshd::start_after(&lab.fleet, &accounts, method);
        let device = |login: &str| {
            format!("proxytype: ssh, {}, user: root, {login}", sshd.place(&lab.fleet))
        };
        assert_eq!(lab.result(&device(&format!("passwords: [old, '{PASSWORD}']")), PING), true);
        lab.refusal(&device("passwd: old"), PING, "rejected the user name or the password");
    }
}

#[test]
#[ignore = "needs root and OpenSSH"]
fn an_older_server_is_known_by_its_hashed_rsa_key() {
    let lab = Lab::new();
    sh(&lab, "ssh-keygen -q -t rsa -b 2048 -N '' -f rsa");
    let older = "KexAlgorithms diffie-hellman-group14-sha1\nCiphers aes128-ctr\nMACs hmac-sha1
                 HostKeyAlgorithms ssh-ed25519,ssh-rsa";
    let sshd = Sshd::start(&lab.fleet, &format!("HostKey {}\n{older}", lab.fleet.at("rsa")));
    let name = format!("[{}]:{}", sshd.address.ip(), sshd.address.port());
    sh(&lab, &format!("echo \"{name} $(cat rsa.pub)\" > hashed; ssh-keygen -H -f hashed"));
    assert!(lab.fleet.read("hashed").starts_with("|1|"));
    let device = format!(
        "proxytype: ssh, {}, optional_args: {{known_hosts: hashed}}",
        sshd.pillar(&lab.fleet)
    );
    assert_eq!(lab.result(&device, PING), true);

    let alien = Sshd::start(&lab.fleet, "Ciphers 3des-cbc");
    lab.refusal(&format!("proxytype: ssh, {}", alien.pillar(&lab.fleet)), PING, "3des-cbc");
}

#[test]
#[ignore = "needs root and OpenSSH"]
fn commands_shells_and_subsystems_work_through_a_real_jump_host() {
    let lab = Lab::new();
    lab.fleet.write("echo", "while read line; do printf '%s\\n>' \"$line\"; done");
    let sshd = Sshd::start(&lab.fleet, &format!("Subsystem echo sh {}", lab.fleet.at("echo")));
    let jump = Sshd::start(&lab.fleet, &format!("PermitOpen {}\nMaxSessions 0", sshd.address));
    let route = format!("{}, jump_host: {{ {} }}", sshd.pillar(&lab.fleet), jump.place(&lab.fleet));

    let call = ["cmd.run_all", "cat; seq 300000 | tail -n 200000 >&2; exit 4", "stdin=hello"];
    let mut ran = lab.visit(&format!("proxytype: ssh, {route}"), &call).json()["sw1"].take();
    assert_eq!(ran["stderr"].take().as_str().unwrap().lines().count(), 200_000);
    assert_eq!((&ran["stdout"], &ran["retcode"]), (&json!("hello"), &json!(4)));

    let _master = lab.master_with_probe();
    let device = format!("proxytype: probe, {route}");
    assert_eq!(lab.result(&device, &["probe.talk", "USER", "subsystem=echo"]), json!(["root\n>"]));
    lab.visit(&device, &["probe.talk", "stty size; exit"]).ok().says("1000 511");
    lab.refusal(&device, &["probe.talk", "subsystem=netconf"], "refused the SSH subsystem");
}
