//! Each kind of roster, as people write and save it.

use std::path::Path;

use brine_value::{Map, Value};

use crate::{Result, Roster};

const FILE: &str = "edge1:\n  host: 192.0.2.1\n  grains: {role: router}\n{% for n in (1, 2) %}\nleaf{{ n }}:\n{% endfor %}\n";

const INI: &str = "\
; The lab.
console:2222

[spines]  # two of them
spine[01:02] ansible_user=admin ansible_password=0123 grains=\"{'tier': 1}\"

[leaves]
leaf-[a:c:2] ansible_host=192.0.2.7 # shared

[fabric:children]
spines
leaves

[fabric:vars]
ansible_network_os = arista.eos.eos
site='ams 1'

[leaves:vars]
site=fra

[all:vars]
site=none
timeout=30
";

const YAML: &str = "\
all:
  vars: {site: none, timeout: 30}
  hosts:
    console:2222:
  children:
    spines:
      hosts:
        spine[01:02]: {ansible_user: admin, ansible_password: '0123', grains: {tier: 1}}
    fabric:
      vars: {ansible_network_os: arista.eos.eos, site: ams 1}
      children:
        spines:
        leaves:
          vars: {site: fra}
          hosts:
            leaf-[a:c:2]: {ansible_host: 192.0.2.7}
";

type Reader = fn(&Path) -> Result<Roster>;
const AS_FILE: Reader = |path| Roster::from_file(path, &Value::Null);
const AS_ANSIBLE: Reader = Roster::from_ansible;

fn yaml(text: &str) -> Map {
    brine_yaml::load(text).unwrap().as_map().unwrap().clone()
}

fn read_beside(
    reader: Reader,
    content: impl AsRef<[u8]>,
    others: &[(&str, &str)],
) -> Result<Roster> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("roster"), content).unwrap();
    for (name, text) in others {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    reader(&folder.path().join("roster"))
}

fn read(reader: Reader, content: impl AsRef<[u8]>) -> Result<Roster> {
    read_beside(reader, content, &[])
}

fn ids(roster: &Roster) -> Vec<&str> {
    roster.devices.keys().map(|id| id.as_str()).collect()
}

#[test]
fn a_file_goes_through_jinja() {
    let text = format!("{FILE}{{% include 'more' %}}");
    let more = "fw: {port: {{ salt['environ.get']('NO_SUCH_VARIABLE', 830) }} }";
    let roster = read_beside(AS_FILE, text, &[("more", more)]).unwrap();
    assert_eq!(ids(&roster), ["edge1", "leaf1", "leaf2", "fw"]);
    assert_eq!(roster.devices["edge1"].grains, yaml("role: router"));
    assert_eq!(roster.devices["fw"].proxy, yaml("port: 830"));
}

#[test]
fn a_pillar_lists_devices() {
    let read = |text| Roster::from_pillar(&yaml(text).into(), "devices");
    let roster = read("devices: [{name: a, port: 1}, {id: b, name: other}, c]").unwrap();
    assert_eq!((ids(&roster), &roster.devices["a"].proxy), (vec!["a", "b", "c"], &yaml("port: 1")));
    let error = |text| read(text).unwrap_err().to_string();
    assert_eq!(error("devices: [a, a]"), "entry 2 of `devices`: the device a is listed twice");
    assert_eq!(error("devices: [port: 1]"), "entry 1 of `devices`: it needs a `name` or an `id`");
    assert_eq!(error("hosts: []"), "it has no key `devices`");
}

#[test]
fn an_inventory_means_the_same_in_ini_and_yaml() {
    let roster = read(AS_ANSIBLE, INI).unwrap();
    assert_eq!(roster, read(AS_ANSIBLE, YAML).unwrap());
    assert_eq!(ids(&roster), ["console", "spine01", "spine02", "leaf-a", "leaf-c"]);
    let sizes = ["all", "ungrouped", "fabric", "leaves"].map(|group| roster.groups[group].len());
    assert_eq!(sizes, [5, 1, 4, 2]);
    assert_eq!(roster.devices["spine02"].grains, yaml("tier: 1"));

    let proxy = |id: &str, pillar| {
        let mut pillar = yaml(pillar);
        roster.devices[id].apply_to(&mut pillar);
        pillar["proxy"].as_map().unwrap().clone()
    };
    assert_eq!(
        proxy("spine01", "{}"),
        yaml(
            "{proxytype: eos, host: spine01, username: admin, passwd: '0123', site: ams 1, timeout: 30}"
        )
    );
    assert_eq!(
        proxy("leaf-a", "proxy: {proxytype: dummy, host: old}"),
        yaml("{proxytype: dummy, host: 192.0.2.7, site: fra, timeout: 30}")
    );
    assert_eq!(
        proxy("console", "proxy: {fqdn: c}"),
        yaml("{fqdn: c, port: 2222, site: none, timeout: 30}")
    );
}

#[test]
fn files_of_variables_take_ansibles_order() {
    let files = [
        ("group_vars/all.yml", "{a: file, b: file}"),
        ("group_vars/g/one.yaml", "c: group"),
        ("host_vars/h.example.net", "d: host"),
    ];
    let text = "[g]\nh.example.net b=line d=line\n[g:vars]\na=inventory\nc=inventory";
    let roster = read_beside(AS_ANSIBLE, text, &files).unwrap();
    assert_eq!(roster.devices[0].proxy, yaml("{a: file, b: line, c: group, d: host}"));

    let listed = r#"{"_meta": {"hostvars": {"h": {"ansible_port": 22}}}, "g": {"hosts": ["h"]}}"#;
    let roster = read(AS_ANSIBLE, listed).unwrap();
    assert_eq!((roster.groups["g"].len(), &roster.devices["h"].proxy), (1, &yaml("port: 22")));
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for (reader, text) in [(AS_FILE, FILE), (AS_ANSIBLE, INI), (AS_ANSIBLE, YAML)] {
        let marked = format!("\u{feff}{text}");
        let saved: [Vec<u8>; 6] = [
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "  \n\n").into(),
            text.trim_end().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.into(),
        ];
        for bytes in saved {
            assert_eq!(read(reader, bytes).unwrap(), read(reader, text).unwrap());
        }
    }
}

