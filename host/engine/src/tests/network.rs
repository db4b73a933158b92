//! HTTP and sockets, against servers that the tests start on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;
use std::thread;

use brine_value::map;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::AsyncReadExt;

use super::harness::Probe;
use super::limits::all_guests_end;

const LOCALHOST_PEM: &str = include_str!("localhost.pem");
const MAX_CONNECTIONS: usize = 20;

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().take(MAX_CONNECTIONS) {
            stream.and_then(&serve).ok();
        }
    });
    port
}

/// `/307?URL` redirects with that status, `/loop` to itself, and the rest echo the request.
fn answer(stream: impl Read + Write) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request)? > 0 {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    stream.by_ref().take(length).read_to_string(&mut request)?;
    let path = request.split(' ').nth(1).unwrap_or("/");
    let (status, location) = match &path[1..] {
        "loop" => ("302", "/loop"),
        path => path.split_once('?').unwrap_or(("200", "")),
    };
    let head = format!("location: {location}\r\ncontent-length: {}", request.len());
    let response = format!("HTTP/1.1 {status} -\r\n{head}\r\n\r\n{request}");
    stream.get_mut().write_all(response.as_bytes())?;
    stream.get_mut().flush()
}

fn web_server() -> String {
    format!("http://127.0.0.1:{}", listen(answer))
}

#[tokio::test]
async fn http_needs_a_rule_for_the_scheme_host_and_port() {
    let server = web_server();
    let other_scheme = format!("net:{}", server.replace("http", "tcp"));
    let probe = Probe::granted(&["net:http://127.0.0.1:1", &other_scheme]);
    let url = map! { "url" => format!("{server}/page#fragment") };
    let request = probe.needs(&format!("net:{server}"), "get", url).await;
    assert!(request.to_string().starts_with("GET /page HTTP/1.1\r\n"));
    let file = probe.error("get", map! { "url" => "file:///" }).await;
    assert_eq!(file, "the URL is neither http nor https");
}

#[tokio::test]
async fn a_password_in_the_url_is_sent_and_never_shown() {
    let server = web_server();
    let url = map! { "url" => server.replace("//", "//ana:p%40ss@") };
    assert!(!Probe::granted(&[]).error("get", url.clone()).await.contains("ana"));
    let request = Probe::granted(&["net:*"]).value("get", url).await.to_string();
    assert!(request.contains("authorization: Basic YW5hOnBAc3M=\r\n"), "{request}");
}

#[tokio::test]
async fn a_redirect_to_another_host_needs_a_rule_and_loses_the_credentials() {
    let (first, second) = (web_server(), web_server());
    let probe = Probe::granted(&[&format!("net:{first}")]);
    let url = map! { "url" => format!("{first}/307?{second}/moved") };
    let request = probe.needs(&format!("net:{second}"), "post", url).await.to_string();
    assert!(request.starts_with("POST /moved") && request.ends_with("the body"), "{request}");
    assert!(!request.contains("secret"), "{request}");
}

#[tokio::test]
async fn a_redirect_on_one_host_keeps_the_credentials() {
    let server = web_server();
    let probe = Probe::granted(&[&format!("net:{server}")]);
    let request = probe.value("post", map! { "url" => format!("{server}/303?/done") }).await;
    let request = request.to_string();
    assert!(request.starts_with("GET /done") && request.ends_with("\r\n\r\n"), "{request}");
    assert_eq!(request.matches("secret").count(), 2);
    let endless = probe.error("get", map! { "url" => format!("{server}/loop") }).await;
    assert_eq!(endless, "more than 10 redirects");
}

#[tokio::test]
async fn a_name_that_leads_to_loopback_needs_a_rule_for_that_too() {
    let port = listen(answer);
    let url = map! { "url" => format!("http://localhost:{port}/") };
    let by_glob = format!("net:http://localhos*:{port}");
    let message = Probe::granted(&[&by_glob]).error("get", url.clone()).await;
    assert!(message.starts_with("localhost resolves to "), "{message}");
    let suggested = Probe::granted(&[&by_glob]).refused("get", url.clone()).await;
    let by_address = format!("net:http://127.0.0.1:{port}");
    assert!([&by_address, &format!("net:http://[::1]:{port}")].contains(&&suggested));
    Probe::granted(&[&by_glob, &by_address]).value("get", url.clone()).await;

    let by_name = format!("net:http://localhost:{port}");
    Probe::granted(&[]).needs(&by_name, "get", url.clone()).await;
    let mut capped = Probe::granted(&[&by_name]);
    capped.cap = Some(capped.rules(&[&by_glob]));
    assert!(capped.error("get", url).await.contains("`module_cap`"));

    let socket = map! { "protocol" => "tcp", "host" => "localhost", "port" => port };
    let message = Probe::granted(&["net:tcp://localhos*:*"]).error("exchange", socket).await;
    assert!(message.starts_with("localhost resolves to "), "{message}");
}

