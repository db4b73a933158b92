//! `http` and `cp.get_url`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::json;

use super::scene::Scene;

#[test]
fn requests_reach_a_web_server() {
    let scene = Scene::new();
    let answers = [
        (200, r#"{"up": true}"#),
        (404, "gone"),
        (503, ""),
        (200, "ready"),
        (200, "tool"),
        (500, ""),
    ];
    let listener = TcpListener::bind((scene.0.address, 0)).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || answers.map(|answer| serve(&listener, answer)));

    let options =
        "params={q: a b} | data={\"n\": 007} | username=ana | password=pw | header_dict={X-Key: k}";
    let posted = scene
        .result(&format!("http.query | {url}/api | POST | {options} | decode=True | status=True"));
    assert_eq!(posted, json!({"body": r#"{"up": true}"#, "status": 200, "dict": {"up": true}}));
    let missing = scene.call(&format!("http.query | {url}")).exits(1).json();
    assert_eq!(missing["local"], json!({"status": 404, "error": "HTTP 404", "body": "gone"}));
    let waited =
        scene.result(&format!("http.wait_for_successful_query | {url} | request_interval=0.01"));
    assert_eq!(waited, json!({"body": "ready"}));
    scene.result(&format!("cp.get_url | {url}/get/tool.tgz?v=1 | @/w"));
    scene.call(&format!("cp.get_url | {url}/tool.tgz | @/w")).exits(1).says("status 500");
    assert_eq!(scene.0.read("w/tool.tgz"), "tool");

    let [request, ..] = server.join().unwrap();
    assert!(request.starts_with("POST /api?q=a%20b HTTP/1.1\r\n"), "{request}");
    for part in ["authorization: Basic YW5hOnB3\r\n", "x-key: k\r\n", "\r\n\r\n{\"n\": 007}"] {
        assert!(request.contains(part), "{request}");
    }
}

/// Answers one request, and returns it.
fn serve(listener: &TcpListener, (status, body): (u16, &str)) -> String {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).unwrap() > 0 {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
    let head =
        format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream.get_mut(), "{head}\r\n\r\n{body}").unwrap();
    request
}
