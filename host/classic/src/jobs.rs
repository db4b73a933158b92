//! Sending jobs. A classic minion acknowledges nothing, so it is asked whether it still runs one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use brine_master::Dispatch;
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::Job;
use brine_value::{Map, Value, map};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::{Gateway, arguments};

/// Each question starts a process on the minion, so they get rarer as the job gets older.
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Gateway {
    pub async fn send_jobs(self: Arc<Self>) {
        let mut watches = JoinSet::new();
        loop {
            let Dispatch { jobs, absent } = match self.desk.dispatch().await {
                Ok(dispatch) => dispatch,
                Err(error) => {
                    tracing::error!("Cannot send jobs to classic minions: {error:#}");
                    continue;
                }
            };
            self.roll_call.look_for(absent);
            while watches.try_join_next().is_some() {}
            for (job, targets) in jobs {
                self.publish(job.record.jid, &targets, in_salts_words(&job));
                watches.spawn(self.clone().watch(job.record.id, job.record.jid, targets));
            }
        }
    }

    async fn watch(self: Arc<Self>, job: JobId, jid: Jid, mut targets: Vec<MinionId>) {
        let (started, mut idle) = (Instant::now(), HashSet::new());
        while !targets.is_empty() {
            sleep((started.elapsed() / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            targets.retain(|id| self.desk.awaits(job, id));
            let mut poll = self.poll(&targets, "saltutil.find_job", vec![jid.to_string().into()]);
            while let Some((id, found)) = poll.next().await {
                if found.get("jid").is_some() {
                    idle.remove(&id);
                    self.desk.note_running(job, &id).await;
                // Once may mean that the job is about to start, or that its result is on its way.
                } else if !idle.insert(id.clone()) {
                    self.desk.give_up(job, &id);
                }
            }
            poll.finish().await.iter().for_each(|id| self.desk.give_up(job, id));
        }
    }
}

fn in_salts_words(Job { record, calls, returners, .. }: &Job) -> Map {
    let (functions, arguments): (Value, Value) = match &calls[..] {
        [call] => ((&call.function).into(), arguments::to_salt(call)),
        several => (
            several.iter().map(|call| &call.function).collect(),
            several.iter().map(arguments::to_salt).collect(),
        ),
    };
    let mut job = map! {
        "fun" => functions,
        "arg" => arguments,
        "ret" => returners.names.join(","),
        "user" => &record.user,
    };
    if let Some(config) = &returners.config {
        job.extend(map! { "ret_config" => config });
    }
    if !returners.kwargs.is_empty() {
        job.extend(map! { "ret_kwargs" => returners.kwargs.clone() });
    }
    job
}
