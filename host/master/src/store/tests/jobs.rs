//! Jobs and their deliveries.

use super::*;

pub async fn a_delivery_ends_once(store: Store) {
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

pub async fn only_the_latest_session_of_an_open_job_may_send(store: Store) {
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

pub async fn a_new_session_settles_what_the_minion_denies(store: Store) {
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

pub async fn old_jobs_go_and_due_ones_stay(store: Store) {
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

pub async fn a_syndic_owes_each_step_until_it_is_told(store: Store) {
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
