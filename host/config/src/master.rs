//! The master's options.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_target::Nodegroups;
use brine_value::{Value, glob};

use crate::settings::Settings;
use crate::{Acl, Common, Enrolment, Error, Folders, UpperMaster};

pub struct MasterConfig {
    pub common: Common,
    pub interface: IpAddr,
    pub publish_port: u16,
    pub ret_port: u16,
    /// Where Prometheus may ask, if anywhere.
    pub metrics: Option<SocketAddr>,
    /// `store`, for a master of a cluster.
    pub postgres: Option<PostgresUrl>,
    pub auto_accept: bool,
    pub classic_minions: bool,
    /// How long a classic minion may take to say that it is there, or that it runs a job.
    pub gather_job_timeout: Duration,
    /// How long a command waits for minions that are not running its job.
    pub timeout: Duration,
    pub heartbeat_interval: Duration,
    /// `None` keeps jobs until the database reaches its size.
    pub keep_jobs: Option<Duration>,
    pub job_cache_bytes: u64,
    /// How often old jobs are cleared out.
    pub loop_interval: Duration,
    pub publisher_acl: Acl,
    pub peer: Acl,
    pub peer_run: Acl,
    /// `None` lets every minion read every name.
    pub mine_get: Option<Acl>,
    /// Whether a minion may target by a glob or regex on pillar, and so spell out others' secrets.
    pub minion_pillar_patterns: bool,
    pub events: EventConfig,
    pub upper: Option<UpperMaster>,
    pub syndics: Enrolment,
}

/// It may hold a password, so it can be neither printed nor read by templates.
#[derive(PartialEq)]
pub struct PostgresUrl(pub String);

#[derive(Clone, Default)]
pub struct EventConfig {
    pub max_bytes: usize,
    /// Events a second, from each minion.
    pub minion_rate: u32,
    pub auth: bool,
    pub presence: bool,
    /// `event_return`
    pub returners: Vec<String>,
    /// Returners are fed once so many records are new, or the first has waited `batch_wait`.
    pub batch: u32,
    pub batch_wait: Option<Duration>,
    /// For each returner.
    pub queue_bytes: u64,
    whitelist: Vec<String>,
    blacklist: Vec<String>,
}

/// Read from [`Common::options`] by sproxy and by returners, as is any option with a dot in it.
const READ_ELSEWHERE: &str = "alternative cache_grains compiled_cache_dir events grains http id \
    no_connect pillar proxy proxy_roster rawfile_json redis returner roster roster_defaults \
    roster_file roster_pillar syslog use_cached_grains use_existing_proxy";

