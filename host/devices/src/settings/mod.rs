//! A device's `proxy` pillar, checked, and split into what the host keeps and what the driver sees.

mod options;
#[cfg(test)]
mod tests;

use std::fmt::{self, Debug, Display, Formatter};
use std::net::Ipv6Addr;
use std::path::PathBuf;
use std::time::Duration;

use brine_value::{Map, Value, map};

use crate::credentials::{Credentials, Secret};
use options::Options;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(300);

const HOST: &[&str] = &["host", "hostname", "fqdn", "ip", "vcenter"];
const USERNAME: &[&str] = &["username", "user"];
/// An option with one of these in its name is kept from the driver.
const CONFIDENTIAL: [&str; 9] = [
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "community",
    "credential",
    "jump_host",
    "known_hosts",
];

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub(crate) id: String,
    driver: String,
    via_napalm: bool,
    pub(crate) host: Option<String>,
    pub(crate) port: Option<u16>,
    pub(crate) transport: Option<Transport>,
    pub(crate) credentials: Credentials,
    pub(crate) ssh: Ssh,
    pub(crate) jump_host: Option<Box<JumpHost>>,
    pub(crate) tls: Tls,
    pub(crate) timeout: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) for_driver: Map,
}

/// Names the option at fault, and never repeats a credential.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSettings(String);

