//! The stream of jobs, which every classic minion reads, and questions that are asked through it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use brine_model::{Jid, MinionId, Shared};
use brine_value::{Map, Value, map, to_msgpack};
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, timeout_at};

use crate::Gateway;
use crate::rsa::Signing;

/// A subscriber that falls further behind is cut off.
const MAX_UNSENT_MESSAGES: usize = 256;

pub struct Stream {
    messages: broadcast::Sender<Arc<[u8]>>,
    /// A minion drops a message that does not count past the one before.
    serial: Shared<u64>,
    polls: Shared<HashMap<Jid, OpenPoll>>,
}

struct OpenPoll {
    silent: HashSet<MinionId>,
    answers: mpsc::UnboundedSender<(MinionId, Value)>,
}

/// A job of the gateway's own, of which the master keeps no record.
pub struct Poll<'a> {
    gateway: &'a Gateway,
    jid: Jid,
    asked: Instant,
    unanswered: usize,
    answers: mpsc::UnboundedReceiver<(MinionId, Value)>,
}

impl Stream {
    pub fn new() -> Self {
        let messages = broadcast::Sender::new(MAX_UNSENT_MESSAGES);
        Self { messages, serial: Shared::default(), polls: Shared::default() }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[u8]>> {
        self.messages.subscribe()
    }

    /// Changes nothing unless an open poll waits for this minion.
    pub fn answer_poll(&self, jid: Jid, id: &MinionId, value: Value) {
        if let Some(poll) = self.polls.lock().get_mut(&jid)
            && poll.silent.remove(id)
        {
            let _ = poll.answers.send((id.clone(), value));
        }
    }
}

impl Gateway {
    /// The job names each target, so that a minion runs what the master has recorded for it, and
    /// not what its own view of a grain or a pattern selects.
    pub fn publish(&self, jid: Jid, targets: &[MinionId], mut job: Map) {
        let mut serial = self.stream.serial.lock();
        *serial += 1;
        job.extend(map! {
            "jid" => jid.to_string(),
            "tgt" => targets.iter().map(MinionId::as_str).collect::<Value>(),
            "tgt_type" => "list",
            "serial" => *serial,
        });
        match self.seal_and_sign(job) {
            Ok(message) => drop(self.stream.messages.send(message.into())),
            Err(error) => tracing::error!("Cannot send job {jid} to classic minions: {error:#}"),
        }
    }

    pub fn poll(&self, targets: &[MinionId], function: &str, arguments: Vec<Value>) -> Poll<'_> {
        let (jid, (sender, answers)) = (self.desk.next_jid(), mpsc::unbounded_channel());
        let open = OpenPoll { silent: targets.iter().cloned().collect(), answers: sender };
        let unanswered = open.silent.len();
        self.stream.polls.lock().insert(jid, open);
        let asked = Instant::now();
        if !targets.is_empty() {
            let job =
                map! { "fun" => function, "arg" => arguments, "ret" => "", "user" => "brine" };
            self.publish(jid, targets, job);
        }
        Poll { gateway: self, jid, asked, unanswered, answers }
    }

    fn seal_and_sign(&self, job: Map) -> Result<Vec<u8>> {
        let sealed = self.sessions.stream_secret(&self.desk).seal("", &job.into())?;
        let signature = self.key.sign(Signing::Sha1, &sealed)?;
        let message = map! {
            "enc" => "aes",
            "load" => Value::Bytes(sealed),
            "sig_algo" => "PKCS1v15-SHA1",
            "sig" => signature,
        };
        Ok(to_msgpack(&Value::Map(message))?)
    }
}

impl Poll<'_> {
    /// `None` once all have answered, or their time is up.
    pub async fn next(&mut self) -> Option<(MinionId, Value)> {
        self.unanswered = self.unanswered.checked_sub(1)?;
        let deadline = self.asked + self.gateway.desk.config().gather_job_timeout;
        timeout_at(deadline, self.answers.recv()).await.ok()?
    }

    /// Returns those that did not answer. They count as away, unless they have been heard otherwise.
    pub async fn finish(mut self) -> HashSet<MinionId> {
        while self.next().await.is_some() {}
        let open = self.gateway.stream.polls.lock().remove(&self.jid);
        let silent = open.map(|open| open.silent).unwrap_or_default();
        silent
            .iter()
            .for_each(|id| self.gateway.desk.mark_absent_unless_heard(id, self.asked.into_std()));
        silent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_keeps_only_so_much_for_a_subscriber_that_does_not_read() {
        let stream = Stream::new();
        let mut subscriber = stream.subscribe();
        for _ in 0..=MAX_UNSENT_MESSAGES {
            stream.messages.send([].into()).unwrap();
        }
        assert_eq!(subscriber.try_recv(), Err(broadcast::error::TryRecvError::Lagged(1)));
    }
}
