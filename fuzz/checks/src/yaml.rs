//! The input is a file. Its text is also taken for one scalar.

use brine_value::{Value, map};
use brine_yaml::{Layout, MAX_BYTES, MAX_DEPTH, Style, decode, dump, load};

pub fn check(input: &[u8]) -> bool {
    let Ok(text) = decode(input) else { return false };
    reads_back(&map! { &*text => vec![&*text] }.into(), input.len());

    let loaded = load(&text);
    if !text.contains('\r') {
        assert_eq!(load(&text.replace('\n', "\r\n")), loaded, "with the line ends of Windows");
    }
    match &loaded {
        Ok(value) => {
            assert!(value.nests_within(MAX_DEPTH));
            reads_back(value, input.len());
        }
        // The parser ends a last line that lacks its line feed.
        Err(error) => assert!((1..=text.split(['\n', '\r']).count() + 1).contains(&error.line)),
    }
    loaded.is_ok()
}

fn reads_back(value: &Value, choice: usize) {
    let style = Style {
        layout: [Layout::Block, Layout::Flow, Layout::Mixed][choice % 3],
        indent: choice % 5,
        width: choice % 7 * 5,
        sort_keys: choice % 4 < 2,
        allow_unicode: choice.is_multiple_of(2),
    };
    let text = dump(value, &style);
    if text.len() <= MAX_BYTES {
        assert_eq!(load(&text).as_ref(), Ok(value), "{text}");
    }
}
