//! The way to the master: requests that outlive any one session.

mod session;

use std::sync::Arc;
use std::time::Duration;

use brine_protocol::link::{FromMinion, Request, Response};
use futures::future::BoxFuture;
use tokio::sync::{mpsc, oneshot, watch};

pub use session::{CONNECT_TIME, Session, interval};

use crate::source::{Source, SourceError};

/// How long a request waits while there is no session.
const PATIENCE: Duration = Duration::from_secs(60);

type Asked = (Request, oneshot::Sender<Result<Response, String>>);

pub struct Link {
    requests: mpsc::Sender<Asked>,
    notices: mpsc::UnboundedSender<FromMinion>,
    connected: watch::Receiver<bool>,
}

/// What waits to be sent. Whichever session is open empties it.
pub struct Outbox {
    requests: mpsc::Receiver<Asked>,
    notices: mpsc::UnboundedReceiver<FromMinion>,
    connected: watch::Sender<bool>,
}

impl Link {
    pub fn new() -> (Arc<Self>, Outbox) {
        let ((ask, requests), (tell, notices)) = (mpsc::channel(1), mpsc::unbounded_channel());
        let connected = watch::Sender::new(false);
        let link = Self { requests: ask, notices: tell, connected: connected.subscribe() };
        (Arc::new(link), Outbox { requests, notices, connected })
    }

    /// For what a new session states anyway, so that losing it does no harm.
    pub fn tell(&self, notice: FromMinion) {
        let _ = self.notices.send(notice);
    }

    /// Resolves once there has been no session for [`PATIENCE`].
    async fn given_up(&self) {
        let mut connected = self.connected.clone();
        while connected.wait_for(|up| !up).await.is_ok() {
            let returned = tokio::time::timeout(PATIENCE, connected.wait_for(|up| *up)).await;
            if !matches!(returned, Ok(Ok(_))) {
                return;
            }
        }
    }
}

impl Source for Link {
    /// Every request is safe to repeat, so one that a session took with it is asked again.
    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response, SourceError>> {
        let persist = async move {
            loop {
                let (sender, answer) = oneshot::channel();
                self.requests
                    .send((request.clone(), sender))
                    .await
                    .map_err(|_| SourceError::Unreachable)?;
                if let Ok(answer) = answer.await {
                    return answer.map_err(SourceError::Refused);
                }
            }
        };
        Box::pin(async {
            tokio::select! {
                answer = persist => answer,
                () = self.given_up() => Err(SourceError::Unreachable),
            }
        })
    }
}
