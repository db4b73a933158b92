//! Files and options past the limits.

use brine_files::whole;
use brine_sdk::calls::Call;
use brine_sdk::testing::Host;
use brine_sdk::{Value, map};

use crate::content::MAX_DIFF_BYTES;
use crate::file_states;

fn state(function: &str) -> Call {
    Call::new(function).arg("/file").keyword("run", map! { "saltenv" => "base" })
}

#[test]
fn a_file_past_the_limit_is_not_edited_rendered_or_merged() {
    let host = Host::new(&file_states::MODULE).file("/file", vec![b'a'; whole::MAX_BYTES + 1]);
    for call in [
        state("append").keyword("text", "b"),
        state("managed").keyword("source", "/file").keyword("template", "jinja"),
        state("serialize").keyword("dataset", map! {}).keyword("merge_if_exists", true),
    ] {
        let refusal = host.call(call).unwrap_err().to_string();
        assert!(refusal.ends_with("/file is larger than 32 MiB"), "{refusal}");
    }
}

#[test]
fn a_large_file_is_replaced_without_a_diff() {
    let large = vec![b'a'; MAX_DIFF_BYTES as usize + 1];
    let host = Host::new(&file_states::MODULE).file("/file", large);
    let outcome = host.call(state("managed").keyword("contents", "b")).unwrap().value;
    assert_eq!(outcome.traverse("changes:diff", ":"), Some(&Value::from("Replace large file")));
    assert_eq!(host.content("/file").unwrap(), "b\n");
}

#[test]
fn an_indent_past_the_limit_is_refused() {
    let call = state("serialize")
        .keyword("dataset", 1)
        .keyword("serializer_opts", map! { "indent" => 17 });
    let refusal = Host::new(&file_states::MODULE).call(call).unwrap_err();
    assert_eq!(refusal.to_string(), "indent must be from 0 to 16");
}
