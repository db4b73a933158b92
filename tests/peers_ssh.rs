//! SSH servers for tests: a scripted one in this process, and OpenSSH.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use russh::keys::ssh_key::{LineEnding, private::Ed25519Keypair};
use russh::keys::{PrivateKey, PublicKey};
use russh::server::{self, Auth, ChannelOpenHandle, Msg, Response, Session, VerifiedPublicKey};
use russh::{Channel, ChannelId, ChannelMsg, MethodKind, Pty};
use tokio::runtime::{Handle, Runtime};

use crate::harness::{Daemon, Fleet, eventually, own_address, run};

pub const USER: &str = "operator";
pub const PASSWORD: &str = "s3cret <&\"> pw";

/// A subsystem that is served, though the request for it is never answered.
pub const UNCONFIRMED: &str = "unconfirmed";

/// The same seed gives the same key.
pub fn key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

pub fn host_key() -> PrivateKey {
    key(1)
}

/// Both kinds of server let it in.
pub fn user_key() -> PrivateKey {
    key(2)
}

pub fn key_file(key: &PrivateKey) -> String {
    key.to_openssh(LineEnding::LF).unwrap().to_string()
}

pub fn known_hosts_line(address: SocketAddr, key: &PublicKey) -> String {
    format!("[{}]:{} {}\n", address.ip(), address.port(), key.to_openssh().unwrap())
}

/// Nothing listens there, and no other test will.
pub fn unused_address() -> SocketAddr {
    (own_address(), 24022).into()
}

/// The start of a flow mapping's entries that reach `address` and trust its key.
fn reach(fleet: &Fleet, address: SocketAddr) -> String {
    let file = format!("known_hosts-{address}");
    fleet.write(&file, known_hosts_line(address, host_key().public_key()));
    format!("host: {}, port: {}, known_hosts: '{}'", address.ip(), address.port(), fleet.at(&file))
}

/// Lets [`USER`] in, and runs a script for each channel, on a thread of its own.
pub struct Scripted {
    pub address: SocketAddr,
    server: Arc<Server>,
    runtime: Option<Runtime>,
}

struct Server {
    script: Box<dyn Fn(Conversation) + Send + Sync>,
    logins: AtomicUsize,
    connections: AtomicUsize,
    sockets: Mutex<Vec<TcpStream>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Asked {
    Shell,
    Exec(String),
    Subsystem(String),
}

/// The device's end of a channel, which closes when this is dropped.
pub struct Conversation {
    pub asked: Asked,
    channel: Channel<Msg>,
    unread: Vec<u8>,
    runtime: Handle,
}

impl Scripted {
    pub fn start(script: impl Fn(Conversation) + Send + Sync + 'static) -> Self {
        Self::offering(&[MethodKind::PublicKey, MethodKind::Password], script)
    }

    pub fn offering(
        methods: &[MethodKind],
        script: impl Fn(Conversation) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(unused_address()).unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let config = server::Config {
            keys: vec![host_key()],
            methods: methods.into(),
            auth_rejection_time: Duration::ZERO,
            ..Default::default()
        };
        let (logins, connections, sockets) = Default::default();
        let server = Arc::new(Server { script: Box::new(script), logins, connections, sockets });
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(serve(listener, Arc::new(config), server.clone()));
        Self { address, server, runtime: Some(runtime) }
    }

    /// Entries for the `proxy` mapping, in flow style: where it is, and its host key.
    pub fn place(&self, fleet: &Fleet) -> String {
        reach(fleet, self.address)
    }

    /// As [`Self::place`], with the user and the password.
    pub fn pillar(&self, fleet: &Fleet) -> String {
        format!("{}, username: {USER}, passwd: '{PASSWORD}'", self.place(fleet))
    }

    pub fn logins(&self) -> usize {
        self.server.logins.load(SeqCst)
    }

    /// Those that are open now.
    pub fn connections(&self) -> usize {
        self.server.connections.load(SeqCst)
    }

    /// Cuts every connection.
    pub fn hang_up(&self) {
        for socket in self.server.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(std::net::Shutdown::Both);
        }
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        self.hang_up();
        self.runtime.take().unwrap().shutdown_background();
    }
}

