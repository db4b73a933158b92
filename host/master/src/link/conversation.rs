//! The request port's half of a session: heartbeats, notices, and requests with their answers.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use brine_manifest::ModuleName;
use brine_model::BootTime;
use brine_protocol::link::{
    FromMinion, MAX_OPEN_REQUESTS, MISSED_HEARTBEATS, Readiness, Role, ToMinion,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::introduction::introduce;
use super::turns::Turn;
use super::{Channel, MAX_MODULES, Session};
use crate::Master;
use crate::metrics::Refused;

/// A minion keeps to half of this.
const MAX_UNANSWERED: usize = 2 * MAX_OPEN_REQUESTS;
const MAX_REASON_BYTES: usize = 1024;

pub(super) async fn converse(
    master: &Arc<Master>,
    session: &Arc<Session>,
    channel: &mut Channel,
) -> Result<Infallible> {
    let patience = master.config.heartbeat_interval * MISSED_HEARTBEATS;
    let mut heard = Instant::now();
    let (mut answers, mut invitations) = (JoinSet::new(), JoinSet::new());
    let (mut sending, mut receiving): (Option<Turn>, Option<Turn>) = (None, None);
    loop {
        sending = sending.filter(|_| !channel.is_drained());
        if let Some(bytes) = channel.announced().filter(|_| invitations.is_empty()) {
            let master = master.clone();
            invitations.spawn(async move { master.turns.for_upload(bytes).await });
        }
        let message = tokio::select! {
            biased;
            Some(answer) = answers.join_next() => {
                let (answer, turn): (ToMinion, Option<Turn>) = answer?;
                channel.send(&answer)?;
                sending = turn.or(sending);
                continue;
            }
            Some(turn) = invitations.join_next() => {
                receiving = turn?;
                channel.invite()?;
                continue;
            }
            message = channel.receive() => message?,
            () = sleep_until(heard + patience) => bail!("it missed {MISSED_HEARTBEATS} heartbeats"),
        };
        heard = Instant::now();
        // It lasts until the message is dealt with, so a slow disk slows the senders.
        let received = receiving.take_if(|_| !channel.is_uploading());
        match message {
            None => {}
            Some(FromMinion::Heartbeat(clock)) => {
                session.clock.lock().hear(clock, BootTime::now());
                session.has_heartbeat.notify_one();
                channel.send(&ToMinion::Heartbeat)?;
            }
            Some(FromMinion::Ready(ready)) => {
                Box::pin(introduce(master, session, *ready)).await?;
                channel.send(&ToMinion::Introduced)?;
            }
            Some(FromMinion::Accepted(_) | FromMinion::Modules(_))
                if session.role() == Role::Syndic =>
            {
                bail!("it spoke as a minion")
            }
            Some(FromMinion::Accepted(job)) => master.jobs.accepted(job, session.id()).await,
            Some(FromMinion::Modules(unready)) => take_report(master, session, unready).await?,
            Some(FromMinion::Request(number, request)) => {
                ensure!(
                    answers.len() < MAX_UNANSWERED,
                    "it has more than {MAX_UNANSWERED} requests open"
                );
                let (master, session) = (master.clone(), session.clone());
                answers.spawn(async move {
                    let turn = master.turns.for_answer(&request).await;
                    let answer = super::requests::answer(&master, &session, request).await;
                    drop(received);
                    if answer.is_err() {
                        master.store.metrics().count_refusal(Refused::Request);
                    }
                    (ToMinion::Response(number, answer.map_err(|error| format!("{error:#}"))), turn)
                });
            }
        }
    }
}

async fn take_report(
    master: &Master,
    session: &Session,
    unready: BTreeMap<ModuleName, Readiness>,
) -> Result<()> {
    ensure!(unready.len() <= MAX_MODULES, "it reports on more than {MAX_MODULES} modules");
    let is_long =
        |state: &_| matches!(state, Readiness::Refused(why) if why.len() > MAX_REASON_BYTES);
    ensure!(
        !unready.values().any(is_long),
        "it gives a reason of more than {MAX_REASON_BYTES} bytes"
    );
    if master.cluster.is_some() {
        master.pace(session.id(), 0).await;
        master.store.note_unready(session.id().clone(), unready.clone());
    }
    *session.unready_modules.lock() = unready;
    Ok(())
}
