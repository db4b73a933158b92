//! The places where Python's syntax and the library's differ.

use crate::python_regex;

#[test]
fn finds_what_python_finds() {
    for (pattern, text, expected) in [
        (r"a$", "a\n", Some("a")),
        (r"a$", "a\nb", None),
        (r"(?m)a$", "a\nb", Some("a")),
        (r"a\Z", "a\n", None),
        (r"\<a\>", "<a>", Some("<a>")),
        (r"[[:alpha:]]", "b:]", Some(":]")),
        (r"[a&&b~~]+", "a&~b", Some("a&~b")),
        (r"[]a-]+", "-]a", Some("-]a")),
        (r"[\b\101]\0\101", "A\0A", Some("A\0A")),
        (r"a{,2}b{}c{x", "aaab{}c{x", Some("aab{}c{x")),
        (r"(?P<x>a)(b)\2(?P=x)1", "abba1", Some("abba1")),
        (r"(?P<x>a)?(?(x)b|c)", "c", Some("c")),
        ("(?x) a [ ] b + # c\n d", "a bbd", Some("a bbd")),
        (r"(?a)\w+\b", "abż", Some("ab")),
        (r"(?a)[\W]", "aż", Some("ż")),
        (r"(?i)(?s)ż.(?-i:b)", "Ż\nb", Some("Ż\nb")),
        (r"(?<=a{2}|bc)d", "bcd", Some("d")),
        (r"a++a", "aaa", None),
    ] {
        let found = python_regex(pattern).unwrap().find(text).unwrap();
        assert_eq!(found.map(|found| found.as_str()), expected, "{pattern}");
    }
}

#[test]
fn refuses_what_python_refuses() {
    let invalid =
        r"* a** ^* a{2,1} \h \z \x1 \1 (a\1) a) [z-a] [\d-z] a(?i) (?<=a|bc) (?P<1>a) (?#";
    for pattern in invalid.split(' ') {
        assert!(python_regex(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn a_regex_past_a_limit_is_refused() {
    let nested = |depth| "(".repeat(depth) + &")".repeat(depth);
    assert!(python_regex(&nested(32)).is_ok());
    for (pattern, cause) in [
        (nested(33), "nest more than 32"),
        ("a".repeat((64 << 10) + 1), "longer than"),
        (r"\w{99}(?=a)".repeat(11), "states"),
    ] {
        assert!(python_regex(&pattern).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert!(python_regex(r"(a*)*\1b").unwrap().is_match(&"a".repeat(40)).is_err());
}
