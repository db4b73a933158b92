//! The `ssh` driver, against OpenSSH.

use serde_json::json;

use super::Lab;
use crate::peers_ssh::Sshd;

#[test]
#[ignore = "needs root and OpenSSH"]
fn commands_run_on_the_host_and_values_stay_text() {
    let lab = Lab::new();
    let sshd = Sshd::start(&lab.fleet, "");
    lab.describe("box1", &format!("proxytype: ssh, {}", sshd.pillar(&lab.fleet)));
    let device = lab.serve("box1");
    let connection = device.result(&["cmd.run", "echo $SSH_CONNECTION"]);
    assert!(connection.as_str().unwrap().contains(&sshd.address.ip().to_string()));
    assert_eq!(device.result(&["grains.get", "kernel"]), "Linux");
    assert_eq!(device.result(&["grains.get", "os_family"]), "Debian");

    let failed = device.run(&["cmd.run_all", "cat; echo no >&2; exit 3", "stdin=yes"]);
    assert_ne!(failed.code, 0);
    assert_eq!(
        failed.json()["box1"],
        json!({"pid": null, "retcode": 3, "stdout": "yes", "stderr": "no"})
    );
    assert_eq!(device.result(&["cmd.retcode", "exit 4", "ignore_retcode=True"]), 4);

    let folder = "it's; $(a)\nfolder";
    lab.fleet.write(&format!("{folder}/inside"), "");
    let options = [&format!("cwd={}", lab.fleet.at(folder)), "env={A: '$(b); c'}"];
    assert_eq!(
        device.result(&[&["cmd.run", "ls; echo \"$A\""], &options[..]].concat()),
        "inside\n$(b); c"
    );
    assert_eq!(device.result(&["cmd.run", "echo $HOME;", "python_shell=False"]), "$HOME;");
    device.refuses(&["net.facts"], "ssh");
}
