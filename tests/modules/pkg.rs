//! `pkg`, with the real apt and dnf on a throwaway machine that has one small repository.

use serde_json::{Value, json};

use crate::harness::Machine;

/// Each line is a package, its version, and what it needs.
const PACKAGES: &str = "sample 1.9 sample-lib\nsample 1.10 sample-lib\nsample-lib 1\n";

const APT: &str = r#"
for folder in /etc/apt /var/cache/apt /var/lib/apt /var/lib/dpkg; do mount -t tmpfs none $folder; done
mkdir /etc/apt/apt.conf.d /etc/apt/preferences.d /var/lib/dpkg/info /var/lib/dpkg/updates repo
touch /var/lib/dpkg/status
while read name version needs; do
    tree=$name-$version
    mkdir -p $tree/DEBIAN $tree/etc
    echo $version > $tree/etc/$name.conf
    echo /etc/$name.conf > $tree/DEBIAN/conffiles
    printf '%s\n' "Package: $name" "Version: $version-1" "Architecture: all" "Depends: $needs" \
        "Maintainer: none" "Description: none" > $tree/DEBIAN/control
    dpkg-deb --build $tree repo/$tree.package.deb
done < packages
cd repo
dpkg-scanpackages --multiversion . > Packages
echo "deb [trusted=yes] file:$PWD ./" > /etc/apt/sources.list
"#;

const DNF: &str = r#"
while read name version needs; do
    printf '%s\n' "Name: $name" "Version: $version" "Release: 1" "BuildArch: noarch" "Summary: none" \
        "License: none" "${needs:+Requires: $needs}" %description %install "mkdir -p %{buildroot}/etc" \
        "echo $version > %{buildroot}/etc/$name.conf" %files /etc/$name.conf > spec
    rpmbuild -bb --define "_rpmdir $PWD/repo" --define "_rpmfilename $name-$version.package.rpm" spec
done < packages
createrepo_c repo
mkdir -p /etc/yum.repos.d
printf '%s\n' [main] gpgcheck=False > /etc/dnf/dnf.conf
printf '%s\n' [samples] name=samples "baseurl=file://$PWD/repo" > /etc/yum.repos.d/samples.repo
"#;

#[test]
#[ignore = "needs root, on Debian or Ubuntu"]
fn apt() {
    let machine = with_repository("Debian", APT);
    install_upgrade_and_remove(&machine, "deb");
    let call = |call: &[&str]| machine.result(call);

    let leftovers = json!({ "sample": "1.9-1", "sample-lib": "1-1" });
    assert_eq!(call(&["pkg.list_pkgs", "removed=True"]), leftovers);
    let purged = json!({ "installed": {}, "removed": change("sample", "1.9-1", "") });
    assert_eq!(call(&["pkg.purge", "sample"]), purged);
    machine.sh("test ! -e /etc/sample.conf");

    call(&["pkg.install", "sample", "version=1.9*"]);
    assert_eq!(call(&["pkg.hold", "sample"])["sample"]["changes"]["new"], "hold");
    assert_eq!(call(&["pkg.upgrade"]), json!({}));
    machine.sh("echo edited > /etc/sample.conf");
    assert_eq!(call(&["pkg.install", "sample"]), change("sample", "1.9-1", "1.10-1"));
    assert_eq!(machine.sh("cat /etc/sample.conf; apt-mark showhold"), "edited\nsample\n");
    assert_eq!(call(&["pkg.unhold", "sample"])["sample"]["changes"]["new"], "install");

    machine.call(&["pkg.install", "sample-"]).exits(1).says("no package's name");
    machine.call(&["pkg.install", "sampl."]).exits(1).says("Unable to locate");
    machine.call(&["pkg.install", "sample", "enablerepo=x"]).exits(1).says("for dnf");
    assert_eq!(call(&["pkg.version", "sample"]), "1.10-1");
}

