//! `#!` lines, and the names of SLS files.

use super::with_fixture;
use crate::{render_data, sls};

fn data(source: &str) -> String {
    match with_fixture(|context, host| render_data("main.sls", source, context, host)) {
        Ok(document) => document.data.to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn follows_the_first_line() {
    for (source, expected) in [
        ("", "None"),
        ("a: {{ 1 + 1 }}", "{'a': 2}"),
        ("#!/usr/bin/env salt\na: {{ 1 }}", "{'a': 1}"),
        ("\u{feff}#!yaml\r\na: '{{ 1 }}'\r\n", "{'a': '{{ 1 }}'}"),
        ("#!jinja | json\n{\"a\": {{ 1 }}}", "{'a': 1}"),
        ("#!json\n{\n\"a\" 1}", "main.sls:3: invalid JSON: expected `:`"),
        (
            "#!mako|yaml\n",
            "main.sls:1: there is no renderer `mako`; there are jinja, yaml, json and gpg",
        ),
        (
            "#!py\n",
            "main.sls:1: Brine runs no Python, so it cannot render `#!py`; use Jinja, or write a module with the Python SDK and call that",
        ),
        ("#!jinja\na: 1", "main.sls:1: the `#!` line needs `yaml` or `json`, as in `#!jinja|yaml`"),
        ("#!yaml|jinja\n", "main.sls:1: only `gpg` can follow `yaml` or `json`"),
    ] {
        assert_eq!(data(source), expected, "{source}");
    }
}

#[test]
fn a_yaml_error_names_the_templates_line_and_no_value() {
    let source = "{% for i in range(9) %}\nk{{ i }}: 1\n{% endfor %}\n{{ pillar.password }}: 1\n{{ pillar.password }}: 2\n";
    assert_eq!(data(source), "main.sls:5: invalid YAML: this key is already in the mapping");
    assert!(data(&format!("#!jinja|yaml\n#jinja2: {{}}\n{source}")).starts_with("main.sls:7: "));
    assert!(data("a: 1\n{% include 'dir/bad.yaml' %}").starts_with("dir/bad.yaml:4: invalid YAML"));
}

#[test]
fn decrypts_each_message_in_place() {
    let message = |text| format!(r"-----BEGIN PGP MESSAGE-----\n{text}\n-----END PGP MESSAGE-----");
    let source = format!("#!yaml|gpg\na: [{{b: 'x {}'}}]\nplain: \"y\\n\"\n", message("one"));
    assert_eq!(data(&source), r"{'a': [{'b': 'x one'}], 'plain': 'y\n'}");
    assert_eq!(data(&format!("{source}c: {}", message("damaged"))), "main.sls:4: cannot decrypt");
    assert_eq!(data(&format!("#!gpg|yaml\n{}", message("- whole"))), "['whole']");
    assert_eq!(
        data("#!yaml|gpg\na: -----BEGIN PGP MESSAGE-----"),
        "main.sls:2: this PGP message has no END line"
    );
}

#[test]
fn resolves_relative_names() {
    let resolved =
        ["x/y", ".x", "..x", "...x", "....x"].map(|name| sls::resolve(name, "a/b/init.sls"));
    assert_eq!(
        resolved.each_ref().map(Option::as_deref),
        [Some("x.y"), Some("a.b.x"), Some("a.x"), Some("x"), None]
    );
}
