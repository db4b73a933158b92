//! The modules for commands, facts and files, called as a user calls them.
//!
//! A call is written as its words between ` | `, and `@` stands for the scratch folder.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{Fleet, Ran, Salt};

/// Calls that change nothing, and the answers that Salt gives too.
#[rustfmt::skip]
const QUERIES: &[(&str, &str)] = &[
    ("cmd.which_bin | [no-such-program, /bin/sh]", r#""/bin/sh""#),
    ("cmd.has_exec | no-such-program", "false"),
    ("grains.get | loc:dc", r#""ams""#),
    ("grains.get | loc/row | delimiter=/", "7"),
    ("grains.get | nope | 5", "5"),
    ("grains.item | tags:1 | nope", r#"{"tags:1": "blue", "nope": ""}"#),
    ("grains.item | id | sanitize=True", r#"{"id": "MINION.DOMAINNAME"}"#),
    ("grains.has_value | loc:floor", "false"),
    ("grains.equals | loc:row | 7", "true"),
    ("grains.filter_by | {'w*': {a: 1}, all: {b: 2}} | role | {c: 3} | base=all", r#"{"a": 1, "b": 2, "c": 3}"#),
    ("pillar.get | app:port | unmask=True", "8080"),
    ("pillar.get | nope | None | unmask=True", "null"),
    ("pillar.get | app | {port: 1, tls: true} | merge=True | unmask=True", r#"{"port": 8080, "tls": true}"#),
    ("pillar.items | pillar={app: {tls: true}} | unmask=True", r#"{"app": {"port": 8080, "tls": true}, "loc": {"dc": "fra", "cage": 2}}"#),
    ("pillar.item | app:port | nope | unmask=True", r#"{"app:port": 8080, "nope": ""}"#),
    ("pillar.keys | loc", r#"["dc", "cage"]"#),
    ("pillar.ls", r#"["app", "loc"]"#),
    ("pillar.raw | nope", "{}"),
    ("pillar.obfuscate | unmask=True", r#"{"app": {"port": "<int>"}, "loc": {"dc": "<str>", "cage": "<int>"}}"#),
    ("pillar.filter_by | {fra: 1, default: 2} | loc:dc", "1"),
    ("config.get | id", r#""local""#),
    ("config.get | loc:dc", r#""ams""#),
    ("config.get | loc:dc | omit_grains=True", r#""fra""#),
    ("config.get | loc | merge=recurse", r#"{"dc": "ams", "row": 7, "cage": 2}"#),
    ("config.option | nope", r#""""#),
    ("config.option | rol? | wildcard=True", r#"{"role": "web"}"#),
    ("saltutil.find_job | 20260314093000123456", "{}"),
    ("match.glob | loc*", "true"),
    ("match.pcre | ocal", "false"),
    ("match.list | db1,web1 | minion_id=web1", "true"),
    ("match.grain | tags:bl*", "true"),
    ("match.compound | G@role:web and not I@app:port:80", "true"),
    ("match.filter_by | {'db*': 1, 'l*': 2}", "2"),
    ("match.search_by | {front: ['l*'], back: ['db*']}", r#"["front"]"#),
    ("hashutil.md5_digest | abc", r#""900150983cd24fb0d6963f7d28e17f72""#),
    ("hashutil.base64_encodestring | żółw", r#""xbzDs8WCdw==\n""#),
    ("hashutil.base64_b64decode | xbzDs8WCdw==", r#""żółw""#),
    ("hashutil.hmac_compute | what do ya want for nothing? | Jefe", r#""5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843""#),
    ("hashutil.github_signature | what do ya want for nothing? | Jefe | challenge_hmac=sha1=effcdf6ae5eb2fa2d27416d5f184df9c259a7c79", "true"),
    ("hashutil.hmac_signature | text | Jefe | AAAA", "false"),
    ("cp.list_master", r#"["app/init.sls", "app/net.sls", "hi.sh", "id.j2", "part.j2"]"#),
    ("cp.list_master | prefix=app", r#"["app/init.sls", "app/net.sls"]"#),
    ("cp.list_master_dirs", r#"["app", "app/empty"]"#),
    ("cp.list_states", r#"["app", "app.net"]"#),
    ("cp.get_file_str | salt://app/net.sls", r#""abc""#),
    ("cp.hash_file | salt://app/net.sls", r#"{"hash_type": "sha256", "hsum": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}"#),
    ("cp.stat_file | @/w/abc", r#""0640""#),
    ("file.file_exists | @/w/link", "true"),
    ("file.file_exists | @/w/abc/below", "false"),
    ("file.directory_exists | @/w/sub", "true"),
    ("file.directory_exists | ~root", "true"),
    ("file.is_link | @/w/link", "true"),
    ("file.path_exists_glob | @/w/*/*.log", "true"),
    ("file.path_exists_glob | @/w/*.log", "false"),
    ("file.read | @/w/app.conf", r#""port=80\nname=shop\n""#),
    ("file.readlink | @/w/link", r#""abc""#),
    ("file.readlink | @/w/link | canonicalize=True", r#""@/w/abc""#),
    ("file.readdir | @/w/sub", r#"[".", "..", "big.log"]"#),
    ("file.get_mode | @/w/link", r#""0640""#),
    ("file.user_to_uid | root", "0"),
    ("file.gid_to_group | 0", r#""root""#),
    ("file.user_to_uid | no-such-user", r#""""#),
    ("file.get_hash | @/w/abc | sha1", r#""a9993e364706816aba3e25717850c26c9cd0d89d""#),
    ("file.check_hash | @/w/abc | md5:900150983cd24fb0d6963f7d28e17f72", "true"),
    ("file.contains | @/w/sub/big.log | needle", "true"),
    ("file.contains | @/w/nope | needle", "false"),
    ("file.contains_regex | @/w/app.conf | ^name.shop$", "true"),
    ("file.search | @/w/app.conf | ^NAME | flags=[IGNORECASE, MULTILINE]", "true"),
    ("file.search | @/w/app.conf | ^name | flags=0", "false"),
    ("file.get_diff | @/w/abc | salt://app/net.sls", r#""""#),
    ("file.diskusage | @/w", "262168"),
    ("file.find | @/w | type=f | maxdepth=1 | print=name", r#"["abc", "app.conf", "link"]"#),
    ("file.find | @/w | size=+100k | print=path,size", r#"[["@/w/sub/big.log", 262147]]"#),
    ("file.find | @/w/* | iname=*.CONF | grep=shop | mtime=-1d", r#"["@/w/app.conf"]"#),
    ("file.find | @/w | mtime=+1h", "[]"),
    ("file.join | /a | b | /c | d", r#""/c/d""#),
    ("file.dirname | /a//b", r#""/a""#),
    ("file.basename | /a/b/", r#""""#),
    ("file.normpath | ../a/./b//../c/", r#""../a/c""#),
];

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
fn queries_give_the_right_answers() {
    Scene::new().answers(QUERIES);
}

#[test]
fn edits_give_the_right_files() {
    let scene = Scene::new();
    for (before, call, after) in EDITS {
        scene.edits(before.as_bytes(), call, after.as_bytes());
    }
}

#[test]
#[ignore = "needs Salt"]
fn queries_and_edits_agree_with_salt() {
    let scene = Scene::new();
    let mut salt = Salt::start(scene.0.command("env"), &scene.0.at("salt"));
    let mut salt = |call: &str| salt.call(&scene.placed(call).split(" | ").collect::<Vec<_>>());
    let mut differences = Vec::new();
    let mut compare = |call: &str, ours: Value, salts: Value| {
        if ours != salts {
            differences.push(format!("{call}\n  Brine: {ours}\n  Salt:  {salts}"));
        }
    };
    // `queries_give_the_right_answers` holds Brine to the same answers.
    for (call, answer) in QUERIES {
        compare(call, scene.placed(answer).parse().unwrap(), salt(call));
    }
    for call in ["file.stats | @/w/link", "file.get_user | @/w"] {
        compare(call, scene.result(call), salt(call));
    }
    for (before, call, _) in EDITS {
        let call = on_edited_file(call);
        let outcome = |make: &mut dyn FnMut(&str) -> Value| {
            scene.0.write("edited", before);
            let result = make(&call);
            // Salt's diff does not mark a missing final newline.
            let is_comparable =
                !result.to_string().contains("No newline") && before.ends_with('\n');
            (result, is_comparable, scene.0.read("edited"))
        };
        let (ours, salts) = (outcome(&mut |call| scene.result(call)), outcome(&mut salt));
        compare(&call, ours.2.into(), salts.2.into());
        if ours.1 {
            compare(&call, ours.0, salts.0);
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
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
        scene.edits(before, call, after);
    }
    let long = "a".repeat(1_500_000);
    let [before, after] = ["bc", "bd"].map(|end| format!("{long}{end}"));
    scene.edits(before.as_bytes(), "replace | (?<=b)c | d | show_changes=False", after.as_bytes());

    scene.result("file.replace | @/w/link | b | x");
    assert_eq!([scene.0.read("w/abc"), scene.0.read("w/abc.bak")], ["axc", "abc"]);
    assert_eq!([scene.mode("w/abc"), scene.mode("w/abc.bak")], [0o640; 2]);
    assert!(scene.0.path("w/link").is_symlink());
}

#[test]
fn commands_take_their_options() {
    let scene = Scene::new();
    scene.0.write("bin/greet", "#!/bin/sh\necho hello\n");
    scene.set_mode("bin/greet", 0o755);
    #[rustfmt::skip]
    scene.answers(&[
        ("cmd.run | echo out; echo err >&2", r#""out\nerr""#),
        ("cmd.run_stderr | echo out; echo err >&2", r#""err""#),
        ("cmd.run | A=007 printenv A", r#""007""#),
        ("cmd.run | echo '$A  b' #c; d | python_shell=False", r#""$A  b #c; d""#),
        ("cmd.run | echo $A-$B-$C | env=[{A: x}, {B: 2, C: null}]", r#""x-2-""#),
        ("cmd.run | echo $SALT_CONFIG_DIR", r#""@/master""#),
        ("cmd.run | echo $SALT_CONFIG_DIR | clean_env=True", r#""""#),
        ("cmd.run | pwd | @/w | rstrip=False", r#""@/w\n""#),
        (r"cmd.run | sort | stdin=b\na", r#""a\nb""#),
        ("cmd.run | umask | umask=027", r#""0027""#),
        ("cmd.run | greet | prepend_path=@/bin | python_shell=False", r#""hello""#),
        ("cmd.run | echo {{ grains.role }} {{ pillar.app.port }} | template=jinja", r#""web 8080""#),
        ("cmd.retcode | exit 3 | success_retcodes=[3]", "0"),
        ("cmd.retcode | echo fine; exit 3 | success_stdout=fine", "0"),
        ("cmd.retcode | exit 3 | ignore_retcode=True", "3"),
        ("cmd.exec_code | sh | echo $2 | args=[a, b]", r#""b""#),
        ("cmd.script_retcode | salt://hi.sh", "0"),
        ("template.render | {{ salt['cmd.run']('echo a; b') }} {{ salt['file.read']('@/w/abc') }}", r#""a; b abc""#),
        ("cmd.run | echo {{ a }} | template=None", r#""{{ a }}""#),
    ]);
    let script = scene.result("cmd.script | salt://hi.sh | 'two words' more");
    let printed = script["stdout"].as_str().unwrap();
    let (greeting, path) = printed.split_once(" from ").unwrap();
    assert_eq!(greeting, "hi two words");
    assert!(path.ends_with(".sh") && !fs::exists(path).unwrap(), "{path}");

    scene.result("cmd.run_bg | echo done > @/bg");
    crate::harness::eventually("the command to end", || scene.0.read("bg") == "done\n");
}

#[test]
fn failures_name_their_cause_and_change_nothing() {
    let scene = Scene::new();
    scene.0.write("binary", "a\0b");
    scene.0.write("many", "a".repeat(60));
    #[rustfmt::skip]
    let failures = [
        ("cmd.run | echo oops; exit 7", "oops"),
        ("cmd.run | sleep 60 | timeout=0.1 | ignore_retcode=True", "sleep 60 : Timed out after 0.1 seconds"),
        ("cmd.run | echo 'a | python_shell=False", "a quote is not closed"),
        ("cmd.run | true | use_vt=True", "no argument 'use_vt'"),
        ("cmd.run | true | env=A", "env must be a mapping"),
        ("cmd.run | echo {{ nope }} | template=jinja", "nope"),
        ("cmd.script | salt://nope.sh", "nope.sh"),
        ("grains.set | loc | flat", "force=True"),
        ("grains.append | role | db", "convert=True"),
        ("pillar.keys | app:port", "an integer, not a mapping"),
        ("match.compound | web* and", "web* and"),
        ("hashutil.base64_b64decode | a!", "not base64"),
        ("cp.get_file | salt://nope | @/w/app.conf", "nope"),
        ("cp.get_file | salt://hi.sh | @/new/hi.sh", "makedirs=True"),
        ("cp.get_dir | salt://ap | @/new", "no folder salt://ap"),
        ("file.read | @/w/nope", "No such file"),
        ("file.read | /dev/zero", "larger than 32 MB"),
        ("file.remove | w", "no absolute path"),
        ("file.set_mode | @/w/app.conf | 089", "must be octal"),
        ("file.replace | @/binary | a | b", "binary"),
        (r"file.replace | @/w/app.conf | port | \1", "no group 1"),
        (r"file.replace | @/w/app.conf | port | \d", "backslash_literal=True"),
        ("file.line | @/w/app.conf | x | mode=ensure | after=o", "finds 2"),
        ("file.blockreplace | @/w/app.conf | port | END | x", "no end marker"),
        ("file.copy | @/w | @/w/sub/copy | recurse=True", "lies in it"),
        ("file.copy | @/w/sub | @/w | recurse=True | remove_existing=True", "lies in it"),
        ("file.copy | @/w/abc | @/w/sub", "no regular file"),
        (r"file.search | @/many | (a+)+\1x", "too much backtracking"),
        ("file.symlink | abc | @/w/app.conf", "force=True"),
        ("file.find | @/w | delete | exec=rm", "no option"),
        ("file.find | @/w | delete=f | mtime=3y", "write an mtime"),
        ("file.rmdir | @/w | verbose=True", "not empty"),
    ];
    for (call, cause) in failures {
        let ran = scene.call(call);
        assert_ne!(ran.code, 0, "{call}: {ran:?}");
        ran.says(cause);
    }
    assert_eq!(scene.0.read("w/app.conf"), "port=80\nname=shop\n");
    assert!(!scene.0.path("new").exists());
}

#[test]
fn grains_that_are_set_last() {
    #[rustfmt::skip]
    Scene::new().answers(&[
        ("grains.setval | tier | gold", r#"{"tier": "gold"}"#),
        ("grains.set | app:web:port | 80", r#"{"comment": "", "changes": {"app": {"web": {"port": 80}}}, "result": true}"#),
        ("grains.append | app:owners | [ana, bo]", r#"{"app": {"web": {"port": 80}, "owners": ["ana", "bo"]}}"#),
        ("grains.append | app:owners | bo", r#""The val bo was already in the list app:owners""#),
        ("grains.remove | app:owners | ana", r#"{"app": {"web": {"port": 80}, "owners": ["bo"]}}"#),
        ("grains.delkey | app:web | force=True", r#"{"comment": "", "changes": {"app": {"owners": ["bo"]}}, "result": true}"#),
        ("grains.delval | tier", r#"{"comment": "", "changes": {"tier": null}, "result": true}"#),
        ("grains.has_value | tier", "true"),
        ("grains.delkey | tier", r#"{"comment": "", "changes": {"tier": null}, "result": true}"#),
        ("grains.item | tier | app | default=gone", r#"{"tier": "gone", "app": {"owners": ["bo"]}}"#),
    ]);
}

#[test]
fn trees_are_made_copied_moved_and_removed() {
    #[rustfmt::skip]
    Scene::new().answers(&[
        ("file.mkdir | @/a/b | mode=0750", "true"),
        ("file.get_mode | @/a", r#""0750""#),
        ("file.makedirs | @/a/c/file", "null"),
        ("file.copy | @/w | @/a/w | recurse=True", "true"),
        ("file.get_mode | @/a/w/abc", r#""0640""#),
        ("file.move | @/a/w | @/a/b", r#"{"result": true, "comment": "'@/a/w' moved to '@/a/b'"}"#),
        ("file.symlink | app.conf | @/a/b/w/link | force=True", "true"),
        ("file.touch | @/a/b/w/old | mtime=1000", "true"),
        ("file.find | @/a | delete | mtime=+1w", r#"["@/a/b/w/old"]"#),
        ("file.find | @/a | mindepth=3 | print=name", r#"["abc", "app.conf", "big.log", "link", "sub"]"#),
        ("file.read | @/a/b/w/link", r#""port=80\nname=shop\n""#),
        ("file.remove | @/a/b/w", "true"),
        ("file.remove | @/a/b/w", "false"),
        ("file.rmdir | @/a | recurse=True", "true"),
        ("cp.get_dir | salt://app/ | @/a", r#"["@/a/app/empty", "@/a/app/init.sls", "@/a/app/net.sls"]"#),
        ("cp.get_file | salt://app/net.sls | @/a/{{ grains.role }}/ | makedirs=True | template=jinja", r#""@/a/web/net.sls""#),
        ("cp.get_template | salt://id.j2 | @/a/id | greeting=hi", r#""@/a/id""#),
        ("file.read | @/a/id", r#""hi local at 8080\n""#),
        ("hashutil.base64_decodefile | YWJj | @/a/id", "true"),
        ("hashutil.base64_encodefile | @/a/id", r#""YWJj\n""#),
    ]);
}

#[test]
fn a_file_that_arrives_in_pieces_appears_whole_or_not_at_all() {
    let scene = Scene::new();
    let piece = |place: &str, offset: u32, data: &str, last: bool| {
        let (id, mode, relative) = ("f".repeat(32), 0o755, place.contains("sub/"));
        scene.call(&format!(
            "cp.recv_part | {place} | {id} | {offset} | {data} | {last} | {mode} | {relative}"
        ))
    };
    piece("@/w/link | new", 0, "one", false).ok();
    assert_eq!(scene.0.read("w/abc"), "abc");
    piece("@/w/link | new", 3, "two", true).ok();
    assert_eq!((scene.0.read("w/abc"), scene.mode("w/abc")), ("onetwo".into(), 0o640));

    piece("@/new | sub/tool", 0, "one", true).ok();
    assert_eq!(scene.mode("new/sub/tool"), 0o755);
    piece("@/new | sub/tool", 0, "two", false).ok();
    piece("@/new | sub/tool", 4, "gap", true).exits(1).says("3 bytes have arrived");
    piece("@/new | sub/../../out", 0, "one", true).exits(1).says("no name for a file");
    assert_eq!(scene.0.read("new/sub/tool"), "one");
    assert_eq!(fs::read_dir(scene.0.path("new/sub")).unwrap().count(), 1);
}

#[test]
fn requests_reach_a_web_server() {
    let scene = Scene::new();
    let answers = [
        (200, r#"{"up": true}"#),
        (404, "gone"),
        (503, ""),
        (200, "ready"),
        (200, "tool"),
        (500, ""),
    ];
    let listener = TcpListener::bind((scene.0.address, 0)).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || answers.map(|answer| serve(&listener, answer)));

    let options =
        "params={q: a b} | data={\"n\": 007} | username=ana | password=pw | header_dict={X-Key: k}";
    let posted = scene
        .result(&format!("http.query | {url}/api | POST | {options} | decode=True | status=True"));
    assert_eq!(posted, json!({"body": r#"{"up": true}"#, "status": 200, "dict": {"up": true}}));
    let missing = scene.call(&format!("http.query | {url}")).exits(1).json();
    assert_eq!(missing["local"], json!({"status": 404, "error": "HTTP 404", "body": "gone"}));
    let waited =
        scene.result(&format!("http.wait_for_successful_query | {url} | request_interval=0.01"));
    assert_eq!(waited, json!({"body": "ready"}));
    scene.result(&format!("cp.get_url | {url}/get/tool.tgz?v=1 | @/w"));
    scene.call(&format!("cp.get_url | {url}/tool.tgz | @/w")).exits(1).says("status 500");
    assert_eq!(scene.0.read("w/tool.tgz"), "tool");

    let [request, ..] = server.join().unwrap();
    assert!(request.starts_with("POST /api?q=a%20b HTTP/1.1\r\n"), "{request}");
    for part in ["authorization: Basic YW5hOnB3\r\n", "x-key: k\r\n", "\r\n\r\n{\"n\": 007}"] {
        assert!(request.contains(part), "{request}");
    }
}

/// Answers one request, and returns it.
fn serve(listener: &TcpListener, (status, body): (u16, &str)) -> String {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).unwrap() > 0 {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
    let head =
        format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
    request
}

/// A masterless minion with some grains, pillar, served files and files of its own.
struct Scene(Fleet);

impl Scene {
    fn new() -> Self {
        let scene = Self(Fleet::new());
        let fleet = &scene.0;
        let options =
            scene.placed("file_roots: {base: [@/files]}\npillar_roots: {base: [@/pillar]}");
        fleet.configure_minion("local", &options);
        fleet
            .write("salt/minion", scene.placed(&format!("id: local\nroot_dir: @/salt\n{options}")));
        for config in ["local/grains", "salt/grains"] {
            fleet.write(config, "role: web\ntags: [edge, blue]\nloc: {dc: ams, row: 7}\n");
        }
        fleet.write("pillar/top.sls", "base: {'*': [all]}");
        fleet.write("pillar/all.sls", "app: {port: 8080}\nloc: {dc: fra, cage: 2}");
        fleet.write("files/app/init.sls", "");
        fleet.write("files/app/net.sls", "abc");
        fs::create_dir(fleet.path("files/app/empty")).unwrap();
        fleet.write("files/hi.sh", "#!/bin/sh -e\necho hi $1 from $0\n");
        fleet.write(
            "files/id.j2",
            "{{ greeting }} {% include 'part.j2' %} at {{ pillar.app.port }}\n",
        );
        fleet.write("files/part.j2", "{{ grains.id }}");
        fleet.write("w/app.conf", "port=80\nname=shop\n");
        fleet.write("w/abc", "abc");
        // The word straddles the pieces in which `file.contains` reads.
        fleet.write("w/sub/big.log", ".".repeat((256 << 10) - 3) + "needle");
        scene.set_mode("w/abc", 0o640);
        symlink("abc", fleet.path("w/link")).unwrap();
        scene
    }

    fn placed(&self, text: &str) -> String {
        text.replace("@/", &self.0.at(""))
    }

    fn call(&self, call: &str) -> Ran {
        self.0.call(&self.placed(call).split(" | ").collect::<Vec<_>>())
    }

    #[track_caller]
    fn result(&self, call: &str) -> Value {
        let ran = self.call(call);
        assert_eq!(ran.code, 0, "{call}: {ran:?}");
        ran.json()["local"].take()
    }

    #[track_caller]
    fn answers(&self, cases: &[(&str, &str)]) {
        let wrong = |(call, right): &(&str, &str)| {
            let right = json!({"local": self.placed(right).parse::<Value>().unwrap()});
            let ran = self.call(call);
            let is_right = ran.code == 0 && ran.stdout.parse().is_ok_and(|it: Value| it == right);
            (!is_right).then(|| format!("{call}\n  wanted {right}\n  {ran:?}"))
        };
        let wrong: Vec<_> = cases.iter().filter_map(wrong).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[track_caller]
    fn edits(&self, before: &[u8], call: &str, after: &[u8]) {
        self.0.write("edited", before);
        self.result(&on_edited_file(call));
        let found = fs::read(self.0.path("edited")).unwrap();
        assert_eq!(found.escape_ascii().to_string(), after.escape_ascii().to_string(), "{call}");
    }

    fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.0.path(name)).unwrap().permissions().mode() & 0o7777
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.0.path(name), Permissions::from_mode(mode)).unwrap();
    }
}

fn on_edited_file(call: &str) -> String {
    format!("file.{}", call.replacen(" | ", " | @/edited | ", 1))
}
