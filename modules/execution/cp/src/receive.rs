//! The minion's end of `brine cp`: pieces gather in a hidden file, which then takes its place.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

use brine_files::path::{dirname, real};
use brine_files::permissions::{owners_of, with_mode};
use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::{ErrorKind, Map, Result, Value, bail, ensure, function, grains, map};

use crate::{below, means_folder};

/// Receive one piece of a file. `brine cp` calls this, with the pieces in order.
#[function]
pub fn recv_part(
    dest: &str,
    name: &str,
    transfer: &str,
    offset: u64,
    #[sensitive] data: Value,
    last: bool,
    mode: u32,
    relative: bool,
) -> Result<Map> {
    let is_id = transfer.len() == 32 && transfer.bytes().all(|digit| digit.is_ascii_hexdigit());
    ensure!(is_id, "transfer must be 32 hex digits");
    ensure!(dest.starts_with('/'), "the destination must be an absolute path");
    ensure!(relative || !name.contains('/'), "'{name}' is no name for a file");
    let data = match data {
        Value::Bytes(bytes) => bytes,
        Value::Str(text) => text.into_bytes(),
        other => bail!("data must be bytes, not {}", other.kind()),
    };
    let in_folder = relative || means_folder(dest)?;
    let path = if in_folder { below(dest, name)? } else { dest.to_owned() };
    if in_folder && offset == 0 {
        files::create_dir_all(&dirname(&path), &Attributes::default())?;
    }

    // The host judges in the first of these whether the links are safe to follow.
    let (old, file) = (existing_file(&path)?, real(&path)?);
    let partial = below(&dirname(&file), &partial_name(transfer)?)?;
    let mut outcome = gather(&partial, offset, &data, last);
    if last {
        outcome = outcome.and_then(|()| put_in_place(&partial, &file, old, mode));
    }
    if let Err(error) = outcome {
        // The first failure is the one to report.
        files::remove(&partial).ok();
        bail!("cannot receive {path}: {error}");
    }
    Ok(map! { path => true })
}

/// Minions may share a folder, as over NFS, so each has its own. An id can be too long for a name.
fn partial_name(transfer: &str) -> Result<String> {
    let mut minion = DefaultHasher::new();
    grains::get::<String>("id")?.hash(&mut minion);
    Ok(format!(".brine-{transfer}-{:x}.part", minion.finish()))
}

fn existing_file(path: &str) -> Result<Option<Metadata>> {
    let found = match files::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    ensure!(found.kind == FileKind::File, "{path} exists, and is no regular file");
    Ok(Some(found))
}

fn gather(partial: &str, offset: u64, data: &[u8], last: bool) -> Result<()> {
    if offset == 0 {
        return files::write_with(partial, data, &Attributes::with_mode(0o600));
    }
    let held = files::link_metadata(partial).map_or(0, |found| found.size);
    ensure!(held == offset, "a piece starts at byte {offset}, but {held} bytes have arrived");
    let mut writer = files::append(partial)?;
    writer.write_all(data)?;
    // One sync at the end covers every piece.
    if last { writer.commit() } else { Ok(()) }
}

fn put_in_place(partial: &str, file: &str, old: Option<Metadata>, mode: u32) -> Result<()> {
    let attributes = match old {
        Some(old) => with_mode(&owners_of(&old), Some(old.mode)),
        None => Attributes::with_mode(mode & 0o7777),
    };
    files::set_link_attributes(partial, &attributes)?;
    files::rename(partial, file)
}