impl MasterConfig {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        Self::read(Settings::load(folder, "master")?, folder)
    }

    pub(crate) fn read(mut settings: Settings, folder: &Path) -> Result<Self, Error> {
        const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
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
        let gather_job_timeout = interval("gather_job_timeout", 10)?;
        let everywhere = match settings.or("ipv6", false)? {
            true => Ipv6Addr::UNSPECIFIED.into(),
            false => Ipv4Addr::UNSPECIFIED.into(),
        };
        let keep_hours = settings.seconds("keep_jobs")?.map(|hours| hours * 3600);
        let keep_jobs = settings.seconds("keep_jobs_seconds")?.or(keep_hours);
        let nodegroups = settings.with("nodegroups", Nodegroups::from_value)?.unwrap_or_default();
        let dotted = settings.values().keys().map(Value::to_string).filter(|key| key.contains('.'));
        for key in READ_ELSEWHERE.split(' ').map(str::to_owned).chain(dotted).collect::<Vec<_>>() {
            settings.get::<Value>(&key)?;
        }
        let metrics_interface =
            settings.parsed("metrics_interface")?.unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST));
        let postgres = PostgresUrl::read(&mut settings)?;
        let mut acl = |key| settings.with(key, |acl| Acl::parse(acl, &nodegroups));
        Ok(Self {
            publisher_acl: acl("publisher_acl")?.unwrap_or_default(),
            peer: acl("peer")?.unwrap_or_default(),
            peer_run: acl("peer_run")?.unwrap_or_default(),
            mine_get: acl("mine_get")?,
            minion_pillar_patterns: settings.or("minion_pillar_patterns", false)?,
            events: EventConfig::read(&mut settings)?,
            upper: UpperMaster::read(&mut settings, folder)?,
            syndics: Enrolment::read(&mut settings)?,
            interface: settings.parsed("interface")?.unwrap_or(everywhere),
            publish_port: settings.port("publish_port")?.unwrap_or(4505),
            ret_port: settings.port("ret_port")?.unwrap_or(4506),
            metrics: settings.port("metrics_port")?.map(|port| (metrics_interface, port).into()),
            auto_accept: settings.or("auto_accept", false)?,
            classic_minions: settings.or("classic_minions", false)?,
            gather_job_timeout,
            postgres,
            timeout,
            heartbeat_interval,
            keep_jobs: Some(keep_jobs.unwrap_or(Duration::from_hours(24)))
                .filter(|age| !age.is_zero()),
            job_cache_bytes: settings.megabytes("job_cache_mb", 1024)?,
            loop_interval,
            common: Common::read(settings, folders)?,
        })
    }

    pub fn key_file(&self) -> PathBuf {
        self.common.folders.pki.join("master.key")
    }

    /// The RSA key by which classic minions know this master.
    pub fn classic_key_file(&self) -> PathBuf {
        self.common.folders.pki.join("classic.pem")
    }

    pub fn pinned_upper_master_file(&self, upper: &UpperMaster) -> PathBuf {
        self.common.folders.pki.join(format!("syndic_master_{}.pub", upper.entry.address.label()))
    }

    pub fn operator_socket(&self) -> PathBuf {
        self.common.folders.sockets.join("operator.ipc")
    }
}

impl PostgresUrl {
    fn read(settings: &mut Settings) -> Result<Option<Self>, Error> {
        let url = settings.with("store", |value| {
            match value.as_str().and_then(|url| url.split_once("://")) {
                Some(("postgres" | "postgresql", _)) => Ok(Self(value.to_string())),
                _ => {
                    Err("expected postgres://USER:PASSWORD@HOST/DATABASE; leave it out for SQLite")
                }
            }
        })?;
        settings.remove("store");
        // Each of these keeps state in one master's memory.
        for key in ["classic_minions", "order_masters", "syndic_master"] {
            if url.is_some() && settings.values().get(key).is_some_and(Value::is_truthy) {
                return Err(settings.error(key, "a master of a cluster (`store`) cannot have this"));
            }
        }
        Ok(url)
    }
}

impl EventConfig {
    fn read(settings: &mut Settings) -> Result<Self, Error> {
        let mut returners = settings.list("event_return")?;
        returners.sort();
        returners.dedup();
        Ok(Self {
            returners,
            whitelist: settings.list("event_return_whitelist")?,
            blacklist: settings.list("event_return_blacklist")?,
            batch: settings.number("event_return_queue", 0)?.max(1),
            batch_wait: settings
                .seconds("event_return_queue_max_seconds")?
                .filter(|wait| !wait.is_zero()),
            queue_bytes: settings.megabytes("event_return_queue_mb", 256)?,
            max_bytes: settings.number("max_event_size", 1 << 20)?,
            minion_rate: settings.number("minion_event_rate", 100)?.max(1),
            auth: settings.or("auth_events", true)?,
            presence: settings.or("presence_events", false)?,
        })
    }

    /// Whether an event with this tag goes to returners.
    pub fn is_returned(&self, tag: &str) -> bool {
        let is_in = |patterns: &[String]| patterns.iter().any(|glob| glob::matches(glob, tag));
        !self.returners.is_empty()
            && (self.whitelist.is_empty() || is_in(&self.whitelist))
            && !is_in(&self.blacklist)
    }
}
