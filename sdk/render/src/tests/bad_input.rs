//! Errors point at their cause and keep secrets; runaway templates meet a limit.

use brine_value::map;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::{Fixture, recorded, render, with_fixture};
use crate::limits::{MAX_NESTING, MAX_RECURSION};

fn error(source: &str) -> String {
    render(source).expect_err(source).to_string()
}

#[test]
fn errors_name_file_and_line() {
    for (source, expected) in [
        ("a\n{{ [1,\nnope.x] }}", "main.sls:3: `nope` is undefined"),
        ("{{ pillar['app'][grains.os] }}", "main.sls:1: `pillar['app'][grains.os]` is undefined"),
        (
            "{% from 'fails.jinja' import broken %}\n{{ broken() }}",
            "fails.jinja:3: `pillar.app.nope` is undefined, from main.sls:2",
        ),
        (
            "\n{% include 'unclosed.jinja' %}",
            "unclosed.jinja:3: this tag has no `endif`, from main.sls:2",
        ),
        ("{% for x in y %}\n{% endif %}", "main.sls:2: expected `endfor`, found `endif`"),
        ("\n{{ a\n\n", "main.sls:2: this `{{` has no `}}`"),
        ("{{ “a” }}", "main.sls:1: a tag needs straight quotes, not typographic ones"),
        ("{{ 1 | indent }}", "main.sls:1: `indent`: expected a string, found an integer"),
        ("{{ raise('no user ' ~ pillar.password) }}", "main.sls:1: no user  (values withheld)"),
    ] {
        assert_eq!(error(source), expected);
    }
    let imported = error("\n{% import_yaml 'dir/bad.yaml' as data %}");
    assert!(
        imported.starts_with("dir/bad.yaml:4: ") && imported.ends_with("from main.sls:2"),
        "{imported}"
    );
}

