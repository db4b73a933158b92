//! What Brine's states promise beyond Salt's outcomes.

use std::fs::{self, File};
use std::io::read_to_string;

use serde_json::json;

use super::{assert_failed, outcomes, write_states};
use crate::harness::Fleet;

#[test]
fn a_reader_keeps_the_whole_old_file_and_secrets_stay_out_of_diffs() {
    let fleet = Fleet::new();
    fleet.write("local/srv/pillar/top.sls", "base: {'*': [all]}");
    fleet.write("local/srv/pillar/all.sls", "token: s3cret");
    let states = [
        ("append", "file.append: [text: s3cret, show_changes: False"),
        (
            "block",
            "file.blockreplace: [content: s3cret, append_if_not_found: True, backup: False, show_changes: False",
        ),
        ("data", "file.serialize: [dataset: s3cret, show_changes: False"),
        ("line", "file.line: [content: s3cret, mode: replace, match: old, show_changes: False"),
        ("managed", "file.managed: [contents: s3cret, show_diff: False, backup: minion"),
        ("pillar", "file.managed: [contents_pillar: token"),
        (
            "replace",
            "file.replace: [pattern: old, repl: s3cret, backup: False, show_changes: False",
        ),
    ];
    let line = |(name, state)| format!("{name}: {{{state}, name: '@/w/{name}']}}\n");
    write_states(&fleet, &states.map(line).concat());
    let readers = states.map(|(name, _)| {
        fleet.write(&format!("w/{name}"), "old\n");
        File::open(fleet.path("w").join(name)).unwrap()
    });

    for test in ["test=True", "test=False"] {
        let ran = fleet.call(&["state.apply", "it", test]).ok();
        assert!(!ran.stdout.contains("s3cret"), "{}", ran.stdout);
        assert!(states.iter().all(|(name, _)| outcomes(&ran)[name][2] != json!({})));
    }
    for ((name, _), reader) in states.into_iter().zip(readers) {
        assert!(fleet.read(&format!("w/{name}")).contains("s3cret"), "{name}");
        assert_eq!(read_to_string(reader).unwrap(), "old\n", "{name}");
    }
    assert_eq!(fs::read_dir(fleet.path("w")).unwrap().count(), states.len());
    let backups = fleet.path(&format!("local/var/cache/brine/minion/file_backup{}", fleet.at("w")));
    let backup = fs::read_dir(backups).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::read_to_string(backup).unwrap(), "old\n");
}

#[test]
fn a_bad_or_lacking_argument_fails_and_touches_nothing() {
    let fleet = Fleet::new();
    fleet.write("w/file", "old\n");
    fleet.write("local/srv/salt/tree/broken.j2", "a\n{{ nope }}\n");
    let cases = [
        ("file.managed: [content: a", "did you mean 'contents'"),
        ("file.managed: [contents: a, attrs: i", "Salt's file.managed has the argument 'attrs'"),
        ("file.managed: [contents: a, verify_ssl: False", "Salt has verify_ssl: False"),
        ("file.managed: [contents: a, encoding: latin-1", "UTF-8 only"),
        ("file.managed: [contents: a, mode: 999", "must be octal"),
        ("file.managed: [contents: a, template: mako", "use jinja"),
        ("file.managed: [contents: '', allow_empty: False", "allow_empty"),
        ("file.managed: [source: 'salt://tree/broken.j2', template: jinja", "tree/broken.j2:2"),
        ("file.managed: [source: 'ftp://localhost/a'", "salt://, http(s):// or file://"),
        ("file.recurse: [source: 'salt://tree', keep_symlinks: True", "Salt has keep_symlinks"),
        ("file.serialize: [dataset: [a], serializer: toml", "yaml and json, not toml"),
        ("file.replace: [pattern: '(', repl: a", "("),
        ("file.directory: [recurse: [mdoe]", "user, group, mode"),
        ("cmd.run: [root: /srv", "Salt's cmd.run has the argument 'root'"),
    ];
    let line = |(id, (state, _)): (usize, &(&str, &str))| {
        format!("s{id}: {{{state}, name: '@/w/file']}}\n")
    };
    write_states(&fleet, &String::from_iter(cases.iter().enumerate().map(line)));
    let outcomes = outcomes(&fleet.call(&["state.apply", "it"]));
    for (id, (_, cause)) in cases.iter().enumerate() {
        assert_failed(&outcomes[format!("s{id}")], cause);
    }
    assert_eq!(fleet.read("w/file"), "old\n");
    assert_eq!(fs::read_dir(fleet.path("w")).unwrap().count(), 1);
}

#[test]
fn edits_keep_a_bom_and_crlf() {
    let fleet = Fleet::new();
    fleet.write("w/file", "\u{feff}a = 1\r\n#b\r\nc\r\nlast");
    write_states(
        &fleet,
        "replace: {file.replace: [name: '@/w/file', pattern: '^a = \\d$', repl: a = 2]}
uncomment: {file.uncomment: [name: '@/w/file', regex: '^b$']}
comment: {file.comment: [name: '@/w/file', regex: '^c$']}
line: {file.line: [name: '@/w/file', content: d, mode: ensure, before: '^last$']}
append: {file.append: [name: '@/w/file', text: [a = 2, \"e\\nf\"]]}
block: {file.blockreplace: [name: '@/w/file', marker_start: <, marker_end: '>', content: g, append_if_not_found: True]}",
    );
    fleet.call(&["state.apply", "it"]).ok();
    let again = outcomes(&fleet.call(&["state.apply", "it"]).ok());
    assert!(again.as_object().unwrap().values().all(|it| it[2] == json!({})), "{again:#}");
    assert_eq!(
        fleet.read("w/file"),
        "\u{feff}a = 2\r\nb\r\n#c\r\nd\r\nlast\r\ne\r\nf\r\n<\r\ng\r\n>\r\n"
    );
}
