//! Bounds that take many or large rows to reach. The code is the same for both databases.

use super::*;

/// Has the column `n`, from 1 to the first parameter.
const NUMBERS: &str =
    "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1)";

fn in_memory() -> Store {
    let database = Database::sqlite(":memory:".as_ref()).unwrap();
    Store::new(database, Arc::default(), false)
}

#[tokio::test]
async fn a_listing_has_only_the_latest_jobs() {
    let store = in_memory();
    let sql = format!("{NUMBERS} INSERT INTO jobs SELECT n, randomblob(16), ?2, 0 FROM numbers");
    store.run(move |it| it.change(&sql, params![10_000_i64, Blob(record(0))])).await.unwrap();
    let (latest, _) = publish(&store, 10_001, HOUR).await;
    let listed = store.jobs(false).await.unwrap();
    assert_eq!((listed.len(), listed[9999].id), (10_000, latest));
}

#[tokio::test]
async fn the_audit_keeps_the_latest_entries_of_each_kind() {
    let store = in_memory();
    store.audit(audit(&"x".repeat(1001))).await.unwrap();
    let sql =
        format!("{NUMBERS} INSERT INTO audit SELECT NULL, n, '', 'refusal', NULL, '' FROM numbers");
    store.run(move |database| database.change(&sql, params![100_005_i64])).await.unwrap();
    store.prune_audit();
    let kept = store.audit_entries(false, None, u32::MAX).await.unwrap();
    assert_eq!((kept.len(), kept[0].action.len(), kept[1].time), (100_001, 1000, 6));
}

#[tokio::test]
async fn a_large_result_goes_to_the_upper_master_by_itself() {
    let (store, job) = (in_memory(), record(1));
    let minions = ["a", "b", "c"].map(id).into();
    store.add_job_from_above(job.clone(), vec![1], 0, true, minions).await.unwrap();
    for (name, bytes) in [("a", 900_000), ("b", 2 << 20), ("c", 1)] {
        end(&store, job.id, name, &"x".repeat(bytes)).await.unwrap();
    }
    for _ in 0..3 {
        let batch = store.owed_steps().await.unwrap();
        assert_eq!(batch.len(), 1);
        store.mark_told(batch).await.unwrap();
    }
}
