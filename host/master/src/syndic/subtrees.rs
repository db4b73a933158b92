//! Who is below each syndic, as it last reported. The ids outlast its session, and a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use brine_config::Enrolment;
use brine_model::{JobId, MinionId, Shared};
use brine_protocol::syndic::{Contact, Subtree};

use crate::link::Session;
use crate::store::Store;

pub struct Subtrees(Shared<BTreeMap<MinionId, Branch>>);

#[derive(Clone)]
pub struct Branch {
    pub subtree: Arc<Subtree>,
    pub session: Option<Arc<Session>>,
}

impl Subtrees {
    pub async fn load(store: &Store, enrolment: &Enrolment) -> Result<Self> {
        let branch = |(syndic, minions): (MinionId, Vec<MinionId>)| {
            let enrolled = minions.into_iter().filter(|id| enrolment.covers(&syndic, id.as_str()));
            let minions = enrolled.map(|id| (id, Contact::Away)).collect();
            let subtree = Arc::new(Subtree { minions, ..Subtree::default() });
            (syndic, Branch { subtree, session: None })
        };
        Ok(Self(Shared::new(store.subtrees().await?.into_iter().map(branch).collect())))
    }

    pub fn branches(&self) -> BTreeMap<MinionId, Branch> {
        self.0.lock().clone()
    }

    pub fn branch(&self, syndic: &MinionId) -> Option<Branch> {
        self.0.lock().get(syndic).cloned()
    }

    pub fn minions(&self) -> BTreeSet<MinionId> {
        let branches = self.branches();
        branches.values().flat_map(|branch| branch.subtree.minions.keys()).cloned().collect()
    }

    pub fn lists(&self, minion: &MinionId) -> bool {
        self.0.lock().values().any(|branch| branch.subtree.minions.contains_key(minion))
    }

    pub fn contact(&self, minion: &MinionId) -> Contact {
        let branches = self.0.lock();
        let contacts = branches.iter().filter_map(|(id, branch)| branch.contact(id, minion));
        contacts.min().unwrap_or(Contact::Away)
    }

    pub fn contact_for(&self, job: JobId, minion: &MinionId, syndic: &MinionId) -> Contact {
        let is_stranded = |it: &Branch| it.subtree.stranded.contains(&(job, minion.clone()));
        let branch = self.branch(syndic).filter(|it| it.session.is_none() || !is_stranded(it));
        branch.and_then(|branch| branch.contact(syndic, minion)).unwrap_or(Contact::Away)
    }

    pub fn wake(&self, is_concerned: impl Fn(&Subtree) -> bool) {
        let branches = self.0.lock();
        let concerned = branches.values().filter(|branch| is_concerned(&branch.subtree));
        concerned.flat_map(|branch| &branch.session).for_each(|session| session.wake());
    }

    /// Returns the branch that this one takes the place of.
    pub fn replace(&self, syndic: &MinionId, branch: Branch) -> Option<Branch> {
        self.0.lock().insert(syndic.clone(), branch)
    }

    pub fn detach(&self, syndic: &MinionId, session: &Arc<Session>) {
        if let Some(branch) = self.0.lock().get_mut(syndic) {
            branch.session.take_if(|current| Arc::ptr_eq(current, session));
        }
    }

    pub fn forget(&self, syndic: &MinionId) {
        self.0.lock().remove(syndic);
    }
}

impl Branch {
    /// `None` if the minion is not below this syndic.
    pub fn contact(&self, syndic: &MinionId, minion: &MinionId) -> Option<Contact> {
        let reported = self.subtree.minions.get(minion)?;
        Some(self.session.as_ref().map_or(Contact::CutOff(syndic.clone()), |_| reported.clone()))
    }

    pub fn is_served_by(&self, session: &Session) -> bool {
        self.session.as_deref().is_some_and(|current| std::ptr::eq(current, session))
    }
}
