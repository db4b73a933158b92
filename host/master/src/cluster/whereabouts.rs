//! Which master has each minion, as far as this one has read the log.

use std::collections::{HashMap, HashSet};

use brine_model::{MinionId, Shared};

use crate::store::{Holder, MemberId};

#[derive(Default)]
pub struct Whereabouts {
    holders: Shared<HashMap<MinionId, Holder>>,
    /// The other masters that live.
    others: Shared<HashSet<MemberId>>,
}

impl Whereabouts {
    pub fn holder(&self, id: &MinionId) -> Option<Holder> {
        self.holders.lock().get(id).copied()
    }

    pub fn is_elsewhere(&self, id: &MinionId) -> bool {
        self.holder(id).is_some_and(|holder| self.others.lock().contains(&holder.master))
    }

    pub fn forget(&self, id: &MinionId) {
        self.holders.lock().remove(id);
    }

    pub(super) fn arrive(&self, id: MinionId, holder: Holder) {
        self.holders.lock().insert(id, holder);
    }

    pub(super) fn leave(&self, id: &MinionId, holder: Holder) {
        if self.holder(id) == Some(holder) {
            self.forget(id);
        }
    }

    pub(super) fn clear(&self) {
        self.holders.lock().clear();
    }

    pub(super) fn set_others(&self, others: HashSet<MemberId>) {
        *self.others.lock() = others;
    }

    pub(super) fn add_other(&self, other: MemberId) {
        self.others.lock().insert(other);
    }
}
