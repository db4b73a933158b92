//! The master's options.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_target::Nodegroups;

use crate::settings::Settings;
use crate::{Acl, Common, Error, Folders};

pub struct MasterConfig {
    pub common: Common,
    pub interface: IpAddr,
    pub publish_port: u16,
    pub ret_port: u16,
    pub auto_accept: bool,
    /// How long a command waits for minions that are not running its job.
    pub timeout: Duration,
    pub heartbeat_interval: Duration,
    /// `None` keeps jobs until the database reaches its size.
    pub keep_jobs: Option<Duration>,
    pub job_cache_bytes: u64,
    /// How often old jobs are cleared out.
    pub loop_interval: Duration,
    pub publisher_acl: Acl,
}

impl MasterConfig {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
        let mut settings = Settings::load(folder, "master")?;
        let folders = Folders::read(&mut settings, folder, "master")?;
        let mut interval = |key, seconds| {
            Ok(settings
                .seconds(key)?
                .unwrap_or(Duration::from_secs(seconds))
                .max(SHORTEST_INTERVAL))
        };
        let (timeout, heartbeat_interval) =
            (interval("timeout", 5)?, interval("heartbeat_interval", 15)?);
        let loop_interval = interval("loop_interval", 60)?;
        let everywhere = match settings.or("ipv6", false)? {
            true => Ipv6Addr::UNSPECIFIED.into(),
            false => Ipv4Addr::UNSPECIFIED.into(),
        };
        let keep_hours = settings.seconds("keep_jobs")?.map(|hours| hours * 3600);
        let keep_jobs = settings.seconds("keep_jobs_seconds")?.or(keep_hours);
        let nodegroups = settings.with("nodegroups", Nodegroups::from_value)?.unwrap_or_default();
        Ok(Self {
            interface: settings.parsed("interface")?.unwrap_or(everywhere),
            publish_port: settings.port("publish_port")?.unwrap_or(4505),
            ret_port: settings.port("ret_port")?.unwrap_or(4506),
            auto_accept: settings.or("auto_accept", false)?,
            timeout,
            heartbeat_interval,
            keep_jobs: Some(keep_jobs.unwrap_or(Duration::from_hours(24)))
                .filter(|age| !age.is_zero()),
            job_cache_bytes: settings.megabytes("job_cache_mb", 1024)?,
            loop_interval,
            publisher_acl: settings
                .with("publisher_acl", |acl| Acl::parse(acl, &nodegroups))?
                .unwrap_or_default(),
            common: Common::read(settings, folders)?,
        })
    }

    pub fn key_file(&self) -> PathBuf {
        self.common.folders.pki.join("master.key")
    }

    pub fn operator_socket(&self) -> PathBuf {
        self.common.folders.sockets.join("operator.ipc")
    }
}
