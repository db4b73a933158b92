//! A stand-in for a master, which says to a real minion what no real master would.

use std::sync::Arc;

use brine_manifest::Limits;
use brine_model::{BootTime, Call, Jid, JobId};
use brine_protocol::link::{
    Admission, CHUNK_BYTES, Delivery, FromMinion, Hello, Publication, Request, Response, ToMinion,
    Welcome,
};
use brine_protocol::{Job, JobRecord, Outcome};
use brine_registry::{Digest, Entry, ModuleSet, Modules, SigningKey};
use brine_target::{Expression, Kind};
use brine_wire::zmtp::{Connection, SocketType};
use brine_wire::{Channel, Identity, Sealer, Ticket, Transport};
use tokio::net::{TcpListener, TcpStream};

use super::{Fleet, PATIENCE, PUBLISH_PORT, REQUEST_PORT};

pub struct StandIn {
    channel: Channel<Connection<TcpStream>>,
    publications: Connection<TcpStream>,
    sealer: Sealer,
    key: SigningKey,
    component: Vec<u8>,
}

impl StandIn {
    /// Waits for the fleet's one minion or syndic, and admits it.
    pub async fn meet(fleet: &Fleet) -> Self {
        let identity = Identity::load_or_create(&fleet.path("stand-in/key")).unwrap();
        let key = SigningKey::from_seed(identity.derive("signing")).unwrap();
        let publish_port = TcpListener::bind(fleet.port(PUBLISH_PORT)).await.unwrap();
        let mut connection =
            accept(&TcpListener::bind(fleet.port(REQUEST_PORT)).await.unwrap(), SocketType::Router)
                .await;
        connection.allow_frames_of(usize::MAX);
        let (mut channel, _, _) =
            brine_wire::accept::<_, Hello>(connection, &identity).await.unwrap();
        let ticket = Ticket::issue();
        let sealer = Sealer::new(&ticket);
        let welcome = Welcome {
            version: 1,
            heartbeat: PATIENCE,
            publish_port: PUBLISH_PORT,
            ticket,
            signing_key: key.public(),
            is_cluster: false,
        };
        channel.send(&Admission::Welcome(welcome)).unwrap();
        channel.transport().flush().await.unwrap();
        let mut publications = accept(&publish_port, SocketType::Pub).await;
        publications.subscription().await.unwrap();
        let mut stand_in = Self { channel, publications, sealer, key, component: Vec::new() };
        stand_in.publish(&Publication::Heartbeat).await;
        stand_in
    }

    /// Sends a set that holds only this component, properly signed and granted everything.
    pub async fn offer(&mut self, number: u64, name: &str, component: &[u8]) {
        let digest = Digest::of(component);
        let entry = Entry {
            version: "1".parse().unwrap(),
            digest,
            size: component.len() as u64,
            signatures: vec![self.key.sign(digest)],
            granted: vec!["run:*".parse().unwrap()],
            limits: Limits::default(),
        };
        self.component = component.to_vec();
        let modules =
            Modules { entries: [(name.parse().unwrap(), entry)].into(), ..Modules::default() };
        self.publish(&Publication::Modules(ModuleSet { number, modules: Arc::new(modules) })).await;
    }

    pub async fn send(&mut self, job: &Arc<Job>, module_set: u64, deadline: BootTime) {
        self.publish(&Publication::Job(Delivery {
            job: job.clone(),
            module_set,
            deadline,
            read_only: false,
        }))
        .await;
    }

    /// Serves the minion until it returns a result, which is confirmed as stored if `store`.
    pub async fn outcome(&mut self, store: bool) -> (JobId, Outcome) {
        loop {
            match self.request().await {
                (number, Request::ModuleChunk { offset, .. }) => {
                    let chunk =
                        self.component[offset as usize..].chunks(CHUNK_BYTES).next().unwrap();
                    self.answer(number, Ok(Response::Chunk(chunk.to_vec().into()))).await;
                }
                (number, Request::Return(job, outcome)) => {
                    if store {
                        self.answer(number, Ok(Response::Stored)).await;
                    }
                    return (job, Arc::unwrap_or_clone(outcome));
                }
                _ => {}
            }
        }
    }

    /// None is sent before the first call of this, which confirms the introduction.
    pub async fn request(&mut self) -> (u64, Request) {
        loop {
            match tokio::time::timeout(PATIENCE, self.channel.receive()).await.unwrap().unwrap() {
                Some(FromMinion::Ready(_)) => self.channel.send(&ToMinion::Introduced).unwrap(),
                Some(FromMinion::Request(number, request)) => return (number, request),
                _ => {}
            }
        }
    }

    pub async fn answer(&mut self, number: u64, answer: Result<Response, String>) {
        self.channel.send(&ToMinion::Response(number, answer)).unwrap();
        self.channel.transport().flush().await.unwrap();
    }

    pub async fn publish(&mut self, publication: &Publication) {
        self.publications.send(self.sealer.seal(publication).unwrap()).unwrap();
        self.publications.flush().await.unwrap();
    }
}

pub fn job(function: &str, words: &[&str]) -> Arc<Job> {
    let record = JobRecord {
        id: JobId::random(),
        jid: Jid::now(),
        user: "test".to_owned(),
        target: Expression::new(Kind::Glob, "*"),
        functions: vec![function.to_owned()],
        arguments: Vec::new(),
    };
    let call = Call::from_words(function, words.iter().map(|word| (*word).to_owned()));
    Arc::new(Job::new(record, vec![call]))
}

/// Passes over the connection with which a minion finds out whether anybody listens.
async fn accept(listener: &TcpListener, socket_type: SocketType) -> Connection<TcpStream> {
    loop {
        let (stream, _) = tokio::time::timeout(PATIENCE, listener.accept()).await.unwrap().unwrap();
        if let Ok(connection) = Connection::accept(stream, socket_type).await {
            return connection;
        }
    }
}
