//! A folder of components, each named by its digest.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use brine_model::private;

use crate::{Digest, MAX_MODULE_BYTES};

#[derive(Clone)]
pub struct Blobs {
    folder: PathBuf,
}

impl Blobs {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        private::create_dir(&folder)?;
        Ok(Self { folder })
    }

    /// Stores the bytes, also over a damaged copy.
    pub fn put(&self, bytes: &[u8]) -> io::Result<()> {
        let digest = Digest::of(bytes);
        match self.get(digest) {
            Some(_) => Ok(()),
            None => private::write(&self.path(digest), bytes),
        }
    }

    /// `None` if it is absent or damaged.
    pub fn get(&self, digest: Digest) -> Option<Vec<u8>> {
        let bytes = self.read_at(digest, 0, MAX_MODULE_BYTES).ok()?;
        (Digest::of(&bytes) == digest).then_some(bytes)
    }

    /// Unchecked: whoever assembles the pieces checks the whole.
    pub fn read_at(&self, digest: Digest, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut file = File::open(self.path(digest))?;
        file.seek(SeekFrom::Start(offset))?;
        let length = file.metadata()?.len().saturating_sub(offset).min(length as u64);
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Removes what is not `needed`, oldest first, until the folder fits in `limit` bytes.
    /// Returns the bytes freed.
    pub fn trim(&self, limit: u64, needed: impl Fn(Digest) -> bool) -> io::Result<u64> {
        private::trim(&self.folder, limit, |name| name.parse().is_ok_and(&needed))
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(digest.to_hex())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_blob_is_private_and_a_damaged_one_is_replaced() {
        let scratch = tempfile::tempdir().unwrap();
        let (blobs, digest) = (Blobs::open(scratch.path().join("new")).unwrap(), Digest::of(b"a"));
        std::fs::write(blobs.path(digest), "damaged").unwrap();
        assert_eq!(blobs.get(digest), None);
        blobs.put(b"a").unwrap();
        assert_eq!(blobs.get(digest).unwrap(), b"a");
        let mode = |path: &PathBuf| path.metadata().unwrap().mode() & 0o777;
        assert_eq!([&blobs.folder, &blobs.path(digest)].map(mode), [0o700, 0o600]);
    }
}
