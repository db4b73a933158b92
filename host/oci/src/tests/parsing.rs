//! References and challenges.

use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert, prop_assert_eq, proptest};

use crate::Reference;
use crate::login::challenges;

#[test]
fn a_reference_says_where_its_manifest_is() {
    let pin = format!("sha256:{}", "ab".repeat(32));
    for (text, base, selector) in [
        ("oci://r.example/a/b-c:1.0", "https://r.example/v2/a/b-c/", "1.0"),
        ("localhost:5000/a__b", "https://localhost:5000/v2/a__b/", "latest"),
        (&format!("[::1]:5/a:1@{pin}"), "https://[::1]:5/v2/a/", &pin),
        ("docker.io/a/b:V_1", "https://registry-1.docker.io/v2/a/b/", "V_1"),
    ] {
        let reference = Reference::parse(text).unwrap();
        assert_eq!(reference.url(false).unwrap().as_str(), base);
        assert_eq!(reference.selector(), selector);
    }
}

#[test]
fn a_bad_reference_is_explained_and_not_repeated() {
    let pinned = format!("r.example/a@sha256:{}", "ab".repeat(32));
    for (text, expected) in [
        ("app", "no registry"),
        ("team/app:1", "no registry"),
        ("./app.wasm", "no registry"),
        ("https://r.example/a", "only oci://"),
        ("ci:sesame@r.example/a", "login is given apart"),
        ("r.example/App", "lower-case"),
        ("r.example/a/../b", "lower-case"),
        ("r.example/a:", "a tag is"),
        (&format!("r.example/{}", "a".repeat(256)), "a repository is up to 255"),
        (&format!("r.example/a:{}", "a".repeat(129)), "a tag is up to 128"),
        ("r.example/a:1?x", "a tag is"),
        ("r.example/a@sha256:12", "64 hex digits"),
        (&pinned, "takes a tag"),
    ] {
        let outcome = Reference::parse(text).and_then(|reference| reference.to_push("1"));
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("sesame"), "{text}: {error}");
    }
}

#[test]
fn one_header_can_hold_several_challenges() {
    let found = challenges(r#"Negotiate, Basic realm="a\"b", BEARER Realm = "h?x=1,2" ,service=s"#);
    let found: Vec<_> = (found.iter())
        .map(|challenge| format!("{} {:?}", challenge.scheme, challenge.parameters))
        .collect();
    let expected = [
        "negotiate []",
        r#"basic [("realm", "a\"b")]"#,
        r#"bearer [("realm", "h?x=1,2"), ("service", "s")]"#,
    ];
    assert_eq!(found, expected);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_accepted_reference_stays_in_its_repository(path in "[ab1]{1,2}([./:_@?#%é-]{1,3}[ab1]){0,3}") {
        let text = format!("r.example/{path}");
        if let Ok(reference) = Reference::parse(&text) {
            prop_assert_eq!(reference.to_string(), text);
            let expected = format!("https://r.example/v2/{}/", reference.repository());
            prop_assert_eq!(reference.url(false).unwrap().to_string(), expected);
            prop_assert!(!reference.selector().contains(['/', '?', '#', '%']));
        }
    }

    #[test]
    fn any_quoted_value_is_read_back(value in r#"[a=,"\\é]{0,12}"#) {
        let quoted = value.replace('\\', r"\\").replace('"', r#"\""#);
        let found = challenges(&format!(r#"Bearer realm="{quoted}", Basic"#));
        prop_assert_eq!(found.len(), 2);
        prop_assert_eq!(&found[0].parameters, &[("realm".to_owned(), value)]);
    }
}
