//! All else that is stored.

use super::*;

pub async fn a_failed_operation_leaves_nothing_and_spares_its_neighbours(store: Store) {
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

pub async fn keys_change_only_from_what_is_stored(store: Store) {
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

pub async fn the_mine_is_bounded(store: Store) {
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

pub async fn a_full_queue_drops_plain_events_first(store: Store) {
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

pub async fn the_catalog_changes_only_from_what_is_stored(store: Store) {
    let (empty, mut revoking) = (Arc::new(Catalog::default()), Catalog::default());
    revoking.revoked.digests.insert(Digest::of(b"bad"));
    let update = || {
        let (new, event) = (Arc::new(revoking.clone()), Event::new("tag", Map::new()));
        store.update_catalog(empty.clone(), new, vec![b"spare".to_vec()], audit("revoked"), event)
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

pub async fn the_log_is_read_in_order_and_a_gap_shows(store: Store) {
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
