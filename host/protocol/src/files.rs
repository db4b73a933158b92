//! Requests for `salt://` files, which a master and a masterless host answer alike.

use brine_registry::Digest;
use brine_roots::Roots;
use serde::{Deserialize, Serialize};

use crate::link::{CHUNK_BYTES, Response};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileRequest {
    List { environment: String, prefix: String },
    Describe { environment: String, path: String },
    Chunk { environment: String, path: String, offset: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub digest: Digest,
    pub mode: u32,
}

impl FileRequest {
    /// Blocks on the disk.
    pub fn answer_from(self, roots: &Roots) -> Result<Response, brine_roots::FileError> {
        Ok(match self {
            Self::List { environment, prefix } => {
                let listing = roots.list(&environment, &prefix)?;
                Response::Files { files: listing.files, directories: listing.dirs }
            }
            Self::Describe { environment, path } => {
                Response::File(roots.describe(&environment, &path)?.map(|file| FileInfo {
                    size: file.size,
                    digest: Digest(file.sha256),
                    mode: file.mode,
                }))
            }
            Self::Chunk { environment, path, offset } => {
                Response::Chunk(roots.read_at(&environment, &path, offset, CHUNK_BYTES)?.into())
            }
        })
    }
}