impl Conversation {
    /// The client may have gone.
    pub fn say(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.runtime.block_on(self.channel.data(bytes.as_ref()));
    }

    pub fn complain(&mut self, text: &str) {
        let _ = self.runtime.block_on(self.channel.extended_data(1, text.as_bytes()));
    }

    /// What comes before `end`; nothing once the client has closed.
    pub fn until(&mut self, end: &str) -> Option<String> {
        loop {
            if let Some(at) = self.unread.windows(end.len()).position(|w| w == end.as_bytes()) {
                let heard: Vec<_> = self.unread.drain(..at + end.len()).take(at).collect();
                return Some(String::from_utf8(heard).unwrap());
            }
            match self.runtime.block_on(self.channel.wait())? {
                ChannelMsg::Data { data } => self.unread.extend_from_slice(&data),
                ChannelMsg::Eof | ChannelMsg::Close => return None,
                _ => {}
            }
        }
    }

    pub fn line(&mut self) -> Option<String> {
        Some(self.until("\n")?.trim_end_matches('\r').to_owned())
    }

    pub fn exit(self, status: u32) {
        let _ = self.runtime.block_on(self.channel.exit_status(status));
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.channel.eof());
        let _ = self.runtime.block_on(self.channel.close());
    }
}

async fn serve(listener: TcpListener, config: Arc<server::Config>, server: Arc<Server>) {
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    while let Ok((socket, _)) = listener.accept().await {
        let socket = socket.into_std().unwrap();
        socket.set_nodelay(true).unwrap();
        server.sockets.lock().unwrap().push(socket.try_clone().unwrap());
        let socket = tokio::net::TcpStream::from_std(socket).unwrap();
        server.connections.fetch_add(1, SeqCst);
        let client = Client { server: server.clone(), opened: Vec::new(), rounds: 0 };
        tokio::spawn(server::run_stream(config.clone(), socket, client));
    }
}

struct Client {
    server: Arc<Server>,
    /// Channels that have not been asked for anything yet.
    opened: Vec<Channel<Msg>>,
    rounds: u32,
}

type Handled<T = ()> = Result<T, russh::Error>;

impl Client {
    fn admit(&self, user: &str, proven: bool) -> Handled<Auth> {
        if user != USER || !proven {
            return Ok(Auth::reject());
        }
        self.server.logins.fetch_add(1, SeqCst);
        Ok(Auth::Accept)
    }

    fn converse(&mut self, id: ChannelId, asked: Asked, session: &mut Session) -> Handled {
        let at = self.opened.iter().position(|channel| channel.id() == id).unwrap();
        let (channel, runtime) = (self.opened.remove(at), Handle::current());
        let (server, is_confirmed) =
            (self.server.clone(), asked != Asked::Subsystem(UNCONFIRMED.into()));
        let conversation = Conversation { asked, channel, unread: Vec::new(), runtime };
        std::thread::spawn(move || (server.script)(conversation));
        if is_confirmed { session.channel_success(id) } else { Ok(()) }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.connections.fetch_sub(1, SeqCst);
    }
}

impl server::Handler for Client {
    type Error = russh::Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Handled<Auth> {
        self.admit(user, password == PASSWORD)
    }

