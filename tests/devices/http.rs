//! HTTP and TLS. The test authority has signed `device.pem` for 127.0.0.1.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

use super::{Lab, quiet_host};
use crate::harness::{Daemon, eventually};
use crate::peers_ssh::{Scripted, unused_address};

const AUTHORITY: &str = include_str!("authority.pem");
const DEVICE: &str = include_str!("device.pem");
const LOGIN: &str = r#"proxytype: probe, user: me, pass: 'pa"ss\word'"#;
const POST: &[&str] = &["probe.http", "/"];

/// Sends each request back, in chunks.
struct Echo {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Echo {
    fn start(secure: bool) -> Self {
        let chain = vec![CertificateDer::from_pem_slice(DEVICE.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(DEVICE.as_bytes()).unwrap();
        // Its successor needs aws-lc, a second cryptography library.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(chain, key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let echo = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = echo.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let session = rustls::ServerConnection::new(config.clone()).unwrap();
                let _ = match secure {
                    true => answer(rustls::StreamOwned::new(session, stream), &requests),
                    false => answer(stream, &requests),
                };
            }
        });
        echo
    }

    fn pillar(&self, more: &str) -> String {
        format!("{LOGIN}, host: 127.0.0.1, port: {}, {more}", self.address.port())
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(stream: impl Read + Write, requests: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request)? > 2 {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    requests.lock().unwrap().push(request.clone());
    let chunks: String = request.chars().map(|c| format!("1\r\n{c}\r\n")).collect();
    let answer = match request.split(' ').nth(1) {
        Some("/drop") => String::new(),
        Some("/moved") => "HTTP/1.1 307 Moved\r\nLocation: /\r\nContent-Length: 0\r\n\r\n".into(),
        Some("/huge") => "HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n".into(),
        _ => format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}0\r\n\r\n"),
    };
    stream.get_mut().write_all(answer.as_bytes())?;
    stream.get_mut().flush()
}

fn fingerprint(pem: &str) -> String {
    let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let digest = ring::digest::digest(&ring::digest::SHA256, &certificate);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_certificate_is_verified_or_pinned() {
    let (lab, echo) = (Lab::new(), Echo::start(true));
    let _master = lab.master_with_probe();
    lab.fleet.write("ca.pem", format!("\u{feff}{}", AUTHORITY.trim().replace('\n', "\r\n")));
    lab.fleet.write("own.pem", DEVICE);
    let pin = format!("tls_fingerprint: {}", fingerprint(DEVICE));

    lab.refusal(&echo.pillar("verify_ssl: False"), POST, "is not trusted").says(&pin);
    let other = format!("ca_file: ca.pem, tls_fingerprint: {}", fingerprint(AUTHORITY));
    lab.refusal(&echo.pillar(&other), POST, "is not the pinned one");
    let misnamed = "ca_file: ca.pem, optional_args: {host: localhost}";
    lab.refusal(&echo.pillar(misnamed), POST, "not valid for name");
    lab.refusal(&echo.pillar("ca_file: master/master"), POST, "holds no certificate in PEM form");
    assert_eq!(echo.requests().len(), 0);

    let jump = Scripted::start(quiet_host);
    let tunnelled = format!("{pin}, jump_host: {{ {} }}", jump.pillar(&lab.fleet));
    for trust in [&pin, "ca_file: ca.pem", "ca_file: own.pem", &tunnelled] {
        assert_eq!(lab.result(&echo.pillar(trust), POST)[0], 200);
    }
    assert_eq!(jump.logins(), 1);

    lab.describe("sw1", &echo.pillar(""));
    lab.fleet.write("system.pem", AUTHORITY);
    let mut trusting = lab.command(&["sproxy", "sw1", "probe.http", "/"]);
    crate::harness::run(trusting.env("SSL_CERT_FILE", "system.pem"), "").ok();
}

#[test]
fn a_request_is_filled_in_sent_once_and_bounded() {
    let (lab, echo) = (Lab::new(), Echo::start(false));
    let _master = lab.master_with_probe();
    let device = echo.pillar("transport: http");
    let answer = lab.result(&device, &["probe.http", "/login", "USER PASSWORD"]);
    let request = |token: &str, password: &str| {
        format!(
            "POST /login HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: 15\r\n\
             Authorization: Basic {token}\r\n\r\nme {password}",
            echo.address
        )
    };
    assert_eq!(echo.requests(), [request("bWU6cGEic3Ncd29yZA==", r#"pa\"ss\\word"#)]);
    assert_eq!(answer, json!([200, request(&"*".repeat(20), &"*".repeat(12))]));

    assert_eq!(lab.result(&device, &["probe.http", "/moved"]), json!([307, ""]));
    lab.refusal(&device, &["probe.http", "/drop"], "was lost before it had answered");
    lab.refusal(&device, &["probe.http", "/huge"], "sent more than 64 MB");
    lab.refusal(&device, &["probe.http", "/", "SECRET"], "pillar `proxy:secret` is missing");
    assert_eq!(echo.requests().len(), 4);
}

#[test]
#[ignore = "needs openssl"]
fn a_real_server_gets_a_client_certificate_over_tls_1_2() {
    let (lab, address) = (Lab::new(), unused_address());
    let _master = lab.master_with_probe();
    lab.fleet.write("ca.pem", AUTHORITY);
    lab.fleet.write("own.pem", DEVICE);
    let mut server = lab.fleet.command("openssl");
    server.args("s_server -tls1_2 -www -cert own.pem -CAfile ca.pem -Verify 1 -accept".split(' '));
    let _server = Daemon::start(server.arg(address.to_string()), lab.fleet.path("log"));
    eventually("openssl to listen", || TcpStream::connect(address).is_ok());
    let (host, port, pin) = (address.ip(), address.port(), fingerprint(DEVICE));
    let device = format!("{LOGIN}, host: {host}, port: {port}, tls_fingerprint: {pin}");
    let get = ["probe.http", "/", "method=GET"];
    lab.refusal(&device, &get, "the TLS handshake with");
    lab.visit(&format!("{device}, cert_file: own.pem"), &get).ok().says("Client certificate");
}
