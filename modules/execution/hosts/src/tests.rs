//! Edits, on files as people save them.

use brine_sdk::testing::Host;
use brine_sdk::{Result, files};
use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert_eq, proptest};

use crate::hosts::{self, add_host, get_ip, rm_host, set_comment, set_host};

const PATH: &str = "/etc/hosts";

fn edited(before: &str, edit: impl Fn() -> Result<bool>) -> String {
    let host = Host::new(&hosts::MODULE).file(PATH, before);
    assert_eq!(edit(), Ok(true));
    host.content(PATH).unwrap()
}

#[test]
fn an_edit_keeps_comments_order_and_line_endings() {
    let file = |middle: &str| format!("\u{feff}# база\r\n\r\n{middle}::1   lo  # x");
    let before = file(" 10.0.0.1  a b # one # two\r\n10.0.0.1 c\r\n");
    assert_eq!(
        edited(&before, || add_host("10.0.0.1", "d")),
        file(" 10.0.0.1  a b d # one # two\r\n10.0.0.1 c\r\n")
    );
    assert_eq!(
        edited(&before, || rm_host("10.0.0.1", "a").and(rm_host("10.0.0.1", "c"))),
        file(" 10.0.0.1  b # one # two\r\n")
    );
    assert_eq!(
        edited(&before, || set_host("10.0.0.1", "e f", None)),
        file(" 10.0.0.1  e f # one # two\r\n")
    );
    assert_eq!(edited(&before, || set_host("10.0.0.1", "", None)), file(""));
    assert_eq!(edited(&before, || add_host("10.0.0.1", "c")), before);
    assert_eq!(
        edited(&before, || set_host("10.0.0.2", "g", Some("new"))),
        format!("{before}\r\n10.0.0.2\t\tg\t\t# new\r\n")
    );
    assert_eq!(edited("::1 a #b\n", || set_comment("::1", "c")), "::1 a\t\t# c\n");
    assert_eq!(edited("::1\n", || add_host("::1", "a")), "::1\t\ta\n");
}

#[test]
fn a_word_never_becomes_a_second_line() {
    let host = Host::new(&hosts::MODULE).file(PATH, "::1 a\n");
    assert!(add_host("::1", "b\n10.0.0.1 c").is_err());
    assert!(add_host("::1%x\n10.0.0.1", "b").is_err());
    assert!(add_host("db", "10.0.0.1").is_err());
    assert!(set_host("::1", "b#c", None).is_err());
    assert!(set_host("::1", "b", Some("c\rd")).is_err());
    assert!(set_comment("::1", "c\nd").is_err());
    assert_eq!(set_comment("::2", "c"), Ok(false));
    assert_eq!(host.content(PATH).unwrap(), "::1 a\n");
}

#[test]
fn bytes_that_are_no_text_are_never_lost() {
    let _host = Host::new(&hosts::MODULE).file(PATH, b"::1 a\n::2 b # caf\xe9\n");
    assert_eq!(get_ip("b".to_owned()).unwrap(), "::2");
    add_host("::1", "c").unwrap();
    add_host("::2", "c").unwrap();
    assert_eq!(files::read(PATH).unwrap(), b"::1 a c\n::2 b c # caf\xe9\n");
}

#[test]
fn another_configured_file_never_means_this_one() {
    let host = Host::new(&hosts::MODULE).config("hosts.file", "/srv/hosts").file(PATH, "");
    assert!(add_host("::1", "a").is_err());
    assert_eq!(host.content(PATH).unwrap(), "");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn removing_undoes_adding(before in "([ \t]?(::[12][ \t]{1,2}a( é)?)? ?(#[a# ]{0,3})?\r?\n){0,5}") {
        let after = edited(&before, || {
            add_host("::1", "new")?;
            assert_eq!(get_ip("new".to_owned())?, "::1");
            rm_host("::1", "new")
        });
        prop_assert_eq!(after, before);
    }
}
