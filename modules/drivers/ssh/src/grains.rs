//! What any Unix can say of itself.

use brine_sdk::{Map, Value};

/// Prints a line `grain=value` for each, among whatever the account's start-up files print.
pub const SCRIPT: &str = r#"
[ -r /etc/os-release ] && . /etc/os-release
echo "kernel=$(uname -s)"
echo "kernelrelease=$(uname -r)"
echo "cpuarch=$(uname -m)"
echo "nodename=$(uname -n)"
echo "num_cpus=$(getconf _NPROCESSORS_ONLN)"
echo "osfullname=${NAME:-$(uname -s)}"
echo "osrelease=${VERSION_ID:-$(uname -r)}"
echo "oscodename=$VERSION_CODENAME"
echo "ids=$ID $ID_LIKE"
"#;

/// An id in os-release, with Salt's names for that system and its family.
const SYSTEMS: [(&str, &str, &str); 11] = [
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Arch", "Arch"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("suse", "SUSE", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

pub fn read(output: &str) -> Map {
    let said = |name: &str| {
        let value =
            output.lines().rev().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().trim()
    };
    let system = |id: &str| SYSTEMS.iter().find(|system| system.0 == id);
    let mut ids = said("ids").split(' ');
    let os = ids.clone().next().and_then(system).map_or(said("osfullname"), |system| system.1);
    let family = ids.find_map(system).map_or(os, |system| system.2);
    let host = said("nodename").split('.').next().unwrap_or_default();

    let plain =
        ["kernel", "kernelrelease", "cpuarch", "nodename", "osfullname", "osrelease", "oscodename"];
    let texts = plain.map(|name| (name, said(name))).into_iter();
    let texts = texts.chain([("os", os), ("os_family", family), ("host", host)]);
    let texts = texts.filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, text.into()));
    let count = said("num_cpus").parse::<u32>().ok().map(|count| ("num_cpus", Value::from(count)));
    texts.chain(count).map(|(name, value)| (name.into(), value)).collect()
}
