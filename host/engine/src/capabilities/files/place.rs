//! A checked path, pinned down: an open folder, and one name in it.
//!
//! Links were resolved before the check. Nothing here follows one, so swapping a link in afterwards
//! makes the operation fail and cannot send it elsewhere.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, FileTypeExt, Metadata, OpenOptions, OpenOptionsExt};
use nix::errno::Errno;
use nix::fcntl::AtFlags;
use nix::libc::{O_NOCTTY, O_NONBLOCK};
use nix::sys::stat::{FchmodatFlags, Mode, fchmod, fchmodat};
use nix::unistd::{Gid, Uid, fchownat};

use crate::HostError;
use crate::bindings::brine::files::files::Attributes;
use crate::cancel::Cancellation;
use crate::capabilities::{Result, accounts};

/// Each level holds descriptors and stack.
const MAX_REMOVAL_DEPTH: usize = 256;

pub struct Place {
    /// The path as the module wrote it, for messages.
    pub shown: String,
    pub folder: Dir,
    pub name: OsString,
}

/// Mode and owners. What is `None` stays as it is.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ownership {
    pub mode: Option<u32>,
    pub uid: Option<Uid>,
    pub gid: Option<Gid>,
}

pub fn open_folder(path: &Path) -> io::Result<Dir> {
    let root = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    let mut steps = path.components().skip(1);
    steps.try_fold(root, |folder, step| folder.open_dir_nofollow(step))
}

impl Place {
    pub(super) fn open(shown: &str, path: &Path) -> io::Result<Self> {
        Ok(Self {
            shown: shown.to_owned(),
            folder: open_folder(path.parent().unwrap_or(path))?,
            name: path.file_name().unwrap_or(".".as_ref()).to_owned(),
        })
    }

    /// Runs `work`, and names the path in its error.
    pub fn with<T>(&self, work: impl FnOnce(&Self) -> io::Result<T>) -> Result<T> {
        work(self).map_err(|error| HostError::io(&self.shown, error))
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.folder.symlink_metadata(&self.name)
    }

    pub fn open_to_read(&self) -> io::Result<File> {
        self.open_file(OpenOptions::new().read(true))
    }

    pub fn open_file(&self, options: &mut OpenOptions) -> io::Result<File> {
        if let Ok(metadata) = self.metadata() {
            refuse_all_but_files(&metadata)?;
        }
        // A device, or a FIFO that was swapped in, must not block the thread.
        options.custom_flags(O_NONBLOCK | O_NOCTTY);
        let options = options.follow(FollowSymlinks::No);
        Ok(self.folder.open_with(&self.name, options)?.into_std())
    }

    pub fn set_ownership(&self, wanted: Ownership) -> io::Result<()> {
        let (folder, name) = (&self.folder, self.name.as_os_str());
        // Owners first, since changing them clears the setuid bit.
        if wanted.uid.is_some() || wanted.gid.is_some() {
            fchownat(folder, name, wanted.uid, wanted.gid, AtFlags::AT_SYMLINK_NOFOLLOW)?;
        }
        let Some(mode) = wanted.mode.map(Mode::from_bits_truncate) else {
            return Ok(());
        };
        match fchmodat(folder, name, mode, FchmodatFlags::NoFollowSymlink) {
            // A link has no mode of its own.
            Err(Errno::EOPNOTSUPP) if self.metadata()?.is_symlink() => Ok(()),
            // glibc before 2.32 has no such flag.
            Err(Errno::EOPNOTSUPP) => {
                let mut options = OpenOptions::new();
                options.read(true).custom_flags(O_NONBLOCK | O_NOCTTY);
                let file = folder.open_with(name, options.follow(FollowSymlinks::No))?;
                Ok(fchmod(file, mode)?)
            }
            outcome => Ok(outcome?),
        }
    }

    pub fn remove(&self, recursive: bool, cancellation: &Cancellation) -> io::Result<()> {
        match self.metadata()?.is_dir() {
            _ if self.name == "." => Err(invalid("the root folder cannot be removed")),
            true if recursive => {
                remove_tree(&self.folder, &self.name, MAX_REMOVAL_DEPTH, cancellation)
            }
            true => self.folder.remove_dir(&self.name),
            false => self.folder.remove_file(&self.name),
        }
    }
}

/// Devices pass as files.
pub fn refuse_all_but_files(metadata: &Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_dir() => Err(invalid("it is a folder, not a file")),
        kind if kind.is_fifo() => Err(invalid("it is a FIFO, not a file")),
        kind if kind.is_socket() => Err(invalid("it is a socket, not a file")),
        kind if kind.is_symlink() => Err(invalid("it is a link that is not safe to follow")),
        _ => Ok(()),
    }
}

/// Unlike cap-std's, this has a bounded depth and can be cancelled.
fn remove_tree(
    parent: &Dir,
    name: &OsStr,
    depth_left: usize,
    cancellation: &Cancellation,
) -> io::Result<()> {
    let too_deep = || invalid(&format!("it is more than {MAX_REMOVAL_DEPTH} folders deep"));
    let depth_left = depth_left.checked_sub(1).ok_or_else(too_deep)?;
    let folder = parent.open_dir_nofollow(name)?;
    for entry in folder.entries()? {
        cancellation.check().map_err(io::Error::other)?;
        let name = entry?.file_name();
        match folder.symlink_metadata(&name)?.is_dir() {
            true => remove_tree(&folder, &name, depth_left, cancellation)?,
            false => folder.remove_file(&name)?,
        }
    }
    parent.remove_dir(name)
}

fn invalid(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem)
}

impl TryFrom<Attributes> for Ownership {
    type Error = HostError;

    fn try_from(Attributes { mode, user, group }: Attributes) -> Result<Self> {
        if let Some(mode) = mode.filter(|mode| *mode > 0o7777) {
            return Err(HostError::invalid(format_args!("{mode:o} is no file mode")));
        }
        Ok(Self {
            mode,
            uid: user.as_deref().map(accounts::uid).transpose()?,
            gid: group.as_deref().map(accounts::gid).transpose()?,
        })
    }
}
