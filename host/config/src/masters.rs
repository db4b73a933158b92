//! A minion's masters, and how it uses them.

use std::fmt::{self, Display, Formatter};
use std::net::Ipv6Addr;
use std::time::Duration;

use brine_value::Value;
use brine_wire::Fingerprint;

use crate::Error;
use crate::settings::Settings;

const MAX_MASTERS: usize = 16;
const DEFAULT_FAILBACK_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Masters {
    /// Never empty.
    entries: Vec<MasterEntry>,
    /// `None` keeps a session with each.
    pub failover: Option<Failover>,
}

#[derive(Clone)]
pub struct MasterEntry {
    pub address: MasterAddress,
    pub finger: Option<Fingerprint>,
}

#[derive(Clone, Copy)]
pub struct Failover {
    pub random: bool,
    /// How often to look for the first master, while using another.
    pub failback_interval: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MasterAddress {
    pub host: String,
    pub port: u16,
}

impl Masters {
    pub(crate) fn read(settings: &mut Settings) -> Result<Self, Error> {
        let port = settings.port("master_port")?.unwrap_or(4506);
        let addresses = settings.with("master", |list| MasterAddress::parse_list(list, port))?;
        let addresses = addresses.unwrap_or(vec![MasterAddress { host: "salt".to_owned(), port }]);
        let fingers = settings.with("master_finger", |list| fingers(list, addresses.len()))?;
        let fingers = fingers.unwrap_or_default();
        let entry = |(index, address)| MasterEntry { address, finger: fingers.get(index).copied() };

        let is_failover = settings.with("master_type", |kind| match kind.as_str() {
            Some(kind @ ("str" | "failover")) => Ok(kind == "failover"),
            _ => Err("Brine supports `str` and `failover`"),
        })?;
        let interval = settings.seconds("master_failback_interval")?;
        let interval = interval.filter(|interval| !interval.is_zero());
        let failover = Failover {
            random: settings.or("random_master", false)? | settings.or("master_shuffle", false)?,
            failback_interval: (settings.or("master_failback", false)?)
                .then_some(interval.unwrap_or(DEFAULT_FAILBACK_INTERVAL)),
        };
        // Salt needs these for failover. Heartbeats and endless attempts do their work.
        settings.allow(&["master_alive_interval", "master_tries", "retry_dns"]);
        Ok(Self {
            failover: (is_failover == Some(true) && addresses.len() > 1).then_some(failover),
            entries: addresses.into_iter().enumerate().map(entry).collect(),
        })
    }

    pub fn entries(&self) -> &[MasterEntry] {
        &self.entries
    }

    pub fn first(&self) -> &MasterEntry {
        &self.entries[0]
    }

    /// As Salt's `master` grain and option: one name, or a list.
    pub fn hosts(&self) -> Value {
        match self.entries() {
            [only] => only.address.host.as_str().into(),
            several => several.iter().map(|entry| entry.address.host.as_str()).collect(),
        }
    }
}

/// One for all masters, or one for each.
fn fingers(value: &Value, masters: usize) -> Result<Vec<Fingerprint>, String> {
    let parse = |value: &Value| value.to_string().parse().map_err(str::to_owned);
    match value {
        // As in Salt's sample config.
        empty if !empty.is_truthy() => Ok(Vec::new()),
        Value::List(list) if list.len() == masters => list.iter().map(parse).collect(),
        Value::List(_) => {
            Err(format!("list one for each of the {masters} masters, in their order"))
        }
        one => Ok(vec![parse(one)?; masters]),
    }
}

impl MasterAddress {
    /// One address or a list of them, each once.
    pub fn parse_list(value: &Value, default_port: u16) -> Result<Vec<Self>, String> {
        let items = value.as_list().unwrap_or(std::slice::from_ref(value));
        if !(1..=MAX_MASTERS).contains(&items.len()) {
            return Err(format!("list from 1 to {MAX_MASTERS} masters"));
        }
        let mut addresses = Vec::new();
        for item in items {
            let address = Self::parse(item, default_port)?;
            // Two sessions with one master would push each other out for ever.
            if addresses.contains(&address) {
                return Err(format!("{address} is listed twice"));
            }
            addresses.push(address);
        }
        Ok(addresses)
    }

    /// Takes `host`, `host:port`, an IPv6 address, or `[address]:port`.
    fn parse(value: &Value, default_port: u16) -> Result<Self, String> {
        let Some(text) = value.as_str().map(str::trim) else {
            return Err(format!("expected a host's name or address, found {}", value.kind()));
        };
        if text.is_empty() || text.contains(|c: char| c.is_whitespace() || "/,".contains(c)) {
            return Err(format!("{text:?} is no host's name or address; write several as [a, b]"));
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if text.parse::<Ipv6Addr>().is_err() && !port.ends_with(']') => {
                (host, port.parse().map_err(|_| format!("{port:?} is no port"))?)
            }
            _ => (text, default_port),
        };
        Ok(Self { host: host.trim_matches(['[', ']']).to_owned(), port })
    }

    /// Fit for a file's name.
    pub fn label(&self) -> String {
        format!("{}_{}", self.host, self.port)
    }
}

impl Display for MasterAddress {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} (port {})", self.host, self.port)
    }
}
