//! The command line's connection to the master.

use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use brine_protocol::operator::{Operation, Refusal, RefusalKind, Reply, Request};
use brine_value::{from_msgpack, to_msgpack};
use brine_wire::client::Dealer;
use brine_wire::{Error, MAX_MESSAGE_BYTES, Transport};

const GREETING_TIME: Duration = Duration::from_secs(10);

pub struct Client(Dealer);

/// The items that answer one operation.
pub struct Items<'a, O>(&'a mut Dealer, PhantomData<O>);

impl Client {
    pub async fn connect(socket: &Path) -> Result<Self> {
        Self::try_connect(socket).await?.with_context(|| {
            format!("no master is running (nothing listens on {}); start it, or name its config with -c", socket.display())
        })
    }

    /// `None` if no master is running.
    pub async fn try_connect(socket: &Path) -> Result<Option<Self>> {
        let connected = tokio::time::timeout(GREETING_TIME, Dealer::connect_local(socket)).await;
        match connected
            .map_err(|_| anyhow!("the master does not answer on {}", socket.display()))?
        {
            Ok(dealer) => Ok(Some(Self(dealer))),
            Err(Error::Io(error))
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(Error::Io(error)) if error.kind() == ErrorKind::PermissionDenied => Err(anyhow!(
                "you may not use {}; be root, or be named in `publisher_acl`",
                socket.display()
            )),
            Err(error) => Err(error)
                .with_context(|| format!("cannot reach the master on {}", socket.display())),
        }
    }

    pub fn ask<O: Operation>(&mut self, operation: O) -> Result<Items<'_, O>> {
        let request: Request = operation.into();
        let frame = to_msgpack(&request)?;
        ensure!(
            frame.len() <= MAX_MESSAGE_BYTES,
            "the request is over the limit of {MAX_MESSAGE_BYTES} bytes"
        );
        self.0.send(frame)?;
        Ok(Items(&mut self.0, PhantomData))
    }

    pub async fn all<O: Operation>(&mut self, operation: O) -> Result<Vec<O::Item>> {
        let (mut answer, mut items) = (self.ask(operation)?, Vec::new());
        while let Some(item) = answer.next().await? {
            items.push(item);
        }
        Ok(items)
    }

    pub async fn one<O: Operation>(&mut self, operation: O) -> Result<O::Item> {
        self.all(operation).await?.pop().context("the master gave no answer")
    }
}

impl<O: Operation> Items<'_, O> {
    /// A [`Refusal`] comes as the error.
    pub async fn next(&mut self) -> Result<Option<O::Item>> {
        let frame = self.0.receive().await.context("the master went away")?;
        match from_msgpack(&frame)? {
            Reply::Item(item) => Ok(Some(item)),
            Reply::End => Ok(None),
            Reply::Refused(refusal) => Err(refusal.into()),
        }
    }
}

pub fn refusal_kind(error: &anyhow::Error) -> Option<RefusalKind> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.kind)
}
