//! A bound on the classic connections of one port.
//!
//! A subscriber never says who it is, and a requester may stay silent for hours. So when the port
//! is full, the address that has the most connections for its minions loses its oldest.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use brine_model::Shared;
use tokio::sync::oneshot;

const SPARE_PLACES: usize = 1024;

pub struct Crowd {
    places_per_minion: usize,
    places: Arc<Shared<Places>>,
}

#[derive(Default)]
struct Places {
    by_address: HashMap<IpAddr, BTreeMap<u64, oneshot::Sender<()>>>,
    count: usize,
    latest: u64,
}

/// Is given back when dropped.
pub struct Place {
    places: Arc<Shared<Places>>,
    address: IpAddr,
    number: u64,
    /// Resolves when the connection has to go.
    pub lost: oneshot::Receiver<()>,
}

impl Crowd {
    pub fn new(places_per_minion: usize) -> Self {
        Self { places_per_minion, places: Arc::default() }
    }

    /// `minions` counts the accepted keys, and `homes` lists each known minion's address.
    pub fn join(
        &self,
        address: IpAddr,
        minions: impl Fn() -> usize,
        homes: impl Fn() -> Vec<IpAddr>,
    ) -> Place {
        let (mut places, (keep, lost)) = (self.places.lock(), oneshot::channel());
        let number = places.add(address, keep);
        if places.count > SPARE_PLACES
            && places.count > SPARE_PLACES + self.places_per_minion * minions()
        {
            let mut shares = HashMap::<_, usize>::new();
            homes()
                .into_iter()
                .for_each(|home| *shares.entry(home).or_default() += self.places_per_minion);
            let excess = |(address, held): (&IpAddr, &BTreeMap<u64, _>)| {
                let share = shares.get(address).copied().unwrap_or(0);
                Some((held.len().saturating_sub(share), *address, *held.keys().next()?))
            };
            if let Some((_, address, oldest)) = places.by_address.iter().filter_map(excess).max() {
                places.remove(address, oldest);
            }
        }
        Place { places: self.places.clone(), address, number, lost }
    }

    pub fn has(&self, address: IpAddr) -> bool {
        self.places.lock().by_address.contains_key(&address)
    }
}

impl Places {
    fn add(&mut self, address: IpAddr, keep: oneshot::Sender<()>) -> u64 {
        self.count += 1;
        self.latest += 1;
        self.by_address.entry(address).or_default().insert(self.latest, keep);
        self.latest
    }

    fn remove(&mut self, address: IpAddr, number: u64) {
        if let Some(held) = self.by_address.get_mut(&address) {
            self.count -= usize::from(held.remove(&number).is_some());
            if held.is_empty() {
                self.by_address.remove(&address);
            }
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.places.lock().remove(self.address, self.number);
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    #[test]
    fn a_flood_pushes_out_only_itself() {
        let (crowd, [home, stranger]) =
            (Crowd::new(2), [1, 2].map(|last| IpAddr::from([10, 0, 0, last])));
        let join = |address| crowd.join(address, || 1, || vec![home]);
        let mut places = vec![join(home), join(home)];
        places.extend((0..SPARE_PLACES + 3).map(|_| join(stranger)));
        let is_lost = |place: &mut Place| place.lost.try_recv() == Err(TryRecvError::Closed);
        let lost: Vec<_> = (0..places.len()).filter(|at| is_lost(&mut places[*at])).collect();
        assert_eq!(lost, [2, 3, 4]);
        places.truncate(2);
        assert!(crowd.has(home) && !crowd.has(stranger));
    }
}
