//! A minion's options.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::Rule;
use brine_model::MinionId;
use brine_registry::Trust;
use brine_value::{Map, Value};

use crate::settings::Settings;
use crate::{Common, Error, Folders, MasterAddress, MasterConfig, Masters};

/// What timers and modules read for themselves.
const READ_ELSEWHERE: &[&str] =
    &["beacons", "mine_enabled", "mine_functions", "mine_interval", "schedule"];

#[derive(Clone)]
pub struct MinionConfig {
    pub common: Common,
    /// `None` leaves it to the machine's name.
    pub id: Option<MinionId>,
    pub masters: Masters,
    /// `None` takes the port that the master announces.
    pub publish_port: Option<u16>,
    /// The longest pause between attempts to reach the master.
    pub recon_max: Duration,
    /// How long a minion that is told to stop waits for its running jobs.
    pub stop_timeout: Duration,
    /// `file_client: local`: `call` needs no master.
    pub masterless: bool,
    pub grains: Map,
    pub process_count_max: NonZeroUsize,
    /// `None` trusts the master's key for every module.
    pub module_publishers: Option<Trust>,
    /// `None` is no cap.
    pub module_cap: Option<Arc<[Rule]>>,
    pub module_prefetch: bool,
    pub module_cache_bytes: u64,
    pub file_cache_bytes: u64,
    /// Minions of one user may share this folder, and so compile each module once.
    pub compiled_cache: PathBuf,
    /// `return`: where every job's result goes, besides the master.
    pub returners: Vec<String>,
    pub returner_queue_bytes: u64,
    /// The `pki` folder of the Salt minion that had this config, if one did.
    pub salt_pki: Option<PathBuf>,
}

impl MinionConfig {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        Self::read_own(Settings::load(folder, "minion")?, folder)
    }

    pub(crate) fn read_own(mut settings: Settings, folder: &Path) -> Result<Self, Error> {
        let folders = Folders::read(&mut settings, folder, "minion")?;
        Ok(Self { salt_pki: salt_pki(&folders), ..Self::read(settings, folders)? })
    }

    /// For devices inside one command: the master's options, and folders beside the master's.
    pub fn for_sproxy(master: &MasterConfig) -> Result<Self, Error> {
        let mut common = master.common.clone();
        common.folders.cache.push("sproxy");
        common.folders.state.push("sproxy");
        let settings = Settings::load(&common.folders.config, "master")?;
        let config = Self::read(settings, common.folders.clone())?;
        Ok(Self { common, id: None, ..config })
    }

    pub(crate) fn read(mut settings: Settings, folders: Folders) -> Result<Self, Error> {
        const DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
        settings.allow(READ_ELSEWHERE);
        // Salt's way to say "no limit" is -1.
        let jobs = settings
            .number("process_count_max", -1_i64)?
            .try_into()
            .ok()
            .and_then(NonZeroUsize::new);
        for key in ["module_publishers", "module_cap"] {
            if settings.values().get(key).is_some_and(Value::is_null) {
                return Err(settings.error(key, "this is empty; list its entries, or take it out"));
            }
        }
        Ok(Self {
            id: settings.parsed("id")?,
            masters: Masters::read(&mut settings)?,
            publish_port: settings.port("publish_port")?.filter(|port| *port != 4505),
            recon_max: Duration::from_millis(
                settings.number("recon_max", 5000_u32)?.max(100).into(),
            ),
            stop_timeout: settings.seconds("stop_timeout")?.unwrap_or(Duration::from_secs(60)),
            masterless: settings
                .get::<String>("file_client")?
                .is_some_and(|client| client == "local"),
            grains: settings.or("grains", Map::new())?,
            process_count_max: jobs.unwrap_or(DEFAULT_JOBS),
            module_publishers: settings.get("module_publishers")?,
            module_cap: settings.get("module_cap")?,
            module_prefetch: settings.or("module_prefetch", true)?,
            module_cache_bytes: settings.megabytes("module_cache_mb", 512)?,
            file_cache_bytes: settings.megabytes("file_cache_mb", 4096)?,
            compiled_cache: settings.or("compiled_cache_dir", folders.cache.join("compiled"))?,
            returners: settings.list("return")?,
            returner_queue_bytes: settings.megabytes("returner_queue_mb", 256)?,
            salt_pki: None,
            common: Common::read(settings, folders)?,
        })
    }

    pub fn key_file(&self) -> PathBuf {
        self.common.folders.pki.join("minion.key")
    }

    pub fn device_key_file(&self, id: &MinionId) -> PathBuf {
        self.common.folders.pki.join("devices").join(id.as_str()).join("minion.key")
    }

    pub fn device_state(&self, id: &MinionId) -> PathBuf {
        self.common.folders.state.join("devices").join(id.as_str())
    }

    /// The key of the master that this minion met there first.
    pub fn pinned_master_file(&self, master: &MasterAddress) -> PathBuf {
        self.common.folders.pki.join(match self.masters.entries() {
            [_] => "minion_master.key.pub".to_owned(),
            _ => format!("masters/{}.key.pub", master.label()),
        })
    }

    pub fn module_set_file(&self, state: &Path, master: &MasterAddress) -> PathBuf {
        state.join(match self.masters.entries() {
            [_] => "module-set".to_owned(),
            _ => format!("module-set.{}", master.label()),
        })
    }
}

/// A minion with a config of its own leaves the keys of a Salt minion beside it alone.
fn salt_pki(Folders { pki, config, root, .. }: &Folders) -> Option<PathBuf> {
    let under_root_dir = (root != Path::new("/")).then(|| root.join("etc/salt/pki/minion"));
    let mut places = [pki.clone(), config.join("pki/minion")].into_iter().chain(under_root_dir);
    places.find(|folder| folder.join("minion.pem").exists())
}
