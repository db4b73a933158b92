//! One suite, on both databases.

#[allow(dead_code, reason = "the black-box tests use more of it")]
#[path = "../../../../tests/harness/postgres.rs"]
mod postgres;

use std::collections::{BTreeSet, HashSet};
use std::net::Ipv4Addr;
use std::time::Duration;

use brine_config::{EventConfig, PostgresUrl};
use brine_model::{BootTime, Jid, JobId, MinionId};
use brine_protocol::operator::KeyState;
use brine_protocol::syndic::Step;
use brine_protocol::{Event, JobRecord, MinionKey, Outcome, Packed, State};
use brine_registry::{Catalog, Digest, SetLabel};
use brine_target::{Expression, Kind, Nodegroups};
use brine_value::{Map, map};
use brine_wire::PublicKey;

use super::*;
use crate::compact::Compact;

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

fn id(name: &str) -> MinionId {
    name.parse().unwrap()
}

fn audit(action: &str) -> Audit {
    Audit {
        user: "root".to_owned(),
        kind: AuditKind::Action,
        module: None,
        action: action.to_owned(),
    }
}

fn record(number: i64) -> JobRecord {
    let (id, jid, target) =
        (JobId::random(), Jid::from_microseconds(number), Expression::new(Kind::Glob, "*"));
    JobRecord {
        id,
        jid,
        user: "root".to_owned(),
        target,
        functions: Vec::new(),
        arguments: Vec::new(),
    }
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
    let grains = Compact::new(&map! { "os" => "żółw" }.into());
    let facts = Facts { release: "1".to_owned(), grains, pillarenv: None };
    store.set_facts(id(name), Arc::new(facts)).await.unwrap();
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

async fn a_failed_operation_leaves_nothing_and_spares_its_neighbours(store: Store) {
    let insert = |database: &Database, name| {
        database.change("INSERT INTO converted VALUES (?)", params![name])
    };
    store.note(move |database| insert(database, "kept"));
    let failed =
        store.run(move |database| insert(database, "undone").and(insert(database, "kept")));
    let odd = store.audit(audit("a NUL: \0"));
    assert!(failed.await.is_err() && odd.await.is_ok());
    assert_eq!(store.converted().await.unwrap(), [id("kept")]);
    store.prune_audit();
    assert!(store.audit_entries(false, None, 5).await.unwrap()[0].action.starts_with("a NUL"));
}

async fn keys_change_only_from_what_is_stored(store: Store) {
    let key = |byte| vec![(MinionKey::Native(PublicKey([byte; 32])), KeyState::Accepted)];
    let set = |before, keys, is_disowned| {
        let update = KeyUpdate { id: id("a"), before, keys, is_disowned, is_converted: false };
        store.set_keys([update].into(), Arc::default())
    };
    set(vec![], key(1), false).await.unwrap();
    assert!(matches!(set(vec![], key(2), false).await, Err(Error::Conflict)));
    assert_eq!(store.keys_of(vec![id("a")]).await.unwrap()[0].1, key(1));

    introduce(&store, "a").await;
    store.note_module_set(
        id("a"),
        SetLabel { number: 1, content: Digest::of(b"") },
        Arc::default(),
    );
    store.prune_module_sets();
    assert!(store.module_set_of(id("a")).await.unwrap().is_some());
    assert_eq!(store.minions().await.unwrap()[0].1.grains.whole(), map! { "os" => "żółw" }.into());
    let ((_, sent), (_, unsent)) = (publish(&store, 1, HOUR).await, publish(&store, 2, HOUR).await);
    send(&store, sent, "a", None).await.unwrap();
    set(key(1), vec![], true).await.unwrap();
    assert!(
        store.keys().await.unwrap().is_empty() && store.facts(id("a")).await.unwrap().is_none()
    );
    assert_eq!(state(&store, sent, "a").await, Some(State::ContactLost));
    assert_eq!(state(&store, unsent, "a").await, Some(State::NotDelivered));
    assert_eq!(state(&store, unsent, "b").await, None);
}

async fn a_delivery_ends_once(store: Store) {
    let (job, jid) = publish(&store, 7, HOUR).await;
    assert!(send(&store, jid, "a", None).await.unwrap());
    store.note_dispatch(jid, id("a"), 3, true);
    ["a", "b"].iter().for_each(|name| store.note_accepted(job, id(name)));
    assert_eq!(stages(&store, jid).await, [Stage::Running, Stage::Queued]);
    store.give_up_on(id("a"));
    assert_eq!(store.jobs(true).await.unwrap()[0].id, job);
    assert_eq!(store.running_deliveries().await.unwrap()[0].minion, id("a"));

    let ends = [
        end(&store, job, "a", "first"),
        end(&store, job, "a", "second"),
        end(&store, job, "c", "stranger"),
    ];
    assert_eq!(futures::future::try_join_all(ends).await.unwrap(), [Some(false), None, None]);
    assert_eq!(
        store.outcome(jid, id("a")).await.unwrap().unwrap().value,
        Packed::new(&"first".into())
    );
    assert!(
        !send(&store, jid, "a", None).await.unwrap() && store.jobs(true).await.unwrap().is_empty()
    );

    let own = record(9);
    for _ in 0..2 {
        let outcome = Outcome::returned(&true.into(), 0);
        store.add_ended_job(own.clone(), id("a"), outcome, Map::new()).await.unwrap();
    }
    assert_eq!(store.jid_of(own.id).await.unwrap(), Some(store.latest_jid().await.unwrap()));
    assert_eq!(store.jobs(false).await.unwrap().len(), 2);
}

async fn only_the_latest_session_of_an_open_job_may_send(store: Store) {
    introduce(&store, "a").await;
    let [old, new] = [1, 2].map(|master| Holder { master, session: 1 });
    let long_ago = store.now().await.unwrap() - 1;
    assert!(begin(&store, old, &[]).await && begin(&store, new, &[]).await);
    assert!(!store.begin_session(id("a"), old, long_ago, HashSet::new()).await.unwrap());
    let ((_, open), (_, expired)) =
        (publish(&store, 1, HOUR).await, publish(&store, 2, Duration::ZERO).await);
    assert!(!send(&store, open, "a", Some(old)).await.unwrap());
    assert!(send(&store, open, "a", Some(new)).await.unwrap());

    let beat = |id, departed| {
        store.beat(Beat {
            member: Member { id, name: String::new(), release: String::new() },
            departed,
        })
    };
    beat(2, vec![(id("a"), old)]).await.unwrap();
    assert_eq!(store.sessions().await.unwrap(), [(id("a"), new)]);
    assert!(!send(&store, expired, "a", Some(new)).await.unwrap());
    let due = store.sealed_jobs(None).await.unwrap();
    assert!(due.len() == 1 && due[0].expires.since(BootTime::now()) > HOUR / 2);
    let members = beat(1, vec![(id("a"), new)]).await.unwrap();
    assert_eq!(members.last().map(|member| member.id), Some(1));
    assert!(store.sessions().await.unwrap().is_empty());
}

async fn a_new_session_settles_what_the_minion_denies(store: Store) {
    introduce(&store, "a").await;
    let mut jobs = Vec::new();
    for number in 1..=4 {
        jobs.push(publish(&store, number, HOUR).await);
        send(&store, Jid::from_microseconds(number), "a", None).await.unwrap();
    }
    let [held, forgotten, still_due, closed] = jobs[..] else { unreachable!() };
    store.note_accepted(forgotten.0, id("a"));
    assert!(
        store.close_shared_job(closed.1).await.unwrap().iter().all(|delivery| !delivery.is_due)
    );
    begin(&store, Holder { master: 1, session: 1 }, &[held.0]).await;
    assert_eq!(stages(&store, held.1).await[0], Stage::Running);
    assert_eq!(stages(&store, still_due.1).await[0], Stage::Sent);
    assert_eq!(state(&store, forgotten.1, "a").await, Some(State::Interrupted));
    assert_eq!(state(&store, closed.1, "a").await, Some(State::NotDelivered));
}

async fn old_jobs_go_and_due_ones_stay(store: Store) {
    for number in 1..=5 {
        let (job, jid) = publish(&store, number, HOUR).await;
        end(&store, job, "a", &"x".repeat(1 << 20)).await.unwrap();
        (number > 1).then(|| store.close_job(jid, Vec::new()));
    }
    let left = async |before: i64, max_bytes| {
        let before =
            Jid::from_microseconds(before).max(store.first_job_that_fits(max_bytes).await.unwrap());
        store.prune_jobs(before, max_bytes, Arc::default()).await.unwrap();
        Vec::from_iter(store.jobs(false).await.unwrap().iter().map(|job| job.jid.microseconds()))
    };
    assert_eq!(left(3, 1 << 30).await, [1, 3, 4, 5]);
    let crowded = left(0, 5 << 19).await;
    assert!(crowded.contains(&1) && !crowded.contains(&3) && crowded.contains(&5), "{crowded:?}");
}

async fn the_mine_is_bounded(store: Store) {
    let entry = |name: &str| {
        (name.to_owned(), Some(MineEntry { value: Packed(vec![0; 10]), readers: None }))
    };
    for name in ["b", "a"] {
        introduce(&store, name).await;
        assert!(
            store.set_mine(id(name), vec![entry("x"), entry("y")], false, (2, 99)).await.unwrap()
        );
    }
    assert!(!store.set_mine(id("a"), vec![entry("z")], false, (2, 99)).await.unwrap());
    assert!(store.set_mine(id("a"), vec![entry("z")], true, (2, 99)).await.unwrap());
    let read = |name: Option<&str>, max_bytes| {
        store.mine(vec![id("a"), id("b")], name.map(str::to_owned), max_bytes)
    };
    let all = read(None, 99).await.unwrap().unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().map(|row| format!("{}{}", row.minion, row.name))),
        ["az", "bx", "by"]
    );
    assert_eq!(read(Some("x"), 11).await.unwrap().unwrap()[0].entry.value.0.len(), 10);
    assert!(read(Some("x"), 10).await.unwrap().is_none());
}

