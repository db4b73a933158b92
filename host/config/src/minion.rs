//! A minion's options.

use std::fmt::{self, Display, Formatter};
use std::net::Ipv6Addr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_manifest::Rule;
use brine_model::MinionId;
use brine_registry::Trust;
use brine_value::{Map, Value};
use brine_wire::Fingerprint;

use crate::settings::Settings;
use crate::{Common, Error, Folders};

#[derive(Clone)]
pub struct MinionConfig {
    pub common: Common,
    /// `None` leaves it to the machine's name.
    pub id: Option<MinionId>,
    pub master: MasterAddress,
    /// `None` takes the port that the master announces.
    pub publish_port: Option<u16>,
    pub master_finger: Option<Fingerprint>,
    /// The longest pause between attempts to reach the master.
    pub recon_max: Duration,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct MasterAddress {
    pub host: String,
    pub port: u16,
}

impl MinionConfig {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        const DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
        let mut settings = Settings::load(folder, "minion")?;
        let folders = Folders::read(&mut settings, folder, "minion")?;
        let port = settings.port("master_port")?.unwrap_or(4506);
        let master = settings.with("master", |master| MasterAddress::parse(master, port))?;
        // Salt's way to say "no limit" is -1, and its sample config has an empty fingerprint.
        let jobs =
            settings.or("process_count_max", -1_i64)?.try_into().ok().and_then(NonZeroUsize::new);
        let finger =
            |value: &Value| value.is_truthy().then(|| value.to_string().parse()).transpose();
        for key in ["module_publishers", "module_cap"] {
            if settings.values().get(key).is_some_and(Value::is_null) {
                return Err(settings.error(key, "this is empty; list its entries, or take it out"));
            }
        }
        Ok(Self {
            id: settings.parsed("id")?,
            master: master.unwrap_or(MasterAddress { host: "salt".to_owned(), port }),
            publish_port: settings.port("publish_port")?.filter(|port| *port != 4505),
            master_finger: settings.with("master_finger", finger)?.flatten(),
            recon_max: Duration::from_millis(settings.or("recon_max", 5000_u32)?.max(100).into()),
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
            common: Common::read(settings, folders)?,
        })
    }

    pub fn key_file(&self) -> PathBuf {
        self.common.folders.pki.join("minion.key")
    }

    /// The key of the master that this minion met first.
    pub fn pinned_master_file(&self) -> PathBuf {
        self.common.folders.pki.join("minion_master.key.pub")
    }
}

impl MasterAddress {
    /// Takes `host`, `host:port`, an IPv6 address, or `[address]:port`.
    fn parse(value: &Value, default_port: u16) -> Result<Self, String> {
        let text = match value {
            Value::Str(text) => text,
            Value::List(one) if one.len() == 1 => return Self::parse(&one[0], default_port),
            Value::List(_) => return Err("a minion has one master; name one".to_owned()),
            other => {
                return Err(format!("expected a host's name or address, found {}", other.kind()));
            }
        };
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<Ipv6Addr>().is_err() && !port.ends_with(']') => {
                (host, port.parse().map_err(|_| format!("{port:?} is no port"))?)
            }
            _ => (text.as_str(), default_port),
        };
        Ok(Self { host: host.trim_matches(['[', ']']).to_owned(), port })
    }
}

impl Display for MasterAddress {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} (port {})", self.host, self.port)
    }
}
