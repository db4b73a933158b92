//! `cmd`.

use std::fs;

use super::scene::Scene;
use crate::harness::eventually;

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
    eventually("the command to end", || scene.0.read("bg") == "done\n");
}
