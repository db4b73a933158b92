//! Appending to a file, and replacing one so that readers see all of the old or all of the new.

use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;

use cap_std::fs::{Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use nix::errno::Errno;
use nix::unistd::fchown;
use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};

use super::place::{Ownership, Place, refuse_all_but_files};
use crate::HostError;
use crate::capabilities::Result;

/// Linux's own limit, on one value and on the list of names.
const MAX_XATTR_BYTES: usize = 64 << 10;

const FINISHED: &str = "the replacement has been committed already, or has failed";

pub struct Writer {
    place: Place,
    file: File,
    state: State,
}

enum State {
    Appending,
    Replacing {
        /// The new content's name beside the old; `None` where no file can be made there.
        draft: Option<String>,
        wanted: Ownership,
    },
    Finished,
}

impl Writer {
    pub fn append(place: Place) -> Result<Self> {
        let file = place.with(|at| at.open_file(OpenOptions::new().append(true).create(true)))?;
        let state = State::Appending;
        Ok(Self { place, file, state })
    }

    pub fn replace(place: Place, wanted: Ownership) -> Result<Self> {
        let (file, draft) = place.with(|place| create_draft(place, wanted))?;
        let state = State::Replacing { draft, wanted };
        Ok(Self { place, file, state })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if matches!(self.state, State::Finished) {
            return Err(HostError::invalid(FINISHED));
        }
        let written = self.place.with(|_| (&self.file).write_all(bytes));
        written.inspect_err(|_| self.finish_replacement())
    }

    pub fn commit(&mut self) -> Result<()> {
        let committed = self.place.with(|_| match &self.state {
            State::Appending => sync(&self.file),
            State::Replacing { draft, wanted } => self.put_in_place(draft.as_deref(), *wanted),
            State::Finished => Err(io::Error::other(FINISHED)),
        });
        self.finish_replacement();
        committed
    }

    fn put_in_place(&self, draft: Option<&str>, wanted: Ownership) -> io::Result<()> {
        let Some(draft) = draft else {
            return self.overwrite(wanted);
        };
        let old = self.place.metadata().ok().filter(Metadata::is_file);
        match self.rename(draft, wanted, old.as_ref()) {
            // A mount point, or a file that we may write but not give to its owner.
            Err(error) if old.is_some() && is_out_of_reach(&error) => self.overwrite(wanted),
            outcome => outcome,
        }
    }

    fn rename(&self, draft: &str, wanted: Ownership, old: Option<&Metadata>) -> io::Result<()> {
        let uid = wanted.uid.or(old.map(|old| old.uid().into()));
        let gid = wanted.gid.or(old.map(|old| old.gid().into()));
        fchown(&self.file, uid, gid)?;
        if let Ok(old) = self.place.open_to_read() {
            copy_extended_attributes(&old, &self.file);
        }
        if let Some(mode) = wanted.mode.or(old.map(|old| old.mode() & 0o7777)) {
            self.file.set_permissions(Permissions::from_mode(mode))?;
        }
        sync(&self.file)?;
        let folder = &self.place.folder;
        folder.rename(draft, folder, &self.place.name)?;
        // A folder that may be written but not listed cannot be synced.
        (folder.open(".")).map_or(Ok(()), |folder| sync(&folder.into_std()))
    }

    /// Not atomic, but nothing is touched until the new content is complete.
    fn overwrite(&self, wanted: Ownership) -> io::Result<()> {
        self.place.set_ownership(wanted)?;
        let target = (self.place).open_file(OpenOptions::new().write(true).truncate(true))?;
        (&self.file).rewind()?;
        // Through `dyn`, the copy is plain writes, which is all that /proc and /sys accept.
        io::copy(&mut &self.file, &mut &target as &mut dyn Write)?;
        sync(&target)
    }

    /// Removes the draft, unless it has been renamed.
    fn finish_replacement(&mut self) {
        if let State::Replacing { draft, .. } = &self.state {
            if let Some(draft) = draft {
                self.place.folder.remove_file(draft).ok();
            }
            self.state = State::Finished;
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.finish_replacement();
    }
}

fn create_draft(place: &Place, wanted: Ownership) -> io::Result<(File, Option<String>)> {
    let elsewhere = || Ok((tempfile::tempfile()?, None));
    let old = place.metadata().ok();
    if let Some(old) = &old {
        refuse_all_but_files(old)?;
        if !old.is_file() {
            return elsewhere();
        }
    }
    let name = format!(".brine-{:016x}", fastrand::u64(..));
    // Private until its mode is set; a new file with no mode of its own follows the umask.
    let has_own_mode = old.is_some() || wanted.mode.is_some();
    let mut options = OpenOptions::new();
    options.read(true).write(true).create_new(true);
    options.mode(if has_own_mode { 0o600 } else { 0o666 });
    match place.folder.open_with(&name, &options) {
        Ok(file) => Ok((file.into_std(), Some(name))),
        Err(error) if old.is_some() && is_out_of_reach(&error) => elsewhere(),
        Err(error) => Err(error),
    }
}

/// A full or failing disk is not among these: writing in place could then lose the old content.
fn is_out_of_reach(error: &io::Error) -> bool {
    use Errno::*;
    let errno = error.raw_os_error().map(Errno::from_raw);
    matches!(errno, Some(EACCES | EPERM | EROFS | EBUSY | EXDEV | ENOENT))
}

/// Keeps ACLs and security labels, as far as the system lets us.
fn copy_extended_attributes(old: &File, new: &File) {
    // These vouch for the old content.
    const LEFT_OUT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];
    let (mut names, mut value) = (vec![0; MAX_XATTR_BYTES], vec![0; MAX_XATTR_BYTES]);
    let length = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0) {
        if !LEFT_OUT.contains(&name)
            && let Ok(length) = fgetxattr(old, name, &mut value[..])
        {
            fsetxattr(new, name, &value[..length], XattrFlags::empty()).ok();
        }
    }
}

fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // Devices and /proc have nothing to sync.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        outcome => outcome,
    }
}
