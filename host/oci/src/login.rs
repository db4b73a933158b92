//! Answering a registry's challenge, with a password (Basic) or a token fetched for it (Bearer).

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use ureq::http::Method;
use url::Url;

use crate::error::Error;
use crate::transport::{Authorization, Request, Response, Transport, origin};
use crate::{Options, Reference};

const MAX_TOKEN_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub enum Purpose {
    Pull,
    Push,
}

pub struct Login {
    /// The `Authorization` header for the user's password.
    basic: Option<String>,
    scope: String,
}

#[derive(Debug, PartialEq)]
pub struct Challenge {
    /// In lower case, like the parameters' names.
    pub scheme: String,
    pub parameters: Vec<(String, String)>,
}

/// Services use either name, or both.
#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl Login {
    pub fn new(reference: &Reference, options: &Options, purpose: Purpose) -> Self {
        let basic = options.credentials.as_ref().map(|(user, password)| {
            let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
            format!("Basic {pair}")
        });
        let actions = match purpose {
            Purpose::Pull => "pull",
            Purpose::Push => "pull,push",
        };
        let scope = format!("repository:{}:{actions}", reference.repository());
        Self { basic, scope }
    }

    /// `refusal` must be the registry's own, since the password goes to the service that it names.
    pub fn answer(
        &self,
        refusal: &Response,
        transport: &Transport,
    ) -> Result<Authorization, Error> {
        let headers = refusal.headers("www-authenticate");
        let offered: Vec<_> = headers.flat_map(challenges).collect();
        let find = |scheme| offered.iter().find(|offer| offer.scheme == scheme);
        let header = match (find("bearer"), find("basic")) {
            (Some(challenge), _) => format!("Bearer {}", self.token(challenge, transport)?),
            (_, Some(_)) => (self.basic.clone()).ok_or_else(|| self.failure(&refusal.url))?,
            _ => return Err(protocol("offers neither a Basic nor a Bearer login")),
        };
        let origin = refusal.url.origin();
        Ok(Authorization { origin, header })
    }

    pub fn failure(&self, server: &Url) -> Error {
        match self.basic {
            Some(_) => Error::LoginRefused(origin(server)),
            None => Error::LoginNeeded(origin(server)),
        }
    }

    fn token(&self, challenge: &Challenge, transport: &Transport) -> Result<String, Error> {
        let realm = challenge.parameter("realm").map(Url::parse);
        let Some(Ok(mut url)) = realm else {
            return Err(protocol("names no service to get a token from"));
        };
        let service = challenge.parameter("service");
        url.query_pairs_mut()
            .extend_pairs(service.map(|service| ("service", service)))
            .append_pair("scope", &self.scope);
        let login = self.basic.clone().map(|header| Authorization { origin: url.origin(), header });
        let response = transport.send(&Request::new(Method::GET, url), login.as_ref())?;
        let too_large = Error::TooLarge { what: "the login's token", limit: MAX_TOKEN_BYTES };
        let json = match response.status() {
            200 => response.read(MAX_TOKEN_BYTES)?.ok_or(too_large)?,
            401 | 403 => return Err(self.failure(&response.url)),
            _ => return Err(crate::client::refused("the login", response)),
        };
        let is_token =
            |text: &String| !text.is_empty() && text.bytes().all(|b| b.is_ascii_graphic());
        let grant = serde_json::from_slice::<Grant>(&json).ok();
        (grant.and_then(|grant| grant.token.filter(is_token).or(grant.access_token)))
            .filter(is_token)
            .ok_or_else(|| protocol("has a login service that gave no token"))
    }
}

impl Challenge {
    fn parameter(&self, name: &str) -> Option<&str> {
        let (_, value) = self.parameters.iter().find(|(key, _)| key == name)?;
        Some(value)
    }
}

/// Reads a `WWW-Authenticate` header, in which commas part both challenges and their parameters.
pub fn challenges(header: &str) -> Vec<Challenge> {
    let mut found: Vec<Challenge> = Vec::new();
    for item in unquoted_items(header) {
        let (head, value) = item.split_once('=').unzip();
        let mut words = (head.unwrap_or(&item).split_whitespace()).map(str::to_ascii_lowercase);
        let name = value.and_then(|_| words.next_back());
        found.extend(words.next().map(|scheme| Challenge { scheme, parameters: Vec::new() }));
        if let (Some(challenge), Some(name), Some(value)) = (found.last_mut(), name, value) {
            challenge.parameters.push((name, value.trim().to_owned()));
        }
    }
    found
}

fn unquoted_items(header: &str) -> Vec<String> {
    let (mut items, mut item) = (Vec::new(), String::new());
    let (mut characters, mut quoted) = (header.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '\\' if quoted => item.extend(characters.next()),
            ',' if !quoted => items.push(std::mem::take(&mut item)),
            other => item.push(other),
        }
    }
    items.push(item);
    items
}

fn protocol(problem: &str) -> Error {
    Error::Protocol(problem.to_owned())
}
