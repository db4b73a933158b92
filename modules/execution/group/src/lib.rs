//! The `group` module.

mod states;
mod tools;

/// Groups of users. With `root`, a function works on the system installed in that folder.
#[brine_sdk::module(requests = [
    "run:cat /*etc/group",
    "run:getent group",
    "run:getent group <name>",
    "run:gpasswd ...",
    "run:groupadd ...",
    "run:groupdel ...",
    "run:groupmod ...",
])]
mod group {
    use brine_accounts::{Account, Group, checked_name, checked_names, refuse_libuser};
    use brine_sdk::{Map, Result, Value, map};

    pub use crate::states::{absent, present};
    use crate::tools;

    /// Describe a group. The answer is empty if there is none of that name.
    #[function(read_only)]
    pub fn info(name: &str, root: Option<&str>) -> Result<Map> {
        Ok(Group::named(name, root)?.map(describe).unwrap_or_default())
    }

    /// Describe all groups.
    #[function(read_only)]
    pub fn getent(#[default(false)] _refresh: bool, root: Option<&str>) -> Result<Vec<Map>> {
        Ok(Group::all(root)?.into_iter().map(describe).collect())
    }

    /// Add a group. With `non_unique`, it may share its `gid` with another.
    pub fn add(
        name: &str,
        gid: Option<u32>,
        #[default(false)] system: bool,
        root: Option<&str>,
        #[default(false)] non_unique: bool,
        #[default(false)] local: bool,
    ) -> Result<bool> {
        refuse_libuser(local)?;
        tools::add(gid, system, non_unique, root)?.attempt_on(name)
    }

    /// Delete a group.
    pub fn delete(name: &str, root: Option<&str>, #[default(false)] local: bool) -> Result<bool> {
        refuse_libuser(local)?;
        tools::delete(root)?.attempt_on(name)
    }

    /// Set a group's id.
    pub fn chgid(
        name: &str,
        gid: u32,
        root: Option<&str>,
        #[default(false)] non_unique: bool,
    ) -> Result<bool> {
        tools::set_gid(gid, non_unique, root)?.attempt_on(name)
    }

    /// Add a user to a group.
    pub fn adduser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        tools::gpasswd("add", checked_name(username)?, root)?.attempt_on(name)
    }

    /// Take a user out of a group, if they are in it.
    pub fn deluser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        let members = Group::named(name, root)?.map(|group| group.members).unwrap_or_default();
        if !members.iter().any(|member| member == username) {
            return Ok(true);
        }
        tools::gpasswd("delete", checked_name(username)?, root)?.attempt_on(name)
    }

    /// Replace a group's members with a list, or with names parted by commas.
    pub fn members(name: &str, members_list: Value, root: Option<&str>) -> Result<bool> {
        tools::set_members(&checked_names(&members_list)?, root)?.attempt_on(name)
    }

    fn describe(Group { name, password, gid, members }: Group) -> Map {
        map! { "name" => name, "passwd" => password, "gid" => gid, "members" => members }
    }
}
