//! For unit tests: a master that listens nowhere, and has no modules.

use std::sync::Arc;

use brine_config::MasterConfig;
use brine_model::{Jid, JobId, MinionId};
use brine_protocol::operator::{Key, KeyState};
use brine_protocol::{JobRecord, MinionKey};
use brine_target::{Expression, Kind};
use brine_value::map;
use brine_wire::PublicKey;
use tempfile::TempDir;

use crate::compact::Compact;
use crate::store::Facts;
use crate::{Master, StateLock};

/// `options` are YAML.
pub async fn master(options: &str) -> (TempDir, Arc<Master>) {
    let root = tempfile::tempdir().unwrap();
    let options = format!("root_dir: {}\n{options}", root.path().display());
    std::fs::write(root.path().join("master"), options).unwrap();
    let config = MasterConfig::load(root.path()).unwrap();
    let lock = StateLock::take(&config).await.unwrap();
    (root, Arc::new(Master::load(Arc::new(config), &lock, &[]).await.unwrap()))
}

/// An accepted minion that has connected once.
pub async fn enrol(master: &Master, name: &str) -> MinionId {
    let key = MinionKey::Native(PublicKey([1; 32]));
    let key = Key { id: id(name), state: KeyState::Accepted, key };
    master.keyring.import(vec![key], "root").await.unwrap();
    master.fleet.set_facts(&id(name), facts()).await.unwrap();
    id(name)
}

pub fn id(name: &str) -> MinionId {
    name.parse().unwrap()
}

pub fn facts() -> Arc<Facts> {
    let grains = Compact::new(&map! { "os" => "żółw" }.into());
    Arc::new(Facts { release: "1".to_owned(), grains, pillarenv: None })
}

pub fn record(number: i64) -> JobRecord {
    JobRecord {
        id: JobId::random(),
        jid: Jid::from_microseconds(number),
        user: "root".to_owned(),
        target: Expression::new(Kind::Glob, "*"),
        functions: Vec::new(),
        arguments: Vec::new(),
    }
}
