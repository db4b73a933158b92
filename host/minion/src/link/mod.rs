//! The way to one master: requests that outlive any one session. It needs no runtime.

mod probe;
mod publications;
mod retry;
mod route;
mod salt_keys;
mod session;

use std::sync::Arc;
use std::time::Duration;

use brine_protocol::link::{FromMinion, MAX_OPEN_REQUESTS, Request, Response};
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, mpsc, oneshot, watch};

pub use probe::Reach;
pub use publications::Publications;
pub use retry::Retry;
pub use route::Route;
pub use session::Session;
use session::{CONNECT_TIME, interval};

use crate::source::{Source, SourceError};

/// How long a request waits while there is no session.
const PATIENCE: Duration = Duration::from_secs(60);

/// The same for the mine, events and peers, whose callers can do without an answer.
const SHORT_PATIENCE: Duration = Duration::from_secs(10);

/// These stay open until their last answer, and must leave room for results.
const MAX_PEER_CALLS: usize = MAX_OPEN_REQUESTS / 2;

type Asked = (Request, oneshot::Sender<Result<Response, String>>);

pub struct Link {
    requests: mpsc::Sender<Asked>,
    notices: mpsc::UnboundedSender<FromMinion>,
    connected: watch::Receiver<bool>,
    askers: watch::Sender<usize>,
    peer_calls: Semaphore,
}

/// What waits to be sent. Whichever session is open empties it.
pub struct Outbox {
    requests: mpsc::Receiver<Asked>,
    notices: mpsc::UnboundedReceiver<FromMinion>,
    connected: watch::Sender<bool>,
}

/// Counts as an asker for as long as it lives.
struct Asker<'a>(&'a watch::Sender<usize>);

impl Link {
    pub fn new() -> (Arc<Self>, Outbox) {
        let ((ask, requests), (tell, notices)) = (mpsc::channel(1), mpsc::unbounded_channel());
        let connected = watch::Sender::new(false);
        let link = Self {
            requests: ask,
            notices: tell,
            connected: connected.subscribe(),
            askers: watch::Sender::default(),
            peer_calls: Semaphore::new(MAX_PEER_CALLS),
        };
        (Arc::new(link), Outbox { requests, notices, connected })
    }

    /// For what a new session states anyway, so that losing it does no harm.
    pub fn tell(&self, notice: FromMinion) {
        let _ = self.notices.send(notice);
    }

    /// How many requests wait for an answer.
    pub fn askers(&self) -> watch::Receiver<usize> {
        self.askers.subscribe()
    }

    /// Resolves once there has been no session for so long.
    async fn given_up(&self, patience: Duration) {
        let mut connected = self.connected.clone();
        while connected.wait_for(|up| !up).await.is_ok() {
            let returned = tokio::time::timeout(patience, connected.wait_for(|up| *up)).await;
            if !matches!(returned, Ok(Ok(_))) {
                return;
            }
        }
    }

    /// Every request is safe to repeat, so one that a session took with it is asked again.
    pub async fn persist(&self, request: &Request) -> Result<Response, SourceError> {
        let _asker = Asker::new(&self.askers);
        let _turn = match request {
            Request::Publish(..) | Request::Runner(_) => self.peer_calls.acquire().await.ok(),
            _ => None,
        };
        loop {
            let (sender, answer) = oneshot::channel();
            let queued = self.requests.send((request.clone(), sender)).await;
            queued.map_err(|_| SourceError::Unreachable)?;
            if let Ok(answer) = answer.await {
                return answer.map_err(SourceError::Refused);
            }
        }
    }
}

impl Source for Link {
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response, SourceError>> {
        use Request::{Event, MineGet, MineSet, Publish, Runner};
        let patience = match request {
            Event { .. } | MineGet { .. } | MineSet { .. } | Publish(..) | Runner(_) => {
                SHORT_PATIENCE
            }
            _ => PATIENCE,
        };
        Box::pin(async move {
            tokio::select! {
                answer = self.persist(&request) => answer,
                () = self.given_up(patience) => Err(SourceError::Unreachable),
            }
        })
    }

    fn is_reachable(&self) -> bool {
        *self.connected.borrow()
    }
}

impl<'a> Asker<'a> {
    fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count)
    }
}

impl Drop for Asker<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
