//! Against the reference implementation of a registry, Debian's `docker-registry`.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::tls::Certificate;

use super::{anonymous, failure, module, signatures, with_password};
use crate::{Client, Options, Purpose, Reference, Transport, download, pull, push, upload};

/// The password is `open sesame`.
const HTPASSWD: &str = "ci:$2b$04$srkR.19uU1KYMwsGlcPg5ek91IWp5nsMB/DDqhzBfDRtr4Gt0rmTW\n";

struct Registry {
    address: SocketAddr,
    process: Child,
}

impl Registry {
    fn start(folder: &Path, mut config: Value) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let address = free.unwrap();
        config["version"] = json!("0.1");
        config["http"]["addr"] = json!(address);
        config["storage"] = json!({ "filesystem": { "rootdirectory": folder.join("data") } });
        fs::write(folder.join("config.yml"), config.to_string()).unwrap();
        let process = Command::new("docker-registry")
            .args(["serve", "config.yml"])
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let process = process.expect("install docker-registry");
        let registry = Self { address, process };
        let listens = |_| {
            std::thread::sleep(Duration::from_millis(50));
            TcpStream::connect(address).is_ok()
        };
        assert!((0..1200).any(listens), "docker-registry did not start");
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pin_outlives_its_tag() {
    let folder = tempfile::tempdir().unwrap();
    let registry = Registry::start(folder.path(), json!({}));
    let repository = format!("{}/team/app", registry.address);
    let tagged = format!("{repository}:1.0_b2");
    let (first, second) = (module(&"large ".repeat(100_000)), module("second"));
    let signed = signatures(&first);

    let pinned = push(&format!("oci://{repository}"), &first, &signed, &anonymous()).unwrap();
    assert!(pinned.starts_with(&format!("{tagged}@sha256:")), "{pinned}");
    assert_eq!(push(&tagged, &first, &signed, &anonymous()).unwrap(), pinned);
    push(&tagged, &second, &[], &anonymous()).unwrap();

    let fetch = |reference| pull(reference, &anonymous()).map(|(it, signed)| (it.digest(), signed));
    assert_eq!(fetch(&pinned).unwrap(), (first.digest(), signed));
    assert_eq!(fetch(&tagged).unwrap(), (second.digest(), vec![]));
    let missing = format!("{repository}:2");
    assert_eq!(failure(&missing, &anonymous()), format!("{missing} is not in the registry"));
    let error = failure(&tagged, &Options::default());
    assert!(error.contains("does not speak TLS"), "{error}");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_password_is_asked_for_and_checked() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("users"), HTPASSWD).unwrap();
    let login = json!({ "auth": { "htpasswd": { "realm": "modules", "path": "users" } } });
    let registry = Registry::start(folder.path(), login);
    let reference = format!("{}/app:1", registry.address);
    let (component, right) = (module(""), with_password("open sesame"));

    let refusal = push(&reference, &component, &[], &anonymous()).unwrap_err();
    assert!(refusal.to_string().contains("asks for a login"), "{refusal}");
    push(&reference, &component, &[], &right).unwrap();
    assert_eq!(pull(&reference, &right).unwrap().0.bytes(), component.bytes());
    assert!(failure(&reference, &with_password("guess")).contains("refused the user name"));
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn the_certificate_is_verified() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key \
                     -out certificate -subj /CN=registry -addext subjectAltName=IP:127.0.0.1 \
                     -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = Command::new("openssl");
    let made = openssl.args(arguments.split(' ')).current_dir(&folder).output();
    assert!(made.unwrap().status.success());
    let tls = json!({ "http": { "tls": { "certificate": "certificate", "key": "key" } } });
    let registry = Registry::start(folder.path(), tls);
    let (text, options) = (format!("{}/app:1", registry.address), Options::default());
    let error = failure(&text, &options);
    assert!(error.contains("invalid peer certificate"), "{error}");

    let root =
        Certificate::from_pem(&fs::read(folder.path().join("certificate")).unwrap()).unwrap();
    let reference = Reference::parse(&text).unwrap();
    let client = |purpose| {
        let transport = Transport::trusting(vec![root.clone()], &reference, &options);
        Client::new(transport, &reference, &options, purpose).unwrap()
    };
    upload(client(Purpose::Push), &module(""), &[]).unwrap();
    assert_eq!(download(client(Purpose::Pull)).unwrap().0.digest(), module("").digest());
}