#[test]
fn errors_quote_no_data() {
    for misuse in [
        "{}[s]",
        "s + 1",
        "s()",
        "s.nope",
        "[].index(s)",
        "{}.pop(s)",
        "s.index('!')",
        "'%d' % s",
        "('{' ~ s ~ '}').format()",
        "('%(' ~ s ~ ')s') % {}",
        "(s ~ ': a: b') | load_yaml",
        "('*' ~ s) | load_yaml",
        "('!' ~ s ~ ' []') | load_yaml",
        "('!' ~ s ~ ' a') | load_yaml",
        "s | load_json",
        "s | regex_search('(' ~ s)",
        "[1] | map(s)",
        "[1] | select(s)",
        "[1] | map(attribute=s) | join",
        "s | indent(**{s: 1})",
        "salt[s ~ '.x']()",
        "salt[s]()",
        "raise(s)",
        "salt.match.compound('( ' ~ s)",
        "salt.slsutil.merge({}, {}, s)",
        "s | base64_decode",
    ] {
        let message = error(&format!("{{% set s = pillar.password %}}{{{{ {misuse} }}}}"));
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn runaway_templates_meet_a_limit() {
    let repeated = |start: &str, next: &str, then: &str| {
        format!(
            "{{% set n = namespace(v={start}) %}}{{% for i in range(5000) %}}{{% set n.v = {next} %}}{{% endfor %}}{then}"
        )
    };
    let doubled = "{% set n = namespace(v=[]) %}{% for i in range(60) %}{% set n.v = [n.v, n.v] %}{% endfor %}";
    let cycle = "{% set l = [] %}{% do l.append(l) %}";
    for (source, limit) in [
        ("{{ range(10**12) }}", "1000000 items"),
        ("{{ [1] * 10**12 }}", "1000000 items"),
        ("{{ [1] | slice(10**12) }}", "1000000 items"),
        ("{{ [1] | batch(10**12, 0) }}", "1000000 items"),
        ("{{ 'a' * 10**12 }}", "longer than"),
        ("{{ '%999999999999d' % 1 }}", "longer than"),
        ("{{ 'a'.center(10**30) }}", "longer than"),
        ("{{ [[1]] | json(indent=10**12) }}", "longer than"),
        ("{{ ('a' * 10**5).replace('a', 'b' * 10**5) }}", "longer than"),
        ("{% for i in range(99) %}{{ 'a' * 10**6 }}{% endfor %}", "longer than"),
        ("{{ '%.2001f' % 1 }}", "2000 decimals"),
        ("{{ 0 | strftime('a' * 1001) }}", "longer than 1000 bytes"),
        (&"a".repeat((16 << 20) + 1), "template is larger than 16777216 bytes"),
        ("{{ 9 ** 9999999 }}", "128 bits"),
        ("{{ ('a' * 50) | regex_search('(a*)*\\\\1b') }}", "too many steps"),
        (&repeated("'a'", "n.v ~ n.v", ""), "longer than"),
        (&repeated("[1]", "n.v + n.v", ""), "1000000 items"),
        (&repeated("0", "[n.v, 'a' * 10**6]", ""), "bytes of data"),
        (&repeated("0", "[n.v]", "{{ n.v }}"), "100 deep"),
        (&repeated("0", "{'k': n.v}", "{{ n.v | yaml }}"), "100 deep"),
        (&format!("{doubled}{{{{ n.v | yaml }}}}"), "bytes of data"),
        (&format!("{cycle}{{{{ l }}}}"), "holds itself"),
        (&format!("{cycle}{{{{ l == l }}}}"), "holds itself"),
        (&format!("{cycle}{{{{ l | flatten }}}}"), "holds itself"),
        (&format!("{cycle}{{{{ l | map(*['map'] * 999) }}}}"), "300 deep"),
        (
            "{% set s = 'a' * 10**6 %}{% for a in range(999) %}{% for b in range(999) %}{{ s == b }}{% endfor %}{% endfor %}",
            "5000000 steps",
        ),
        ("{% include 'self.jinja' %}", "300 deep"),
        ("{% include 'self-import.jinja' %}", "300 deep"),
        ("{% include 'self-extend.jinja' %}", "300 deep"),
        ("{% block a %}{{ self.a() }}{% endblock %}", "300 deep"),
        ("{% macro m(a=m()) %}{% endmacro %}{{ m() }}", "300 deep"),
        ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "300 deep"),
    ] {
        let message = error(source);
        assert!(message.contains(limit), "{source:.200}: {message}");
    }
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    let source =
        "{% macro m(n) %}{% if n %}{% do m(n - 1), m(n - 1) %}{% endif %}{% endmacro %}{{ m(40) }}";
    assert!(error(source).contains("5000000 steps"));
}

/// The tests' threads have 2 MB of stack, and these take the most of it.
#[test]
fn deep_templates_fit_the_stack() {
    let nested = |open: &str, close: &str, depth: usize| {
        format!("{}1{}", open.repeat(depth), close.repeat(depth))
    };
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("{1:", "}"),
        ("not ", ""),
        ("x|d(", ")"),
        ("1 is eq [", "]"),
        ("x[:", "]"),
        ("1 if 1 else ", ""),
    ] {
        let source = |depth| format!("{{% set x = 'a' %}}{{{{ {} }}}}", nested(open, close, depth));
        assert!(error(&source(10_000)).contains("100 deep"));
        assert!(
            !render(&source(MAX_NESTING - 3)).is_err_and(|error| error.message.contains("deep"))
        );
    }
    assert!(error(&nested("{% for a in [1] %}", "{% endfor %}", 10_000)).contains("100 deep"));
    assert_eq!(render(&format!("{{{{ 0{} }}}}", " + 1".repeat(20_000))).unwrap(), "20000");

    // The deepest source, parsed at the bottom of the deepest recursion.
    let at_the_bottom = "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{% else %}{% include 'deep' %}{% endif %}{% endmacro %}{{ m(72) }}";
    let deep = format!(
        "{{% if 0 %}}{{{{ {} }}}}{{% endif %}}ok",
        nested("1 is eq [", "]", MAX_NESTING - 4)
    );
    let mut host = Fixture(map! { "deep" => deep }.into());
    let rendered =
        with_fixture(|context, _| crate::render("main.sls", at_the_bottom, context, &mut host));
    assert_eq!(rendered.unwrap().text(), "ok");

    // At every level of the deepest recursion, the deepest data.
    let data = nested("{'k':", "}", 95);
    let work =
        format!("{{% do d | json, d == d, d | yaml, ('{}' | load_yaml) %}}", nested("[", "]", 60));
    let message = error(&format!(
        "{{% set d = {data} %}}{{% macro m() %}}{work}{{{{ 1 | d(m()) }}}}{{% endmacro %}}{{{{ m() }}}}"
    ));
    assert!(message.contains(&format!("{MAX_RECURSION} deep")), "{message}");
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_template_never_panics(
        index in any::<Index>(),
        at in any::<Index>(),
        removed in 0..4_usize,
        inserted in select(&["", "ż", "-", "0", "{", "}", "%", "\\", "'", "(", "[", ",", ":", "|", "\n", "none", "{%", "{#", "9999999999999999999999999"][..]),
    ) {
        static TEMPLATES: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| recorded().map(|(template, _)| template).collect());
        let chars: Vec<char> = index.get(&TEMPLATES).chars().collect();
        let (before, after) = chars.split_at(at.index(chars.len()));
        let source: String = before.iter().copied().chain(inserted.chars()).chain(after.iter().copied().skip(removed)).collect();
        if let Err(error) = render(&source) {
            prop_assert!(error.place.line >= 1);
        }
    }
}
