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
    use brine_sdk::{Context, Map, Result, Value, ensure, map, process};

    pub use crate::states::{absent, present};
    use crate::tools::{self, checked_name, checked_root};

    const GETENT_FOUND_NOTHING: i32 = 2;
    const NO_LIBUSER: &str = "local=True, which needs libuser's tools, is not supported";

    /// Describe a group. The answer is empty if there is none of that name.
    #[function(read_only)]
    pub fn info(name: &str, root: Option<&str>) -> Result<Map> {
        // `getent` would take such a name for an id.
        if root.is_some() || name.parse::<u64>().is_ok() {
            let mut groups = getent(false, root)?.into_iter();
            return Ok(groups.find(|group| group["name"] == name.into()).unwrap_or_default());
        }
        let output = process::run("getent", ["group", checked_name(name)?])?;
        if output.status == GETENT_FOUND_NOTHING {
            return Ok(Map::new());
        }
        let output = output.check().context("getent")?;
        Ok(output.stdout_text().lines().find_map(parse).unwrap_or_default())
    }

    /// Describe all groups.
    #[function(read_only)]
    pub fn getent(#[default(false)] _refresh: bool, root: Option<&str>) -> Result<Vec<Map>> {
        let output = match root {
            // A `read:` rule could cover this file in any root only by covering everything.
            Some(root) => process::run("cat", [format!("{}/etc/group", checked_root(root)?)])?,
            None => process::run("getent", ["group"])?,
        };
        Ok(output.check()?.stdout_text().lines().filter_map(parse).collect())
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
        ensure!(!local, "{NO_LIBUSER}");
        tools::add(gid, system, non_unique, root)?.run_on(name)
    }

    /// Delete a group.
    pub fn delete(name: &str, root: Option<&str>, #[default(false)] local: bool) -> Result<bool> {
        ensure!(!local, "{NO_LIBUSER}");
        tools::delete(root)?.run_on(name)
    }

    /// Set a group's id.
    pub fn chgid(
        name: &str,
        gid: u32,
        root: Option<&str>,
        #[default(false)] non_unique: bool,
    ) -> Result<bool> {
        tools::set_gid(gid, non_unique, root)?.run_on(name)
    }

    /// Add a user to a group.
    pub fn adduser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        tools::gpasswd("--add", checked_name(username)?, root)?.run_on(name)
    }

    /// Take a user out of a group, if they are in it.
    pub fn deluser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        let group = info(name, root)?;
        let members = group.get("members").and_then(Value::as_list);
        if !members.unwrap_or_default().contains(&username.into()) {
            return Ok(true);
        }
        tools::gpasswd("--delete", checked_name(username)?, root)?.run_on(name)
    }

    /// Replace a group's members with a list, or with names parted by commas.
    pub fn members(name: &str, members_list: Value, root: Option<&str>) -> Result<bool> {
        tools::set_members(&tools::names(&members_list)?, root)?.run_on(name)
    }

    fn parse(line: &str) -> Option<Map> {
        let mut fields = line.split(':');
        Some(map! {
            "name" => fields.next()?,
            "passwd" => fields.next()?,
            "gid" => fields.next()?.parse::<u32>().ok()?,
            "members" => Value::from_iter(fields.next()?.split_terminator(',')),
        })
    }
}
