//! How many of one process's identities may be strangers to one master at once.
//!
//! A master bounds the connections that have no accepted key behind them, and drops the oldest.
//! Thousands of devices would push out each other, and other minions.

use std::time::Duration;

use anyhow::Result;
use brine_model::MinionId;
use brine_protocol::link::Role;
use brine_wire::Identity;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::line::NearEnd;
use crate::link::{Route, Session};

const HANDSHAKES_AT_ONCE: usize = 128;

/// For those who stay connected until their key is accepted, and so learn of it at once.
const SEATS: usize = 256;

/// Those without a seat ask again this often, or as soon as one is free.
const STANDING_TIME: Duration = Duration::from_secs(30);

pub struct Gate {
    pub route: Route,
    handshakes: Semaphore,
    seats: Semaphore,
}

impl Gate {
    pub fn new(route: Route) -> Self {
        Self { route, handshakes: Semaphore::new(HANDSHAKES_AT_ONCE), seats: Semaphore::new(SEATS) }
    }

    /// Waits for as long as the key is unaccepted.
    pub async fn enter(&self, id: &MinionId, identity: &Identity) -> Result<Session> {
        let mut seat = None;
        loop {
            let mut handshake = Some(self.handshakes.acquire().await?);
            let mut stands = false;
            let may_wait = || {
                handshake = None;
                seat = seat.take().or_else(|| self.seats.try_acquire().ok());
                stands = seat.is_none();
                !stands
            };
            let opening = Session::open_or_leave(id, &self.route, identity, Role::Minion, may_wait);
            let opened = Box::pin(opening).await;
            if !stands {
                return opened;
            }
            let patience = STANDING_TIME.mul_f64(0.5 + fastrand::f64() / 2.0);
            seat = timeout(patience, self.seats.acquire()).await.ok().transpose()?;
        }
    }

    /// A session that takes no jobs.
    pub async fn call(&self, near: &NearEnd) -> Result<Session> {
        self.try_enter(&near.runtime.id, &near.identity, Role::Caller).await
    }

    /// Fails if the key is unaccepted.
    pub async fn try_enter(
        &self,
        id: &MinionId,
        identity: &Identity,
        role: Role,
    ) -> Result<Session> {
        let _handshake = self.handshakes.acquire().await?;
        Box::pin(Session::open_or_leave(id, &self.route, identity, role, || false)).await
    }
}
