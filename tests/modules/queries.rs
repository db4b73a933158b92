//! Questions about facts and files, and the grains that change their answers.

use serde_json::Value;

use super::scene::Scene;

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

#[test]
fn queries_give_the_right_answers() {
    Scene::new().answers(QUERIES);
}

#[test]
#[ignore = "needs Salt"]
fn salt_gives_the_same_answers() {
    let scene = Scene::new();
    let mut salt = scene.salt();
    for (call, answer) in QUERIES {
        assert_eq!(salt(call), scene.placed(answer).parse::<Value>().unwrap(), "{call}");
    }
    for call in ["file.stats | @/w/link", "file.get_user | @/w"] {
        assert_eq!(scene.result(call), salt(call), "{call}");
    }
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
