//! Files past the limits.

use brine_files::whole;
use brine_sdk::calls::Call;
use brine_sdk::testing::Host;

use crate::file;
use crate::search::MAX_LINE_BYTES;

fn refusal(host: &Host, call: Call) -> String {
    host.call(call).unwrap_err().to_string()
}

#[test]
fn a_file_past_the_limit_is_not_read_whole() {
    let host = Host::new(&file::MODULE).file("/large", vec![b'a'; whole::MAX_BYTES + 1]);
    let on_it = |function| Call::new(function).arg("/large");
    for call in [
        on_it("read"),
        on_it("seek_read").arg(u64::MAX).arg(0),
        on_it("search").arg("a"),
        on_it("get_diff").arg("/large"),
        on_it("replace").arg("a").arg("b"),
        on_it("prepend").arg("b"),
    ] {
        assert_eq!(refusal(&host, call), "/large is larger than 32 MiB");
    }
}

#[test]
fn a_line_past_the_limit_is_searched_in_parts() {
    let line = "a".repeat(MAX_LINE_BYTES as usize) + "tail\n";
    let host = Host::new(&file::MODULE).file("/long", line);
    let found = host.call(Call::new("contains_regex").arg("/long").arg("^tail$"));
    assert_eq!(found.unwrap().value, true.into());
}

#[test]
fn a_search_that_backtracks_too_much_is_given_up() {
    let host = Host::new(&file::MODULE).file("/many", "a".repeat(60));
    let search = Call::new("search").arg("/many").arg(r"(a+)+\1x");
    assert!(refusal(&host, search).contains("too much backtracking"));
}

#[test]
fn a_tree_past_the_limit_is_not_copied() {
    let host = Host::new(&file::MODULE).directory(&format!("/tree{}", "/d".repeat(257)));
    let copy = Call::new("copy").arg("/tree").arg("/copy").keyword("recurse", true);
    assert!(refusal(&host, copy).ends_with("is more than 256 folders deep"));
}

#[test]
fn links_are_followed_as_far_as_linux_follows_them() {
    let link = |host: Host, n: u32| host.symlink(&format!("/{}", n - 1), &format!("/{n}"));
    let host = (1..=41).fold(Host::new(&file::MODULE).file("/0", ""), link);
    let resolve = |path| Call::new("readlink").arg(path).arg(true);
    assert_eq!(host.call(resolve("/40")).unwrap().value, "/0".into());
    assert_eq!(refusal(&host, resolve("/41")), "/41 leads through more than 40 links");
}
