//! `net:` rules: `scheme://host` or `scheme://host:port`, or `*` for anywhere.
//!
//! The host is a glob over names, or one address. The port is a number or `*`; HTTP and HTTPS
//! default to their own.

use std::fmt::{self, Display, Formatter};
use std::net::IpAddr;

use brine_value::glob;

use crate::words::words;

const ANYWHERE: &str = "*";

words! {
    Scheme {
        Http = "http",
        Https = "https",
        Tcp = "tcp",
        Udp = "udp",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub scheme: Scheme,
    /// A name, or an address without brackets.
    pub host: &'a str,
    pub port: u16,
}

struct Pattern<'a> {
    scheme: Scheme,
    host: &'a str,
    /// `None` is any port.
    port: Option<u16>,
}

impl<'a> Pattern<'a> {
    fn parse(pattern: &'a str) -> Result<Self, String> {
        let form = || "write scheme://host or scheme://host:port, with no path or user".to_owned();
        let (scheme, authority) = pattern.split_once("://").ok_or_else(form)?;
        let scheme = scheme.parse()?;
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (authority, None),
        };
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.*".contains(c);
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) if address.parse::<IpAddr>().is_ok() => address,
            None if !host.is_empty() && host.chars().all(is_name) => host,
            _ => return Err(form()),
        };
        let port = match (port, scheme) {
            (Some("*"), _) => None,
            (Some(port), _) => Some(port.parse().map_err(|_| form())?),
            (None, Scheme::Http) => Some(80),
            (None, Scheme::Https) => Some(443),
            (None, _) => return Err("give a port, or * for any".to_owned()),
        };
        Ok(Self { scheme, host, port })
    }

    fn covers_host(&self, host: &str) -> bool {
        match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
            _ if self.host == "*" => true,
            Ok(address) => self.host.parse::<IpAddr>().map(|a| a.to_canonical()) == Ok(address),
            Err(_) => glob::matches(&self.host.to_lowercase(), &host.to_lowercase()),
        }
    }
}

pub(super) fn check(pattern: &str) -> Result<(), String> {
    match pattern {
        ANYWHERE => Ok(()),
        _ => Pattern::parse(pattern).map(drop),
    }
}

pub(super) fn covers(pattern: &str, endpoint: Endpoint) -> bool {
    pattern == ANYWHERE
        || Pattern::parse(pattern).is_ok_and(|rule| {
            rule.scheme == endpoint.scheme
                && rule.port.is_none_or(|port| port == endpoint.port)
                && rule.covers_host(endpoint.host)
        })
}

impl Display for Endpoint<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { scheme, host, port } = self;
        match host.contains(':') {
            true => write!(f, "{scheme}://[{host}]:{port}"),
            false => write!(f, "{scheme}://{host}:{port}"),
        }
    }
}
