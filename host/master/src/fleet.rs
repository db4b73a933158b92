//! What the master knows of each minion: its grains, its pillar, and its session if it has one.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use brine_config::{Common, MasterConfig};
use brine_model::{JobId, MinionId, Shared};
use brine_protocol::Packed;
use brine_protocol::link::MAX_GRAINS_BYTES;
use brine_protocol::syndic::Contact;
use brine_roots::PillarSource;
use brine_target::{Candidate, Target, Verdict};
use brine_value::{Map, Value};
use tokio::sync::{Semaphore, watch};

use crate::classic::Roll;
use crate::cluster::Whereabouts;
use crate::compact::Compact;
use crate::link::Session;
use crate::store::{Facts, Route, Store};
use crate::syndic::Subtrees;
use crate::unblock;

/// Pillar can wait for other programs, so a few more than there are cores.
const CONCURRENT_COMPILES: usize = 8;

pub struct Fleet {
    store: Store,
    members: Shared<HashMap<MinionId, Member>>,
    pub below: Subtrees,
    pub classic: Roll,
    pub whereabouts: Whereabouts,
    comings_and_goings: watch::Sender<()>,
    /// With the environment of a minion that names none.
    pillar: Shared<(Arc<PillarSource>, Option<String>)>,
    compiles: Arc<Semaphore>,
}

/// A snapshot of one minion, cheap to clone.
#[derive(Clone, Default)]
pub struct Member {
    /// `None` until it has connected once.
    pub facts: Option<Arc<Facts>>,
    /// As last compiled. It lives in memory only.
    pub pillar: Option<Arc<Compact>>,
    pub pillar_failed: bool,
    pub session: Option<Arc<Session>>,
}

pub fn read_grains(grains: &Packed) -> Result<Map> {
    ensure!(
        grains.0.len() <= MAX_GRAINS_BYTES,
        "the grains are over the limit of {MAX_GRAINS_BYTES} bytes"
    );
    let Ok(Value::Map(grains)) = grains.unpack() else { bail!("the grains are no mapping") };
    Ok(grains)
}

impl Member {
    pub fn matches(&self, id: &MinionId, target: &Target) -> Result<Verdict, brine_target::Error> {
        let keys = target.keys();
        let grains = self.facts.as_ref().map(|facts| facts.grains.only(keys.grains.as_deref()));
        let pillar = self.pillar.as_ref().map(|pillar| pillar.only(keys.pillar.as_deref()));
        let (grains, pillar) = (grains.as_ref(), pillar.as_ref());
        target.matches(&Candidate { id: id.as_str(), grains, pillar })
    }
}

impl Fleet {
    pub async fn load(store: Store, config: &MasterConfig) -> Result<Self> {
        let member =
            |(id, facts)| (id, Member { facts: Some(Arc::new(facts)), ..Member::default() });
        Ok(Self {
            members: Shared::new(store.minions().await?.into_iter().map(member).collect()),
            below: Subtrees::load(&store, &config.syndics).await?,
            classic: Roll::default(),
            whereabouts: Whereabouts::default(),
            comings_and_goings: watch::Sender::default(),
            pillar: Shared::new(pillar_source(&config.common)),
            compiles: Arc::new(Semaphore::new(CONCURRENT_COMPILES)),
            store,
        })
    }

    pub fn member(&self, id: &MinionId) -> Member {
        self.members.lock().get(id).cloned().unwrap_or_default()
    }

    pub fn surely_matches(&self, id: &MinionId, target: &Target) -> bool {
        self.member(id).matches(id, target) == Ok(Verdict::Yes)
    }

    pub fn has_session(&self, id: &MinionId) -> bool {
        self.members.lock().get(id).is_some_and(|member| member.session.is_some())
    }

    /// By its own session, at another master of the cluster, on the classic stream, or through the best of its syndics.
    pub fn contact(&self, id: &MinionId) -> Contact {
        match self.members.lock().get(id) {
            Some(Member { session: Some(_), .. }) => Contact::Connected,
            _ if self.whereabouts.is_elsewhere(id) || self.classic.is_present(id) => {
                Contact::Connected
            }
            Some(_) => Contact::Away,
            None => self.below.contact(id),
        }
    }

    /// By the way that this job went.
    pub fn contact_for(&self, job: JobId, id: &MinionId, route: &Route) -> Contact {
        match route {
            Some(syndic) => self.below.contact_for(job, id, syndic),
            None if self.classic.awaits(job, id) => Contact::Connected,
            None if self.classic.is_present(id) => Contact::Away,
            None => self.contact(id),
        }
    }

    pub fn is_connected(&self, id: &MinionId) -> bool {
        self.contact(id) == Contact::Connected
    }

