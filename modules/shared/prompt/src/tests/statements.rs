use crate::{Line, statements};

#[test]
fn no_value_becomes_a_second_command_or_a_key() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..6)).map(|_| random.char('\0'..'\u{b0}')).collect();
        let Ok(line) = Line::new(&text) else {
            assert!(text.contains(char::is_control));
            continue;
        };
        let keys = line.keys().replace("\u{16}?", "");
        assert!(!keys.strip_suffix('\n').unwrap().contains(|c: char| c.is_control() || c == '?'));
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "! site\nvlan 3\n name a\nbanner login\n hi\n\nEOF\nend\n";
    let expected = statements(clean).unwrap();
    assert_eq!(
        expected.iter().map(|it| it.line.as_str()).collect::<Vec<_>>(),
        ["vlan 3", "name a", "banner login"]
    );
    for variant in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.trim_end().to_owned(),
        clean.replace(" name a", "\tname a  "),
        clean.replace(" name", "\u{a0}name"),
    ] {
        assert_eq!(statements(&variant).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn what_would_act_while_loading_is_refused_with_its_line() {
    for (text, message) in [
        ("vlan 3\nend\nvlan 4", "line 2: 'end' would leave"),
        ("vlan 3\n COMMIT", "line 2: 'COMMIT' is a command"),
        ("conf t", "line 1: 'conf t' is a command"),
        ("wr mem", "line 1: 'wr mem' is a command"),
        ("do reload", "line 1: 'do reload' is a command"),
        ("\nname a\rreload", "line 2: a command holds a line break"),
        ("name a\x1a", "line 1: a command holds the control character U+001A"),
        ("banner motd\nhello", "line 1: no line 'EOF' ends"),
        ("banner motd #a\nb# reload", "line 1: the text of 'banner motd' holds its own delimiter"),
    ] {
        let error = statements(text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
    assert!(statements("enable secret x\ndomain a\ncommunity b\nbanner motd line hi").is_ok());
}

#[test]
fn a_command_and_a_configuration_are_limited() {
    let refusal = |text: String| statements(&text).unwrap_err().to_string();
    assert!(statements(&"x".repeat(16 << 10)).is_ok());
    assert!(refusal("x".repeat((16 << 10) + 1)).contains("a command is longer than"));
    assert!(refusal("\n".repeat((8 << 20) + 1)).contains("larger than 8 MB"));
}
