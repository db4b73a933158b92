//! The peer system: minions publish jobs and call runners, as far as `peer` and `peer_run` allow.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use brine_model::{Call, Jid, JobId, MinionId};
use brine_protocol::link::PeerCall;
use brine_protocol::operator::{Peer, Presence, Targeted};
use brine_protocol::{MAX_RESULT_BYTES, Packed, Returners, State};
use brine_registry::Digest;
use brine_target::Expression;
use brine_value::{Value, map};
use futures::future::BoxFuture;
use tokio::time::timeout;

use crate::Master;
use crate::jobs::{Follower, Launch, describe};
use crate::metrics::Refused;
use crate::quota::Share;
use crate::store::{Audit, Delivery, Stage};

/// At once, for each minion.
pub const MAX_OPEN_CALLS: usize = 32;

/// Jobs in a row, each of which a minion published from within the one before.
const MAX_CHAIN: usize = 4;
const MAX_TIMEOUT: Duration = Duration::from_hours(1);
const MAX_ANSWERS_BYTES: usize = MAX_RESULT_BYTES / 2;

/// How often a repeated call looks whether its job has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Runs a runner for a peer, through the operators' socket at that path. Runners are the command
/// line's, so they reach the master in one way only.
pub type Runners = fn(PathBuf, Peer, Call, Duration) -> BoxFuture<'static, Result<Value>>;

impl Master {
    /// A map from ids to `{ret, retcode, state, jid}`. It is empty if no minion matches.
    pub async fn publish_for_peer(
        self: &Arc<Self>,
        minion: &MinionId,
        target: Expression,
        call: PeerCall,
    ) -> Result<Packed> {
        let (peer, share) = self.admit_peer(minion, &call).await?;
        // Its own choice of an id must not name another's job.
        let digest = Digest::of(format!("{minion}/{}", call.id).as_bytes());
        let id = JobId(std::array::from_fn(|index| digest.0[index]));
        let master = self.clone();
        // In a task of its own: a session that ends must not leave a job stored and never sent.
        let answer = tokio::spawn(async move {
            let _share = share;
            let jid = match master.store.jid_of(id).await? {
                Some(jid) => {
                    let _ = timeout(call.timeout, master.poll_until_ended(jid)).await;
                    Some(jid)
                }
                None => master.run_peers_job(id, peer, target, call).await?,
            };
            match jid {
                Some(jid) => master.answers(id, jid, |_| true).await,
                None => Ok(Packed::by_minion(Vec::new())),
            }
        });
        answer.await?
    }

    /// For a peer that asks for the answers by itself. `None` if no minion matches.
    pub async fn start_for_peer(
        &self,
        minion: &MinionId,
        target: Expression,
        call: PeerCall,
    ) -> Result<Option<(Jid, Vec<Targeted>)>> {
        let (peer, _share) = self.admit_peer(minion, &call).await?;
        let started = self.launch_for_peer(call.id, peer, target, call).await?;
        Ok(started.map(|(jid, _, targets)| (jid, targets)))
    }

    /// As far as they have come. Empty unless this minion started the job.
    pub async fn answers_for_peer(&self, minion: &MinionId, jid: Jid) -> Result<Packed> {
        match self.store.job(jid).await?.filter(|record| record.user == user_name(minion)) {
            Some(record) => self.answers(record.id, jid, State::is_answer).await,
            None => Ok(Packed::by_minion(Vec::new())),
        }
    }

    pub async fn run_for_peer(&self, minion: &MinionId, call: PeerCall) -> Result<Packed> {
        let (peer, _share) = self.admit_peer(minion, &call).await?;
        let function = &call.call.function;
        let reaches = |target: &_| self.fleet.surely_matches(minion, target);
        let what = format!("call the runner {function}");
        if !self.rules().peer_run.permits(minion.as_str(), function, reaches) {
            return Err(self.refuse_peer(minion, what, "peer_run").await);
        }
        self.store
            .audit(Audit::action(&user_name(minion), format!("Called the runner {function}")))
            .await?;
        let run = self.runners.get().context("this master has no runners")?;
        // Runners wait up to that long for minions, and then still have to answer.
        let limit = call.timeout * 2;
        let running = run(self.config.operator_socket(), peer, call.call.clone(), call.timeout);
        let value =
            timeout(limit, running).await.with_context(|| format!("{function} timed out"))??;
        let answer = Packed::new(&value);
        ensure!(answer.0.len() <= MAX_RESULT_BYTES, "the answer is over {MAX_RESULT_BYTES} bytes");
        Ok(answer)
    }

