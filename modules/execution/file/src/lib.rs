//! The `file` module.

mod block;
mod comment;
mod content;
mod diff;
mod find;
mod inspect;
mod line;
mod owners;
mod path;
mod pattern;
mod replace;
mod search;
#[cfg(test)]
mod tests;
mod transfer;
mod tree;

/// Look at, create, move and edit files.
#[brine_sdk::module(requests = [
    "write:/",
    "run:grep ...",
    "run:getent passwd <user>",
    "run:getent group <group>",
    "call:hashutil.digest_file",
    "call:cp.cache_file",
])]
mod file {
    pub use crate::block::blockreplace;
    pub use crate::comment::{comment, comment_line, uncomment};
    pub use crate::content::{append, prepend, read, seek_read, touch, write};
    pub use crate::diff::get_diff;
    pub use crate::find::find;
    pub use crate::inspect::{
        check_hash, directory_exists, diskusage, file_exists, get_hash, is_blkdev, is_chrdev,
        is_fifo, is_link, lstat, path_exists_glob, readdir, readlink, stats,
    };
    pub use crate::line::line;
    pub use crate::owners::{
        chgrp, chown, get_gid, get_group, get_mode, get_uid, get_user, gid_to_group, group_to_gid,
        lchown, set_mode, uid_to_user, user_to_uid,
    };
    pub use crate::path::{basename, dirname, join, normpath};
    pub use crate::replace::replace;
    pub use crate::search::{contains, contains_glob, contains_regex, grep, search, select};
    pub use crate::transfer::{copy, r#move, rename};
    pub use crate::tree::{link, makedirs, mkdir, remove, rmdir, symlink};
}
