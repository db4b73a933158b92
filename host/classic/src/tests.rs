//! The gateway's limits, in front of a real master that serves nobody else.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use brine_config::MasterConfig;
use brine_master::{ClassicPorts, Connection, Server, StateLock};
use brine_model::Jid;
use brine_value::{Map, Value, map, to_msgpack};
use brine_wire::zmtp::SocketType;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use crate::Gateway;
use crate::secret::Secret;

const PEER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// With one minion, `web1`, whose key is the master's own to save making another.
struct Bench {
    gateway: Arc<Gateway>,
    _server: Server,
    _root: TempDir,
}

impl Bench {
    /// Every runner answers with its timeout.
    async fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let options = "auto_accept: True\npeer_run: {web1: ['.*']}";
        let options = format!("root_dir: {}\n{options}", root.path().display());
        std::fs::write(root.path().join("master"), options).unwrap();
        let mut config = MasterConfig::load(root.path()).unwrap();
        (config.interface, config.ret_port, config.publish_port) = (PEER.ip(), 0, 0);
        let lock = StateLock::take(&config).await.unwrap();
        let server = Server::start(config, lock, &[]).await.unwrap();
        let server =
            server.with_runners(|_, _, _, time| Box::pin(async move { Ok(time.as_secs().into()) }));
        Self { gateway: Gateway::new(server.classic_desk()).unwrap(), _server: server, _root: root }
    }

    async fn send(&self, load: Value, padding: usize) -> Value {
        let padding = vec![Value::Null; padding];
        let envelope = map! { "version" => 3, "id" => "web1", "load" => load, "pad" => padding };
        self.gateway.answer(to_msgpack(&Value::Map(envelope)).unwrap(), PEER).await
    }

    async fn knock(&self, nonce_bytes: usize, padding: usize) -> bool {
        let (key, nonce) = (String::from(self.gateway.key.public.clone()), "0".repeat(nonce_bytes));
        let load = map! { "cmd" => "_auth", "id" => "web1", "nonce" => nonce, "pub" => key };
        self.send(load.into(), padding).await != "bad load".into()
    }

    async fn join(&self) -> Arc<Secret> {
        assert!(self.knock(32, 0).await);
        self.gateway.sessions.keys_of(&"web1".parse().unwrap()).unwrap().1
    }

    /// `None` if the minion is told to authenticate again.
    async fn ask(&self, secret: &Secret, command: &str, mut body: Map) -> Option<Value> {
        let nonce = "0".repeat(32);
        body.extend(map! { "cmd" => command, "id" => "web1", "nonce" => &nonce });
        let sealed = Value::Bytes(secret.seal("", &body.into()).unwrap());
        let Value::Bytes(reply) = self.send(sealed, 0).await else { return None };
        Some(brine_value::from_msgpack(&secret.open(&reply).unwrap().0[nonce.len()..]).unwrap())
    }
}

/// The master's end of a connection whose peer has sent `bytes`, and the peer's end.
async fn connect(own: SocketType, peers: &str, bytes: &[u8]) -> (Connection, TcpStream) {
    let listener = TcpListener::bind(PEER).await.unwrap();
    let mut peer = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let greeting = [&b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL"[..], &[0; 48]].concat();
    let ready = [&b"\x05READY\x0bSocket-Type\0\0\0\x03"[..], peers.as_bytes()].concat();
    peer.write_all(&[&greeting[..], &[4, ready.len() as u8], &ready, bytes].concat())
        .await
        .unwrap();
    (Connection::accept(listener.accept().await.unwrap().0, own).await.unwrap(), peer)
}

#[tokio::test]
async fn a_classic_request_that_is_too_large_is_refused() {
    let bench = Bench::new().await;
    let announcement = [&[2], &((64_u64 << 20) + 1).to_be_bytes()[..]].concat();
    let (connection, _peer) = connect(SocketType::Router, "REQ", &announcement).await;
    let refusal = bench.gateway.clone().serve_requests(connection, PEER).await.unwrap_err();
    assert!(refusal.to_string().contains("over the limit of 67108864 bytes"), "{refusal}");

    assert!(bench.knock(64, 4000).await);
    assert!(!bench.knock(65, 0).await && !bench.knock(64, 4096).await);

    let secret = bench.join().await;
    for (items, is_answered) in [(5000, true), (4 << 20, false)] {
        let body = map! { "pad" => vec![Value::Null; items] };
        assert_eq!(bench.ask(&secret, "_file_envs", body).await.is_some(), is_answered);
    }
}

#[tokio::test]
async fn a_classic_minions_key_wears_out() {
    let bench = Bench::new().await;
    let secret = bench.join().await;
    for _ in 0..3000 {
        assert!(bench.ask(&secret, "_file_envs", Map::new()).await.is_some());
    }
    assert!(bench.ask(&secret, "_file_envs", Map::new()).await.is_none());
    assert!(bench.ask(&*bench.join().await, "_file_envs", Map::new()).await.is_some());
}

#[tokio::test]
async fn a_classic_minion_reads_only_so_many_names_and_waits_only_so_long_for_a_runner() {
    let bench = Bench::new().await;
    let secret = bench.join().await;
    let get = |names| map! { "tgt" => "*", "fun" => vec!["name"; names] };
    assert_eq!(bench.ask(&secret, "_mine_get", get(64)).await, Some(Map::new().into()));
    assert_eq!(bench.ask(&secret, "_mine_get", get(65)).await, Some(Value::Null));
    let call = map! { "fun" => "manage.up", "tmo" => 26 };
    assert_eq!(bench.ask(&secret, "minion_runner", call).await, Some(25.into()));
}

#[tokio::test]
async fn a_classic_subscriber_that_falls_behind_is_cut_off() {
    let bench = Bench::new().await;
    let (connection, _peer) = connect(SocketType::Pub, "SUB", &[]).await;
    let mut relay = bench.gateway.clone().serve_subscriber(connection, PEER, &[]);
    assert!(futures::poll!(&mut relay).is_pending());
    (0..257).for_each(|_| bench.gateway.publish(Jid::now(), &[], Map::new()));
    assert_eq!(relay.await.unwrap_err().to_string(), "it is not reading its jobs");
}
