//! A proxy's options: a minion's, and the devices that it serves.

use std::collections::BTreeSet;
use std::path::Path;

use brine_model::MinionId;
use brine_value::Value;

use crate::settings::Settings;
use crate::{Error, Folders, MinionConfig};

pub const MAX_DEVICES: usize = 50_000;

pub struct ProxyConfig {
    pub minion: MinionConfig,
    /// `id`, and `proxy:ids`.
    pub devices: BTreeSet<MinionId>,
}

impl ProxyConfig {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        Self::read(Settings::load(folder, "proxy")?, folder)
    }

    pub(crate) fn read(mut settings: Settings, folder: &Path) -> Result<Self, Error> {
        let folders = Folders::read(&mut settings, folder, "proxy")?;
        let mut devices = settings.with("proxy", device_ids)?.unwrap_or_default();
        // Salt's ways to choose a process model, which its guides tell everyone to set.
        settings.allow(&["metaproxy", "multiprocessing"]);
        let minion = MinionConfig::read(settings, folders)?;
        devices.extend(minion.id.clone());
        Ok(Self { minion, devices })
    }
}

/// The list under `ids` in `proxy`. A mistake is named by its place, since this may be pillar.
pub fn device_ids(proxy: &Value) -> Result<BTreeSet<MinionId>, String> {
    let id = |(index, item): (usize, &Value)| {
        let text = matches!(item, Value::Str(_) | Value::Int(_)).then(|| item.to_string());
        let id = text.and_then(|text| text.parse().ok());
        id.ok_or_else(|| format!("ids: entry {} is no minion id", index + 1))
    };
    match proxy.get("ids") {
        None | Some(Value::Null) => Ok(BTreeSet::new()),
        Some(Value::List(ids)) => ids.iter().enumerate().map(id).collect(),
        Some(other) => Err(format!("ids: expected a list, found {}", other.kind())),
    }
}
