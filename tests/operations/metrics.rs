//! The master's page for Prometheus.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::{Fleet, eventually, from_venv, run};

const PORT: u16 = 29505;

fn options(fleet: &Fleet) -> String {
    format!("auto_accept: True\nmetrics_port: {PORT}\nmetrics_interface: {}\n", fleet.address)
}

fn ask(fleet: &Fleet, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(fleet.port(PORT)).unwrap(), String::new());
    let _ = stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut answer));
    answer
}

fn page(fleet: &Fleet) -> String {
    let answer = ask(fleet, "GET /metrics HTTP/1.1\r\nHost: master\r\n\r\n");
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

#[track_caller]
fn await_samples(fleet: &Fleet, samples: &[&str]) {
    for sample in samples {
        eventually(sample, || page(fleet).lines().any(|line| line == format!("brine_{sample}")));
    }
}

#[test]
fn metrics_count_minions_jobs_outcomes_refusals_and_queues() {
    let fleet = Fleet::new();
    assert!(TcpStream::connect(fleet.port(PORT)).is_err());
    let _master = fleet.master(&format!("{}event_return: missing", options(&fleet)));
    let [_web1, web2] = ["web1", "web2"].map(|id| fleet.minion(id, ""));
    await_samples(&fleet, &[r#"minions{state="connected"} 2"#, r#"keys{state="accepted"} 2"#]);

    fleet.brine(&["*", "test.ping"]).ok();
    fleet.brine(&["web1", "test.retcode", "3"]).exits(1);
    fleet.brine(&["web1", "publish.publish", "web2", "test.ping"]).exits(1).says("may not");
    drop(web2);
    await_samples(&fleet, &[r#"minions{state="away"} 1"#]);
    fleet.brine(&["-t", "0.1", "web2", "test.ping"]).exits(1);
    fleet.start_job(&["--ttl", "1h", "web2", "test.ping"]);
    fleet.start_job(&["web1", "test.sleep", "100"]);
    await_samples(
        &fleet,
        &[
            "jobs_published_total 6",
            r#"job_outcomes_total{state="done"} 2"#,
            r#"job_outcomes_total{state="failed"} 2"#,
            r#"job_outcomes_total{state="not_delivered"} 1"#,
            r#"job_outcomes_total{state="interrupted"} 0"#,
            "job_latency_seconds_count 4",
            r#"refusals_total{of="permission"} 1"#,
            "deliveries_waiting 1",
            "deliveries_running 1",
            "store_up 1",
        ],
    );
    let page = page(&fleet);
    let queued =
        page.split_once("\nbrine_returner_queue_records{returner=\"missing\"} ").unwrap().1;
    assert!(queued.lines().next().unwrap().parse::<u32>().unwrap() > 6);
}

#[test]
fn a_request_for_metrics_is_bounded() {
    let fleet = Fleet::new();
    let _master = fleet.master(&options(&fleet));
    assert!(ask(&fleet, "GET /keys HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 404"));
    let padded = |bytes| format!("GET /metrics HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(bytes));
    assert_eq!(ask(&fleet, &padded(8 << 10)), "");
    let mut silent: Vec<_> =
        (0..17).map(|_| TcpStream::connect(fleet.port(PORT)).unwrap()).collect();
    assert!(ask(&fleet, &padded(7 << 10)).starts_with("HTTP/1.1 200"));
    // The oldest has made room, and the newest is still served.
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
    silent[16].write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert_eq!(silent[16].read(&mut [0]).unwrap(), 1);
}

#[test]
#[ignore = "needs Prometheus's own client for Python"]
fn prometheus_reads_the_metrics() {
    const READ: &str = "import sys
from prometheus_client.openmetrics.parser import text_string_to_metric_families as read
print(*(f'{family.name}:{family.type}' for family in read(sys.stdin.read())))";
    let fleet = Fleet::new();
    let _master = fleet.master(&options(&fleet));
    let read = run(fleet.command(from_venv("python")).args(["-c", READ]), &page(&fleet)).ok();
    read.says("brine_job_latency_seconds:histogram").says("brine_refusals:counter");
}
