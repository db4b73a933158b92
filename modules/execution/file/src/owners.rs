//! Modes, owners, and the accounts behind them.

use brine_sdk::files::{self, Attributes, Metadata};
use brine_sdk::{Context, Result, Value, function, process};

use crate::path::Path;
use crate::walk;

const NAME_FIELD: usize = 0;
const ID_FIELD: usize = 2;
pub const HOME_FIELD: usize = 5;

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

/// Like chown, but of a link itself.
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
    id("passwd", user)
}

/// Return a group's id, or empty text if there is no such group.
#[function(read_only)]
pub fn group_to_gid(group: &str) -> Result<Value> {
    id("group", group)
}

/// Return a user's name, or the id if it has none.
#[function(read_only)]
pub fn uid_to_user(uid: &str) -> Result<Value> {
    name("passwd", uid)
}

/// Return a group's name, or the id if it has none.
#[function(read_only)]
pub fn gid_to_group(gid: &str) -> Result<Value> {
    name("group", gid)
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

pub fn octal(mode: u32) -> String {
    format!("{mode:04o}")
}

/// Salt's users write `None` for what they leave as it is.
pub fn attributes(
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
) -> Result<Attributes> {
    let given =
        |text: Option<&str>| text.filter(|text| !matches!(*text, "" | "None")).map(str::to_owned);
    let parse = |text: String| {
        let digits = text.strip_prefix("0o").unwrap_or(&text);
        let mode = u32::from_str_radix(digits, 8).ok().filter(|_| !digits.starts_with('+'));
        mode.with_context(|| format!("the mode must be octal, such as 0644, not '{text}'"))
    };
    Ok(Attributes {
        mode: given(mode).map(parse).transpose()?,
        user: given(user),
        group: given(group),
    })
}

/// The fields of a user or a group; none if there is no such account.
pub fn account(database: &str, key: &str) -> Result<Vec<String>> {
    if key.is_empty() || key.starts_with('-') {
        return Ok(Vec::new());
    }
    let output = process::run("getent", [database, key])?;
    let text = output.stdout_text();
    Ok(text.lines().take(1).flat_map(|line| line.split(':')).map(str::to_owned).collect())
}

fn id(database: &str, name: &str) -> Result<Value> {
    let fields = account(database, name)?;
    let id = fields.get(ID_FIELD).map_or(name, String::as_str).parse::<u32>();
    Ok(id.map_or("".into(), Value::from))
}

fn name(database: &str, key: &str) -> Result<Value> {
    let found = account(database, key)?.get(NAME_FIELD).map(Value::from);
    Ok(found.unwrap_or_else(|| key.parse::<u32>().map_or("".into(), Value::from)))
}