type Checked<T> = Result<T, InvalidSettings>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Ssh,
    Https,
    Http,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ssh {
    pub key: Option<Key>,
    pub passphrase: Option<Secret>,
    pub agent: Option<Agent>,
    pub known_hosts: Option<PathBuf>,
    pub accept_new: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    File(PathBuf),
    Inline(Secret),
    /// Whichever of OpenSSH's usual files exist.
    Usual,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Agent {
    At(PathBuf),
    FromEnvironment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JumpHost {
    pub address: Address,
    pub credentials: Credentials,
    pub ssh: Ssh,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tls {
    pub trust: Trust,
    /// The files of a certificate and its key.
    pub client: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    System,
    Authorities(PathBuf),
    Fingerprint(brine_tls::Fingerprint),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Settings {
    /// `proxy` is what the pillar has under that key.
    pub fn from_pillar(id: &str, proxy: &Value) -> Result<Self, InvalidSettings> {
        let options = Options::of_device(proxy)?;
        let (driver, via_napalm) = driver(&options)?;
        let timeout = options.seconds(&["timeout"])?.filter(|timeout| !timeout.is_zero());
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        let connect_timeout = options.seconds(&["connect_timeout", "conn_timeout"])?;
        let idle_timeout = match options.flag(&["always_alive"])? {
            Some(false) => Duration::ZERO,
            _ => DEFAULT_IDLE_TIMEOUT,
        };
        let (credentials, ssh) = (credentials(&options)?, ssh(&options, &Ssh::default())?);
        let mut settings = Self {
            id: id.to_owned(),
            transport: transport(&options, &driver)?,
            driver,
            via_napalm,
            host: options.parsed(HOST, "a host's name or address alone", host)?,
            port: port(&options)?,
            jump_host: jump_host(&options, &credentials, &ssh)?.map(Box::new),
            credentials,
            ssh,
            tls: tls(&options)?,
            timeout,
            connect_timeout: (connect_timeout.filter(|timeout| !timeout.is_zero()))
                .unwrap_or(DEFAULT_CONNECT_TIMEOUT.min(timeout)),
            idle_timeout: options.seconds(&["idle_timeout"])?.unwrap_or(idle_timeout),
            for_driver: Map::new(),
        };
        settings.for_driver = settings.public_view(id, options.entries());
        Ok(settings)
    }

    /// The name of the module that serves this device.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// What to say if there is no such driver.
    pub fn missing_driver(&self) -> String {
        let lacking = match self.via_napalm {
            true => format!("Brine lacks NAPALM's driver '{}'", self.driver),
            false => format!("there is no driver '{}'", self.driver),
        };
        format!("{lacking}: name another in the `proxy` pillar, or add it with `brine module push`")
    }

    fn public_view(&self, id: &str, options: &Map) -> Map {
        let mut view = without_credentials(options);
        let timeout = self.timeout.as_secs().max(1);
        view.extend(map! { "id" => id, "driver" => self.driver(), "timeout" => timeout });
        let stated = map! {
            "host" => self.host.as_deref(),
            "port" => self.port.map(u32::from),
            "transport" => self.transport.map(Transport::name),
        };
        view.extend(stated.into_iter().filter(|(_, value)| !value.is_null()));
        view
    }
}

fn driver(options: &Options) -> Checked<(String, bool)> {
    let required = |names: &[&str], example: &str| {
        let name = options.text(names)?;
        name.ok_or_else(|| options.fault(names[0], format!("is missing: add one, as in {example}")))
    };
    match required(&["proxytype"], "`proxytype: napalm`")?.as_str() {
        "napalm" => Ok((required(&["driver", "os"], "`driver: eos`")?, true)),
        other => Ok((other.to_owned(), false)),
    }
}

fn transport(options: &Options, driver: &str) -> Checked<Option<Transport>> {
    let names = &["transport", "eos_transport", "protocol"];
    let stated = options.parsed(names, "ssh, https or http", |name| {
        match name.to_ascii_lowercase().as_str() {
            "ssh" => Some(Transport::Ssh),
            "https" | "https_certs" | "https_session" => Some(Transport::Https),
            "http" | "http_session" => Some(Transport::Http),
            _ => None,
        }
    })?;
    Ok(stated.or(match driver {
        "eos" | "esxi" => Some(Transport::Https),
        "ios" | "frr" | "ssh" | "netconf" | "dummy" => Some(Transport::Ssh),
        _ => None,
    }))
}

fn host(text: &str) -> Option<String> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let is_name = bare.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    (is_name && !bare.is_empty() || bare.parse::<Ipv6Addr>().is_ok()).then(|| bare.to_owned())
}

fn port(options: &Options) -> Checked<Option<u16>> {
    options.parsed(&["port"], "from 1 to 65535", |text| text.parse().ok().filter(|port| *port > 0))
}

fn credentials(options: &Options) -> Checked<Credentials> {
    Ok(Credentials {
        username: options.secrets(USERNAME)?.pop(),
        passwords: options.secrets(&["passwords", "passwd", "password", "pass"])?,
        enable_password: options.secrets(&["secret", "enable_password"])?.pop(),
    })
}

fn ssh(options: &Options, inherited: &Ssh) -> Checked<Ssh> {
    let file = options.path(&["key_file", "key_filename", "ssh_private_key_file", "priv"])?;
    let inline = options.text(&["private_key"])?.map(Secret::new).map(Key::Inline);
    let usual = options.flag(&["use_keys"])?.unwrap_or(false).then_some(Key::Usual);
    let passphrase = options.secrets(&["key_passphrase", "passphrase", "priv_passwd"])?.pop();
    let agent = match (options.flag(&["allow_agent"])?, options.path(&["agent_socket"])?) {
        (Some(false), _) => None,
        (_, Some(socket)) => Some(Agent::At(socket)),
        (Some(true), None) => Some(Agent::FromEnvironment),
        (None, None) => inherited.agent.clone(),
    };
    let known_hosts = options.path(&["known_hosts", "alt_key_file"])?;
    let accept_new = options.parsed(&["host_key_policy"], "strict or accept-new", |policy| {
        matches!(policy, "strict" | "accept-new").then_some(policy == "accept-new")
    })?;
    Ok(Ssh {
        key: file.map(Key::File).or(inline).or(usual).or_else(|| inherited.key.clone()),
        passphrase: passphrase.or_else(|| inherited.passphrase.clone()),
        agent,
        known_hosts: known_hosts.or_else(|| inherited.known_hosts.clone()),
        accept_new: accept_new.unwrap_or(inherited.accept_new),
    })
}

/// It shares the device's user and keys unless it has its own, but never the device's password.
fn jump_host(device: &Options, login: &Credentials, keys: &Ssh) -> Checked<Option<JumpHost>> {
    let Some(options) = device.of_jump_host()? else {
        return Ok(None);
    };
    let host = options.parsed(HOST, "a host's name or address alone", host)?;
    let host = host.ok_or_else(|| options.fault("host", "is missing"))?;
    let mut credentials = credentials(&options)?;
    credentials.username = credentials.username.or_else(|| login.username.clone());
    let address = Address { host, port: port(&options)?.unwrap_or(crate::ssh::PORT) };
    Ok(Some(JumpHost { address, credentials, ssh: ssh(&options, keys)? }))
}

fn tls(options: &Options) -> Checked<Tls> {
    let expected = "a certificate's SHA-256 fingerprint, in 64 hexadecimal digits";
    let pinned = options.parsed(&["tls_fingerprint"], expected, |text| {
        let text = text.to_ascii_lowercase();
        // As openssl prints it, or with the name of the hash in front.
        let digits = text.rsplit('=').next()?.trim_start_matches("sha256").replace([':', ' '], "");
        hex::decode(digits).ok()?.try_into().ok()
    })?;
    let authorities = options.path(&["ca_file"])?.map(Trust::Authorities);
    let client = match options.path(&["cert_file"])? {
        Some(file) => Some((file.clone(), options.path(&["key_file"])?.unwrap_or(file))),
        None => None,
    };
    let trust = pinned.map(Trust::Fingerprint).or(authorities).unwrap_or(Trust::System);
    Ok(Tls { trust, client })
}

fn without_credentials(options: &Map) -> Map {
    fn cleaned(value: &Value) -> Value {
        match value {
            Value::Map(map) => Value::Map(without_credentials(map)),
            Value::List(items) => items.iter().map(cleaned).collect(),
            other => other.clone(),
        }
    }
    let is_public = |name: &Value| {
        let name = name.as_str().unwrap_or_default().to_ascii_lowercase();
        !USERNAME.contains(&&*name) && !CONFIDENTIAL.iter().any(|word| name.contains(word))
    };
    let public = options.iter().filter(|(name, _)| is_public(name));
    public.map(|(name, value)| (name.clone(), cleaned(value))).collect()
}

impl Transport {
    fn name(self) -> &'static str {
        match self {
            Self::Ssh => "ssh",
            Self::Https => "https",
            Self::Http => "http",
        }
    }
}

impl Debug for Settings {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.debug_struct("Settings").field("driver", &self.driver).finish_non_exhaustive()
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}
