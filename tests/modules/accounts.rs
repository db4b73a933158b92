//! `user`, `group` and `hosts`, with the real tools on a throwaway machine.

use serde_json::json;

use crate::harness::Machine;

#[test]
#[ignore = "needs root"]
fn a_user_is_added_changed_and_deleted() {
    let machine = Machine::new("");
    let does = |call: &[&str]| assert_eq!(machine.result(call), true, "{call:?}");
    does(&["group.add", "brine-a", "58001"]);
    does(&["group.add", "brine-b", "system=True"]);
    does(&["user.add", "brine-u", "58002", "groups=[brine-a]", "fullname=-R", "roomnumber=007"]);
    let entry = machine.sh("getent passwd brine-u; test -d /home/brine-u");
    assert!(entry.starts_with("brine-u:x:58002:58002:-R,007:/home/brine-u:"), "{entry}");
    let again = machine.call(&["user.add", "brine-u"]).exits(1).says("already exists");
    assert_eq!(again.json()["local"], false);

    does(&["user.chfullname", "brine-u", "Zoë Ω"]);
    does(&["user.chother", "brine-u", "a,b"]);
    does(&["user.chshell", "brine-u", "/bin/false"]);
    does(&["user.chuid", "brine-u", "58003"]);
    does(&["user.chgid", "brine-u", "58001"]);
    does(&["user.chhome", "brine-u", "/home/brine-moved", "persist=True"]);
    does(&["user.chgroups", "brine-u", "brine-b", "append=True"]);
    does(&["user.rename", "brine-u", "brine-v"]);
    let expected = json!({
        "name": "brine-v", "passwd": "x", "uid": 58003, "gid": 58001, "groups": ["brine-a", "brine-b"],
        "home": "/home/brine-moved", "shell": "/bin/false",
        "fullname": "Zoë Ω", "roomnumber": "007", "workphone": "", "homephone": "", "other": "a,b",
    });
    assert_eq!(machine.result(&["user.info", "brine-v"]), expected);
    does(&["user.chgroups", "brine-v", "[]"]);
    assert_eq!(machine.result(&["user.list_groups", "brine-v"]), json!(["brine-a"]));

    machine.sh("test -d /home/brine-moved; test ! -e /home/brine-u");
    does(&["user.delete", "brine-v", "remove=True"]);
    machine.sh("test ! -e /home/brine-moved; ! getent passwd brine-v");
    machine.call(&["user.chshell", "brine-v", "/bin/sh"]).exits(1).says("does not exist");
}

#[test]
#[ignore = "needs root"]
fn a_group_gains_and_loses_members() {
    let machine = Machine::new("");
    let entry_after = |call: &[&str]| {
        assert_eq!(machine.result(call), true, "{call:?}");
        machine.sh("getent group brine-g || true").trim().to_owned()
    };
    assert_eq!(entry_after(&["group.add", "brine-g", "gid=58001"]), "brine-g:x:58001:");
    assert_eq!(
        entry_after(&["group.members", "brine-g", "bin,daemon"]),
        "brine-g:x:58001:bin,daemon"
    );
    assert_eq!(entry_after(&["group.deluser", "brine-g", "bin"]), "brine-g:x:58001:daemon");
    assert_eq!(entry_after(&["group.deluser", "brine-g", "bin"]), "brine-g:x:58001:daemon");
    assert_eq!(entry_after(&["group.adduser", "brine-g", "bin"]), "brine-g:x:58001:daemon,bin");
    assert_eq!(entry_after(&["group.members", "brine-g", "[]"]), "brine-g:x:58001:");
    assert_eq!(entry_after(&["group.chgid", "brine-g", "58002"]), "brine-g:x:58002:");
    assert_eq!(entry_after(&["group.delete", "brine-g"]), "");
    machine.call(&["group.delete", "brine-g"]).exits(1).says("does not exist");
}

#[test]
#[ignore = "needs root"]
fn another_root_is_changed_in_place_of_this_one() {
    let machine = Machine::new("");
    machine.sh("mkdir -p image/etc; cd image/etc; touch passwd group shadow gshadow login.defs");
    let root = format!("root={}", machine.fleet.at("image"));
    machine.result(&["group.add", "brine-u", "58001", &root]);
    machine.result(&["user.add", "brine-u", "groups=brine-u", "createhome=False", &root]);
    machine.result(&["user.chshell", "brine-u", "/bin/false", &root]);
    let user = machine.result(&["user.info", "brine-u", &root]);
    assert_eq!((&user["gid"], &user["shell"]), (&json!(58001), &json!("/bin/false")));
    machine.sh("! grep brine-u /etc/passwd /etc/group");
}

#[test]
#[ignore = "needs root"]
fn a_bad_word_changes_nothing() {
    let machine = Machine::new("");
    let files = || machine.sh("cat /etc/passwd /etc/group /etc/hosts");
    let before = files();
    for (call, cause) in [
        (&["user.add", "name=--help"][..], "cannot be a user's"),
        (&["user.chfullname", "daemon", "a\nb"], "control character"),
        (&["user.add", "brine-u", "fullname=Doe, J"], "has a comma"),
        (&["user.add", "brine-u", "groups=brine-absent"], "does not exist"),
        (&["user.add", "brine-u", "local=True"], "not supported"),
        (&["group.adduser", "daemon", "username=--help"], "cannot be a user's"),
        (&["hosts.add_host", "192.0.2.1", "a\n192.0.2.2 b"], "line break"),
    ] {
        machine.call(call).exits(1).says(cause);
    }
    assert_eq!(files(), before);
}

#[test]
#[ignore = "needs root"]
fn the_hosts_file_is_edited_even_as_a_mount_point() {
    let machine = Machine::new("");
    machine
        .sh(r"printf '# ours\r\n127.0.0.1 localhost # me\r\n' > /etc/hosts; chmod 640 /etc/hosts");
    machine.result(&["hosts.add_host", "192.0.2.1", "db.brine.test"]);
    assert!(machine.sh("getent hosts db.brine.test").starts_with("192.0.2.1"));
    assert_eq!(machine.sh("stat -c %a /etc/hosts"), "640\n");

    // As in a container.
    machine.sh("cp /etc/hosts hosts; mount --bind hosts /etc/hosts");
    machine.result(&["hosts.set_host", "127.0.0.1", "localhost 007"]);
    machine.result(&["hosts.rm_host", "192.0.2.1", "db.brine.test"]);
    assert_eq!(machine.fleet.read("hosts"), "# ours\r\n127.0.0.1 localhost 007 # me\r\n");
}
