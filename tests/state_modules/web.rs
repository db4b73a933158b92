//! Sources and keys from a web server.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use serde_json::json;

use super::{assert_failed, outcomes, write_states};
use crate::harness::{Daemon, Fleet, Machine, run};

/// Serves the fleet's folder `www`, until it is dropped.
struct Server {
    address: String,
    requests: Receiver<String>,
}

impl Server {
    fn start(fleet: &Fleet) -> Self {
        let listener = TcpListener::bind((fleet.address, 0)).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (folder, (log, requests)) = (fleet.at("www"), channel());
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let Some(path) = head.first().and_then(|line| line.split([' ', '?']).nth(1)) else {
                    return;
                };
                log.send(path.to_owned()).unwrap();
                let (status, body) =
                    fs::read(format!("{folder}{path}")).map_or((404, Vec::new()), |it| (200, it));
                let head = format!(
                    "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    body.len()
                );
                (&stream).write_all(&[head.as_bytes(), &body].concat()).unwrap();
            }
        });
        Self { address, requests }
    }

    /// Since the last call.
    fn count(&self, path: &str) -> usize {
        self.requests.try_iter().filter(|asked| asked == path).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = TcpStream::connect(&self.address);
    }
}

#[test]
fn a_download_is_verified_and_is_made_once() {
    let fleet = Fleet::new();
    fleet.write("app/tool", "tool\n");
    fleet.write("www/plain", "plain\n");
    fleet.write("w/wrong", "old\n");
    let pack =
        "tar -czf www/app.tgz app; cd www; sha512sum * | sed 's/$/\r/' > ../sums; mv ../sums .";
    run(fleet.command("sh").args(["-ec", pack]), "").ok();
    let server = Server::start(&fleet);
    let states = "
listed: {file.managed: [name: '@/w/listed', source: URL/plain, source_hash: URL/sums]}
fallback: {file.managed: [name: '@/w/fallback', source: [URL/nope, URL/plain], skip_verify: True]}
unverified: {file.managed: [name: '@/w/never', source: URL/plain]}
wrong: {file.managed: [name: '@/w/wrong', source: URL/plain, source_hash: md5=900150983cd24fb0d6963f7d28e17f72]}
missing: {file.managed: [name: '@/w/never', source: 'URL/nope?token=s3cret', skip_verify: True]}
archive: {archive.extracted: [name: '@/w/opt', source: URL/app.tgz, source_hash: URL/sums]}";
    write_states(&fleet, &states.replace("URL", &format!("http://me:s3cret@{}", server.address)));

    fleet.call(&["state.apply", "it", "test=True"]);
    assert_eq!(server.count("/app.tgz"), 0);
    let ran = fleet.call(&["state.apply", "it"]);
    assert!(!ran.stdout.contains("s3cret"), "{}", ran.stdout);
    let first = outcomes(&ran);
    assert_failed(&first["unverified"], "please set source_hash");
    assert_failed(&first["wrong"], "does not match actual checksum");
    assert_failed(&first["missing"], "404");
    let files = ["listed", "fallback", "wrong", "never", "opt/app/tool"];
    let contents = files.map(|name| fleet.read(&format!("w/{name}")));
    assert_eq!(contents, ["plain\n", "plain\n", "old\n", "", "tool\n"]);
    assert_eq!(server.count("/app.tgz"), 1);

    let again = outcomes(&fleet.call(&["state.apply", "it"]));
    for id in ["listed", "fallback", "archive"] {
        assert_eq!((&again[id][0], &again[id][2]), (&json!(true), &json!({})), "{id}");
    }
    assert_eq!(server.count("/app.tgz"), 0);
}

/// A signed repository for each way to name a key. The keyserver offers a stranger's key too.
const SIGNED: &str = r#"
mount -t tmpfs none /etc/apt
mkdir -p /etc/apt/apt.conf.d /etc/apt/preferences.d www/pks local/srv/salt
chmod 755 .
ip link set lo up
export GNUPGHOME=$PWD/gnupg
mkdir -m 700 gnupg
for name in stranger url text server; do
    gpg --batch --passphrase '' --quick-generate-key $name ed25519 sign
    mkdir $name
    touch $name/Packages
    printf 'Date: %s\nSHA256:\n %s 0 Packages\n' "$(date -Ru)" $(sha256sum < /dev/null | cut -c-64) |
        gpg --local-user $name --clearsign > $name/InRelease
done
gpg --export --armor url > local/srv/salt/url.asc
gpg --export --armor text > local/srv/salt/text.asc
gpg --export --armor stranger server > www/pks/lookup
gpg --list-keys --with-colons server | awk -F: '/^fpr/ { print $10 }'
gpgconf --kill gpg-agent
"#;

#[test]
#[ignore = "needs root, gpg and python3, on Debian or Ubuntu"]
fn apt_trusts_a_repository_by_its_key() {
    let machine = Machine::new("grains: {os_family: Debian}");
    let fingerprint = machine.sh(SIGNED);
    let mut python = machine.enter();
    python.args([
        "python3",
        "-u",
        "-m",
        "http.server",
        "--bind=127.0.0.1",
        "--directory=www",
        "11371",
    ]);
    let server = Daemon::start(&mut python, machine.fleet.path("server.log"));
    server.await_log("Serving");
    let states = "
{% import_text 'text.asc' as text %}
url: {pkgrepo.managed: [name: 'deb [signed-by=/etc/apt/keyrings/url.gpg] file:@/url ./', key_url: 'salt://url.asc', aptkey: False]}
text: {pkgrepo.managed: [name: 'deb file:@/text ./', key_text: {{ text | json }}]}
server: {pkgrepo.managed: [name: 'deb file:@/server ./', signedby: /etc/apt/keyrings/server.asc, keyid: 'ID', keyserver: 'hkp://127.0.0.1']}
other: {pkgrepo.managed: [name: 'deb file:@/stranger ./', keyid: 0x5a16e7281be7a449, keyserver: 'hkp://127.0.0.1']}";
    write_states(&machine.fleet, &states.replace("ID", fingerprint.trim()));

    for has_changed in [true, false] {
        let outcomes = outcomes(&machine.call(&["state.apply", "it"]));
        for id in ["url", "text", "server"] {
            assert!(
                outcomes[id][0] == true && (outcomes[id][2] != json!({})) == has_changed,
                "{outcomes:#}"
            );
        }
        assert_failed(&outcomes["other"], "no key 5a16e7281be7a449");
    }
    assert_eq!(server.log().matches(&fingerprint.trim().to_lowercase()).count(), 1);
    let keys = machine.sh(
        "apt-get update -qq -eany; gpg --homedir gnupg --show-keys /etc/apt/keyrings/server.asc",
    );
    assert!(keys.contains("server") && !keys.contains("stranger"), "{keys}");
}
