//! The kernel and the distribution.

use std::path::Path;

use brine_value::{Map, Value, map};

use super::{field, read};

/// The `ID` of os-release, and Salt's `os` and `os_family` for it.
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Arch", "Arch"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("linuxmint", "Mint", "Debian"),
    ("ol", "OEL", "RedHat"),
    ("opensuse-leap", "SUSE", "Suse"),
    ("opensuse-tumbleweed", "SUSE", "Suse"),
    ("raspbian", "Raspbian", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("sles", "SUSE", "Suse"),
    ("suse", "SUSE", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

pub fn grains() -> Map {
    let kernel = |name| read(Path::new("/proc/sys/kernel").join(name));
    let machine =
        nix::sys::utsname::uname().map(|uname| uname.machine().to_string_lossy().into_owned());
    let machine = machine.unwrap_or_default();
    let release = ["/etc/os-release", "/usr/lib/os-release"]
        .map(read)
        .into_iter()
        .find(|text| !text.is_empty());
    let init = match Path::new("/run/systemd/system").is_dir() {
        true => "systemd",
        false if Path::new("/run/openrc").is_dir() => "openrc",
        false => "unknown",
    };
    let mut grains = map! {
        "kernel" => kernel("ostype"),
        "kernelrelease" => kernel("osrelease"),
        "kernelversion" => kernel("version"),
        "cpuarch" => &machine,
        "init" => init,
        "machine_id" => read("/etc/machine-id"),
    };
    grains.extend(distribution(&release.unwrap_or_default(), &machine));
    grains
}

fn distribution(os_release: &str, machine: &str) -> Map {
    let value =
        |name| field(os_release, name, '=').and_then(shlex::split).unwrap_or_default().join(" ");
    let known = |id: &str| DISTRIBUTIONS.iter().find(|(known, ..)| *known == id);
    let (id, full_name, release) = (value("ID"), value("NAME"), value("VERSION_ID"));
    let os = match known(&id) {
        _ if full_name == "CentOS Stream" => &full_name,
        Some((_, os, _)) => *os,
        None => full_name.split(' ').next().unwrap_or_default(),
    };
    let relative = known(&id).or_else(|| value("ID_LIKE").split(' ').find_map(known));
    let family = relative.map_or(os, |(.., family)| family);
    let finger = if matches!(os, "AlmaLinux" | "Debian" | "Raspbian") { os } else { &full_name };
    let codename =
        [value("VERSION_CODENAME"), value("PRETTY_NAME")].into_iter().find(|name| !name.is_empty());
    let number = |part: &str| part.parse::<i64>().map_or_else(|_| part.into(), Value::from);
    let major = release.split('.').next().unwrap_or_default();
    let architecture = match (family, machine) {
        ("Debian", "x86_64") => "amd64",
        ("Debian", "aarch64") => "arm64",
        ("Debian", "armv7l") => "armhf",
        ("Debian", "i686") => "i386",
        ("Debian", "ppc64le") => "ppc64el",
        _ => machine,
    };
    map! {
        "os" => os,
        "os_family" => family,
        "osfullname" => &full_name,
        "osrelease" => &release,
        "osrelease_info" => release.split('.').map(number).collect::<Value>(),
        "osmajorrelease" => number(major),
        "oscodename" => codename.clone(),
        "osfinger" => format!("{finger}-{}", if id == "ubuntu" { &release } else { major }),
        "osarch" => architecture,
        "lsb_distrib_id" => value("NAME"),
        "lsb_distrib_release" => &release,
        "lsb_distrib_codename" => codename,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distributions_get_salts_names() {
        for (os_release, expected) in [
            (
                "NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"",
                "Debian Debian Debian-12 [12] amd64",
            ),
            (
                "NAME=\"Ubuntu\"\nID=ubuntu\nVERSION_ID=\"24.04\"",
                "Ubuntu Debian Ubuntu-24.04 [24, 4] amd64",
            ),
            (
                "NAME=\"Rocky Linux\"\nID=\"rocky\"\nVERSION_ID=\"9.4\"",
                "Rocky RedHat Rocky Linux-9 [9, 4] x86_64",
            ),
            (
                "NAME=\"New OS\"\nID=new\nID_LIKE=\"other rhel\"\nVERSION_ID=1",
                "New RedHat New OS-1 [1] x86_64",
            ),
        ] {
            let grains = distribution(os_release, "x86_64");
            let names = ["os", "os_family", "osfinger", "osrelease_info", "osarch"];
            assert_eq!(names.map(|name| grains[name].to_string()).join(" "), expected);
        }
    }
}
