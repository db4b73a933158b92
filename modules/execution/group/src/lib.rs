//! The `group` module.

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
    use brine_sdk::process::{self, Command};
    use brine_sdk::{Context, Map, Result, Value, ensure, log, map, set_retcode};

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
        let groupadd = tool("groupadd", root)?
            .args(gid.map(|gid| format!("--gid={gid}")))
            .args((non_unique && gid.is_some()).then_some("--non-unique"))
            .args(system.then_some("--system"));
        run_on(groupadd, name)
    }

    /// Delete a group.
    pub fn delete(name: &str, root: Option<&str>, #[default(false)] local: bool) -> Result<bool> {
        ensure!(!local, "{NO_LIBUSER}");
        run_on(tool("groupdel", root)?, name)
    }

    /// Set a group's id.
    pub fn chgid(
        name: &str,
        gid: u32,
        root: Option<&str>,
        #[default(false)] non_unique: bool,
    ) -> Result<bool> {
        let groupmod = tool("groupmod", root)?.arg(format!("--gid={gid}"));
        run_on(groupmod.args(non_unique.then_some("--non-unique")), name)
    }

    /// Add a user to a group.
    pub fn adduser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        run_on(tool("gpasswd", root)?.args(["--add", checked_name(username)?]), name)
    }

    /// Take a user out of a group, if they are in it.
    pub fn deluser(name: &str, username: &str, root: Option<&str>) -> Result<bool> {
        let group = info(name, root)?;
        let members = group.get("members").and_then(Value::as_list);
        if !members.unwrap_or_default().contains(&username.into()) {
            return Ok(true);
        }
        run_on(tool("gpasswd", root)?.args(["--delete", checked_name(username)?]), name)
    }

    /// Replace a group's members with a list, or with names parted by commas.
    pub fn members(name: &str, members_list: Value, root: Option<&str>) -> Result<bool> {
        let names: Vec<_> = match members_list {
            Value::Null => Vec::new(),
            Value::List(names) => names.iter().map(Value::to_string).collect(),
            text => text.to_string().split(',').map(str::to_owned).collect(),
        };
        let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let names = names.map(checked_name).collect::<Result<Vec<_>>>()?;
        run_on(tool("gpasswd", root)?.args(["--members", &names.join(",")]), name)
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

    fn tool(program: &str, root: Option<&str>) -> Result<Command> {
        let root = root.map(checked_root).transpose()?;
        Ok(Command::new(program).args(root.into_iter().flat_map(|root| ["--root", root])))
    }

    /// In Salt's form, a tool's failure fails the job with the result False. The cause is logged.
    fn run_on(tool: Command, group: &str) -> Result<bool> {
        let outcome = tool.arg(checked_name(group)?).run()?.check();
        if let Err(error) = &outcome {
            log::error(error.to_string());
            set_retcode(1);
        }
        Ok(outcome.is_ok())
    }

    fn checked_name(name: &str) -> Result<&str> {
        let has_separator = name.contains(|c: char| c == ':' || c == ',' || c.is_control());
        let is_name = !(name.is_empty() || name.starts_with('-') || has_separator);
        ensure!(is_name, "{name:?} cannot be a user's or a group's name");
        Ok(name)
    }

    fn checked_root(root: &str) -> Result<&str> {
        ensure!(root.starts_with('/'), "the root '{root}' is no absolute path");
        Ok(root)
    }
}
