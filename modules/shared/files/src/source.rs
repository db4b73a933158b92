//! A state's `source`: a file on the master, on the minion or on the web.
//!
//! It takes `fileserver:*`, `call:cp.get_url` and `config:cachedir`, and the right to write there.

use std::cell::OnceCell;

use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes, Metadata};
use brine_sdk::fileserver::{self, Description};
use brine_sdk::{Context, Error, ErrorKind, Result, Value, bail, config, ensure};

use crate::checksum::{Checksum, digest};
use crate::path::{basename, child};
use crate::{walk, whole};

/// The arguments that say what to fetch.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A URL, or a list of URLs and `{URL: hash}` of which the first that exists counts.
    pub source: &'a Value,
    /// A digest, or the URL of a file that lists digests.
    pub hash: Option<&'a str>,
    /// The name to look for in that file.
    pub hash_name: Option<&'a str>,
    pub skip_verify: bool,
    pub saltenv: &'a str,
}

pub struct Source<'a> {
    url: &'a str,
    place: Place<'a>,
    /// The master's own digests are trusted, so a file there has none.
    checksum: Option<Checksum>,
}

enum Place<'a> {
    Master(fileserver::Source<'a>, Description),
    Local(&'a str),
    /// With its copy, once it has been downloaded.
    Web(OnceCell<String>),
}

impl<'a> Request<'a> {
    /// For a file that needs no digest.
    pub fn unverified(source: &'a Value, saltenv: &'a str) -> Self {
        Self { source, hash: None, hash_name: None, skip_verify: true, saltenv }
    }

    /// `destination` is one more name to look for in a file of digests.
    pub fn find(&self, destination: &str) -> Result<Source<'a>> {
        let Value::List(candidates) = self.source else {
            return self.open(self.source, destination);
        };
        for candidate in candidates {
            match self.open(candidate, destination) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Ok(source) if candidates.len() > 1 && !source.is_reachable() => {}
                outcome => return outcome,
            }
        }
        bail!("none of the specified sources were found")
    }

    fn open(&self, candidate: &'a Value, destination: &str) -> Result<Source<'a>> {
        let (url, hash) = match candidate.as_map().and_then(|entry| entry.first()) {
            Some((url, hash)) => (url, hash.as_str().or(self.hash)),
            None => (candidate, self.hash),
        };
        let url = url.as_str().with_context(|| format!("a source is text, not {}", url.kind()))?;
        let mut source = Source { url, place: self.locate(url)?, checksum: None };
        match (&source.place, hash.filter(|hash| !hash.is_empty())) {
            _ if self.skip_verify => {}
            (Place::Master(..), _) | (Place::Local(_), None) => {}
            (Place::Web(_), None) => bail!(
                "Unable to verify upstream hash of source file {}, please set source_hash or set skip_verify to True",
                source.shown()
            ),
            (_, Some(hash)) => {
                let checksum = self.checksum(hash, [&basename(destination), &source.file_name()]);
                // Not of the kind `NotFound`, which would pass over this source.
                let problem = |error| Error::msg(format!("source_hash: {error}"));
                source.checksum = Some(checksum.map_err(problem)?);
            }
        }
        Ok(source)
    }

    fn locate(&self, url: &'a str) -> Result<Place<'a>> {
        let missing = |message: String| Err(Error::new(ErrorKind::NotFound, message));
        match url.split_once("://") {
            Some(("salt", _)) => {
                let file = fileserver::Source::parse(url, self.saltenv)?;
                match file.describe() {
                    Err(error) if error.kind() == ErrorKind::NotFound => missing(format!(
                        "Source file {url} not found in saltenv '{}'",
                        file.environment
                    )),
                    description => Ok(Place::Master(file, description?)),
                }
            }
            Some(("http" | "https", _)) => Ok(Place::Web(OnceCell::new())),
            _ => match url.strip_prefix("file://").unwrap_or(url) {
                path if !path.starts_with('/') => {
                    bail!("a source is an absolute path, or a salt://, http(s):// or file:// URL")
                }
                path if files::exists(path)? => Ok(Place::Local(path)),
                path => missing(format!("Local file source {path} does not exist")),
            },
        }
    }

    fn checksum(&self, hash: &str, names: [&str; 2]) -> Result<Checksum> {
        if !hash.starts_with('/') && !hash.contains("://") {
            return Checksum::parse(hash);
        }
        let listing = Request::unverified(&hash.into(), self.saltenv).find("")?.text()?;
        match self.hash_name {
            Some(name) => Checksum::find_in(&listing, &[name]),
            None => Checksum::find_in(&listing, &names),
        }
    }
}

impl Source<'_> {
    /// The URL without a password, and without the query of a web address, which may hold a token.
    pub fn shown(&self) -> String {
        let (Place::Web(_), Some((scheme, rest))) = (&self.place, self.url.split_once("://"))
        else {
            return self.url.to_owned();
        };
        let rest = rest.split(['?', '#']).next().unwrap_or(rest);
        match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
            Some(at) => format!("{scheme}://<redacted>{}", &rest[at..]),
            None => format!("{scheme}://{rest}"),
        }
    }

    pub fn file_name(&self) -> String {
        basename(self.url.split(['?', '#']).next().unwrap_or(self.url))
    }

    /// Where it is on the master, if it is there.
    pub fn served(&self) -> Option<fileserver::Source<'_>> {
        match self.place {
            Place::Master(file, _) => Some(file),
            _ => None,
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.place, Place::Local(_))
    }

    pub fn mode(&self) -> Result<Option<u32>> {
        Ok(match &self.place {
            Place::Master(_, description) => Some(description.mode & 0o7777),
            Place::Local(path) => Some(files::metadata(path)?.mode),
            Place::Web(_) => None,
        })
    }

    /// Whether the file `found` at `path` has this content. A known digest saves fetching it.
    pub fn is_content_of(&self, path: &str, found: &Metadata) -> Result<bool> {
        match (&self.place, &self.checksum) {
            (Place::Master(_, file), _) => {
                Ok(file.size == found.size && file.sha256 == files::sha256(path)?)
            }
            (_, Some(checksum)) => checksum.fits(path),
            (_, None) => Ok(files::sha256(&self.fetch()?)? == files::sha256(path)?),
        }
    }

    /// The path of a verified copy on the minion.
    pub fn fetch(&self) -> Result<String> {
        let path = self.fetch_unverified()?;
        if let Some(Checksum { algorithm, digits }) = &self.checksum {
            let (actual, shown) = (digest(&path, algorithm)?, self.shown());
            ensure!(
                actual == *digits,
                "Specified {algorithm} checksum for {shown} ({digits}) does not match actual checksum ({actual})"
            );
        }
        Ok(path)
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self.place {
            Place::Master(file, _) => whole::bytes(file.open()?, self.url),
            _ => whole::file(&self.fetch()?),
        }
    }

    pub fn text(&self) -> Result<String> {
        let text = String::from_utf8(self.bytes()?).ok();
        text.with_context(|| format!("{} is not UTF-8 text", self.shown()))
    }

    /// Removes what was downloaded.
    pub fn discard(&self) -> Result<()> {
        match &self.place {
            Place::Web(copy) => copy.get().map_or(Ok(()), |path| files::remove(path)),
            _ => Ok(()),
        }
    }

    fn is_reachable(&self) -> bool {
        !matches!(self.place, Place::Web(_)) || self.fetch_unverified().is_ok()
    }

    fn fetch_unverified(&self) -> Result<String> {
        match &self.place {
            Place::Master(file, _) => file.cache(),
            Place::Local(path) => Ok((*path).to_owned()),
            Place::Web(copy) => {
                let path = copy.get().cloned().map_or_else(|| self.download(), Ok)?;
                Ok(copy.get_or_init(|| path).clone())
            }
        }
    }

    /// A file with a digest is kept under that, and is downloaded once.
    fn download(&self) -> Result<String> {
        let mut call = Call::new("cp.get_url").arg(self.url);
        if let Some(checksum) = &self.checksum {
            let path = child(&cache_folder("by_digest")?, &checksum.digits);
            if walk::probe(&path, false)?.is_some() && checksum.fits(&path)? {
                return Ok(path);
            }
            call = call.arg(path);
        }
        call.run().with_context(|| format!("Failed to cache {}", self.shown()))
    }
}

/// A private folder in the minion's cache.
pub fn cache_folder(name: &str) -> Result<String> {
    let root: String = config::get("cachedir")?.context("the minion has no cachedir")?;
    let folder = child(&root, name);
    files::create_dir_all(&folder, &Attributes::with_mode(0o700)).map(|()| folder)
}
