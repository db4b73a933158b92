//! Modes, owners, and the accounts behind them.

use brine_accounts::{Account, Group, User};
use brine_files::path::Path;
use brine_files::permissions::{attributes, octal};
use brine_files::walk;
use brine_sdk::files::{self, Metadata};
use brine_sdk::{Result, Value, function};

/// Return a file's mode, such as 0644.
#[function(read_only)]
pub fn get_mode(path: Path, #[default(true)] follow_symlinks: bool) -> Result<String> {
    Ok(octal(of_file_or_broken_link(&path, follow_symlinks)?.mode))
}

/// Set a file's mode, and return it.
///
///     brine '*' file.set_mode /etc/motd 0644
#[function]
pub fn set_mode(path: Path, mode: &str) -> Result<String> {
    files::set_attributes(&path, &attributes(None, None, Some(mode))?)?;
    get_mode(path, true)
}

/// Return the name of a file's user, or the id if it has no name.
#[function(read_only)]
pub fn get_user(path: Path, #[default(true)] follow_symlinks: bool) -> Result<Value> {
    Ok(user_of(&of_file_or_broken_link(&path, follow_symlinks)?))
}

/// Return the name of a file's group, or the id if it has no name.
#[function(read_only)]
pub fn get_group(path: Path, #[default(true)] follow_symlinks: bool) -> Result<Value> {
    Ok(group_of(&of_file_or_broken_link(&path, follow_symlinks)?))
}

/// Return the id of a file's user.
#[function(read_only)]
pub fn get_uid(path: Path, #[default(true)] follow_symlinks: bool) -> Result<u32> {
    Ok(of_file_or_broken_link(&path, follow_symlinks)?.uid)
}

/// Return the id of a file's group.
#[function(read_only)]
pub fn get_gid(path: Path, #[default(true)] follow_symlinks: bool) -> Result<u32> {
    Ok(of_file_or_broken_link(&path, follow_symlinks)?.gid)
}

/// Set a file's user and group, by name or id. One that is empty stays as it is.
///
///     brine '*' file.chown /srv/www www-data www-data
#[function]
pub fn chown(path: Path, user: Option<&str>, group: Option<&str>) -> Result<()> {
    match walk::probe(&path, true)? {
        Some(_) => files::set_attributes(&path, &attributes(user, group, None)?),
        None => lchown(path, user, group),
    }
}

/// Set the user and group of a link itself, and not of its target.
#[function]
pub fn lchown(path: Path, user: Option<&str>, group: Option<&str>) -> Result<()> {
    files::set_link_attributes(&path, &attributes(user, group, None)?)
}

/// Set a file's group, by name or id.
#[function]
pub fn chgrp(path: Path, group: &str) -> Result<()> {
    chown(path, None, Some(group))
}

/// Return a user's id, or empty text if there is no such user.
#[function(read_only)]
pub fn user_to_uid(user: &str) -> Result<Value> {
    id::<User>(user)
}

/// Return a group's id, or empty text if there is no such group.
#[function(read_only)]
pub fn group_to_gid(group: &str) -> Result<Value> {
    id::<Group>(group)
}

/// Return a user's name, or the id if it has none.
#[function(read_only)]
pub fn uid_to_user(uid: &str) -> Result<Value> {
    name::<User>(uid)
}

/// Return a group's name, or the id if it has none.
#[function(read_only)]
pub fn gid_to_group(gid: &str) -> Result<Value> {
    name::<Group>(gid)
}

pub fn of_file_or_broken_link(path: &str, follow_link: bool) -> Result<Metadata> {
    walk::probe(path, follow_link)?.map_or_else(|| files::link_metadata(path), Ok)
}

pub fn user_of(file: &Metadata) -> Value {
    file.user.as_ref().map_or(file.uid.into(), Value::from)
}

pub fn group_of(file: &Metadata) -> Value {
    file.group.as_ref().map_or(file.gid.into(), Value::from)
}

fn id<A: Account>(name: &str) -> Result<Value> {
    Ok(A::id_of(name)?.map_or("".into(), Value::from))
}

fn name<A: Account>(key: &str) -> Result<Value> {
    let found = A::name_of(key)?.map(Value::from);
    Ok(found.unwrap_or_else(|| key.parse::<u32>().map_or("".into(), Value::from)))
}
