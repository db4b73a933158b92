use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_value::map;

use super::*;

const KEY: [u8; 32] = [7; 32];

fn add(folder: &Folder, route: &Route, tag: &str) {
    folder.add(route, &Event::new(tag, Map::new()));
}

/// As a new process finds them, lane by lane.
fn tags_in(path: &Path) -> Vec<String> {
    let folder = Folder::new(path.to_owned(), KEY, u64::MAX);
    folder.scan().unwrap();
    let lanes = folder.index.lock().lanes();
    let stored = lanes.iter().flat_map(|lane| folder.read(lane, 0, usize::MAX).unwrap());
    stored.map(|stored| stored.event.tag).collect()
}

fn count(folder: &Folder, returner: &str, field: &str) -> i64 {
    folder.index.lock().backlog()[returner].get(field).unwrap().as_i64().unwrap()
}

#[test]
fn a_full_queue_drops_the_oldest_of_its_largest_lane() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::new(scratch.path().to_owned(), KEY, 4 * 4096);
    add(&folder, &Route::to("quiet"), "q");
    ["1", "2", "3", "4", "5"].iter().for_each(|tag| add(&folder, &Route::to("busy"), tag));
    assert_eq!(tags_in(scratch.path()), ["3", "4", "5", "q"]);
    assert_eq!((count(&folder, "busy", "waiting"), count(&folder, "busy", "dropped")), (3, 2));
}

#[test]
fn ever_new_keywords_do_not_make_ever_more_lanes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::new(scratch.path().to_owned(), KEY, u64::MAX);
    for port in 0..70 {
        add(&folder, &Route { kwargs: map! { "port" => port }, ..Route::to("redis") }, "tag");
    }
    assert_eq!((count(&folder, "redis", "waiting"), count(&folder, "redis", "dropped")), (64, 6));
}

#[test]
fn a_damaged_record_or_a_bad_name_holds_up_no_other() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("returns");
    let folder = Folder::new(path.clone(), KEY, u64::MAX);
    add(&folder, &Route::to("redis"), "damaged");
    std::fs::write(path.read_dir().unwrap().next().unwrap().unwrap().path(), "").unwrap();
    add(&folder, &Route::to("/../up"), "misnamed");
    add(&folder, &Route::to("redis"), "whole");
    assert_eq!(tags_in(&path), ["whole"]);
    assert_eq!(path.read_dir().unwrap().count(), 1);
}

#[test]
fn large_records_make_a_short_batch_and_one_beyond_the_queue_is_dropped() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::new(scratch.path().to_owned(), KEY, 7 << 20);
    let mut random = fastrand::Rng::with_seed(1);
    for megabytes in [2, 2, 2, 7] {
        // Noise, which stays as large as it is.
        let mut noise = vec![0; megabytes << 20];
        random.fill(&mut noise);
        let data = map! { "noise" => brine_value::Value::Bytes(noise) };
        folder.add(&Route::to("redis"), &Event::new("tag", data));
    }
    assert_eq!((count(&folder, "redis", "waiting"), count(&folder, "redis", "dropped")), (3, 1));
    let lane = folder.index.lock().lanes().remove(0);
    assert_eq!(folder.read(&lane, 0, usize::MAX).unwrap().len(), 2);
}

#[test]
fn the_queue_is_private() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("returns");
    add(&Folder::new(path.clone(), KEY, u64::MAX), &Route::to("redis"), "tag");
    let record = path.read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!([path, record].map(|path| path.metadata().unwrap().mode() & 0o777), [0o700, 0o600]);
}