async fn a_full_queue_drops_plain_events_first(store: Store) {
    let (_, jid) = publish(&store, 1, HOUR).await;
    for number in 0..30 {
        store
            .fire(Event::new(number.to_string(), map! { "text" => "x".repeat(900) }))
            .await
            .unwrap();
    }
    let queued = store.queued("sink".to_owned(), 0, 100).await.unwrap();
    assert_eq!(queued[0].event.tag, format!("salt/job/{jid}/new"));
    let backlog = store.backlogs().await.unwrap().remove(0);
    assert!(backlog.dropped > 0 && backlog.bytes <= 20_000);
    assert_eq!((backlog.records, backlog.records + backlog.dropped), (queued.len() as u64, 31));
    store
        .dequeue("sink".to_owned(), queued.iter().map(|record| record.number).collect())
        .await
        .unwrap();
    assert_eq!(store.backlogs().await.unwrap()[0].bytes, 0);
}

async fn the_catalog_changes_only_from_what_is_stored(store: Store) {
    let (empty, mut revoking) = (Arc::new(Catalog::default()), Catalog::default());
    revoking.revoked.digests.insert(Digest::of(b"bad"));
    let update = || {
        let (catalogs, event) =
            ((empty.clone(), Arc::new(revoking.clone())), Event::new("tag", Map::new()));
        store.update_catalog(catalogs, vec![b"spare".to_vec()], audit("revoked"), event)
    };
    update().await.unwrap();
    assert!(matches!(update().await, Err(Error::Conflict)));
    assert!(store.catalog().await.unwrap() == revoking);
    assert_eq!(store.component(Digest::of(b"spare")).await.unwrap().unwrap(), b"spare");
    store.collect_components().await.unwrap();
    assert_eq!(store.component(Digest::of(b"spare")).await.unwrap(), None);
    assert_eq!(
        [
            store.share_identity([1; 32]).await.unwrap(),
            store.share_identity([2; 32]).await.unwrap()
        ],
        [[1; 32]; 2]
    );
}

