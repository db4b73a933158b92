//! The Debian packages and the tarball, installed in a throwaway copy of this machine.

use crate::harness::{BRINE, Machine, checkout};

/// Under systemd as the first process of namespaces of its own, with no units but Brine's.
const SYSTEMD: &str =
    concat!(include_str!("boot.sh"), include_str!("units.sh"), include_str!("conversion.sh"));

#[test]
#[ignore = "needs root, dpkg-dev, man, systemd, and Salt in BRINE_TEST_VENV"]
fn the_packages_install_beside_salt_run_the_demo_and_serve_under_systemd() {
    let machine = Machine::new("");
    let sh = |script: &str| machine.sh(&format!("unset SALT_CONFIG_DIR; {script}"));
    let (script, programs) = (checkout().join("packaging/build"), BRINE.trim_end_matches("brine"));
    sh(&format!(
        "ip link set lo up; DPKG_DEB_COMPRESSOR_LEVEL=1 {} dist {programs}",
        script.display()
    ));

    sh("mkdir -p salt/DEBIAN salt/usr/bin salt/lib/systemd/system
        touch salt/usr/bin/salt salt/lib/systemd/system/salt-master.service
        printf '%s\\n' 'Package: salt-common' 'Version: 3008' 'Architecture: all' > salt/DEBIAN/control
        dpkg-deb --build salt 2>&1
        dpkg --path-include='*' --install salt.deb dist/brine_*.deb dist/brine-minion_*.deb");
    assert!(
        sh("! dpkg --install dist/brine-salt-names_*.deb 2>&1")
            .contains("conflicts with salt-common")
    );
    assert!(sh("cd / && /usr/bin/brine demo").contains("The fleet is stopped"));
    assert!(sh("man brine-module-push").contains("EXAMPLE\n       brine module push"));
    assert!(sh("man brine-minion").contains("SIGHUP"));
    let complete =
        "source /usr/share/bash-completion/completions/brine; COMP_WORDS=(brine module ro)
        COMP_CWORD=2; _brine brine ro module; echo ${COMPREPLY[*]}";
    assert_eq!(sh(&format!("bash -c '{complete}'")), "rollout rollback\n");

    sh("dpkg --purge salt-common && dpkg --install dist/brine-salt-names_*.deb");
    machine.fleet.write("systemd.sh", SYSTEMD);
    sh("bash systemd.sh");

    sh("dpkg --purge brine
        test ! -e /usr/bin/salt -a ! -e /etc/brine/master -a -e /etc/brine/pki/master/master.key
        tar -xzf dist/*.tar.gz -C /usr/local --strip-components=1
        systemd-analyze verify /usr/local/lib/systemd/system/brine-*.service");
    assert!(sh("/usr/local/bin/brine call --local test.ping").contains("True"));
}
