//! What the tests with the real tools cannot arrange: several architectures, systemd, a failure half way.

use std::cmp::Ordering::{Equal, Less};

use brine_sdk::calls::Call;
use brine_sdk::testing::{Host, exit};
use brine_sdk::{Value, map};

use crate::dnf::FORMAT;
use crate::{pkg, rpm_version};

const INSTALLED: &str = "kernel x86_64 5.14.0-1.el9\nkernel x86_64 5.14.0-2.el9\n\
                         glibc x86_64 2.34-1\nglibc i686 2.34-1\nvim noarch 2:9.0-1\n";
const LIST: [&str; 4] = ["rpm", "--query", "--all", FORMAT];

fn red_hat() -> Host {
    Host::new(&pkg::MODULE)
        .grain("os_family", "RedHat")
        .command(&["dnf", "--version"], "")
        .command(&["rpm", "--eval", "%{_target_cpu}"], "x86_64\n")
        .command(&LIST, INSTALLED)
}

#[test]
fn a_package_may_have_several_versions_and_architectures() {
    let _host = red_hat();
    let expected = map! {
        "glibc" => "2.34-1", "glibc.i686" => "2.34-1",
        "kernel" => "5.14.0-1.el9,5.14.0-2.el9", "vim" => "2:9.0-1",
    };
    assert_eq!(pkg::list_pkgs(false, false, false), Ok(expected));
}

#[test]
fn one_of_two_kernels_is_removed_outside_the_minions_service() {
    let remove = "systemd-run --scope --quiet dnf remove --assumeyes kernel-5.14.0-1.el9";
    let _host = red_hat()
        .directory("/run/systemd/system")
        .command(&remove.split(' ').collect::<Vec<_>>(), "")
        .command(&LIST, INSTALLED)
        .command(&LIST, INSTALLED.split_once('\n').unwrap().1);
    let change = map! { "old" => "5.14.0-1.el9,5.14.0-2.el9", "new" => "5.14.0-2.el9" };
    let changes = pkg::remove(Some("kernel"), Value::Null, Some("5.14.0-1.el9"));
    assert_eq!(changes, Ok(map! { "kernel" => change }));
}

#[test]
fn a_failure_half_way_says_what_changed() {
    let host = red_hat()
        .command(
            &["dnf", "install", "--assumeyes", "glibc-2.35-1.i686"],
            exit(1, "", "Error: scriptlet failed\n"),
        )
        .command(&LIST, INSTALLED)
        .command(&LIST, &*INSTALLED.replace("i686 2.34", "i686 2.35"));
    let install = Call::new("install").arg("glibc.i686").keyword("version", "2.35-1");
    let expected = "after the changes {'glibc.i686': {'old': '2.34-1', 'new': '2.35-1'}}: \
                    Error: scriptlet failed (status 1)";
    assert_eq!(host.call(install).unwrap_err().to_string(), expected);
}

#[test]
fn dpkg_states_and_foreign_architectures() {
    let format = r"--showformat=${Status} ${Package} ${Version} ${Architecture}\n";
    let table = "install ok installed libc6 2.36 arm64\nhold ok installed libc6 2.35 armhf\n\
                 deinstall ok config-files gone 1 all\ninstall reinstreq half-installed broken 1 all\n\
                 purge ok installed doomed 1 all\n";
    let _host = Host::new(&pkg::MODULE)
        .command(&["apt-get", "--version"], "")
        .command(&["dpkg", "--print-architecture"], "arm64\n")
        .command(&["dpkg-query", "--show", format], table);
    let installed = map! { "doomed" => "1", "libc6" => "2.36", "libc6:armhf" => "2.35" };
    assert_eq!(pkg::list_pkgs(false, false, false), Ok(installed));
    assert_eq!(pkg::list_pkgs(false, true, false), Ok(map! { "gone" => "1" }));
    assert_eq!(pkg::list_pkgs(false, false, true), Ok(map! { "doomed" => "1" }));
}

#[test]
fn rpm_versions_sort_as_rpm_sorts_them() {
    let ascending = [
        "1.0~~",
        "1.0~rc1",
        "1.0-1",
        "1.0-1.el9",
        "1.0-2",
        "1.0^git1",
        "1.0a",
        "1.0.1",
        "1.9",
        "1.10",
        "1.100000000000000000000000",
        "1:0.1",
    ];
    for (index, older) in ascending.iter().enumerate() {
        for newer in &ascending[index + 1..] {
            assert_eq!(rpm_version::compare(older, newer), Less, "{older} {newer}");
            assert!(rpm_version::compare(newer, older).is_gt(), "{newer} {older}");
        }
    }
    for (one, other) in [("1.01", "0:1_1"), ("1.0", "1.0-5"), ("1é2", "1.2")] {
        assert_eq!(rpm_version::compare(one, other), Equal);
    }
}