    async fn admit_peer(
        &self,
        minion: &MinionId,
        call: &PeerCall,
    ) -> Result<(Peer, Share<MinionId>)> {
        ensure!(call.timeout <= MAX_TIMEOUT, "a call to peers can wait for an hour at most");
        ensure!(call.callers.len() < MAX_CHAIN, "calls to peers go {MAX_CHAIN} deep at most");
        let callers = [&call.callers[..], std::slice::from_ref(minion)].concat();
        if call.callers.contains(minion) {
            let chain: Vec<_> = callers.iter().map(MinionId::as_str).collect();
            anyhow::bail!("the calls to peers go in a loop: {}", chain.join(" -> "));
        }
        let share = self.peer_calls.take(minion.clone());
        let share =
            share.with_context(|| format!("{MAX_OPEN_CALLS} calls to peers are open already"))?;
        self.pace(minion, 0).await;
        Ok((Peer { minion: minion.clone(), callers }, share))
    }

    /// Returns at the last answer, or at the timeout. `None` if no minion matches.
    async fn run_peers_job(
        &self,
        id: JobId,
        peer: Peer,
        target: Expression,
        call: PeerCall,
    ) -> Result<Option<Jid>> {
        let patience = call.timeout;
        let Some((jid, mut follower, targets)) =
            self.launch_for_peer(id, peer, target, call).await?
        else {
            return Ok(None);
        };
        let all_ended = async {
            for _ in &targets {
                follower.next(&self.fleet, patience).await?;
            }
            anyhow::Ok(())
        };
        timeout(patience, all_ended).await.unwrap_or(Ok(()))?;
        Ok(Some(jid))
    }

    async fn launch_for_peer(
        &self,
        id: JobId,
        Peer { minion, callers }: Peer,
        target: Expression,
        PeerCall { call, timeout: patience, .. }: PeerCall,
    ) -> Result<Option<(Jid, Follower<'_>, Vec<Targeted>)>> {
        let targets = self.permitted_targets(&minion, &target, &call.function).await?;
        if targets.is_empty() {
            return Ok(None);
        }
        let launch = Launch {
            id,
            user: user_name(&minion),
            is_owner: false,
            target,
            calls: vec![call],
            returners: Returners::default(),
            callers,
            ttl: patience,
        };
        let (jid, follower) = self.launch(launch, &targets).await?;
        Ok(Some((jid, follower, targets)))
    }

    /// All that match, or a refusal.
    async fn permitted_targets(
        &self,
        caller: &MinionId,
        target: &Expression,
        function: &str,
    ) -> Result<Vec<Targeted>> {
        let acl = &self.rules().peer;
        let what = format!("run {}", describe(&[function.to_owned()], target));
        ensure!(!function.starts_with("publish."), "a call to peers cannot be a call to peers");
        // Before the target is looked at, which would tell who exists.
        if !acl.mentions(caller.as_str(), function) {
            return Err(self.refuse_peer(caller, what, "peer").await);
        }
        self.check_target_of_minion(target)?;
        let targets = self.resolve(target).await?;
        if acl.needs_pillar(caller.as_str()) {
            let ids: Vec<_> = targets.iter().map(|target| target.minion.clone()).collect();
            self.fleet.complete_pillars(&ids).await;
        }
        let (permitted, others): (Vec<_>, Vec<_>) = targets.into_iter().partition(|target| {
            let id = &target.minion;
            acl.permits(caller.as_str(), function, |target| self.fleet.surely_matches(id, target))
        });
        match others.iter().all(|other| matches!(other.presence, Presence::Excluded(_))) {
            true => Ok(permitted),
            false => Err(self.refuse_peer(caller, what, "peer").await),
        }
    }

