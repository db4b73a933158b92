use super::*;

fn yaml(text: &str) -> Value {
    brine_yaml::load(text).unwrap()
}

fn read(proxy: &str) -> Settings {
    Settings::from_pillar("sw1", &yaml(proxy)).unwrap()
}

#[test]
fn every_spelling_of_a_napalm_pillar_means_the_same() {
    for proxy in [
        "{proxytype: napalm, driver: ios, host: sw, username: me, passwd: '12', secret: s, port: 2}",
        "{proxytype: napalm, os: ios, hostname: sw, user: me, password: 12,
          optional_args: {enable_password: s, port: '2'}}",
        "{proxytype: napalm, os: ios, fqdn: ' sw ', user: me, pass: 12, passwd: '', port: 9,
          secret: s, optional_args: {secret: null, port: 2, transport: SSH}}",
        "{proxytype: ios, ip: sw, user: me, passwords: [12], secret: s, port: 2, optional_args: }",
    ] {
        let settings = read(proxy);
        let secret = |text: &str| Secret::new(text.to_owned());
        let credentials = Credentials {
            username: Some(secret("me")),
            passwords: vec![secret("12")],
            enable_password: Some(secret("s")),
        };
        assert_eq!(settings.credentials, credentials, "{proxy}");
        let place = (settings.driver(), settings.host.as_deref(), settings.port);
        assert_eq!(place, ("ios", Some("sw"), Some(2)), "{proxy}");
        assert_eq!(settings.transport, Some(Transport::Ssh));
    }
}

#[test]
fn a_driver_sees_no_credential() {
    let settings = read(
        "{proxytype: esxi, host: '[::1]', username: hush, passwords: [hush], private_key: hush,
          jump_host: hush@gate, API_Token: hush, extra: [{snmp_community: hush, site: ams}],
          optional_args: {secret: hush, vrf: blue}}",
    );
    let expected = "{proxytype: esxi, host: '::1', extra: [{site: ams}], vrf: blue, id: sw1,
                     driver: esxi, timeout: 60, transport: https}";
    assert_eq!(Value::Map(settings.for_driver.clone()), yaml(expected));
    let shown = format!("{settings:?} {:?} {:?}", settings.credentials, settings.jump_host);
    assert!(!shown.contains("hush"));
}

#[test]
fn a_jump_host_shares_keys_but_not_the_password() {
    for (written, address, user) in [
        ("gate", "gate:22", "me"),
        ("you@gate:2222", "gate:2222", "you"),
        ("'[::1]:2222'", "[::1]:2222", "me"),
        ("'::1'", "[::1]:22", "me"),
        ("{host: gate, port: 7, user: you}", "gate:7", "you"),
    ] {
        let device = "proxytype: ssh, user: me, pass: pw, key_file: /k";
        let jump = read(&format!("{{{device}, jump_host: {written}}}")).jump_host.unwrap();
        assert_eq!(jump.address.to_string(), address);
        assert_eq!(jump.credentials.username.unwrap().expose(), user);
        assert_eq!(jump.credentials.passwords, []);
        assert_eq!(jump.ssh.key, Some(Key::File("/k".into())));
    }
}

#[test]
fn a_fingerprint_is_read_as_tools_print_it() {
    let (plain, spaced) = ("ab".repeat(32), ["AB"; 32].join(":"));
    for written in [&plain, &format!("SHA256:{plain}"), &format!("sha256 Fingerprint={spaced}")] {
        let settings = read(&format!("{{proxytype: esxi, tls_fingerprint: '{written}'}}"));
        assert_eq!(settings.tls.trust, Trust::Fingerprint([0xab; 32]));
    }
}

#[test]
fn a_faulty_pillar_is_explained() {
    let refusal = |proxy: &str| Settings::from_pillar("sw1", &yaml(proxy)).unwrap_err().to_string();
    assert!(refusal("null").contains("has no `proxy` pillar"));
    assert!(refusal("[a]").contains("must be a mapping, not a list"));
    assert!(refusal("{host: a}").contains("`proxy:proxytype` is missing"));
    assert!(refusal("{proxytype: napalm}").contains("`proxy:driver` is missing"));
    for (option, reason) in [
        ("port: 70000", "`proxy:port` must be from 1 to 65535"),
        ("host: 'sw:22'", "`proxy:host` must be a host's name or address alone"),
        ("host: 'https://me:hush@sw'", "`proxy:host` must be"),
        ("optional_args: {transport: telnet}", "must be ssh, https or http, not \"telnet\""),
        ("optional_args: [a]", "`proxy:optional_args` must be a mapping"),
        ("passwd: yes", "`proxy:passwd` reads as a boolean: put it in quotes"),
        ("secret: \"hush\\nreload\"", "`proxy:secret` has a line break"),
        ("host_key_policy: no", "must be strict or accept-new"),
        ("timeout: -1", "must be a number of seconds"),
        ("timeout: .nan", "must be a number of seconds"),
        ("timeout: 604801", "up to a week"),
        ("passwords: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]", "has more than 10 entries"),
        ("tls_fingerprint: abcd", "64 hexadecimal digits"),
        ("jump_host: {port: 22}", "`proxy:jump_host:host` is missing"),
    ] {
        let said = refusal(&format!("{{proxytype: ssh, {option}}}"));
        assert!(said.contains(reason) && !said.contains("hush"), "{said}");
    }
}
