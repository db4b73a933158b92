//! The probe built for WASI 0.2, using `std` in place of the SDK.

use brine_value::{Value, map};

use super::harness::Probe;

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn wasi_gives_nothing_by_default() {
    let probe = Probe::granted(&["net:*"]).on_wasi();
    probe.put("@/file", "text");
    assert_eq!(probe.value("std_environment", map! {}).await, Value::List(Vec::new()));
    assert!(probe.error("std_read", map! { "path" => "@/file" }).await.contains("No such file"));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = map! { "port" => listener.local_addr().unwrap().port() };
    assert!(probe.error("std_connect", port).await.contains("Permission denied"));
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn preopens_are_what_all_three_lists_cover() {
    let mut probe = Probe::granted(&["write:@/a", "write:@/b/inner", "read:@/c"]).on_wasi();
    probe.cap = Some(probe.rules(&["read:@/a", "write:@/a/inner", "write:@/b", "write:@/d"]));
    let folders = [
        ("a", true, false),
        ("a/inner", true, true),
        ("b", false, false),
        ("b/inner", true, true),
        ("c", false, false),
        ("d", false, false),
    ];
    for (folder, readable, writable) in folders {
        let path = format!("@/{folder}/file");
        probe.put(&path, "old");
        let read = probe.call("std_read", map! { "path" => &*path }).await;
        let written = probe.call("std_write", map! { "path" => &*path, "text" => "new" }).await;
        assert_eq!((read.is_ok(), written.is_ok()), (readable, writable), "{folder}");
        assert_eq!(probe.text_of(&path) == "new", writable);
    }
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn preopens_follow_a_rules_link_but_none_that_leads_out() {
    let probe = Probe::granted(&["write:@/run", "read:@/in/planted", "read:/proc"]).on_wasi();
    probe.put("@/in/file", "inside");
    probe.put("@/out/secret", "outside");
    probe.link("@/run", "@/in");
    probe.link("@/in/planted", "../out");
    let read = |path| probe.call("std_read", map! { "path" => path });
    for path in ["@/run/file", "@/in/file"] {
        assert_eq!(read(path).await.unwrap().value, "inside".into());
    }
    for path in ["@/in/planted/secret", "@/in/../out/secret", "@/out/secret", "/proc/self/environ"]
    {
        assert!(read(path).await.is_err(), "{path}");
    }
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn a_crash_shows_the_end_of_stderr() {
    let probe = Probe::granted(&[]).on_wasi();
    let message = probe.error("std_abort", map! { "text" => "last\x07 words" }).await;
    assert!(message.starts_with("the module crashed: "), "{message}");
    assert!(message.ends_with(r"noise last\u{7} words") && message.len() < 5000, "{message}");
}