    async fn poll_until_ended(&self, jid: Jid) {
        let is_open = |delivery: &Delivery| delivery.stage != Stage::Ended;
        while self.store.deliveries(jid).await.is_ok_and(|all| all.iter().any(is_open)) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// From the job's record, where sensitive values are withheld: pillar stays on its minion.
    async fn answers(&self, id: JobId, jid: Jid, is_wanted: fn(State) -> bool) -> Result<Packed> {
        let (mut answers, mut bytes) = (Vec::new(), 0);
        for delivery in self.store.deliveries(jid).await? {
            let outcome = self.standing(id, jid, &delivery).await?;
            if !is_wanted(outcome.state) {
                continue;
            }
            bytes += outcome.value.0.len();
            ensure!(
                bytes <= MAX_ANSWERS_BYTES,
                "the answers to job {jid} are over the limit of {MAX_ANSWERS_BYTES} bytes"
            );
            let answer = map! {
                "ret" => outcome.value.unpack().unwrap_or_else(|_| "it cannot be read".into()),
                "retcode" => outcome.retcode,
                "state" => outcome.state.to_string(),
                "jid" => jid.to_string(),
            };
            // Packed again at once: unpacked, all of them together could take gigabytes.
            answers.push((delivery.minion, Packed::new(&answer.into())));
        }
        Ok(Packed::by_minion(answers))
    }

    async fn refuse_peer(&self, minion: &MinionId, what: String, option: &str) -> anyhow::Error {
        self.store.metrics().count_refusal(Refused::Permission);
        if let Err(error) = self.store.audit(Audit::refusal(&user_name(minion), &what)).await {
            tracing::error!("A refusal of {minion} was not recorded: {error}");
        }
        anyhow!("{minion} may not {what}; see `{option}` in the master's config")
    }
}

/// For records. No account has a colon in its name.
pub fn user_name(peer: &MinionId) -> String {
    format!("peer:{peer}")
}

#[cfg(test)]
mod tests {
    use brine_protocol::Outcome;
    use brine_target::Kind;

    use super::*;
    use crate::testing::{enrol, id, master};

    fn call(seconds: u64, depth: usize) -> PeerCall {
        PeerCall {
            id: JobId::random(),
            call: Call::from_words("test.ping", []),
            timeout: Duration::from_secs(seconds),
            callers: vec![id("other"); depth],
        }
    }

    #[tokio::test]
    async fn peer_calls_are_bounded_in_time_depth_and_number() {
        let ((_root, master), web1) = (master("").await, id("web1"));
        let refusal = async |call| master.admit_peer(&web1, &call).await.err().unwrap().to_string();
        assert!(refusal(call(3601, 0)).await.contains("an hour at most"));
        assert!(refusal(call(1, 4)).await.contains("4 deep at most"));
        let mut open = Vec::new();
        for _ in 0..32 {
            open.push(master.admit_peer(&web1, &call(3600, 3)).await.unwrap());
        }
        assert!(refusal(call(1, 0)).await.contains("32 calls to peers are open"));
    }

    #[tokio::test]
    async fn a_malformed_answer_spoils_no_other_minions() {
        let (_root, master) = master("peer: {web1: ['.*']}").await;
        let (web1, web2) = (enrol(&master, "web1").await, enrol(&master, "web2").await);
        let (call, target) = (call(60, 0), Expression::new(Kind::Glob, "*"));
        let (jid, _) = master.start_for_peer(&web1, target, call.clone()).await.unwrap().unwrap();
        let sound = Outcome::returned(&true.into(), 0);
        let list_without_its_items = Outcome { value: Packed(vec![0x92]), ..sound.clone() };
        master.jobs.ended(call.id, &web1, Arc::new(list_without_its_items)).await.unwrap();
        master.jobs.ended(call.id, &web2, Arc::new(sound)).await.unwrap();

        let answers = master.answers_for_peer(&web1, jid).await.unwrap().unpack().unwrap();
        let of = |minion| answers.get(minion).and_then(|answer| answer.get("ret")).cloned();
        assert_eq!([of("web1"), of("web2")], [Some("it cannot be read".into()), Some(true.into())]);
    }

    #[tokio::test]
    async fn answers_to_a_peer_are_bounded() {
        let (_root, master) = master("peer: {web1: ['.*']}\npeer_run: {web1: ['.*']}").await;
        let web1 = enrol(&master, "web1").await;
        master
            .runners
            .get_or_init(|| |_, _, _, _| Box::pin(async { Ok("x".repeat(64 << 20).into()) }));
        let refusal = master.run_for_peer(&web1, call(60, 0)).await.unwrap_err();
        assert!(refusal.to_string().contains("over 67108864 bytes"), "{refusal}");

        let (call, target) = (call(60, 0), Expression::new(Kind::Glob, "*"));
        let (jid, _) = master.start_for_peer(&web1, target, call.clone()).await.unwrap().unwrap();
        let outcome = Outcome::returned(&"x".repeat(32 << 20).into(), 0);
        master.jobs.ended(call.id, &web1, Arc::new(outcome)).await.unwrap();
        let refusal = master.answers_for_peer(&web1, jid).await.err().unwrap();
        assert!(refusal.to_string().contains("limit of 33554432 bytes"), "{refusal}");
    }
}
