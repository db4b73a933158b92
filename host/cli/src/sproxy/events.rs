//! `--events`: the run on the master's event bus, under salt-sproxy's tags.

use std::time::Duration;

use brine_model::{MinionId, WITHHELD};
use brine_protocol::operator::FireEvent;
use brine_protocol::{Job, JobRecord, Packed};
use brine_value::{Map, Value, map};

use super::tally::{Class, Tally};
use super::visit::End;
use crate::client::{Client, refusal_kind};

const PATIENCE: Duration = Duration::from_secs(10);

/// `None` sends nothing. An event that fails never fails the run.
pub struct Events(Option<(Client, JobRecord)>);

impl Events {
    pub fn new(master: Option<Client>, job: Option<&Job>) -> Self {
        Self(master.zip(job.map(|job| job.record.clone())))
    }

    pub async fn begin(&mut self, ids: Vec<MinionId>) {
        self.fire("new", |job| {
            let minions = Value::from_iter(ids.iter().map(MinionId::as_str));
            with_origin(job, map! { "minions" => minions, "arg" => job.arguments.clone() })
        })
        .await;
    }

    pub async fn result(&mut self, id: &MinionId, end: &End) {
        let describe = |job: &JobRecord| {
            let is_sensitive = matches!(end, End::Reported(outcome) if outcome.sensitive);
            map! {
                "id" => id.as_str(),
                "fun_args" => job.arguments.clone(),
                "return" => if is_sensitive { WITHHELD.into() } else { end.shown() },
                "retcode" => u32::from(end.status()),
                "success" => end.status() == 0,
            }
        };
        if !matches!(end, End::Unmatched) {
            self.fire(&format!("ret/{id}"), describe).await;
        }
    }

    pub async fn finish(&mut self, tally: &Tally<'_>) {
        use Class::{Done, Failed, Silent, Unreachable};
        self.fire("summary", |job| {
            let counts = map! {
                "fun_args" => job.arguments.clone(),
                "retcode" => u32::from(tally.status()),
                "matched_minions" => tally.those(&[Done, Failed, Silent, Unreachable]),
                "timeout_minions" => tally.those(&[Silent]),
                "unreachable_devices" => tally.those(&[Unreachable]),
                "failed_minions" => tally.those(&[Failed]),
            };
            with_origin(job, counts)
        })
        .await;
    }

    async fn fire(&mut self, ending: &str, describe: impl FnOnce(&JobRecord) -> Map) {
        let Some((master, job)) = &mut self.0 else { return };
        let mut data = describe(job);
        data.extend(map! { "jid" => job.jid.to_string(), "fun" => job.functions.join(",") });
        let tag = format!("proxy/runner/{}/{ending}", job.jid);
        let event = FireEvent { tag: tag.clone(), data: Packed::new(&data.into()) };
        let fired = tokio::time::timeout(PATIENCE, master.all(event)).await;
        match fired.unwrap_or_else(|_| Err(anyhow::anyhow!("the master does not answer"))) {
            Ok(_) => {}
            Err(error) if refusal_kind(&error).is_some() => {
                tracing::warn!("The event {tag} was refused: {error:#}");
            }
            Err(error) => {
                tracing::warn!("No more events are sent, from {tag} on: {error:#}");
                self.0 = None;
            }
        }
    }
}

fn with_origin(job: &JobRecord, mut data: Map) -> Map {
    let target = &job.target;
    data.extend(
        map! { "tgt" => &target.text, "tgt_type" => target.kind.to_string(), "user" => &job.user },
    );
    data
}
