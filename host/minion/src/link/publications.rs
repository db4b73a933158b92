//! A session's half on the publish port.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use brine_protocol::link::{MISSED_HEARTBEATS, Publication, Welcome};
use brine_wire::Sealer;
use brine_wire::client::Subscriber;
use tokio::time::timeout;

use super::{CONNECT_TIME, interval};

pub struct Publications {
    subscriber: Subscriber,
    sealer: Box<Sealer>,
    patience: Duration,
}

impl Publications {
    /// Returns once the first heartbeat has arrived.
    pub(super) async fn subscribe(address: SocketAddr, welcome: &Welcome) -> Result<Self> {
        let mut sealer = Box::new(Sealer::new(&welcome.ticket));
        let subscribe = Box::pin(async {
            let mut subscriber = Subscriber::connect(address, &welcome.ticket.topic).await?;
            sealer.open::<Publication>(&subscriber.receive().await?)?;
            anyhow::Ok(subscriber)
        });
        let subscriber = timeout(CONNECT_TIME, subscribe)
            .await
            .context("its publish port does not answer")??;
        Ok(Self { subscriber, sealer, patience: interval(welcome.heartbeat) * MISSED_HEARTBEATS })
    }

    /// An error, silence included, ends the session.
    pub async fn next(&mut self) -> Result<Publication> {
        loop {
            let frame = timeout(self.patience, self.subscriber.receive()).await;
            match self.sealer.open(&frame.context("its publish port went silent")??) {
                Err(brine_wire::Error::Unreadable(_)) => {}
                opened => return Ok(opened?),
            }
        }
    }
}
