use brine_target::Kind;

use super::*;

fn release(name: &str, version: &str, requests: &[&str]) -> Release {
    let manifest = serde_json::json!({
        "name": name, "version": version, "kind": "execution",
        "requests": requests, "functions": [{"name": "run"}],
    });
    Release {
        version: version.parse().unwrap(),
        digest: Digest::of(manifest.to_string().as_bytes()),
        size: 1,
        manifest: serde_json::from_value(manifest).unwrap(),
        interfaces: Vec::new(),
        publisher: None,
        signatures: Vec::new(),
        bundled: false,
        removed: false,
    }
}

fn bundled(version: &str) -> Release {
    Release { bundled: true, ..release("app", version, &["read:/srv"]) }
}

fn app() -> ModuleName {
    "app".parse().unwrap()
}

/// Targets are bare ids here, and `?` is one that cannot be decided.
fn entry(catalog: &Catalog, id: &str) -> Option<Entry> {
    let matches = |target: &Expression| match target.text.as_str() {
        "?" => Verdict::Unknown,
        text if text == id => Verdict::Yes,
        _ => Verdict::No,
    };
    let subject = Subject { id, interfaces: &Interfaces::of_this_host(), matches: &matches };
    catalog.modules_for(&subject).entries.remove("app")
}

fn version(catalog: &Catalog, id: &str) -> String {
    entry(catalog, id).map_or("none".to_owned(), |entry| entry.version.to_string())
}

fn narrow(target: &str, to: &str) -> Change {
    let target = Expression::new(Kind::Glob, target);
    Change::Grant {
        name: app(),
        target,
        clear: vec![Capability::Read],
        add: vec![to.parse().unwrap()],
    }
}

#[test]
fn an_upgrade_keeps_what_operators_chose() {
    let mut catalog = Catalog::default();
    catalog.bundle(bundled("1"));
    catalog.push(release("app", "own", &["read:/srv"]), false).unwrap();
    catalog.apply(narrow("web1", "read:/srv/web")).unwrap();
    catalog.bundle(bundled("2"));
    assert_eq!(version(&catalog, "web1"), "own");

    catalog.apply(Change::Rollback { name: app() }).unwrap();
    assert_eq!(version(&catalog, "web1"), "2");
    assert_eq!(entry(&catalog, "web1").unwrap().granted, ["read:/srv/web".parse().unwrap()]);

    catalog.apply(Change::Remove { name: app(), version: None }).unwrap();
    catalog.apply(Change::Unbundle { name: app() }).unwrap();
    catalog.bundle(bundled("3"));
    assert_eq!(version(&catalog, "web1"), "none");
}

#[test]
fn an_older_minion_stays_on_what_it_can_run() {
    let mut catalog = Catalog::default();
    catalog.bundle(bundled("1"));
    let interfaces = vec![Interface::parse("brine:files/files@1.99.0").unwrap()];
    catalog.bundle(Release { interfaces, ..bundled("2") });
    assert_eq!(catalog.current("app").unwrap().version.as_str(), "2");
    assert_eq!(version(&catalog, "web1"), "1");
}

#[test]
fn a_share_is_exact_and_only_grows() {
    let fleet: Vec<_> = (0..10).map(|number| format!("web{number}")).collect();
    let mut catalog = Catalog::default();
    catalog.push(release("app", "1", &[]), false).unwrap();
    catalog.push(release("app", "2", &[]), true).unwrap();
    let mut before = Vec::new();
    for (percent, expected) in [(0, 0), (1, 1), (50, 5), (75, 8), (100, 10)] {
        let audience = Audience::share(&app(), percent, fleet.iter().map(String::as_str));
        catalog
            .apply(Change::Rollout { name: app(), version: "2".parse().unwrap(), audience })
            .unwrap();
        let early: Vec<_> = fleet.iter().filter(|id| version(&catalog, id) == "2").collect();
        assert_eq!(early.len(), expected);
        assert!(before.iter().all(|id| early.contains(id)));
        before = early;
    }
}

#[test]
fn a_version_keeps_its_content_even_after_removal() {
    let mut catalog = Catalog::default();
    catalog.push(release("app", "1", &[]), false).unwrap();
    catalog.apply(Change::Remove { name: app(), version: None }).unwrap();
    let other = catalog.push(release("app", "1", &["run:*"]), false);
    assert!(matches!(other, Err(Refused::VersionTaken(..))));
}

#[test]
fn grants_fail_closed_and_stay_with_their_publisher() {
    let mut catalog = Catalog::default();
    catalog.push(release("app", "1", &["read:/srv"]), false).unwrap();
    catalog.apply(narrow("?", "read:/srv/web")).unwrap();
    assert_eq!(entry(&catalog, "web1").unwrap().granted, []);

    let key = SigningKey::generate().unwrap().public();
    catalog
        .push(Release { publisher: Some(key), ..release("app", "2", &["read:/opt"]) }, false)
        .unwrap();
    assert_eq!(entry(&catalog, "web1").unwrap().granted, ["read:/opt".parse().unwrap()]);

    catalog.apply(Change::RevokeKey(key)).unwrap();
    assert_eq!(version(&catalog, "web1"), "1");
}

#[test]
fn a_module_has_only_so_many_grants() {
    let mut catalog = Catalog::default();
    catalog.bundle(bundled("1"));
    let mut grant = || catalog.apply(narrow("web1", "read:/srv/web"));
    assert!((0..1000).all(|_| grant().is_ok()));
    assert!(grant().unwrap_err().to_string().contains("has 1000 grants already"));
}

#[test]
fn calling_a_powerful_module_amounts_to_root() {
    let mut catalog = Catalog::default();
    catalog.push(release("shell", "1", &["run:*"]), false).unwrap();
    catalog.push(release("relay", "1", &["call:shell.run"]), false).unwrap();
    catalog.push(release("echo", "1", &["call:echo.run"]), false).unwrap();
    assert!(catalog.amounts_to_root(&"call:relay.*".parse().unwrap()));
    assert!(!catalog.amounts_to_root(&"call:echo.run".parse().unwrap()));
}
