//! References: `[oci://]host[:port]/repository[:tag][@sha256:digest]`.

use std::fmt::{self, Display, Formatter};

use brine_registry::Digest;
use url::{Host, Url};

use crate::Error;

const MAX_REPOSITORY_BYTES: usize = 255;
const MAX_TAG_BYTES: usize = 128;

/// Every part is safe in a URL's path.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    registry: String,
    repository: String,
    tag: Option<String>,
    pin: Option<Digest>,
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.strip_prefix("oci://").unwrap_or(text);
        require(!text.contains("://"), "only oci:// may come before it")?;
        let (registry, path) = text.split_once('/').unwrap_or_default();
        require(!registry.contains('@'), "a login is given apart from it")?;
        require(is_registry(registry), "it starts with no registry's name")?;

        let (path, pin) = split(path, '@');
        let digest = |pin: &str| pin.parse().ok().filter(|_| pin.starts_with("sha256:"));
        let no_digest = || Error::Reference("its pin is not sha256: and 64 hex digits");
        let pin = pin.map(|pin| digest(pin).ok_or_else(no_digest)).transpose()?;

        let (repository, tag) = split(path, ':');
        require(
            repository.len() <= MAX_REPOSITORY_BYTES && repository.split('/').all(is_step),
            "a repository is up to 255 lower-case letters and digits, joined by dots, _, - and /",
        )?;
        require(
            tag.is_none_or(is_tag),
            "a tag is up to 128 letters, digits, _, dots and -, and starts with no dot or -",
        )?;
        Ok(Self {
            registry: registry.to_owned(),
            repository: repository.to_owned(),
            tag: tag.map(str::to_owned),
            pin,
        })
    }

    pub fn to_push(&self, version: &str) -> Result<Self, Error> {
        require(self.pin.is_none(), "a push takes a tag, not a digest")?;
        // No tag can hold a plus sign.
        let tag = (self.tag.clone()).unwrap_or_else(|| version.replace('+', "_"));
        require(is_tag(&tag), "the module's version is no tag: give one")?;
        Ok(Self { tag: Some(tag), ..self.clone() })
    }

    pub fn repository(&self) -> &str {
        &self.repository
    }

    pub fn pin(&self) -> Option<Digest> {
        self.pin
    }

    /// What to ask for the manifest by.
    pub fn selector(&self) -> String {
        let pin = self.pin.map(|pin| pin.to_string());
        pin.or(self.tag.clone()).unwrap_or("latest".to_owned())
    }

    /// Where the repository's part of the API starts.
    pub fn url(&self, plain_http: bool) -> Result<Url, Error> {
        let scheme = if plain_http { "http" } else { "https" };
        let host = match self.registry.as_str() {
            "docker.io" => "registry-1.docker.io",
            other => other,
        };
        Url::parse(&format!("{scheme}://{host}/v2/{}/", self.repository))
            .map_err(|_| Error::Reference("its registry's name or port is malformed"))
    }

    pub fn is_loopback(&self) -> bool {
        self.url(true).is_ok_and(|url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        })
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        self.pin.map_or(Ok(()), |pin| write!(f, "@{pin}"))
    }
}

fn require(condition: bool, problem: &'static str) -> Result<(), Error> {
    condition.then_some(()).ok_or(Error::Reference(problem))
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    let parts = text.split_once(separator);
    parts.map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// As with Docker, `team/app` names no registry. Unlike Docker, Brine assumes none.
fn is_registry(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-.:[]".contains(c);
    let is_qualified = name == "localhost" || name.contains(['.', ':']);
    is_qualified && !name.starts_with('.') && name.chars().all(allowed)
}

fn is_step(step: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let joins = |run: &str| matches!(run, "." | "_" | "__") || run.chars().all(|c| c == '-');
    step.starts_with(is_plain) && step.ends_with(is_plain) && step.split(is_plain).all(joins)
}

fn is_tag(tag: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=MAX_TAG_BYTES).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.chars().all(allowed)
}
