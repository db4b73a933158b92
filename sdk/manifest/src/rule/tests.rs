use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn covers(rule: &str, access: Access) -> bool {
    rule.parse::<Rule>().unwrap().covers(access)
}

fn command(line: &str) -> Invocation {
    let (variables, mut words): (Vec<_>, Vec<_>) =
        line.split(' ').map(str::to_owned).partition(|word| word.contains('='));
    let split = |word: &String| word.split_once('=').map(|(a, b)| (a.into(), b.into()));
    Invocation {
        program: words.remove(0),
        arguments: words,
        environment: variables.iter().filter_map(split).collect(),
        inherits_environment: false,
    }
}

#[test]
fn paths_are_covered_by_whole_steps() {
    let read = |path| Access::Read(Path::new(path));
    assert!(covers("read:/srv/app", read("/srv/app/conf")));
    assert!(covers("write:/srv/app/", read("/srv/app")));
    assert!(!covers("read:/srv/app", read("/srv/application")));
    assert!(!covers("read:/srv/app", read("/srv/app/../key")));
    assert!(!covers("read:/srv", Access::Write(Path::new("/srv/x"))));
}

#[test]
fn commands_must_match_in_every_part() {
    for (rule, line, expected) in [
        ("run:*", "LD_PRELOAD=x ./anything at all", true),
        ("run:systemctl stop <unit>", "systemctl stop nginx", true),
        ("run:systemctl stop <unit>", "systemctl stop --root", false),
        ("run:systemctl stop <unit>", "systemctl stop a b", false),
        ("run:systemctl stop <unit>", "/tmp/systemctl stop a", false),
        ("run:systemctl stop <unit>", "LD_PRELOAD=x systemctl stop a", false),
        ("run:MODE=* apt-get -y ...", "MODE=quiet apt-get -y install vim", true),
        ("run:MODE=* apt-get -y ...", "apt-get", false),
        ("run:/opt/tools/* ...", "/opt/tools/../../bin/sh", false),
    ] {
        assert_eq!(covers(rule, Access::Run(&command(line))), expected, "{rule} / {line}");
    }
    let inheriting = Invocation { inherits_environment: true, ..command("env") };
    assert!(!covers("run:env", Access::Run(&inheriting)));
}

#[test]
fn scheme_host_and_port_all_count() {
    for (rule, scheme, host, port, expected) in [
        ("net:https://*.example.com", Scheme::Https, "API.example.com", 443, true),
        ("net:https://*.example.com", Scheme::Https, "example.com.example.org", 443, false),
        ("net:https://example.com", Scheme::Http, "example.com", 443, false),
        ("net:https://example.com", Scheme::Https, "example.com", 8443, false),
        ("net:tcp://[::1]:*", Scheme::Tcp, "0::1", 5, true),
        ("net:udp://127.0.0.1:53", Scheme::Udp, "::ffff:127.0.0.1", 53, true),
        ("net:tcp://1*:80", Scheme::Tcp, "127.0.0.1", 80, false),
    ] {
        let access = Access::Net(Endpoint { scheme, host, port });
        assert_eq!(covers(rule, access), expected, "{rule} / {host}");
    }
}

#[test]
fn a_key_covers_what_is_below_it() {
    assert!(covers("pillar:app", Access::Pillar("app:port")));
    assert!(covers("pillar:app:*", Access::Pillar("app")));
    assert!(covers("pillar:*", Access::Pillar("")));
    assert!(!covers("pillar:app:port", Access::Pillar("app")));
    assert!(!covers("pillar:app", Access::Pillar("")));
    assert!(!covers("pillar:app", Access::Config("app")));
}

#[test]
fn a_part_that_would_not_be_enforced_is_refused() {
    for rule in [
        "read",
        "read:",
        "read:etc",
        "read:/etc/*",
        "write:/a/../b",
        "exec:ls",
        "run:./ls",
        "run:ls ... -l",
        "run:'ls",
        "net:example.com",
        "net:https://example.com/api",
        "net:https://me@example.com",
        "net:tcp://example.com",
        "minion:all",
        "call:a\u{1b}",
    ] {
        assert!(rule.parse::<Rule>().is_err(), "{rule}");
    }
}

#[test]
fn marks_what_amounts_to_root() {
    let is_root = |rule: &str| rule.parse::<Rule>().unwrap().amounts_to_root();
    for rule in ["run:*", "run:/bin/sh", "run:python3.11 ...", "write:/etc/app", "read:/"] {
        assert!(is_root(rule), "{rule}");
    }
    for rule in ["run:uptime", "run:systemctl list-units", "write:/srv", "read:/etc/hosts"] {
        assert!(!is_root(rule), "{rule}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_suggested_rule_permits_the_access(a in "[a-c*?\\[ '=:é\n-]{0,8}", b in "[a-c*/ \"]{0,6}") {
        let path = Path::new("/").join(&a);
        let invocation = Invocation {
            program: a.clone(),
            arguments: vec![b.clone()],
            environment: vec![(b, a.clone())],
            inherits_environment: false,
        };
        for access in [
            Access::Write(&path),
            Access::Run(&invocation),
            Access::Pillar(&a),
            Access::Fileserver(&a),
        ] {
            let suggested = access.rule().to_string();
            prop_assert!(covers(&suggested, access), "{suggested:?} for {access:?}");
        }
    }
}
