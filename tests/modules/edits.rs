//! The functions of `file` that edit text.

use std::fs;

use serde_json::Value;

use super::scene::Scene;

/// A file, a call on it, and what Salt too makes of the file.
#[rustfmt::skip]
const EDITS: &[(&str, &str, &str)] = &[
    ("a: 1\nb: 2\n", r"replace | ^(?P<key>\w): (\d) | \g<key>\t\2\2", "a\t11\nb\t22\n"),
    ("a a a\n", "replace | a | b | count=2", "b b a\n"),
    ("ab\n", "replace | b* | _", "_a__\n_"),
    ("a\n", r"replace | a | C:\dir | backslash_literal=True", "C:\\dir\n"),
    ("a", "replace | ^b | b 1 | append_if_not_found=True", "a\nb 1\n"),
    ("b 1\n", "replace | ^c | b 1 | prepend_if_not_found=True", "b 1\n"),
    ("a\n", "replace | a | b | dry_run=True", "a\n"),
    ("a\r\nb\r\n", r"replace | \r\n | \n", "a\nb\n"),
    ("a\n  b 1\nc\n", "line | b 2 | match=b | mode=replace", "a\n  b 2\nc\n"),
    ("a\nb\nc\n", "line | match=^b | mode=delete", "a\nc\n"),
    ("  a\nc\n", "line | b | mode=insert | after=a", "  a\n  b\nc\n"),
    ("a\nx\nc\n", "line | b | mode=ensure | after=a | before=c", "a\nb\nc\n"),
    ("a\nb\nc\n", "line | b | mode=ensure | before=c", "a\nb\nc\n"),
    ("ab\nba\n", "comment | a", "#ab\nba\n"),
    ("; a\n;b\n", "uncomment | ^a | char=;", " a\n;b\n"),
    ("a\nS\nx\nE\nb\n", "blockreplace | S | E | new | append_newline=True", "a\nS\nnew\nE\nb\n"),
    ("a", "blockreplace | S | E | new | append_if_not_found=True", "a\nS\nnewE\n"),
    ("a\nb\n", "blockreplace | S | E | new | insert_after_match=^a | append_newline=None", "a\nS\nnew\nE\nb\n"),
    ("a", "append | b | c", "a\nb\nc\n"),
    ("a\n", "prepend | args=[b=1, c]", "b=1\nc\na\n"),
    ("a\n", "write | b", "b\n"),
];

#[test]
fn edits_give_the_right_files() {
    let scene = Scene::new();
    for (before, call, after) in EDITS {
        assert_edit(&scene, before.as_bytes(), call, after.as_bytes());
    }
}

#[test]
#[ignore = "needs Salt"]
fn salt_makes_the_same_files_and_reports() {
    let scene = Scene::new();
    let mut salt = scene.salt();
    for (before, call, _) in EDITS {
        let call = on_edited_file(call);
        let outcome = |make: &mut dyn FnMut(&str) -> Value| {
            scene.0.write("edited", before);
            (make(&call), scene.0.read("edited"))
        };
        let (our_report, our_file) = outcome(&mut |call| scene.result(call));
        let (salts_report, salts_file) = outcome(&mut salt);
        assert_eq!(our_file, salts_file, "{call}");
        // Salt's diff does not mark a missing final newline.
        if before.ends_with('\n') && !our_report.to_string().contains("No newline") {
            assert_eq!(our_report, salts_report, "{call}");
        }
    }
}

#[test]
fn edits_keep_what_they_do_not_touch() {
    #[rustfmt::skip]
    let edits: &[(&[u8], &str, &[u8])] = &[
        (b"\xef\xbb\xbfa 1\r\nb\xe9\r\nc", "replace | ^a.*$ | a 2", b"\xef\xbb\xbfa 2\r\nb\xe9\r\nc"),
        (b"a\r\n", "replace | ^b | b | append_if_not_found=True", b"a\r\nb\r\n"),
        (b"a\r\nb\n", "replace | b | c", b"a\r\nc\n"),
        (b"a\r\nb", "line | c | mode=insert | after=^b$", b"a\r\nb\r\nc"),
        (b"  a\n  b\n", "line | b | mode=ensure | after=a", b"  a\n  b\n"),
        (b"a\n", "line | b | mode=insert | location=end", b"a\nb\n"),
        (b"f(\nb\n", "line | f( | mode=delete", b"b\n"),
        (b"\xef\xbb\xbfa\r\n", "comment | ^a$", b"\xef\xbb\xbf#a\r\n"),
        (b"S\r\nx\r\nE", "blockreplace | S | E | y\nz\n", b"S\r\ny\r\nz\r\nE"),
        (b"\xff\r\nb", "append | c=007", b"\xff\r\nb\r\nc=007\r\n"),
        (b"\xef\xbb\xbfa\r\n", "prepend | b", b"\xef\xbb\xbfb\r\na\r\n"),
    ];
    let scene = Scene::new();
    for (before, call, after) in edits {
        assert_edit(&scene, before, call, after);
    }
    let long = "a".repeat(1_500_000);
    let [before, after] = ["bc", "bd"].map(|end| format!("{long}{end}"));
    assert_edit(
        &scene,
        before.as_bytes(),
        "replace | (?<=b)c | d | show_changes=False",
        after.as_bytes(),
    );

    scene.result("file.replace | @/w/link | b | x");
    assert_eq!([scene.0.read("w/abc"), scene.0.read("w/abc.bak")], ["axc", "abc"]);
    assert_eq!([scene.mode("w/abc"), scene.mode("w/abc.bak")], [0o640; 2]);
    assert!(scene.0.path("w/link").is_symlink());
}

#[track_caller]
fn assert_edit(scene: &Scene, before: &[u8], call: &str, after: &[u8]) {
    scene.0.write("edited", before);
    scene.result(&on_edited_file(call));
    let found = fs::read(scene.0.path("edited")).unwrap();
    assert_eq!(found.escape_ascii().to_string(), after.escape_ascii().to_string(), "{call}");
}

fn on_edited_file(call: &str) -> String {
    format!("file.{}", call.replacen(" | ", " | @/edited | ", 1))
}
