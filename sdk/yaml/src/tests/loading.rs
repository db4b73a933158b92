//! Reading documents.

use proptest::prelude::*;

use crate::mend::mend;
use crate::{MAX_BYTES, MAX_DEPTH, decode, load};

/// Each document against its value as Python prints it.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let loaded = load(text).map(|value| value.repr().to_string());
        assert_eq!(loaded.as_deref(), Ok(*expected), "{text}");
    }
}

#[track_caller]
fn refused(text: &str, expected: &str) {
    let message = load(text).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn resolves_scalars_as_salt_does() {
    check(&[
        ("[yes, Off, y, tRuE, ~, None, 'no']", "[True, False, 'y', 'tRuE', None, 'None', 'no']"),
        (
            "[0644, 00, 089, -010, 0o17, 0x1F, 0b11, 1_000]",
            "[644, 0, '089', -8, '0o17', 31, 3, 1000]",
        ),
        ("[12:30, 12:60, 08:30, 1:30.5]", "[750, '12:60', '08:30', 90.5]"),
        ("[1.10, 5., .5, -.5, 1e3, 1.0e+3, -.inf]", "[1.1, 5.0, 0.5, '-.5', '1e3', 1000.0, -inf]"),
        ("[2024-01-31, 1.2.3, =, ., 0x]", "['2024-01-31', '1.2.3', '=', '.', '0x']"),
        ("[!!str 5, !!int '089', !!float 1, !!bool YeS]", "['5', 89, 1.0, True]"),
        ("a: !!str\nb:\nc: !!binary |\n  aG\n  k=\n", "{'a': '', 'b': None, 'c': b'hi'}"),
        ("{z: 1, 80: 2, no: 3, a:b}", "{'z': 1, 80: 2, False: 3, 'a:b': None}"),
    ]);
}

#[test]
fn merges_and_copies_anchors() {
    check(&[
        ("- &a {x: 1, y: 2}\n- {x: 3, <<: *a}", "[{'x': 1, 'y': 2}, {'y': 2, 'x': 3}]"),
        ("<<: [{x: 1}, {x: 2, y: 2}]", "{'x': 1, 'y': 2}"),
        ("'<<': 1", "{'<<': 1}"),
    ]);
    refused("<<: 1", "merges mappings, but found an integer");
    refused("&a [*a]", "inside the value that it names");
}

#[test]
fn reads_files_as_people_save_them() {
    let clean = "a: |\n  one\n  two\nb: 'ż'\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(load(&decode(&bytes).unwrap()), load(clean));
    }
    assert_eq!(load(&windows), load(clean));
    check(&[("", "None"), ("# only\n\n# this", "None"), ("---\n", "None")]);
    check(&[("a: |\n  no final newline", r"{'a': 'no final newline\n'}")]);

    let latin1 = decode(b"a: 1\nb: caf\xe9\n").unwrap_err();
    assert_eq!((latin1.line, latin1.column), (2, 7));
    assert!(decode(b"\xff\xfea\0b").is_err());
    refused("a\0:\0", "UTF-16");
}

#[test]
fn brackets_and_quotes_continue_at_any_indentation() {
    check(&[
        ("a:\n  b: [\n1, it's,\n  2\n]\nc: 3", r#"{'a': {'b': [1, "it's", 2]}, 'c': 3}"#),
        ("- a: {\n\t\"b\":\"]\", # it's [\n}", "[{'a': {'b': ']'}}]"),
        ("a:\n  - 'one''\ntwo\n\nthree'", r#"{'a': ["one' two\nthree"]}"#),
        ("'a': &x \"one \\\"\\\ntwo\"", r#"{'a': 'one "two'}"#),
        ("a: |\n  [\n  '\nb: x\n  \"y\nc: [\n1]", r#"{'a': "[\n'\n", 'b': 'x "y', 'c': [1]}"#),
    ]);
    refused("a:\n  b: [\n1, @]", "line 3, column 4");
}

#[test]
fn comments_may_touch_and_bars_need_no_indentation() {
    check(&[
        ("a: 'x'# one\nb: [y#z,# two\n  2]# three", "{'a': 'x', 'b': ['y#z', 2]}"),
        ("a:\n|\n  x\n  |y\n", r"{'a': 'x\n|y\n'}"),
    ]);
}

#[test]
fn errors_name_the_place_and_the_cause() {
    refused("a: 1\nb: 2\na: 3", "line 3, column 1: duplicate key 'a', first used on line 1");
    refused("a:\n\tb: 1", "line 2, column 1: this line is indented with a tab");
    refused("a:\n  b: 1\n\tc: 2", "line 3, column 1: this line is indented with a tab");
    refused("a:\n\t- b", "line 2, column 1: this line is indented with a tab");
    refused("a: 1\nb:\u{a0}2\nc: 3", "line 2, column 3: this is a no-break space");
    refused("b:\u{a0}2\n\n# c\nc: 3", "line 1, column 3: this is a no-break space");
    refused("a: b: c", "line 1, column 5: unexpected `:`");
    refused("a: {{ b }}", "a mapping cannot be a key");
    refused("a: 1\n---\nb: 2", "line 2, column 1: a second document");
    refused("a:\n  : b", "line 2, column 3: a key is missing");
    refused("a: !vault b", "unknown tag");
    refused("a: !!int b", "not a valid !!int");
}

#[test]
fn a_document_past_a_limit_is_refused() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(load(&nested(MAX_DEPTH)).is_ok());
    refused(&nested(MAX_DEPTH + 1), "levels deep");
    refused(&nested(100_000), "levels deep");
    refused(&"- ".repeat(100_000), "levels deep");
    refused(&format!("- &a {}\n- [*a]", nested(MAX_DEPTH - 1)), "levels deep");
    refused(&" ".repeat(MAX_BYTES + 1), "longer than");

    let levels = (1..12).map(|n| format!("- &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
    refused(&format!("- &a0 lol\n{}", String::from_iter(levels)), "aliases expand");
}

proptest! {
    #![proptest_config(super::seeded(3000))]

    #[test]
    fn mending_never_changes_a_valid_document(
        text in r#"(a|ż|a: |b:|- |\? |\n|\n |\n  | |[\[\]{},'"|>#\\\t]|&a |\*a|!!str |---){0,12}"#
    ) {
        if let (Ok(value), Some(mended)) = (load(&text), mend(&text)) {
            prop_assert_eq!(load(&mended), Ok(value));
        }
    }
}
