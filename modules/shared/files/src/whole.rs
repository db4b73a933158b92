//! Reading all of a file, or of a download, into memory.

use std::io::Read;

use brine_sdk::{Context, Error, ErrorKind, Result, files};

pub const MAX_BYTES: usize = 32 << 20;

pub fn file(path: &str) -> Result<Vec<u8>> {
    bytes(files::open(path)?, path)
}

/// `name` is what an error calls the source.
pub fn bytes(source: impl Read, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        let message = format!("{name} is larger than {} MiB", MAX_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(bytes)
}

pub fn text(source: impl Read, name: &str) -> Result<String> {
    let text = String::from_utf8(bytes(source, name)?).ok();
    text.with_context(|| format!("{name} is not UTF-8 text"))
}
