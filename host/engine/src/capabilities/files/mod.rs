//! Files. A path is resolved, checked, and then reached without following any link.

mod grants;
mod place;
mod resolve;
mod writer;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use brine_registry::Digest;
use cap_fs_ext::DirExt;
use cap_std::fs::{DirBuilder, DirBuilderExt, FileType, FileTypeExt, MetadataExt};
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{Mode, UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::{Group, User};
use wasmtime::component::Resource;

pub use grants::Grants;
pub use writer::Writer;

use super::{Result, Sandbox, read_chunk};
use crate::HostError;
use crate::bindings::brine::files::files::{
    Attributes, Entry, FileKind, Host, HostReader, HostWriter, Metadata, Usage,
};
use crate::cancel::Cancellation;
use crate::memory::megabytes;
use grants::Need;
use place::{Ownership, Place};
use resolve::LastLink::{self, Follow, Keep};

pub struct Reader {
    pub(super) name: String,
    pub(super) file: File,
}

impl Host for Sandbox {
    fn open(&mut self, path: String) -> Result<Resource<Reader>> {
        let place = self.place(&path, Need::Read, Follow)?;
        let file = place.with(Place::open_to_read)?;
        Ok(self.resources.push(Reader { name: path, file })?)
    }

    fn replace(&mut self, path: String, attributes: Attributes) -> Result<Resource<Writer>> {
        let place = self.place(&path, Need::Write, Follow)?;
        let writer = Writer::replace(place, attributes.try_into()?)?;
        Ok(self.resources.push(writer)?)
    }

    fn append(&mut self, path: String) -> Result<Resource<Writer>> {
        let writer = Writer::append(self.place(&path, Need::Write, Follow)?)?;
        Ok(self.resources.push(writer)?)
    }

    fn stat(&mut self, path: String, follow_link: bool) -> Result<Metadata> {
        let place = self.place(&path, Need::Read, last_link(follow_link))?;
        Ok(describe(&place.with(Place::metadata)?))
    }

    fn list_directory(&mut self, path: String) -> Result<Vec<Entry>> {
        let place = self.place(&path, Need::Read, Follow)?;
        place.with(|place| list(place, self.limits.output_mb))
    }

    fn create_directory(&mut self, path: String, attributes: Attributes) -> Result<()> {
        let place = self.place(&path, Need::Write, Keep)?;
        let wanted = Ownership::try_from(attributes)?;
        place.with(|at| {
            let mut options = DirBuilder::new();
            options.mode(wanted.mode.unwrap_or(0o777));
            at.folder.create_dir_with(&at.name, &options)?;
            let undo = |_: &io::Error| drop(at.folder.remove_dir(&at.name));
            at.set_ownership(wanted).inspect_err(undo)
        })
    }

    fn remove(&mut self, path: String, recursive: bool) -> Result<()> {
        let place = self.place(&path, Need::Write, Keep)?;
        place.with(|place| place.remove(recursive, &self.cancellation))
    }

    fn rename(&mut self, source: String, destination: String) -> Result<()> {
        let from = self.place(&source, Need::Write, Keep)?;
        let to = self.place(&destination, Need::WriteFolderAbove, Keep)?;
        let renamed = from.folder.rename(&from.name, &to.folder, &to.name);
        renamed.map_err(|error| HostError::io(format_args!("{source} to {destination}"), error))
    }

    /// Any target will do, since it is checked whenever the link is used.
    fn symlink(&mut self, target: String, path: String) -> Result<()> {
        let place = self.place(&path, Need::WriteFolderAbove, Keep)?;
        place.with(|at| at.folder.symlink_contents(&target, &at.name))
    }

    /// The new name can write to the file, so the old one must be writable too.
    fn hard_link(&mut self, existing: String, path: String) -> Result<()> {
        let from = self.place(&existing, Need::Write, Keep)?;
        let to = self.place(&path, Need::WriteFolderAbove, Keep)?;
        let linked = from.folder.hard_link(&from.name, &to.folder, &to.name);
        linked.map_err(|error| HostError::io(format_args!("{existing} to {path}"), error))
    }

    fn read_link(&mut self, path: String) -> Result<String> {
        let place = self.place(&path, Need::Read, Keep)?;
        let target = place.with(|at| at.folder.read_link_contents(&at.name))?;
        Ok(target.to_string_lossy().into_owned())
    }

    fn set_attributes(&mut self, path: String, attributes: Attributes, follow: bool) -> Result<()> {
        let place = self.place(&path, Need::Write, last_link(follow))?;
        let wanted = attributes.try_into()?;
        place.with(|place| place.metadata().and_then(|_| place.set_ownership(wanted)))
    }

    fn set_times(&mut self, path: String, accessed: f64, modified: f64) -> Result<()> {
        let place = self.place(&path, Need::Write, Follow)?;
        let (accessed, modified) = (timespec(accessed)?, timespec(modified)?);
        let flag = UtimensatFlags::NoFollowSymlink;
        place.with(|at| Ok(utimensat(&at.folder, &*at.name, &accessed, &modified, flag)?))
    }

    fn disk_usage(&mut self, path: String) -> Result<Usage> {
        self.place(&path, Need::Read, Follow)?.with(|at| {
            let flags = OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
            let disk = rustix::fs::fstatvfs(openat(&at.folder, &*at.name, flags, Mode::empty())?)?;
            Ok(Usage {
                block_size: disk.f_frsize,
                blocks: disk.f_blocks,
                blocks_free: disk.f_bfree,
                blocks_available: disk.f_bavail,
                inodes: disk.f_files,
                inodes_free: disk.f_ffree,
            })
        })
    }

    fn sha256(&mut self, path: String) -> Result<Vec<u8>> {
        self.place(&path, Need::Read, Follow)?.with(|place| {
            let content = UntilCancelled(place.open_to_read()?, &self.cancellation);
            Ok(Digest::of_reader(content)?.0.into())
        })
    }
}

impl HostReader for Sandbox {
    fn read(&mut self, reader: Resource<Reader>, limit: u32) -> Result<Vec<u8>> {
        let Reader { name, file } = self.resources.get_mut(&reader)?;
        read_chunk(file, limit).map_err(|error| HostError::io(name, error))
    }

    fn seek(&mut self, reader: Resource<Reader>, offset: u64) -> Result<()> {
        let Reader { name, file } = self.resources.get_mut(&reader)?;
        let moved = file.seek(SeekFrom::Start(offset));
        moved.map(drop).map_err(|error| HostError::io(name, error))
    }

    fn drop(&mut self, reader: Resource<Reader>) -> wasmtime::Result<()> {
        self.resources.delete(reader)?;
        Ok(())
    }
}

impl HostWriter for Sandbox {
    fn write(&mut self, writer: Resource<Writer>, bytes: Vec<u8>) -> Result<()> {
        self.resources.get_mut(&writer)?.write(&bytes)
    }

    fn commit(&mut self, writer: Resource<Writer>) -> Result<()> {
        self.resources.get_mut(&writer)?.commit()
    }

    fn drop(&mut self, writer: Resource<Writer>) -> wasmtime::Result<()> {
        self.resources.delete(writer)?;
        Ok(())
    }
}

impl Sandbox {
    pub(super) fn file_grants(&self) -> &Grants {
        self.file_grants.get_or_init(|| Grants::new(&self.policy))
    }

    fn place(&self, path: &str, need: Need, last: LastLink) -> Result<Place> {
        self.file_grants().permit(&self.policy, path, need, last)
    }
}

fn last_link(follow: bool) -> LastLink {
    if follow { Follow } else { Keep }
}

fn list(place: &Place, limit_mb: u32) -> io::Result<Vec<Entry>> {
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for entry in place.folder.open_dir_nofollow(&place.name)?.entries()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        bytes += name.len() + size_of::<Entry>();
        if bytes > megabytes(limit_mb) {
            let problem = format!("its listing is larger than {limit_mb} MB (limit `output_mb`)");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        let kind = match kind(entry.file_type()?) {
            // Some file systems leave the kind out of a listing.
            FileKind::Other => {
                (entry.metadata()).map_or(FileKind::Other, |it| kind(it.file_type()))
            }
            known => known,
        };
        entries.push(Entry { name, kind });
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

fn describe(file: &cap_std::fs::Metadata) -> Metadata {
    let seconds = |whole: i64, nanoseconds: i64| whole as f64 + nanoseconds as f64 / 1e9;
    let user = User::from_uid(file.uid().into()).ok().flatten();
    let group = Group::from_gid(file.gid().into()).ok().flatten();
    Metadata {
        kind: kind(file.file_type()),
        size: file.len(),
        mode: file.mode() & 0o7777,
        uid: file.uid(),
        gid: file.gid(),
        user: user.map(|user| user.name),
        group: group.map(|group| group.name),
        inode: file.ino(),
        accessed: seconds(file.atime(), file.atime_nsec()),
        modified: seconds(file.mtime(), file.mtime_nsec()),
        changed: seconds(file.ctime(), file.ctime_nsec()),
    }
}

fn kind(file: FileType) -> FileKind {
    match file {
        _ if file.is_file() => FileKind::File,
        _ if file.is_dir() => FileKind::Directory,
        _ if file.is_symlink() => FileKind::Link,
        _ if file.is_fifo() => FileKind::Fifo,
        _ if file.is_socket() => FileKind::Socket,
        _ if file.is_block_device() => FileKind::BlockDevice,
        _ if file.is_char_device() => FileKind::CharacterDevice,
        _ => FileKind::Other,
    }
}

fn timespec(seconds: f64) -> Result<TimeSpec> {
    if !seconds.is_finite() {
        return Err(HostError::invalid(format_args!("{seconds} is no time")));
    }
    let nanoseconds = ((seconds - seconds.floor()) * 1e9).min(999_999_999.0);
    Ok(TimeSpec::new(seconds.floor() as _, nanoseconds as _))
}

/// A file such as /dev/zero has no end.
struct UntilCancelled<'a>(File, &'a Cancellation);

impl Read for UntilCancelled<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
