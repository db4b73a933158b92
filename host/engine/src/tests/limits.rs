//! How a call ends: with a reply, an error, a crash, a limit or a cancellation.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use brine_value::{Value, map};

use super::harness::{Probe, eventually};
use crate::{Failure, Reply};

#[tokio::test]
async fn a_reply_carries_its_value_and_return_code() {
    let value = Value::from(map! { 1 => vec![1.5], "b" => Value::Bytes(vec![0, 255]) });
    let arguments = map! { "value" => value.clone(), "retcode" => 7 };
    let reply = Probe::granted(&[]).call("echo", arguments).await;
    assert_eq!(reply, Ok(Reply { value, retcode: 7 }));
}

#[tokio::test]
async fn a_modules_own_error_is_shown_as_it_is() {
    let probe = Probe::granted(&[]);
    assert_eq!(probe.error("fail", map! { "message" => "no\nway" }).await, "no\nway");
}

#[tokio::test]
async fn a_panic_reports_its_message_made_inert() {
    let failure = Probe::granted(&[]).call("panic", map! { "message" => "oh\x1b[2J" }).await;
    assert!(
        matches!(&failure, Err(Failure::Panic(it)) if it.contains(r"oh\u{1b}[2J")),
        "{failure:?}"
    );
}

#[tokio::test]
async fn a_stack_overflow_ends_only_the_call() {
    let probe = Probe::granted(&[]);
    assert_eq!(probe.error("overflow", map! {}).await, "the module crashed: stack overflow");
    assert_eq!(probe.value("echo", map! { "value" => 1 }).await, 1.into());
}

#[tokio::test]
async fn memory_is_limited() {
    let mut probe = Probe::granted(&[]);
    probe.limits.memory_mb = 32;
    assert_eq!(probe.value("hog", map! { "megabytes" => 24 }).await, 24.into());
    assert_eq!(probe.call("hog", map! { "megabytes" => 33 }).await, Err(Failure::Memory(32)));
    probe.limits.memory_mb = 0;
    assert_eq!(probe.call("ambient", map! {}).await, Err(Failure::Memory(0)));
}

#[tokio::test]
async fn computing_is_limited_but_waiting_does_not_count() {
    let mut probe = Probe::granted(&[]);
    probe.limits.compute_seconds = 1;
    let (spun, slept) =
        tokio::join!(probe.call("spin", map! {}), probe.value("sleep", map! { "seconds" => 1.5 }));
    assert_eq!((spun, slept), (Err(Failure::Compute(1)), Value::Null));
}

#[tokio::test]
async fn the_timeout_ends_a_call_whatever_it_does() {
    let mut probe = Probe::granted(&["call:*", "read:/dev/zero"]);
    probe.limits.timeout_seconds = 1;
    let calls = [
        probe.call("spin", map! {}),
        probe.call("sleep", map! { "seconds" => 1e9 }),
        probe.call("call", map! { "function" => "host.stuck" }),
        probe.call("sha256", map! { "path" => "/dev/zero" }),
    ];
    for outcome in futures::future::join_all(calls).await {
        assert_eq!(outcome, Err(Failure::Timeout(1)));
    }
    all_guests_end(&probe).await;
}

#[tokio::test]
async fn dropping_a_call_stops_its_guest_at_any_moment() {
    let probe = Probe::granted(&[]);
    for milliseconds in [0, 0, 1, 1, 2, 5, 20] {
        let patience = Duration::from_millis(milliseconds);
        let outcome = tokio::time::timeout(patience, probe.call("spin", map! {})).await;
        assert!(outcome.is_err());
        all_guests_end(&probe).await;
    }
}

#[tokio::test]
async fn a_busy_guest_does_not_hold_up_another() {
    let probe = Probe::granted(&[]);
    tokio::select! {
        biased;
        ended = probe.call("spin", map! {}) => panic!("{ended:?}"),
        value = probe.value("echo", map! { "value" => 1 }) => assert_eq!(value, 1.into()),
    }
}

#[tokio::test]
async fn a_result_is_limited() {
    let mut probe = Probe::granted(&[]);
    probe.limits.output_mb = 1;
    let flood = |bytes: u32| probe.call("flood", map! { "bytes" => bytes });
    assert_eq!(flood(1_000_000).await.unwrap().value, "x".repeat(1_000_000).into());
    assert_eq!(flood(1 << 20).await, Err(Failure::Output(1)));
    // Refused before it is copied out of the guest.
    assert_eq!(flood(130 << 20).await, Err(Failure::Output(128)));
}

#[tokio::test]
async fn open_files_are_limited() {
    let probe = Probe::granted(&["read:/dev/null"]);
    let hold = |times: u32| map! { "path" => "/dev/null", "times" => times };
    assert_eq!(probe.value("hold", hold(256)).await, 256.into());
    assert!(probe.error("hold", hold(257)).await.contains("at most 256"));
}

#[tokio::test]
async fn log_lines_are_limited_and_inert() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let writer = Mutex::new(log.reopen().unwrap());
    let subscriber = tracing_subscriber::fmt().with_writer(writer).finish();
    tracing::subscriber::set_global_default(subscriber).unwrap();
    let lines = map! { "line" => "one\ntwo", "times" => 1500 };
    Probe::granted(&[]).value("log", lines).await;
    let log = std::fs::read_to_string(log.path()).unwrap();
    assert_eq!(log.matches(r"module probe: one\ntwo").count(), 1000);
    assert_eq!(log.matches("the rest are dropped").count(), 1);
}

#[tokio::test]
async fn the_clock_and_randomness_need_no_rule() {
    let probe = Probe::granted(&[]);
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let ambient = async || -> (u64, u64) {
        brine_value::from_value(probe.value("ambient", map! {}).await).unwrap()
    };
    let (before, first, second) = (now(), ambient().await, ambient().await);
    assert!((before..=now()).contains(&first.0));
    assert_ne!(first.1, second.1);
}

/// A guest holds its host for as long as it runs.
pub async fn all_guests_end(probe: &Probe) {
    eventually(|| (Arc::strong_count(&probe.host) == 1).then_some(())).await;
}
