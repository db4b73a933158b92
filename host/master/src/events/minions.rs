//! What minions send of their own accord: stamped with who sent it, and only so much of it.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use brine_model::{JobId, MinionId, Shared};
use brine_protocol::link::OwnJob;
use brine_protocol::{Event, JobRecord, MAX_JOB_BYTES, Packed};
use brine_target::{Expression, Kind};
use brine_value::{Map, Value, map, to_msgpack};

use crate::Master;
use crate::metrics::Refused;
use crate::rate::Rate;

/// A lost session takes fewer requests with it.
const REMEMBERED_EVENTS: usize = 256;

/// `salt/auth` events a second: for each accepted key, and for all other keys together.
const KNOCKS_PER_KEY: u32 = 10;
const KNOCKS_OF_STRANGERS: u32 = 200;

const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// The master's own, in Brine or in Salt: these tags, and those below them.
const RESERVED: &str = "brine minion/refresh minion_start proxy/runner salt/auth salt/beacon \
    salt/cloud salt/cluster salt/fileserver salt/job salt/key salt/minion salt/presence salt/run \
    salt/stats salt/syndic salt/wheel syndic syndic_start";

/// Outlasts sessions, so that connecting again gains nothing.
#[derive(Default)]
pub struct Senders {
    minions: Shared<HashMap<MinionId, Sender>>,
    strangers: Shared<Rate>,
}

#[derive(Default)]
struct Sender {
    events: Rate,
    knocks: Rate,
    requests: Rate,
    recent: VecDeque<JobId>,
    warned: Option<Instant>,
}

impl Senders {
    pub fn forget(&self, id: &MinionId) {
        self.minions.lock().remove(id);
    }

    pub(super) fn may_knock(&self, accepted: Option<&MinionId>, now: Instant) -> bool {
        match accepted {
            Some(id) => self.with(id, |it| it.knocks.take(KNOCKS_PER_KEY, 0, now)),
            None => self.strangers.lock().take(KNOCKS_OF_STRANGERS, 0, now),
        }
        .is_ok()
    }

    /// Whether this event, or batch of them, has been fired lately.
    pub(super) fn has_sent(&self, sender: &MinionId, id: JobId) -> bool {
        self.with(sender, |sender| sender.recent.contains(&id))
    }

    /// A repeat counts as fired from now on, unless `firing` fails.
    pub(super) async fn fire_once<T, E>(
        &self,
        sender: &MinionId,
        id: JobId,
        firing: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.with(sender, |sender| {
            sender.recent.truncate(REMEMBERED_EVENTS - 1);
            sender.recent.push_front(id);
        });
        let forget = |sender: &mut Sender| sender.recent.retain(|seen| *seen != id);
        firing.await.inspect_err(|_| self.with(sender, forget))
    }

    fn with<T>(&self, id: &MinionId, act: impl FnOnce(&mut Sender) -> T) -> T {
        act(self.minions.lock().entry(id.clone()).or_default())
    }
}

impl Master {
    pub async fn take_event(
        &self,
        minion: &MinionId,
        id: JobId,
        tag: String,
        data: &Packed,
    ) -> Result<()> {
        if self.senders.has_sent(minion, id) {
            return Ok(self.store.flush().await?);
        }
        self.count_event(minion, data.0.len())?;
        let data = self.admit_event(&tag, data)?;
        let is_beacon = is_below(&tag, &format!("salt/beacon/{minion}"));
        if let Some(root) = reserved_root(&tag).filter(|_| !is_beacon) {
            bail!("a minion may not send a tag under {root}, but for salt/beacon/{minion}/...");
        }
        let data = match data {
            Value::Map(mut fields) if is_beacon => {
                fields.shift_remove("_user");
                fields.extend(map! { "id" => minion.as_str() });
                fields
            }
            data => envelope(minion, &tag, data),
        };
        let event = Event { key: format!("{id}/{minion}"), ..Event::new(tag, data) };
        Ok(self.senders.fire_once(minion, id, self.store.fire(event)).await?)
    }

    /// The label, the user and the target are the master's, so it cannot pass for an operator's job.
    pub async fn take_own_job(&self, minion: &MinionId, job: &OwnJob) -> Result<()> {
        let bytes = to_msgpack(&(&job.record, &job.schedule))?.len();
        ensure!(
            bytes <= MAX_JOB_BYTES,
            "the job has {bytes} bytes, and the limit is {MAX_JOB_BYTES}"
        );
        ensure!(job.outcome.state.is_answer(), "the job has not ended");
        self.pace(minion, bytes + job.outcome.value.0.len()).await;
        let record = JobRecord {
            jid: self.jobs.next_jid(),
            user: format!("minion:{minion}"),
            target: Expression::from_value(Kind::List, &vec![minion.as_str()].into())?,
            ..job.record.clone()
        };
        let extra = job.schedule.as_ref().map(|name| map! { "schedule" => name });
        let (minion, outcome) = (minion.clone(), job.outcome.storable());
        Ok(self.store.add_ended_job(record, minion, outcome, extra.unwrap_or_default()).await?)
    }

    /// Holds back a request that writes to the disk, if the minion makes too many.
    pub async fn pace(&self, minion: &MinionId, bytes: usize) {
        let rate = self.config.events.minion_rate;
        while let Err(wait) =
            self.senders.with(minion, |sender| sender.requests.take(rate, bytes, Instant::now()))
        {
            tokio::time::sleep(wait).await;
        }
    }

    fn count_event(&self, minion: &MinionId, bytes: usize) -> Result<()> {
        let (rate, now) = (self.config.events.minion_rate, Instant::now());
        if self.senders.with(minion, |sender| sender.events.take(rate, bytes, now)).is_ok() {
            return Ok(());
        }
        self.store.metrics().count_refusal(Refused::Event);
        let is_news = self.senders.with(minion, |sender| {
            sender.warned.take_if(|warned| now - *warned > WARNING_INTERVAL);
            *sender.warned.get_or_insert(now) == now
        });
        if is_news {
            tracing::warn!("{minion} sends more than {rate} events a second; the rest are refused");
            let data = map! { "id" => minion.as_str(), "rate" => rate };
            drop(self.store.fire(Event::new(format!("brine/minion/{minion}/throttled"), data)));
        }
        bail!(
            "too many events: the master takes {rate} a second from a minion (`minion_event_rate`)"
        )
    }
}

/// Salt's fields around what a minion has sent.
pub(super) fn envelope(minion: &MinionId, tag: &str, data: Value) -> Map {
    map! {
        "id" => minion.as_str(),
        "cmd" => "_minion_event",
        "pretag" => Value::Null,
        "data" => data,
        "tag" => tag,
    }
}

pub(super) fn reserved_root(tag: &str) -> Option<&'static str> {
    RESERVED.split(' ').find(|root| is_below(tag, root))
}

pub(super) fn is_below(tag: &str, root: &str) -> bool {
    tag.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::id;

    #[test]
    fn knocks_make_only_so_many_events() {
        let (senders, start) = (Senders::default(), Instant::now());
        let told = |holder, seconds| {
            let now = start + Duration::from_secs(seconds);
            (0..5000).filter(|_| senders.may_knock(holder, now)).count()
        };
        let web1 = id("web1");
        assert_eq!([told(None, 0), told(Some(&web1), 0)], [2000, 100]);
        assert_eq!([told(None, 1), told(Some(&web1), 1)], [200, 10]);
    }
}
