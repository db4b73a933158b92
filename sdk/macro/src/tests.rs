//! What an author is told about each mistake. The SDK's own tests run what the macros generate.

use proc_macro2::TokenStream;

fn complaints(options: &str, item: &str) -> Vec<String> {
    let tokens = |source: &str| source.parse::<TokenStream>().unwrap();
    match crate::module::expand(
        brine_manifest::Kind::Execution,
        tokens(options),
        tokens(item),
        "1.0.0",
    ) {
        Ok(_) => Vec::new(),
        Err(errors) => errors.into_iter().map(|error| error.to_string()).collect(),
    }
}

#[track_caller]
fn check(options: &str, item: &str, expected: &str) {
    let complaints = complaints(options, item);
    let as_expected = matches!(&complaints[..], [only] if only.contains(expected));
    assert!(as_expected, "{options} {item}: {complaints:?}");
}

#[test]
fn explains_mistakes_in_a_module() {
    let fine = "mod m { pub fn f() {} }";
    check(r#"requests = ["read:etc"]"#, fine, "name an absolute path");
    check(r#"requests = ["exec:ls"]"#, fine, "is none of read, write");
    check(r#"requests = "run:ls""#, fine, "expected square brackets");
    check(r#"request = []"#, fine, "`name` and `requests`");
    check(r#"name = "My-Module""#, fine, "is no module name");
    check("", "mod Shouting { pub fn f() {} }", "is no module name");
    check("", "mod m;", "with its functions inside");
    check("", "fn f() {}", "with its functions inside");
    check("", "mod m { fn f() {} }", "has no function");
}

#[test]
fn explains_mistakes_in_a_function() {
    for (items, expected) in [
        ("pub async fn f() {}", "cannot be `async`"),
        ("pub fn f<T>(a: T) {}", "cannot be generic"),
        ("pub fn größe() {}", "needs a name of ASCII"),
        ("#[function(readonly)] pub fn f() {}", "are `read_only`"),
        ("#[function(read_only)] fn f() {}", "function `pub`"),
        ("#[function] #[function] pub fn f() {}", "in one"),
        (r#"#[function(alias = "f")] pub fn f() {}"#, "called `f`"),
        ("pub use crate::more::*;", "name each function"),
        ("pub use crate::more::f as g;", "where it is defined"),
    ] {
        check("", &format!("mod m {{ {items} }}"), expected);
    }
}

#[test]
fn explains_mistakes_in_a_parameter() {
    for (parameters, expected) in [
        ("&self", "no `self`"),
        ("(a, b): (u8, u8)", "a plain name"),
        ("a: u8, _a: u8", "repeated or malformed parameter \"a\""),
        ("a: Vec<&str>", "use an owned type"),
        ("a: &mut String", "use an owned type"),
        ("a: impl Display", "a concrete type"),
        ("#[optional] a: u8", "attributes are `default`"),
        ("#[default(LIMIT)] a: u8", "must be a literal"),
        ("#[default(7)] a: &str", "is an integer, unlike"),
        ("#[default(None)] a: bool", "is nothing, unlike"),
        ("#[variadic] a: String", "a `Vec` or a slice"),
        ("#[keywords] a: Vec<u8>", "is a map"),
        ("#[variadic] #[default([])] a: Vec<u8>", "only one of"),
        ("#[keywords] a: Map, #[keywords] b: Map", "more than one"),
    ] {
        let module = format!("mod m {{ pub fn f({parameters}) {{}} }}");
        check("", &module, expected);
    }
}

#[test]
fn reports_every_mistake_at_once() {
    let module = "mod m { pub async fn f() {} pub fn g(#[a] a: u8, #[b] b: u8) {} }";
    assert_eq!(complaints("", module).len(), 3);
}
