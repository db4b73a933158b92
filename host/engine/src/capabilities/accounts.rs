//! Users and groups, named by a name or a decimal id.

use nix::unistd::{Gid, Group, Uid, User};

use super::Result;
use crate::{ErrorKind, HostError};

pub fn user(name: &str) -> Result<User> {
    let found = match (User::from_name(name), decimal(name)) {
        (Ok(None), Some(id)) => User::from_uid(id.into()),
        (by_name, _) => by_name,
    };
    existing("user", name, found)
}

/// A file may belong to an id that has no account.
pub fn uid(name: &str) -> Result<Uid> {
    let found = user(name).map(|user| user.uid);
    found.or_else(|error| decimal(name).map(Uid::from).ok_or(error))
}

pub fn gid(name: &str) -> Result<Gid> {
    let found = existing("group", name, Group::from_name(name)).map(|group| group.gid);
    found.or_else(|error| decimal(name).map(Gid::from).ok_or(error))
}

/// The largest id means "unchanged" to the system.
fn decimal(name: &str) -> Option<u32> {
    name.parse().ok().filter(|id| *id != u32::MAX)
}

fn existing<T>(what: &str, name: &str, found: nix::Result<Option<T>>) -> Result<T> {
    let found = found.map_err(|error| HostError::io(format_args!("{what} {name:?}"), error))?;
    found.ok_or_else(|| HostError::new(ErrorKind::Invalid, format!("there is no {what} {name:?}")))
}
