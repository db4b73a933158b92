//! Calls that must fail.

use super::scene::Scene;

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
        ("grains.setval | id | other", "the minion's id"),
        ("grains.item | os | sanitise=True", "'sanitise' is not supported"),
        ("pillar.items | pillarenv=dev", "'pillarenv' is not supported"),
        ("pillar.item | app | saltenv=dev", "'saltenv' is not supported"),
        ("pillar.ls | pillar_enc=gpg", "'pillar_enc' is not supported"),
        ("pillar.obfuscate | pillarenv=dev", "'pillarenv' is not supported"),
        ("pkg.version | bash | fromrepo=main", "'fromrepo' is not supported"),
        ("pillar.keys | app:port", "an integer, not a mapping"),
        ("match.compound | web* and", "web* and"),
        ("hashutil.base64_b64decode | a!", "not base64"),
        ("cp.get_file | salt://nope | @/w/app.conf", "nope"),
        ("cp.get_file | salt://hi.sh | @/new/hi.sh", "makedirs=True"),
        ("cp.get_dir | salt://ap | @/new", "no folder salt://ap"),
        ("file.read | @/w/nope", "No such file"),
        ("file.read | /dev/zero", "larger than 32 MiB"),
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
