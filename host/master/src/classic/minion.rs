//! What a classic minion may ask. It goes through the same rules and limits as a native one's.

use std::sync::Arc;

use anyhow::Result;
use brine_model::{Call, Jid, JobId, MinionId};
use brine_protocol::link::{OwnJob, PeerCall};
use brine_protocol::operator::{Key, KeyAction, KeyState, Presence};
use brine_protocol::{ClassicKey, JobRecord, MinionKey, Outcome, Packed};
use brine_roots::Roots;
use brine_target::{Expression, Kind};
use brine_value::{Map, Value, map};

use crate::Master;
use crate::compact::Compact;
use crate::fleet::read_grains;
use crate::jobs::{has_sensitive_result, shown_arguments};
use crate::store::Facts;

/// An id whose classic key is accepted. No method names another sender.
pub struct ClassicMinion {
    pub(super) master: Arc<Master>,
    pub(super) id: MinionId,
    pub(super) key: ClassicKey,
}

impl ClassicMinion {
    pub fn id(&self) -> &MinionId {
        &self.id
    }

    pub fn files(&self) -> Roots {
        self.master.rules().files.clone()
    }

    /// What a minion is told of the file server.
    pub fn file_settings(&self) -> Value {
        self.master.rules().file_settings.clone()
    }

    /// It has shown that it reads the stream.
    pub fn mark_present(&self) {
        let fleet = &self.master.fleet;
        if fleet.classic.mark_present(&self.id) {
            tracing::info!("The classic minion {} is present", self.id);
            fleet.announce_change();
            fleet.wake(&self.id);
        }
    }

    pub fn has_started(&self) {
        // One that has only dialled again says this too, and must be asked for its grains first.
        if self.master.fleet.member(&self.id).facts.is_some() {
            self.mark_present();
        }
        self.master.announce_start(&self.id);
    }

    pub async fn report_grains(&self, grains: &Value) -> Result<()> {
        self.master.fleet.set_facts(&self.id, self.facts(grains, None)?).await
    }

    pub async fn pillar(&self, grains: &Value, environment: Option<String>) -> Result<Value> {
        let facts = self.facts(grains, environment)?;
        self.master.pace(&self.id, 0).await;
        self.master.fleet.set_facts(&self.id, facts.clone()).await?;
        self.master.fleet.refresh_pillar_from(&self.id, facts).await
    }

    /// False if no job has that label. It changes nothing unless this minion is a target.
    pub async fn end_job(&self, jid: Jid, outcome: Outcome) -> Result<bool> {
        let Some(record) = self.master.store.job(jid).await? else {
            return Ok(false);
        };
        let outcome = Outcome { sensitive: self.is_sensitive(&record.functions), ..outcome };
        self.master.jobs.ended(record.id, &self.id, Arc::new(outcome)).await?;
        self.master.fleet.classic.stop_awaiting(record.id, &self.id);
        Ok(true)
    }

    pub async fn end_own_job(
        &self,
        call: Call,
        schedule: Option<String>,
        outcome: Outcome,
    ) -> Result<()> {
        let record = JobRecord {
            id: JobId::random(),
            jid: Jid::now(),
            user: String::new(),
            target: Expression::new(Kind::List, self.id.as_str()),
            functions: vec![call.function.clone()],
            arguments: shown_arguments(&[call], &self.master.registry.edition().catalog),
        };
        let outcome = Outcome { sensitive: self.is_sensitive(&record.functions), ..outcome };
        self.master.take_own_job(&self.id, &OwnJob { record, schedule, outcome }).await
    }

    pub async fn fire(&self, tag: String, data: &Value) -> Result<()> {
        self.master.take_event(&self.id, JobId::random(), tag, &Packed::new(data)).await
    }

    /// `entries` are as in [`brine_protocol::link::Request::MineSet`].
    pub async fn set_mine(&self, entries: Map, clear: bool) -> Result<()> {
        self.master.set_mine(&self.id, &Packed::new(&entries.into()), clear).await
    }

    pub async fn get_mine(&self, target: &Expression, name: String) -> Result<Value> {
        Ok(self.master.get_mine(&self.id, target, name).await?.unpack()?)
    }

    /// The job's label and who is sent it; `None` if no minion matches.
    pub async fn publish(
        &self,
        target: Expression,
        call: PeerCall,
    ) -> Result<Option<(Jid, Vec<MinionId>)>> {
        let Some((jid, mut targets)) = self.master.start_for_peer(&self.id, target, call).await?
        else {
            return Ok(None);
        };
        targets.retain(|target| !matches!(target.presence, Presence::Excluded(_)));
        Ok(Some((jid, targets.into_iter().map(|target| target.minion).collect())))
    }

    pub async fn answers_to(&self, jid: Jid) -> Result<Value> {
        Ok(self.master.answers_for_peer(&self.id, jid).await?.unpack()?)
    }

    pub async fn run_runner(&self, call: PeerCall) -> Result<Value> {
        Ok(self.master.run_for_peer(&self.id, call).await?.unpack()?)
    }

    pub async fn delete_own_key(&self) -> Result<()> {
        let (id, key) = (self.id.clone(), MinionKey::Classic(self.key.clone()));
        let (key, user) =
            (Key { id, state: KeyState::Accepted, key }, format!("minion:{}", self.id));
        self.master.change_keys(KeyAction::Delete, vec![key], &user).await.map(drop)
    }

    fn facts(&self, grains: &Value, pillarenv: Option<String>) -> Result<Arc<Facts>> {
        const MAX_VERSION_CHARACTERS: usize = 32;
        let mut grains = read_grains(&Packed::new(grains))?;
        grains.extend(map! { "id" => self.id.as_str() });
        let version = grains.get("saltversion").and_then(Value::as_str).unwrap_or_default();
        let release = format!("Salt {version:.MAX_VERSION_CHARACTERS$}");
        Ok(Arc::new(Facts { release, grains: Compact::new(&grains.into()), pillarenv }))
    }

    fn is_sensitive(&self, functions: &[String]) -> bool {
        let edition = self.master.registry.edition();
        functions.iter().any(|function| has_sensitive_result(function, &edition.catalog))
    }
}
