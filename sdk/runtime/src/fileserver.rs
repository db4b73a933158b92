//! The files behind `salt://`, under `fileserver:` rules.

use crate::files::{self, Reader};
use crate::host::{decode, fileserver};
use crate::{Error, ErrorKind, Map, Result};

pub use fileserver::{Description, Listing};

pub const DEFAULT_ENVIRONMENT: &str = "base";

pub fn read(url: &str) -> Result<Vec<u8>> {
    Source::parse(url, DEFAULT_ENVIRONMENT)?.read()
}

pub fn read_to_string(url: &str) -> Result<String> {
    files::text(read(url)?, url)
}

/// All that is below `prefix`, which has no `salt://` before it and may be empty.
pub fn list(environment: &str, prefix: &str) -> Result<Listing> {
    Ok(fileserver::list_files(environment, prefix)?)
}

/// The server's `environments`, and its options that shape state trees.
pub fn settings() -> Result<Map> {
    Ok(decode(&fileserver::settings()?)?)
}

/// A file on the master.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source<'a> {
    pub environment: &'a str,
    pub path: &'a str,
}

impl<'a> Source<'a> {
    /// Reads `salt://path`, which is in `environment`, or `salt://path?saltenv=another`.
    pub fn parse(url: &'a str, environment: &'a str) -> Result<Self> {
        let problem = || Error::new(ErrorKind::Invalid, format!("'{url}' is no salt:// URL"));
        let rest = url.strip_prefix("salt://").ok_or_else(problem)?;
        let (path, environment) = rest.split_once("?saltenv=").unwrap_or((rest, environment));
        let path = path.trim_start_matches('/');
        Ok(Self { environment, path })
    }

    pub fn describe(self) -> Result<Description> {
        Ok(fileserver::describe(self.environment, self.path)?)
    }

    pub fn open(self) -> Result<Reader> {
        Ok(Reader(fileserver::open(self.environment, self.path)?))
    }

    pub fn read(self) -> Result<Vec<u8>> {
        self.open()?.bytes()
    }

    /// Brings the minion's cached copy up to date, and returns where it is.
    pub fn cache(self) -> Result<String> {
        Ok(fileserver::cache(self.environment, self.path)?)
    }
}
