//! Taking over a Salt master's `pki` folder, which is only read.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use brine_config::MasterConfig;
use brine_master::OfflineKeys;
use brine_protocol::MinionKey;
use brine_protocol::operator::{Key, KeyState};
use brine_wire::Fingerprint;

use crate::rsa::MasterKey;

/// Salt's denied keys are left: whoever holds one will show it again.
const FOLDERS: [(&str, KeyState); 3] = [
    ("minions", KeyState::Accepted),
    ("minions_rejected", KeyState::Rejected),
    ("minions_pre", KeyState::Unaccepted),
];

pub struct Imported {
    pub master: Fingerprint,
    pub keys: Vec<Key>,
    /// A line for each key that was left out.
    pub problems: Vec<String>,
}

pub async fn import(
    pki: &Path,
    config: &MasterConfig,
    held: &OfflineKeys,
    user: &str,
) -> Result<Imported> {
    let master = MasterKey::load(&pki.join("master.pem")).with_context(|| {
        format!("{} is not a Salt master's `pki_dir`, as /etc/salt/pki/master is", pki.display())
    })?;
    let own_file = config.classic_key_file();
    if own_file.exists() && MasterKey::load(&own_file)?.public != master.public {
        let relies = |key: &Key| key.key.is_classic() && key.state == KeyState::Accepted;
        ensure!(
            !held.list().await?.iter().any(relies),
            "classic minions know this master by another key, {}; move that away to replace it",
            own_file.display()
        );
    }
    let (mut keys, mut problems) = read_keys(pki)?;
    master.save(&own_file)?;
    for Key { id, .. } in held.import(keys.clone(), user).await? {
        keys.retain(|key| key.id != id);
        problems.push(format!("{id}: it has been accepted, rejected or converted here already"));
    }
    Ok(Imported { master: master.public.fingerprint(), keys, problems })
}

fn read_keys(pki: &Path) -> Result<(Vec<Key>, Vec<String>)> {
    let (mut keys, mut problems) = (Vec::new(), Vec::new());
    for (folder, state) in FOLDERS {
        let folder = pki.join(folder);
        let entries = match folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries.with_context(|| folder.display().to_string())?,
        };
        for entry in entries {
            let entry = entry?;
            // Salt keeps an index and half-written files there.
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            match read_key(&entry.path(), state) {
                Ok(key) => keys.push(key),
                Err(_) if is_hidden => {}
                Err(error) => problems.push(format!("{}: {error}", entry.path().display())),
            }
        }
    }
    // Of an id's two files, Salt goes by the rejected one.
    keys.sort_by_key(|key| (key.id.clone(), key.state != KeyState::Rejected, key.state));
    keys.dedup_by_key(|key| key.id.clone());
    problems.sort();
    Ok((keys, problems))
}

fn read_key(path: &Path, state: KeyState) -> Result<Key> {
    let id = path
        .file_name()
        .and_then(|name| name.to_str())
        .context("its name is not UTF-8")?
        .parse()?;
    let key = std::fs::read_to_string(path)?.parse().map_err(anyhow::Error::msg)?;
    Ok(Key { id, state, key: MinionKey::Classic(key) })
}
