//! One session for each cluster, however many of its masters the config lists.
//!
//! The line that reaches the cluster first has the seat. The others hand in what they still hold
//! by way of that line's master, and dial again once the seat is free.

use std::collections::HashMap;
use std::sync::Arc;

use brine_wire::PublicKey;
use tokio::sync::watch;

use super::gate::Gate;

type Taken = HashMap<PublicKey, Arc<Gate>>;

/// By the key that a cluster's masters share.
#[derive(Default)]
pub struct Seats(watch::Sender<Taken>);

/// Is free again when dropped.
pub struct Seat<'a> {
    seats: &'a Seats,
    cluster: PublicKey,
}

impl Seats {
    /// Either way it wakes [`Self::until`], since a line learns its master's key only by dialling.
    pub fn take(&self, cluster: PublicKey, gate: &Arc<Gate>) -> Option<Seat<'_>> {
        let mut is_ours = false;
        self.0.send_modify(|taken| {
            is_ours = Arc::ptr_eq(taken.entry(cluster).or_insert(gate.clone()), gate)
        });
        is_ours.then(|| Seat { seats: self, cluster })
    }

    /// Another master of the same cluster, with which there is a session.
    pub fn deputy_of(&self, gate: &Arc<Gate>) -> Option<Arc<Gate>> {
        deputy(&self.0.borrow(), gate)
    }

    /// Resolves once `gate` has a deputy, or once it has none.
    pub async fn until(&self, gate: &Arc<Gate>, has_deputy: bool) {
        let _ =
            self.0.subscribe().wait_for(|taken| deputy(taken, gate).is_some() == has_deputy).await;
    }
}

fn deputy(taken: &Taken, gate: &Arc<Gate>) -> Option<Arc<Gate>> {
    if taken.values().all(|seated| Arc::ptr_eq(seated, gate)) {
        return None;
    }
    taken
        .get(&PublicKey::load(&gate.route.pin_file).ok()?)
        .filter(|seated| !Arc::ptr_eq(seated, gate))
        .cloned()
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.seats.0.send_modify(|taken| drop(taken.remove(&self.cluster)));
    }
}