#[test]
#[ignore = "needs root, dnf, rpm and createrepo-c"]
fn dnf() {
    let machine = with_repository("RedHat", DNF);
    install_upgrade_and_remove(&machine, "rpm");
    machine.call(&["pkg.install", "sample", "disablerepo=samples"]).exits(1).says("repositories");
    machine.call(&["pkg.hold", "sample"]).exits(1).says("not supported");

    machine.sh("rm /etc/yum.repos.d/samples.repo");
    let (repo, listing) =
        (machine.fleet.at("repo"), || machine.sh("cat /etc/yum.repos.d/* || true"));
    let states = format!(
        "samples: {{pkgrepo.managed: [baseurl: 'file://{repo}', gpgcheck: False]}}\n\
         sample: {{pkg.installed: [version: 1.9-1]}}"
    );
    machine.fleet.write("local/srv/salt/it.sls", states);
    let changes = |test| {
        let states = machine.result(&["state.apply", "it", test]);
        let changed = states.as_object().unwrap().values().filter(|it| it["changes"] != json!({}));
        changed.count()
    };
    assert_eq!((changes("test=True"), listing()), (2, String::new()));
    assert_eq!([changes("test=False"), changes("test=False")], [2, 0]);
    assert_eq!(
        listing(),
        format!("[samples]\nname=samples\nenabled=1\nbaseurl=file://{repo}\ngpgcheck=0\n")
    );
    machine.result(&["state.single", "pkgrepo.absent", "samples"]);
    assert_eq!(listing(), "");
}

fn with_repository(family: &str, setup: &str) -> Machine {
    let machine = Machine::new(&format!("grains: {{os_family: {family}}}"));
    machine.fleet.write("packages", PACKAGES);
    machine.sh(setup);
    machine
}

fn change(name: &str, old: &str, new: &str) -> Value {
    json!({ name: { "old": old, "new": new } })
}

fn install_upgrade_and_remove(machine: &Machine, extension: &str) {
    let call = |call: &[&str]| machine.result(call);
    let (up, down) = (change("sample", "1.9-1", "1.10-1"), change("sample", "1.10-1", "1.9-1"));
    assert_eq!(
        call(&["pkg.latest_version", "sample", "absent"]),
        json!({ "sample": "1.10-1", "absent": "" })
    );
    let both = json!({ "sample": { "old": "", "new": "1.9-1" }, "sample-lib": { "old": "", "new": "1-1" } });
    assert_eq!(call(&["pkg.install", "sample", "version=<1.10"]), both);
    assert_eq!(call(&["pkg.list_upgrades"]), json!({ "sample": "1.10-1" }));
    assert_eq!(call(&["pkg.upgrade", "refresh=False"]), up);
    assert_eq!(call(&["pkg.upgrade_available", "sample", "refresh=False"]), false);
    assert_eq!(call(&["pkg.install", "sample"]), json!({}));
    assert_eq!(
        call(&["pkg.install", "sample", "reinstall=True"]),
        change("sample", "1.10-1", "1.10-1")
    );
    assert_eq!(call(&["pkg.install", "pkgs=[{sample: 1.9-1}]"]), down);
    assert_eq!(call(&["pkg.install", "pkgs=[sample]"]), up);

    machine.sh(&format!(
        "mkdir -p local/srv/salt; cp repo/sample-1.9.package.{extension} local/srv/salt"
    ));
    let sources = format!("sources=[{{sample: 'salt://sample-1.9.package.{extension}'}}]");
    assert_eq!(call(&["pkg.install", &sources]), down);
    assert_eq!(machine.sh("find /var/cache -name 'brine-*.deb' -o -name 'brine-*.rpm'"), "");
    assert_eq!(
        call(&["pkg.owner", "/etc/sample.conf", "/etc/s*"]),
        json!({ "/etc/sample.conf": "sample", "/etc/s*": "" })
    );
    let files = call(&["pkg.file_list", "sample"])["files"].take();
    assert_eq!(files.as_array().unwrap().last().unwrap(), "/etc/sample.conf");
    assert_eq!(call(&["pkg.version_cmp", "1.10", "1.9"]), 1);

    machine.call(&["pkg.install", "absent"]).exits(1).says("absent");
    machine.call(&["pkg.install", "name=--help"]).exits(1).says("no package's name");
    machine.call(&["pkg.install", "pkgs=[{sample: 1.9}]"]).exits(1).says("in quotes");
    assert_eq!(call(&["pkg.remove", "sample", "version=1.10"]), json!({}));
    assert_eq!(call(&["pkg.remove", "sampl?"])["sample"], json!({ "old": "1.9-1", "new": "" }));
    // dnf has removed the dependency already.
    let orphans = call(&["pkg.autoremove", "list_only=True"]);
    assert_eq!(orphans, if extension == "deb" { json!(["sample-lib"]) } else { json!([]) });
    call(&["pkg.autoremove"]);
    assert_eq!(call(&["pkg.list_pkgs"]), json!({}));
}
