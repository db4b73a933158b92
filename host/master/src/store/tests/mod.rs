//! One suite, on both databases.

mod jobs;
mod limits;
#[allow(dead_code, reason = "the black-box tests use more of it")]
#[path = "../../../../../tests/harness/postgres.rs"]
mod postgres;
mod records;

use std::collections::{BTreeSet, HashSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use brine_config::{EventConfig, PostgresUrl};
use brine_model::{BootTime, Jid, JobId};
use brine_protocol::operator::KeyState;
use brine_protocol::syndic::Step;
use brine_protocol::{Event, MinionKey, Outcome, Packed, State};
use brine_registry::{Catalog, Digest, SetLabel};
use brine_target::Nodegroups;
use brine_value::{Map, map};
use brine_wire::PublicKey;

use super::*;
use crate::testing::{facts, id, record};
use jobs::*;
use records::*;

const HOUR: Duration = Duration::from_hours(1);

macro_rules! suite {
    ($($case:ident),* $(,)?) => {
        #[tokio::test]
        async fn on_sqlite() {
            let folder = tempfile::tempdir().unwrap();
            $($case(store(Database::sqlite(&folder.path().join(stringify!($case))).unwrap())).await;)*
        }

        #[tokio::test]
        #[ignore = "needs PostgreSQL and openssl"]
        async fn on_postgres() {
            let [.., high, low] = std::process::id().to_be_bytes();
            let server = postgres::Postgres::start(Ipv4Addr::new(127, high, low, 254), &[$(stringify!($case)),*]);
            let open = |name| Database::postgres(Server::new(&PostgresUrl(server.url(name))).unwrap()).unwrap();
            $($case(store(open(stringify!($case)))).await;)*
        }
    };
}

suite! {
    a_failed_operation_leaves_nothing_and_spares_its_neighbours,
    keys_change_only_from_what_is_stored,
    a_delivery_ends_once,
    only_the_latest_session_of_an_open_job_may_send,
    a_new_session_settles_what_the_minion_denies,
    old_jobs_go_and_due_ones_stay,
    the_mine_is_bounded,
    a_full_queue_drops_plain_events_first,
    the_catalog_changes_only_from_what_is_stored,
    a_syndic_owes_each_step_until_it_is_told,
    the_log_is_read_in_order_and_a_gap_shows,
}

fn store(database: Database) -> Store {
    let mut events = EventConfig::default();
    (events.returners, events.queue_bytes, events.max_bytes) =
        (vec!["sink".to_owned()], 20_000, 1000);
    Store::new(database, Arc::new(Bus::new(events)), true)
}

fn audit(action: &str) -> Audit {
    Audit::action("root", action.to_owned())
}

/// To `a` and `b`.
async fn publish(store: &Store, number: i64, ttl: Duration) -> (JobId, Jid) {
    let record = record(number);
    let job = NewJob {
        record: record.clone(),
        sealed: vec![1],
        expires: BootTime::now() + ttl,
        deliveries: vec![(id("b"), Stage::Queued), (id("a"), Stage::Queued)],
        is_journaled: true,
        excluded: Vec::new(),
        audit: audit("published"),
    };
    store.add_job(job).await.unwrap();
    (record.id, record.jid)
}

async fn introduce(store: &Store, name: &str) {
    store.set_facts(id(name), facts()).await.unwrap();
}

fn send(store: &Store, jid: Jid, name: &str, holder: Option<Holder>) -> impl Pending<bool> {
    store.record_sending(Claim { jid, minion: id(name), route: None, holder })
}

fn end(store: &Store, job: JobId, name: &str, value: &str) -> impl Pending<Option<bool>> {
    let outcome = Arc::new(Outcome::returned(&value.into(), 0));
    store.end_delivery(Ending { job, minion: id(name), outcome, sealed: None })
}

async fn stages(store: &Store, jid: Jid) -> Vec<Stage> {
    store.deliveries(jid).await.unwrap().iter().map(|delivery| delivery.stage).collect()
}

async fn state(store: &Store, jid: Jid, name: &str) -> Option<State> {
    store.outcome(jid, id(name)).await.unwrap().map(|outcome| outcome.state)
}

async fn begin(store: &Store, holder: Holder, holds: &[JobId]) -> bool {
    let welcomed = store.now().await.unwrap();
    store.begin_session(id("a"), holder, welcomed, holds.iter().copied().collect()).await.unwrap()
}