#[tokio::test]
async fn https_verifies_the_certificate_and_its_name() {
    let pem = LOCALHOST_PEM.as_bytes();
    let chain = vec![CertificateDer::from_pem_slice(pem).unwrap()];
    #[allow(deprecated, reason = "ring is the only provider built in")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let config = config.with_single_cert(chain, PrivateKeyDer::from_pem_slice(pem).unwrap());
    let config = Arc::new(config.unwrap());
    let port = listen(move |stream| {
        let session = rustls::ServerConnection::new(config.clone()).unwrap();
        answer(rustls::StreamOwned::new(session, stream))
    });
    let probe = Probe::granted(&["net:*"]);
    let post = |host, trust| map! { "url" => format!("https://{host}:{port}/"), "trust" => trust };
    let request = probe.value("post", post("localhost", Some(LOCALHOST_PEM))).await;
    assert!(request.to_string().ends_with("the body"));
    let refusals = [
        ("localhost", None, "certificate"),
        ("127.0.0.1", Some(LOCALHOST_PEM), "not valid for name"),
        ("localhost", Some("junk"), "no certificate in PEM form"),
    ];
    for (host, trust, cause) in refusals {
        let message = probe.error("post", post(host, trust)).await;
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_silent_server_meets_the_timeout() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let probe = Probe::granted(&["net:*"]);
    let post = map! { "url" => format!("http://{address}"), "timeout_ms" => 100 };
    assert!(probe.error("post", post).await.ends_with("timed out"));
    let socket = map! {
        "protocol" => "tcp", "host" => "127.0.0.1", "port" => address.port(), "timeout_ms" => 100,
    };
    assert!(probe.error("exchange", socket).await.ends_with("timed out"));
}

#[tokio::test]
async fn the_longest_timeout_is_as_good_as_none() {
    let port = listen(answer);
    let probe = Probe::granted(&["net:*"]);
    let post = map! { "url" => format!("http://127.0.0.1:{port}"), "timeout_ms" => u64::MAX };
    assert!(probe.value("post", post).await.to_string().ends_with("the body"));
}

#[tokio::test]
async fn cancelling_hangs_up() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = map! { "url" => format!("http://{}", silent.local_addr().unwrap()) };
    let probe = Probe::granted(&["net:*"]);
    let asked = async {
        let (mut stream, _) = silent.accept().await.unwrap();
        stream.read_u8().await.unwrap();
        stream
    };
    let mut stream = tokio::select! {
        ended = probe.call("get", url) => panic!("{ended:?}"),
        stream = asked => stream,
    };
    let mut rest = Vec::new();
    let hung_up =
        tokio::time::timeout(std::time::Duration::from_secs(60), stream.read_to_end(&mut rest));
    assert!(hung_up.await.is_ok());
    all_guests_end(&probe).await;
}

#[tokio::test]
async fn sockets_need_a_rule_for_their_protocol() {
    let tcp = listen(|stream| io::copy(&mut &stream, &mut &stream).map(drop));
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp = server.local_addr().unwrap().port();
    thread::spawn(move || {
        let mut datagram = [0; 16];
        let (length, peer) = server.recv_from(&mut datagram)?;
        server.send_to(&datagram[..length], peer)
    });
    for (protocol, other, port) in [("tcp", "udp", tcp), ("udp", "tcp", udp)] {
        let probe = Probe::granted(&[&format!("net:{other}://127.0.0.1:*")]);
        let arguments = map! { "protocol" => protocol, "host" => "127.0.0.1", "port" => port };
        let rule = format!("net:{protocol}://127.0.0.1:{port}");
        assert_eq!(probe.needs(&rule, "exchange", arguments).await, "hello".into());
    }
}

#[tokio::test]
async fn a_malformed_or_overlong_host_name_is_not_looked_up() {
    for host in ["localhost\0.x".to_owned(), "a".repeat(255)] {
        let arguments = map! { "protocol" => "tcp", "host" => host, "port" => 1 };
        let message = Probe::granted(&[]).error("exchange", arguments).await;
        assert!(message.ends_with("is no host name or address"), "{message}");
    }
}