#[test]
fn a_fault_is_named_and_no_value_is() {
    let faults = [
        (AS_FILE, "a:\n  passwd: s3cret\na:", "roster:3: invalid YAML: this key is already"),
        (AS_FILE, "a:\npasswd: s3cret", "roster:2: `passwd` is an option; indent it"),
        (AS_FILE, "a:\n  passwd:s3cret", "roster:1: a must have options as `name: value`"),
        (AS_FILE, "a:\nb: {grains: [s3cret]}", "roster:2: b: `grains` must be a mapping"),
        (AS_FILE, "007:", "reads as 7 is an integer to YAML; put it in quotes"),
        (AS_FILE, "core switch:", "\"core switch\" is no minion id"),
        (AS_FILE, "- a\n- b", "expected a line `ID:` for each device"),
        (AS_FILE, "a:\n{{ nope }}:", "roster:2: "),
        (AS_FILE, YAML, "--roster ansible"),
        (AS_FILE, INI, "--roster ansible"),
        (AS_ANSIBLE, FILE, "roster:4: invalid YAML"),
        (AS_ANSIBLE, "a: {host: s3cret}", "a: host: a group has only `hosts`"),
        (
            AS_ANSIBLE,
            "a ansible_password s3cret",
            "roster:1: expected a host, and then only name=value",
        ),
        (AS_ANSIBLE, "[g]\nansible_password=s3cret", "roster:2: expected a host's name first"),
        (AS_ANSIBLE, "a x='s3cret", "a quote is not closed"),
        (AS_ANSIBLE, "a x=1\u{a0}y=s3cret", "no-break space"),
        (AS_ANSIBLE, "a,b", "is no minion id"),
        (AS_ANSIBLE, "[g]\na\n[h:vars]", "roster:3: there is no group [h]"),
        (AS_ANSIBLE, "[g:children]\nh\n[h:children]\ng", "hold each other"),
        (AS_ANSIBLE, "[g:var]", "expected [GROUP], [GROUP:children] or [GROUP:vars]"),
        (AS_ANSIBLE, "[g\na", "lacks its `]`"),
        (AS_ANSIBLE, "a[1-5]", "[1-5] is no range"),
        (AS_ANSIBLE, "a[5:1]", "ends before it begins"),
        (AS_ANSIBLE, "a ansible_password='{{ s3cret }}'", "a: `ansible_password` is a template"),
        (AS_ANSIBLE, "#!/bin/sh", "scripts are not run"),
    ];
    for (reader, text, cause) in faults {
        let said = read(reader, text).expect_err(text).to_string();
        assert!(said.contains(cause) && !said.contains("s3cret"), "{text}: {said}");
    }
}

#[test]
fn a_roster_past_a_limit_is_refused() {
    let chain = |depth| {
        String::from_iter((1..depth).map(|n| format!("[g{n}:children]\ng{}\n", n + 1)))
            + &format!("[g{depth}]")
    };
    read(AS_ANSIBLE, chain(32)).unwrap();
    let long = "x".repeat(1 << 20);
    let aliases = (1..6).map(|n| format!(", &a{n} [{}]", format!("*a{}, ", n - 1).repeat(4)));
    let multiplied = format!("v=[&a0 {}{}]\n", &long[..20_000], String::from_iter(aliases));
    for (text, cause) in [
        (" ".repeat(brine_yaml::MAX_BYTES + 1), "larger than 16 MiB"),
        ("a[1:999][1:99999999999]".into(), "limited to 100000 devices"),
        ("a[1:100000]\nb".into(), "limited to 100000 devices"),
        ("a[0:0]".repeat(86), "this is no host's name"),
        (chain(33), "nest more than 32 deep"),
        (format!("a[1:600] v={long}"), "larger than 512 MiB"),
        (format!("a[1:600]\n[all:vars]\nansible_v={long}"), "larger than 512 MiB"),
        (format!("[all:vars]\n{}", multiplied.repeat(30)), "larger than 512 MiB"),
    ] {
        let said = read(AS_ANSIBLE, text).expect_err(cause).to_string();
        assert!(said.contains(cause), "{cause}: {said}");
    }
    let devices: Value = (0..=crate::MAX_DEVICES).collect();
    let said = Roster::from_pillar(&brine_value::map! { "devices" => devices }.into(), "devices");
    assert!(said.err().unwrap().to_string().contains("limited to 100000 devices"));
}

#[test]
fn no_damage_to_a_roster_panics() {
    let (mut random, folder) = (fastrand::Rng::with_seed(5), tempfile::tempdir().unwrap());
    let path = folder.path().join("roster");
    for (reader, text) in [(AS_FILE, FILE), (AS_ANSIBLE, INI), (AS_ANSIBLE, YAML)] {
        for _ in 0..200 {
            let mut letters: Vec<_> = text.chars().collect();
            for _ in 0..3 {
                let at = random.usize(..letters.len());
                letters[at] =
                    random.choice("[]:=#'\"{}\n -09é".chars().collect::<Vec<_>>()).unwrap();
            }
            std::fs::write(&path, String::from_iter(letters)).unwrap();
            match reader(&path) {
                Ok(roster) => assert!(
                    roster.groups.values().flatten().all(|id| roster.devices.contains_key(id))
                ),
                Err(error) => {
                    assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}")
                }
            }
        }
    }
}
