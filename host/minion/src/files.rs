//! `salt://` files, fetched in chunks and cached by their hash.
//!
//! This runs on the guest's thread, where blocking holds up only the job itself.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use brine_config::MinionConfig;
use brine_engine::Listing;
use brine_model::private;
use brine_protocol::link::{FileInfo, FileRequest, Request, Response};
use brine_registry::Digest;
use brine_value::{Map, from_value};
use futures::TryStreamExt;

use crate::source::{Source, SourceError};

pub struct FileCache {
    folder: PathBuf,
    limit_bytes: u64,
}

impl FileCache {
    pub fn new(config: &MinionConfig) -> Self {
        Self {
            folder: config.common.folders.cache.join("by-hash"),
            limit_bytes: config.file_cache_bytes,
        }
    }

    pub async fn settings(source: &dyn Source) -> Result<Map> {
        match source.ask(Request::FileSettings).await? {
            Response::Value(settings) => Ok(from_value(settings.unpack()?)?),
            _ => Err(SourceError::Unexpected.into()),
        }
    }

    pub async fn list(source: &dyn Source, environment: String, prefix: String) -> Result<Listing> {
        match source.ask(Request::Files(FileRequest::List { environment, prefix })).await? {
            Response::Files { files, directories } => Ok(Listing { files, directories }),
            _ => Err(SourceError::Unexpected.into()),
        }
    }

    pub async fn describe(
        source: &dyn Source,
        environment: &str,
        path: &str,
    ) -> Result<Option<FileInfo>> {
        let request =
            FileRequest::Describe { environment: environment.to_owned(), path: path.to_owned() };
        match source.ask(Request::Files(request)).await? {
            Response::File(found) => Ok(found),
            _ => Err(SourceError::Unexpected.into()),
        }
    }

    /// Where a copy with exactly the described content is.
    pub async fn fetch(
        &self,
        source: &(dyn Source + 'static),
        environment: &str,
        path: &str,
        file: FileInfo,
    ) -> Result<PathBuf> {
        let name = file.digest.to_hex();
        let cached = self.folder.join(&name);
        if has_digest(&cached, file.digest) {
            // Marks it as recently used.
            File::open(&cached)?.set_modified(SystemTime::now())?;
            return Ok(cached);
        }
        let limit = self.limit_bytes;
        ensure!(
            file.size <= limit,
            "salt://{path} is larger than `file_cache_mb` ({} MB)",
            limit >> 20
        );
        private::create_dir(&self.folder)?;
        private::trim(&self.folder, limit - file.size, |_| false)?;

        let mut partial = private::partial_in(&self.folder)?;
        let request = |offset| {
            Request::Files(FileRequest::Chunk {
                environment: environment.to_owned(),
                path: path.to_owned(),
                offset,
            })
        };
        let mut chunks = pin!(source.chunks(file.size, request));
        while let Some(chunk) = chunks.try_next().await? {
            partial.write_all(&chunk)?;
        }
        ensure!(
            has_digest(partial.path(), file.digest),
            "salt://{path} changed while it was fetched; try again"
        );
        partial.persist(&cached)?;
        Ok(cached)
    }
}

fn has_digest(path: &Path, digest: Digest) -> bool {
    File::open(path).and_then(Digest::of_reader).is_ok_and(|found| found == digest)
}
