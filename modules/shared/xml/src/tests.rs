use crate::read::MAX_DEPTH;
use crate::{Element, parse, parse_all};

#[test]
fn any_text_stays_text() {
    let pieces = ["</a>", "]]>]]>", "&amp;", "\"'", "\r\n", "\t ", "\n##\n", "<!--", "żółw"];
    for (first, second) in pieces.iter().flat_map(|a| pieces.iter().map(move |b| (a, b))) {
        let text = format!("{first}{second}");
        let leaf = Element::leaf("b", &text).with_attribute("c", &text);
        let tree = Element::new("a").with([leaf]);
        for written in [format!("{tree}"), format!("{tree:#}")] {
            assert_eq!(parse(&written).unwrap(), tree);
            assert!(!written.contains("]]>"));
        }
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = parse_all("<a x=\"1\"><b>one\ntwo &lt;</b></a><c/>").unwrap();
    let saved = "\u{feff}<?xml version='1.0'?>\r\n<a x='1'>\r\n\t<!-- note -->\r\n\
                 <b>one\r\n<![CDATA[two <]]></b>\r\n</a>\r\n<c></c>";
    assert_eq!(parse_all(saved).unwrap(), clean);
}

#[test]
fn a_child_takes_the_prefixes_that_it_uses() {
    let root = parse("<n:r xmlns:n='N' xmlns:t='T' xmlns:u='U'><n:a><b> t:x </b></n:a></n:r>");
    let root = root.unwrap();
    assert_eq!((root.name(), root.text_at("a/b")), ("r", "t:x"));
    let child = root.into_children().remove(0).to_string();
    assert_eq!(child, r#"<n:a xmlns:n="N" xmlns:t="T"><b> t:x </b></n:a>"#);
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, reason) in [
        ("<a>\n<b>\n</a>", "line 3"),
        ("<a>\n<b/>", "line 2: <a> is not closed"),
        ("\nhostname sw1", "line 2: there is text outside"),
        ("<a>R&D; x</a>", "write `&` as `&amp;`"),
        ("<a>1 < 2</a>", "write `<` as `&lt;`"),
        ("<a/></config>", "line 1"),
        ("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>", "DOCTYPE"),
        (&"<a>".repeat(MAX_DEPTH + 1), "nested more than"),
    ] {
        let said = parse_all(text).unwrap_err().to_string();
        assert!(said.contains(reason), "{text:?}: {said}");
    }
}