    async fn auth_publickey(&mut self, user: &str, key: VerifiedPublicKey<'_>) -> Handled<Auth> {
        self.admit(user, key.public_key.key_data() == user_key().public_key().key_data())
    }

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        user: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Handled<Auth> {
        let ask = |questions: &[&'static str]| {
            let prompts = questions.iter().map(|&question| (question.into(), false)).collect();
            Ok(Auth::Partial { name: "".into(), instructions: "".into(), prompts })
        };
        // The user `rounds3` is let in after three rounds without a question.
        if let Some(rounds) = user.strip_prefix("rounds") {
            self.rounds += 1;
            return if self.rounds > rounds.parse().unwrap() { Ok(Auth::Accept) } else { ask(&[]) };
        }
        let Some(mut answers) = response else {
            return ask(&[if user == USER { "Password: " } else { "Verification code: " }]);
        };
        self.admit(user, answers.next().is_some_and(|answer| answer == PASSWORD))
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Handled {
        self.opened.push(channel);
        reply.accept().await;
        Ok(())
    }

    /// As a jump host, it reaches the tests' own servers only.
    async fn channel_open_direct_tcpip(
        &mut self,
        channel: Channel<Msg>,
        host: &str,
        port: u32,
        _: &str,
        _: u32,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Handled {
        assert!(host.starts_with("127."));
        if let Ok(mut onward) = tokio::net::TcpStream::connect(format!("{host}:{port}")).await {
            reply.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut onward).await
            });
        }
        Ok(())
    }

    async fn pty_request(
        &mut self,
        id: ChannelId,
        _: &str,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        session: &mut Session,
    ) -> Handled {
        session.channel_success(id)
    }

    async fn shell_request(&mut self, id: ChannelId, session: &mut Session) -> Handled {
        self.converse(id, Asked::Shell, session)
    }

    async fn exec_request(&mut self, id: ChannelId, line: &[u8], session: &mut Session) -> Handled {
        self.converse(id, Asked::Exec(String::from_utf8_lossy(line).into_owned()), session)
    }

    async fn subsystem_request(
        &mut self,
        id: ChannelId,
        name: &str,
        session: &mut Session,
    ) -> Handled {
        self.converse(id, Asked::Subsystem(name.to_owned()), session)
    }
}

/// OpenSSH, which lets root in with [`user_key`]. It has a /run of its own.
pub struct Sshd {
    pub address: SocketAddr,
    /// Holds its `config` and its `log`.
    pub folder: PathBuf,
    _daemon: Daemon,
}

impl Sshd {
    /// `options` are lines of sshd_config, and override the ones that every test needs.
    pub fn start(fleet: &Fleet, options: &str) -> Self {
        Self::start_after(fleet, "", options)
    }

    /// `setup` is a script that runs first, in the server's own mount namespace.
    pub fn start_after(fleet: &Fleet, setup: &str, options: &str) -> Self {
        let address = unused_address();
        let name = format!("sshd-{}", address.ip());
        let folder = fleet.at(&name);
        fleet.write(&format!("{name}/host_key"), key_file(&host_key()));
        fleet.write(&format!("{name}/user_key"), key_file(&user_key()));
        fleet.write(&format!("{name}/authorized"), user_key().public_key().to_openssh().unwrap());
        run(fleet.command("chmod").args(["-R", "go=", &name]), "").ok();
        fleet.write(
            &format!("{name}/config"),
            format!(
                "{options}\nListenAddress {address}\nHostKey {folder}/host_key\nPidFile none
                 AuthorizedKeysFile {folder}/authorized\nStrictModes no\nPermitRootLogin yes
                 PasswordAuthentication no\nKbdInteractiveAuthentication no\nPrintMotd no
                 PrintLastLog no\nPermitUserRC no\nSetEnv HOME={folder}\nMaxStartups 100\n"
            ),
        );
        // Logins are recorded under /run and /var/log.
        let script = format!(
            "mount --no-mtab -t tmpfs none /run; mount --no-mtab -t tmpfs none /var/log
             mkdir /run/sshd\n{setup}\nexec /usr/sbin/sshd -D -e -f {folder}/config"
        );
        let mut sshd = fleet.command("unshare");
        sshd.args(["--mount", "--propagation=private", "sh", "-ec", &script]);
        let folder = PathBuf::from(folder);
        let daemon = Daemon::start(&mut sshd, folder.join("log"));
        eventually("sshd to listen", || daemon.log().contains("Server listening"));
        Self { address, folder, _daemon: daemon }
    }

    /// Entries for the `proxy` mapping, in flow style: where it is, and its host key.
    pub fn place(&self, fleet: &Fleet) -> String {
        reach(fleet, self.address)
    }

    /// As [`Self::place`], with the user and the key.
    pub fn pillar(&self, fleet: &Fleet) -> String {
        let key = self.folder.join("user_key");
        format!("{}, username: root, key_file: '{}'", self.place(fleet), key.display())
    }
}