async fn a_syndic_owes_each_step_until_it_is_told(store: Store) {
    for _ in 0..2 {
        store.set_mirrored_nodegroups(Nodegroups::default()).await.unwrap();
        store.set_subtree(id("lower"), vec![id("a")]).await.unwrap();
    }
    assert!(store.mirrored_nodegroups().await.unwrap().is_some());
    assert_eq!(store.subtrees().await.unwrap(), [(id("lower"), vec![id("a")])]);
    let job = record(1);
    let take = |names: &[&str]| {
        store.add_job_from_above(
            job.clone(),
            vec![1],
            0,
            true,
            names.iter().map(|it| id(it)).collect(),
        )
    };
    assert_eq!(take(&["a"]).await.unwrap(), Some(vec![id("a")]));
    assert_eq!(take(&["a", "b"]).await.unwrap(), Some(vec![id("b")]));
    assert_eq!(store.jobs_from_above([job.jid].into()).await.unwrap(), BTreeSet::from([job.jid]));
    store
        .record_sending(Claim {
            jid: job.jid,
            minion: id("a"),
            route: Some(id("lower")),
            holder: None,
        })
        .await
        .unwrap();
    assert_eq!(store.open_below(id("lower")).await.unwrap(), [(job.id, id("a"))]);
    let step = Step { job: job.id, minion: id("a"), outcome: None };
    assert_eq!(store.routed(id("lower"), vec![step]).await.unwrap()[0].1, Stage::Sent);

    assert_eq!(end(&store, job.id, "a", "done").await.unwrap(), Some(true));
    store.close_job(job.jid, Vec::new());
    store.end_abandoned().await.unwrap();
    let owed = store.owed_steps().await.unwrap();
    assert_eq!(owed.len(), 2);
    store.mark_told(owed).await.unwrap();
    assert_eq!(
        store.tell_again(vec![(job.id, id("a")), (job.id, id("c"))]).await.unwrap(),
        [(job.id, id("c"))]
    );
    assert_eq!(store.owed_steps().await.unwrap().len(), 1);
}

async fn the_log_is_read_in_order_and_a_gap_shows(store: Store) {
    let first = store.latest_change().await.unwrap();
    let (job, jid) = publish(&store, 1, HOUR).await;
    end(&store, job, "a", "done").await.unwrap();
    let Changes { changes, are_all } = store.changes_after(first).await.unwrap().unwrap();
    assert!(are_all);
    let [
        (_, Change::Job(added)),
        (_, Change::Event(_)),
        (_, Change::Ended(..)),
        (last, Change::Event(_)),
    ] = changes[..]
    else {
        panic!("{} other changes", changes.len());
    };
    assert_eq!(added, jid);
    store.prune_changes_before(i64::MAX);
    assert!(store.changes_after(first).await.unwrap().is_none());
    assert!(store.changes_after(last).await.unwrap().is_some());
}