    /// Wakes when a minion or a syndic has come or gone, here or below.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.comings_and_goings.subscribe()
    }

    pub fn announce_change(&self) {
        self.comings_and_goings.send_replace(());
    }

    /// Tells the session of the minion, or of its syndics, that it has something to send.
    pub fn wake(&self, id: &MinionId) {
        match self.members.lock().get(id) {
            Some(Member { session: Some(session), .. }) => return session.wake(),
            Some(_) => {}
            None => self.below.wake(|subtree| subtree.minions.contains_key(id)),
        }
        self.classic.has_work.notify_one();
    }

    pub fn wake_all(&self) {
        self.members
            .lock()
            .values()
            .filter_map(|member| member.session.as_ref())
            .for_each(|session| session.wake());
        self.below.wake(|_| true);
    }

    /// Returns the session that this one takes the place of.
    pub fn attach(&self, id: &MinionId, session: Arc<Session>) -> Option<Arc<Session>> {
        let before = self.members.lock().entry(id.clone()).or_default().session.replace(session);
        self.announce_change();
        before
    }

    pub fn detach(&self, id: &MinionId, session: &Arc<Session>) {
        if let Some(member) = self.members.lock().get_mut(id) {
            member.session.take_if(|current| Arc::ptr_eq(current, session));
        }
        self.below.detach(id, session);
        self.announce_change();
    }

    /// Waits until each of these minions is connected.
    pub async fn await_arrival(&self, ids: &[MinionId]) {
        let mut changes = self.changes();
        for id in ids {
            let _ = changes.wait_for(|()| self.is_connected(id)).await;
        }
    }

    pub fn forget(&self, id: &MinionId) {
        let member = self.members.lock().remove(id);
        member.and_then(|member| member.session).iter().for_each(|session| session.supersede());
        self.whereabouts.forget(id);
        self.below.forget(id);
        self.classic.forget(id);
        self.announce_change();
    }

    pub async fn set_facts(&self, id: &MinionId, facts: Arc<Facts>) -> Result<()> {
        if self.member(id).facts.as_ref() != Some(&facts) {
            self.store.set_facts(id.clone(), facts.clone()).await?;
            self.learn_facts(id, facts);
        }
        self.wake(id);
        Ok(())
    }

    /// For facts that are stored. Returns whether they are news.
    pub fn learn_facts(&self, id: &MinionId, facts: Arc<Facts>) -> bool {
        let mut members = self.members.lock();
        let member = members.entry(id.clone()).or_default();
        let is_news = member.facts.as_ref() != Some(&facts);
        if is_news {
            (member.facts, member.pillar, member.pillar_failed) = (Some(facts), None, false);
        }
        is_news
    }

    pub fn set_pillar_source(&self, config: &Common) {
        *self.pillar.lock() = pillar_source(config);
        for member in self.members.lock().values_mut() {
            (member.pillar, member.pillar_failed) = (None, false);
        }
    }

    /// It is compiled again when it is next needed.
    pub fn forget_pillar(&self, id: &MinionId) {
        if let Some(member) = self.members.lock().get_mut(id) {
            (member.pillar, member.pillar_failed) = (None, false);
        }
    }

    /// Compiles the minion's pillar afresh; from then on, targets match against that.
    pub async fn refresh_pillar(&self, id: &MinionId) -> Result<Value> {
        let facts = self.member(id).facts.context("its grains are not known yet")?;
        self.refresh_pillar_from(id, facts).await
    }

    /// Targets match against it only if those are still the minion's facts.
    pub async fn refresh_pillar_from(&self, id: &MinionId, facts: Arc<Facts>) -> Result<Value> {
        let compiled = self.compile_pillar(id, facts.clone(), None).await;
        let compact = compiled.as_ref().ok().map(Compact::new).map(Arc::new);
        let is_current = |member: &&mut Member| member.facts.as_ref() == Some(&facts);
        if let Some(member) = self.members.lock().get_mut(id).filter(is_current) {
            (member.pillar, member.pillar_failed) = (compact, compiled.is_err());
        }
        compiled
    }

    /// Compiles the pillars that are not known. One that fails stays unknown.
    pub async fn complete_pillars(&self, ids: impl IntoIterator<Item = &MinionId>) {
        let compile = |id| async move { drop(self.refresh_pillar(id).await) };
        let compiles: Vec<_> = {
            let members = self.members.lock();
            let is_missing = |id: &&MinionId| {
                matches!(members.get(*id), Some(Member { facts: Some(_), pillar: None, .. }))
            };
            ids.into_iter().filter(is_missing).map(compile).collect()
        };
        futures::future::join_all(compiles).await;
    }

    pub async fn compile_pillar(
        &self,
        id: &MinionId,
        facts: Arc<Facts>,
        environment: Option<String>,
    ) -> Result<Value> {
        let turn = self.compiles.clone().acquire_owned().await?;
        let ((source, default_environment), owner) = (self.pillar.lock().clone(), id.clone());
        let environment = environment.or(facts.pillarenv.clone()).or(default_environment);
        let compiled = unblock(move || {
            // Held here, since this goes on when whoever asked has left.
            let _turn = turn;
            source.compile(owner.as_str(), &facts.grains.whole(), environment.as_deref())
        });
        Ok(compiled
            .await?
            .inspect_err(|error| tracing::error!("The pillar of {id} failed: {error}"))?)
    }
}

fn pillar_source(config: &Common) -> (Arc<PillarSource>, Option<String>) {
    (Arc::new(config.pillar()), config.sources.pillarenv.clone())
}
