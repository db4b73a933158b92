//! Compiling pillar trees from real folders.

mod programs;
mod trees;

use std::fs;
use std::path::Path;

use brine_value::map;
use tempfile::TempDir;

use super::*;

fn yaml(text: &str) -> Value {
    brine_yaml::load(text).unwrap()
}

/// The environments `dev` and `base`, as folders of these names in `folder`.
fn settings(folder: &Path) -> PillarSettings {
    PillarSettings {
        roots: Roots::new(["dev", "base"].map(|env| (env.into(), vec![folder.join(env)])).into()),
        nodegroups: Nodegroups::from_value(&yaml("{front: G@roles:web, back: db*}")).unwrap(),
        ext_pillar: Vec::new(),
        merge_strategy: MergeStrategy::default(),
        merge_lists: false,
        gpg_keydir: folder.join("keys"),
        opts: map! { "site" => "ams" }.into(),
    }
}

fn write_tree(files: &[(&str, &str)]) -> TempDir {
    let scratch = TempDir::new().unwrap();
    for (path, text) in files {
        let path = scratch.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    scratch
}

/// The pillar of `web1` as Python prints it, or the error.
fn compile_with(settings: PillarSettings, pillarenv: Option<&str>) -> String {
    let grains = yaml("{id: db1, os: Debian, roles: [web], ipv4: [10.0.0.1]}");
    match PillarSource::new(settings).compile("web1", &grains, pillarenv) {
        Ok(pillar) => pillar.to_string(),
        Err(error) => error.to_string(),
    }
}

fn compile(files: &[(&str, &str)]) -> String {
    compile_with(settings(write_tree(files).path()), None)
}

/// A top file that gives every minion the SLS `a`.
const TOP: (&str, &str) = ("base/top.sls", "base:\n  '*': [a]\n");

#[test]
fn can_be_shared_between_threads() {
    let source = PillarSource::new(settings(write_tree(&[]).path()));
    let compiled = std::thread::scope(|scope| {
        scope.spawn(|| source.compile("web1", &Value::Null, None)).join()
    });
    assert_eq!(compiled.unwrap().unwrap(), Map::new().into());
}

#[test]
fn every_matcher_selects() {
    for (matcher, hit, miss) in [
        ("glob", "web*", "db*"),
        ("pcre", "w.b", "eb"),
        ("list", "a,web1", "a,web"),
        ("grain", "roles:web", "id:db1"),
        ("grain_pcre", "os:Deb.*", "os:ian"),
        ("ipcidr", "10.0.0.0/8", "11.0.0.0/8"),
        ("nodegroup", "front", "back"),
        ("compound", "N@front and not I@a:1", "web1 and G@os:Arch"),
    ] {
        let top = format!(
            "base:\n  '{miss}': [{{match: {matcher}}}, b]\n  '{hit}': [{{match: {matcher}}}, a]"
        );
        assert_eq!(
            compile(&[("base/top.sls", &top), ("base/a.sls", "a: 1")]),
            "{'a': 1}",
            "{matcher}"
        );
    }
}

#[test]
fn a_minion_cannot_claim_another_id() {
    let sls = "ids: [{{ grains.id }}, {{ opts.id }}, {{ salt['match.glob']('db1') }}, {{ salt['config.get']('site') }}]";
    assert_eq!(compile(&[TOP, ("base/a.sls", sls)]), "{'ids': ['web1', 'web1', False, 'ams']}");
}

#[test]
fn environments_merge_by_the_settings() {
    let tree = write_tree(&[
        TOP,
        ("base/a.sls", "k: {l: [1], base: 1}"),
        ("dev/top.sls", "{{ saltenv }}: {'*': [a]}"),
        ("dev/a/init.sls", "k: {l: [2]}"),
    ]);
    let with = |strategy: &str, merge_lists, pillarenv| {
        let merge_strategy = strategy.parse().unwrap();
        compile_with(
            PillarSettings { merge_strategy, merge_lists, ..settings(tree.path()) },
            pillarenv,
        )
    };
    assert_eq!(with("smart", false, None), "{'k': {'l': [2], 'base': 1}}");
    assert_eq!(with("recurse", true, None), "{'k': {'l': [1, 2], 'base': 1}}");
    assert_eq!(with("overwrite", true, None), "{'k': {'l': [2]}}");
    assert_eq!(with("none", false, None), "{'k': {'l': [1], 'base': 1}}");
    assert_eq!(with("smart", false, Some("dev")), "{'k': {'l': [2]}}");
    assert_eq!(with("smart", false, Some("qa")), "pillar: there is no environment \"qa\"");
}

#[test]
fn an_include_with_its_own_key_or_defaults_is_rendered_for_them() {
    let a = "include:\n- b: {key: one, defaults: {n: 1}}\n- b: {key: 'two:deep', defaults: {n: 2}}";
    assert_eq!(
        compile(&[
            TOP,
            ("base/a.sls", a),
            ("base/b.sls", "include: [c]"),
            ("base/c.sls", "v: {{ n }}")
        ]),
        "{'one': {'v': 1}, 'two': {'deep': {'v': 2}}}"
    );
}

#[test]
fn a_relative_include_leaves_its_namesake_in_the_roots_alone() {
    let files = [
        TOP,
        ("base/a/init.sls", "include: [.b, .c]"),
        ("base/a/b.sls", "near: 1"),
        ("base/b.sls", "far: 1"),
        ("base/c.sls", "only: 1"),
    ];
    assert_eq!(compile(&files), "{'near': 1, 'only': 1}");
}

#[test]
fn files_may_be_empty_or_saved_on_windows() {
    let top = "\u{feff}base:\r\n  '*':\r\n    - a\r\n    - b\r\n    - c\r\n  'web*':\r\ndev:";
    let files = [
        ("base/top.sls", top),
        ("base/a.sls", "\u{feff}ż: |\r\n  {{ 1 }}\r\n"),
        ("base/b.sls", ""),
        ("base/c.sls", "# none"),
    ];
    assert_eq!(compile(&files), r"{'ż': '1\n'}");
}

#[test]
fn any_error_fails_the_whole_pillar_and_names_its_line() {
    for (path, text, expected) in [
        (
            "top",
            "base:\n  'os:Debian':\n  - match:\u{a0}grain",
            "top.sls:2: `match:` needs a plain space",
        ),
        (
            "top",
            "base:\n  '*':\n    - a\n    - gone",
            "top.sls:4: there is no SLS \"gone\" in the environment \"base\"",
        ),
        ("top", "base:\n  '*': ['x*']", "top.sls:2: there is no SLS \"x*\""),
        (
            "top",
            "base:\n  '*': ['../dev/a']",
            "top.sls:2: the path \"///dev/a.sls\" must be relative",
        ),
        ("top", "base:\n  '*': a", "top.sls:2: a target must have a list"),
        ("top", "base:\n  '*': [{match: nope}]", "top.sls:2: unknown kind of target"),
        ("top", "base:\n  '*': [a]\n  'not G@os': [a]", "top.sls:3: "),
        ("top", "base: {}\nqa: {'*': [a]}", "top.sls:2: `pillar_roots` has no environment \"qa\""),
        (
            "top",
            "- a",
            "top.sls:1: a top file must map environments to targets, but this is a list",
        ),
        ("top", "include:\n- gone", "top.sls:2: there is no top file \"gone\""),
        ("a", "k: 1\nv: {{ grains.nope }}", "a.sls:2: `grains.nope` is undefined"),
        ("a", "k:\n\tv: hunter2", "a.sls:2: invalid YAML"),
        ("a", "hunter2", "a.sls:1: an SLS file must hold a mapping, but this is a string"),
        ("a", "k: 1\ninclude: b", "a.sls:2: `include` must be a list"),
        ("a", "include:\n- a\n- .gone", "a.sls:3: there is no SLS \"gone\""),
        ("a", "include:\n- ..b", "a.sls:2: this include leaves the roots"),
        (
            "a",
            "#!yaml|gpg\nk: -----BEGIN PGP MESSAGE----- -----END PGP MESSAGE-----",
            "a.sls:2: cannot decrypt: `gpg_keydir`",
        ),
    ] {
        let message = compile(&[TOP, ("base/a.sls", "k: 1"), (&format!("base/{path}.sls"), text)]);
        assert!(message.starts_with(&format!("pillar base: {expected}")), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn runaway_includes_meet_a_limit() {
    let chain = |length: usize, includes: &dyn Fn(usize) -> String, last: &str| {
        let mut files = vec![("base/a.sls".to_owned(), "include: [f0]".to_owned())];
        files.extend(
            (0..length)
                .map(|n| (format!("base/f{n}.sls"), format!("include: [{}]", includes(n + 1)))),
        );
        files.push((format!("base/f{length}.sls"), last.to_owned()));
        compile(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)).chain([TOP])))
    };
    let twice = |n| format!("f{n}: {{key: l}}, f{n}: {{key: r}}");
    assert!(chain(40, &|n| format!("f{n}"), "").contains("includes nest more than 32 deep"));
    assert!(
        chain(20, &|n| format!("f{n}: {{key: '{}'}}", "k:".repeat(9)), "k: 1")
            .contains("nests more than 100 deep")
    );
    assert!(chain(20, &twice, "").contains("more than 10000 files"));
    assert!(
        chain(20, &twice, &format!("#!json\n{{\"k\": \"{}\"}}", "a".repeat(4 << 20)))
            .contains("more than 256 MiB")
    );
}
