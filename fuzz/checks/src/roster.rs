//! The input is a file, and is read as each kind of roster.

use std::collections::HashSet;
use std::fs;

use brine_roster::{MAX_DEVICES, Roster};
use brine_value::Value;

pub fn check(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("roster");
    fs::write(&path, input).unwrap();
    let from_ansible = || Roster::from_ansible(&path).map_err(|error| error.to_string());
    let from_file = Roster::from_file(&path, &Value::Null).map_err(|error| error.to_string());
    let inventory = from_ansible();
    for error in [&inventory, &from_file].into_iter().filter_map(|read| read.as_ref().err()) {
        assert!(error.starts_with(folder.path().to_str().unwrap()), "{error}");
    }

    let text = str::from_utf8(input).ok();
    if let Some(text) = text.filter(|text| !text.contains('\r')) {
        fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        assert!(from_ansible() == inventory, "with the line ends of Windows");
    }
    if let Ok(roster) = &inventory {
        assert!(roster.groups["all"].iter().eq(roster.devices.keys()));
        for members in roster.groups.values() {
            assert_eq!(members.iter().collect::<HashSet<_>>().len(), members.len());
            assert!(members.iter().all(|id| roster.devices.contains_key(id)));
        }
    }

    let pillar = text.and_then(|text| brine_yaml::load(text).ok());
    let from_pillar = pillar.and_then(|pillar| Roster::from_pillar(&pillar, "devices").ok());
    let rosters = [inventory.ok(), from_file.ok(), from_pillar];
    assert!(rosters.iter().flatten().all(|roster| roster.devices.len() <= MAX_DEVICES));
    rosters.iter().any(Option::is_some)
}
