//! Pillar that comes from programs: `ext_pillar`, `cmd.*` and `gpg`.

use std::process::Command;

use super::*;

fn external(option: Value, id: &str) -> String {
    let tree = write_tree(&[TOP, ("base/a.sls", "k: {file: 1}")]);
    let ext_pillar = ExtPillar::parse_list(&option).unwrap();
    let source = PillarSource::new(PillarSettings { ext_pillar, ..settings(tree.path()) });
    source
        .compile(id, &Value::Null, None)
        .map_or_else(|error| error.to_string(), |pillar| pillar.to_string())
}

#[test]
fn external_pillar_is_laid_over_the_files() {
    let option = yaml(
        r#"[cmd_json: "echo '{\"k\": {\"id\": \"%s\"}}'", cmd_yaml: {command: "echo 'k: {file: a}' | tr a b"}, cmd_yaml: 'true']"#,
    );
    assert_eq!(external(option, "web1"), "{'k': {'file': 'b', 'id': 'web1'}}");
}

#[test]
fn the_minion_id_stays_text() {
    let id = "a  b;echo x $(echo y) `echo z` * '\"";
    for word in ["%s", "'%s'", "\"%s\"", "\"$(printenv NOTHING || echo %s)\"", "\"$(echo '%s')\""] {
        let line = format!("echo 'id: |-'; printf '  %b' {word}");
        let pillar = external(vec![map! { "cmd_yaml" => line }].into(), id);
        assert!(
            pillar.ends_with(&format!("'id': {}}}", Value::from(id).repr())),
            "{word}: {pillar}"
        );
    }
    let option = vec![map! { "cmd_json" => r#"printf '{"id": "%b"}' %s"# }];
    assert!(external(option.into(), "a  b;'").ends_with(r#"'id': "a  b;'"}"#));
}

#[test]
fn a_failing_command_fails_the_pillar_without_showing_its_output() {
    for (kind, line, cause) in [
        ("cmd_yaml", "echo 'a: hunter2'; exit 3", "the program failed (exit status: 3)"),
        ("cmd_yaml", "echo hunter2", "the program must print a mapping, but printed a string"),
        ("cmd_json", "echo hunter2", "line 1 of the output: invalid JSON: expected value"),
        ("cmd_json", "yes", "there is more than 16 MiB to read"),
        ("cmd_yaml", "yes >&2", "there is more than 16 MiB to read"),
        (
            "cmd_json",
            "./no-such-program",
            "cannot start the program: No such file or directory (os error 2)",
        ),
    ] {
        assert_eq!(
            external(vec![map! { kind => line }].into(), "web1"),
            format!("ext_pillar entry 1 ({kind}): {cause}")
        );
    }
}

#[test]
fn other_sources_are_refused_by_name() {
    let parse = |text| ExtPillar::parse_list(&yaml(text));
    assert_eq!(parse(""), Ok(Vec::new()));
    assert_eq!(parse("[git: [main url]]"), Err(ExtPillarError::Unsupported("git".into())));
    assert_eq!(parse("cmd_json: a"), Err(ExtPillarError::Malformed));
    assert!(matches!(parse("[cmd_json: \"a '\"]"), Err(ExtPillarError::BadCommand(..))));
}

#[test]
fn templates_reach_the_compiling_machine() {
    let value = |call: &str| {
        let tree = write_tree(&[TOP, ("note", "text\n")]);
        let sls =
            format!("{{% set dir = '{}' %}}v: {{{{ ({call}) | json }}}}", tree.path().display());
        fs::write(tree.path().join("base/a.sls"), sls).unwrap();
        compile_with(settings(tree.path()), None)
    };
    for (call, expected) in [
        ("salt['cmd.run']('echo a | tr a b; echo c >&2; false')", r"'b\nc'"),
        (
            "salt.cmd.run('cat - note; echo $V', cwd=dir, stdin='in ', env={'V': 1})",
            r"'in text\n1'",
        ),
        ("salt['cmd.run_stdout']('echo a | b')", "'a | b'"),
        ("salt['cmd.retcode']('exit 3', python_shell=true)", "3"),
        ("salt['file.read'](dir ~ '/note')", r"'text\n'"),
        ("[salt['file.file_exists'](dir), salt['file.directory_exists'](dir)]", "[False, True]"),
        ("[salt['environ.get']('PATH') != '', salt['environ.get']('BRINE_UNSET', 1)]", "[True, 1]"),
    ] {
        assert_eq!(value(call), format!("{{'v': {expected}}}"));
    }
    assert!(
        value("salt['cmd.run']('sleep 600 & sleep 600', timeout=0.05)")
            .ends_with("a.sls:1: `cmd.run`: the program ran out of time, and was stopped")
    );
    assert!(
        value("salt['cmd.run']('true', runas='nobody')").contains("takes only these arguments")
    );
    assert!(value("salt['pkg.install']('x')").ends_with("`salt['pkg.install']` is undefined"));
}

#[test]
fn a_huge_file_is_neither_rendered_nor_read() {
    let tree = write_tree(&[TOP]);
    let (sls, huge) = (tree.path().join("base/a.sls"), tree.path().join("huge"));
    fs::File::create(&huge).unwrap().set_len((16 << 20) + 1).unwrap();
    let refusal = || compile_with(settings(tree.path()), None);
    fs::write(&sls, format!("{{{{ salt.file.read('{}') }}}}", huge.display())).unwrap();
    assert!(refusal().ends_with("`file.read`: there is more than 16 MiB to read"));
    fs::rename(huge, sls).unwrap();
    assert!(refusal().ends_with("a.sls:1: the file is larger than 16 MiB"));
}

#[test]
#[ignore = "needs the gpg program"]
fn decrypts_with_gpg() {
    let tree = write_tree(&[
        TOP,
        ("plain", "hunter2\n"),
        ("keys/gpg.conf", "batch"),
        ("other/gpg.conf", ""),
    ]);
    let run = |line: &str| {
        let mut command = Command::new("sh");
        let output = command
            .args(["-c", line])
            .current_dir(&tree)
            .env("GNUPGHOME", tree.path().join("keys"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let message = run(
        "gpg --passphrase '' --quick-generate-key pillar future-default && gpg -aer pillar < plain",
    );
    let compile = |message: &str, keys: &str| {
        let sls = format!("#!yaml|gpg\nplain: 1\nsecret: |\n  {}", message.replace('\n', "\n  "));
        fs::write(tree.path().join("base/a.sls"), sls).unwrap();
        compile_with(
            PillarSettings { gpg_keydir: tree.path().join(keys), ..settings(tree.path()) },
            None,
        )
    };
    let damaged = message.replacen("\n\n", "\n\nAAAA", 1);
    let [good, keyless, damaged] =
        [compile(&message, "keys"), compile(&message, "other"), compile(&damaged, "keys")];
    run("gpgconf --kill gpg-agent; gpgconf --homedir other --kill gpg-agent");

    assert_eq!(good, "{'plain': 1, 'secret': 'hunter2'}");
    assert!(
        keyless.contains("a.sls:4: cannot decrypt") && keyless.contains("no secret key"),
        "{keyless}"
    );
    assert!(damaged.contains("a.sls:4: cannot decrypt"), "{damaged}");
}

#[test]
fn an_overdue_template_is_stopped() {
    let tree = write_tree(&[]);
    let settings = settings(tree.path());
    let mut compilation = Compilation::new(&settings, "web1", &Value::Null);
    // The loop would take minutes: each search stays just below the limit on backtracking.
    let slow =
        r"{% for i in range(99999) %}{% do ('a' * 13) | regex_search('(a*)*\\1b') %}{% endfor %}";
    fs::create_dir(tree.path().join("base")).unwrap();
    fs::write(tree.path().join("base/a.sls"), slow).unwrap();
    let source = compilation.find("base", &["a.sls".into()]).unwrap().unwrap();
    compilation.deadline = std::time::Instant::now() + std::time::Duration::from_millis(200);
    let error = compilation.render("base", &source, Map::new()).err().unwrap();
    assert!(error.to_string().ends_with("takes more than 60 seconds"), "{error}");
}
