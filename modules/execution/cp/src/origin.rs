//! Where a file comes from.

use std::io::Read;

use brine_files::copy::write_from;
use brine_files::path::{basename, dirname};
use brine_files::{source, whole};
use brine_sdk::files::{self, Attributes};
use brine_sdk::fileserver::Source;
use brine_sdk::{Result, bail, ensure, http};

use crate::below;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Master(Source<'a>),
    Web { url: &'a str, environment: &'a str },
    Local(&'a str),
}

impl<'a> Origin<'a> {
    pub fn parse(url: &'a str, environment: &'a str) -> Result<Self> {
        Ok(match url.split_once("://") {
            _ if url.starts_with('/') => Self::Local(url),
            Some(("salt", _)) => Self::Master(Source::parse(url, environment)?),
            Some(("http" | "https", _)) => Self::Web { url, environment },
            Some(("file", path)) => Self::Local(path),
            _ => bail!("a source is an absolute path, or a salt://, http(s):// or file:// URL"),
        })
    }

    /// Its name in a folder.
    pub fn name(self) -> String {
        basename(self.path())
    }

    /// Without scheme, credentials and query.
    pub fn path(self) -> &'a str {
        match self {
            Self::Master(Source { path, .. }) | Self::Local(path) => path,
            Self::Web { url, .. } => {
                let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
                let rest = rest.split(['?', '#']).next().unwrap_or(rest);
                let authority = rest.split('/').next().unwrap_or(rest);
                &rest[authority.rfind('@').map_or(0, |at| at + 1)..]
            }
        }
    }

    pub fn text(self) -> Result<String> {
        whole::text(self.open()?, self.path())
    }

    /// Replaces the file `dest` atomically.
    pub fn copy_to(self, dest: &str, makedirs: bool) -> Result<()> {
        if let Self::Master(source) = self {
            let wanted = source.describe()?;
            let has_size = files::metadata(dest).is_ok_and(|found| found.size == wanted.size);
            if has_size && files::sha256(dest).is_ok_and(|found| found == wanted.sha256) {
                return Ok(());
            }
        }
        save(self.open()?, dest, makedirs)
    }

    /// Brings a copy on the minion up to date, and returns its path.
    pub fn cache(self) -> Result<String> {
        match self {
            Self::Master(source) => source.cache(),
            Self::Local(path) => files::metadata(path).map(|_| path.to_owned()),
            Self::Web { url, environment } => {
                let mut name = self.path().to_owned();
                if name.ends_with('/') || !name.contains('/') {
                    name = format!("{}/index", name.trim_end_matches('/'));
                }
                // URLs that differ only in their queries are different files.
                if let Some((_, query)) = url.split_once('?') {
                    name += &format!("-{}", query.replace('/', "%2F"));
                }
                let dest = below(&cache_folder(environment)?, &name)?;
                self.copy_to(&dest, true).map(|()| dest)
            }
        }
    }

    fn open(self) -> Result<Box<dyn Read>> {
        Ok(match self {
            Self::Master(source) => Box::new(source.open()?),
            Self::Local(path) => Box::new(files::open(path)?),
            Self::Web { url, .. } => {
                let response = http::get(url)?;
                let (path, status) = (self.path(), response.status());
                ensure!(status / 100 == 2, "{path}: the server answered with status {status}");
                Box::new(response)
            }
        })
    }
}

/// For files that the host does not cache itself.
pub fn cache_folder(environment: &str) -> Result<String> {
    below(&source::cache_folder("extrn_files")?, environment)
}

pub fn save(content: impl Read, dest: &str, makedirs: bool) -> Result<()> {
    let folder = &dirname(dest);
    if makedirs {
        files::create_dir_all(folder, &Attributes::default())?;
    }
    ensure!(files::exists(folder)?, "there is no folder {folder}; makedirs=True creates it");
    write_from(content, dest, &Attributes::default())
}
