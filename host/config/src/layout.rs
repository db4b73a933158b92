//! Where a role keeps its files: the system's folders under `root_dir`, or the user's own.

use std::env;
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;

use crate::Error;
use crate::settings::Settings;

const SYSTEM_CONFIG: &str = "/etc/brine";

#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub pki: PathBuf,
    /// What must not be lost: the master's database and registry, a minion's journal.
    pub state: PathBuf,
    pub cache: PathBuf,
    pub sockets: PathBuf,
    pub log_file: PathBuf,
    pub pid_file: PathBuf,
    pub(crate) root: PathBuf,
}

/// The configuration folder when none is named. A user without one of their own gets the
/// system's if there is one, since that is where the master they would talk to is described.
pub fn default_folder() -> PathBuf {
    let own = users_own("XDG_CONFIG_HOME", ".config");
    match geteuid().is_root() || (!own.exists() && Path::new(SYSTEM_CONFIG).exists()) {
        true => SYSTEM_CONFIG.into(),
        false => own,
    }
}

/// Whether the role has options in the folder, sound or not, or has run here on its defaults.
pub fn is_set_up(folder: &Path, role: &str) -> bool {
    let Ok(mut settings) = Settings::load(folder, role) else { return true };
    !settings.values().is_empty()
        || Folders::read(&mut settings, folder, role).is_ok_and(|folders| folders.state.exists())
}

pub fn users_cache() -> PathBuf {
    users_own("XDG_CACHE_HOME", ".cache")
}

pub fn users_state() -> PathBuf {
    users_own("XDG_STATE_HOME", ".local/state")
}

fn users_own(variable: &str, below_home: &str) -> PathBuf {
    let stated = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = stated.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(below_home));
    base.join("brine")
}

impl Folders {
    pub(crate) fn read(settings: &mut Settings, config: &Path, role: &str) -> Result<Self, Error> {
        let stated_root =
            settings.with("root_dir", |root| std::path::absolute(root.to_string()))?;
        let is_system = stated_root.is_some() || geteuid().is_root() || config.starts_with("/etc");
        let root = stated_root.unwrap_or_else(|| "/".into());
        let state_home = users_state();
        let [pki, state, cache, run, log] = match is_system {
            true => [
                "etc/brine/pki",
                "var/lib/brine",
                "var/cache/brine",
                "var/run/brine",
                "var/log/brine",
            ]
            .map(|folder| root.join(folder)),
            false => [
                state_home.join("pki"),
                state_home.clone(),
                users_cache(),
                state_home.join("run"),
                state_home.join("log"),
            ],
        };
        let mut path = |key, default: PathBuf| {
            Ok(settings.get::<PathBuf>(key)?.map_or(default, |path| under(&root, &path)))
        };
        Ok(Self {
            config: config.to_owned(),
            pki: path("pki_dir", pki.join(role))?,
            state: path("state_dir", state.join(role))?,
            cache: path("cachedir", cache.join(role))?,
            sockets: path("sock_dir", run.join(role))?,
            log_file: path("log_file", log.join(role))?,
            pid_file: path("pidfile", run.join(format!("{role}.pid")))?,
            root,
        })
    }
}

/// Salt puts `root_dir` before a path that is not below it already.
fn under(root: &Path, path: &Path) -> PathBuf {
    match path.starts_with(root) {
        true => path.to_owned(),
        false => root.join(path.strip_prefix("/").unwrap_or(path)),
    }
}
