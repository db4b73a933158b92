//! Command lines for the tools that change groups, in which a name stays a name.

use brine_sdk::process::Command;
use brine_sdk::{Result, Value, ensure, log, set_retcode};

/// A command line that lacks only the group's name.
pub struct Tool(Command);

impl Tool {
    /// A tool's failure is an error that quotes it.
    pub fn apply_to(self, group: &str) -> Result<()> {
        self.0.arg(checked_name(group)?).run()?.check().map(drop)
    }

    /// In Salt's form, a tool's failure fails the job with the result False. The cause is logged.
    pub fn run_on(self, group: &str) -> Result<bool> {
        let outcome = self.0.arg(checked_name(group)?).run()?.check();
        if let Err(error) = &outcome {
            log::error(error.to_string());
            set_retcode(1);
        }
        Ok(outcome.is_ok())
    }
}

pub fn add(gid: Option<u32>, system: bool, non_unique: bool, root: Option<&str>) -> Result<Tool> {
    let groupadd = command("groupadd", root)?
        .args(gid.map(|gid| format!("--gid={gid}")))
        .args((non_unique && gid.is_some()).then_some("--non-unique"));
    Ok(Tool(groupadd.args(system.then_some("--system"))))
}

pub fn delete(root: Option<&str>) -> Result<Tool> {
    command("groupdel", root).map(Tool)
}

pub fn set_gid(gid: u32, non_unique: bool, root: Option<&str>) -> Result<Tool> {
    let groupmod = command("groupmod", root)?.arg(format!("--gid={gid}"));
    Ok(Tool(groupmod.args(non_unique.then_some("--non-unique"))))
}

pub fn set_members(names: &[String], root: Option<&str>) -> Result<Tool> {
    gpasswd("--members", &names.join(","), root)
}

pub fn gpasswd(option: &str, value: &str, root: Option<&str>) -> Result<Tool> {
    Ok(Tool(command("gpasswd", root)?.args([option, value])))
}

/// From a list, or from text with commas.
pub fn names(given: &Value) -> Result<Vec<String>> {
    let names: Vec<_> = match given {
        Value::Null => Vec::new(),
        Value::List(names) => names.iter().map(Value::to_string).collect(),
        text => text.to_string().split(',').map(str::to_owned).collect(),
    };
    let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
    names.map(|name| checked_name(name).map(str::to_owned)).collect()
}

pub fn checked_name(name: &str) -> Result<&str> {
    let has_separator = name.contains(|c: char| c == ':' || c == ',' || c.is_control());
    let is_name = !(name.is_empty() || name.starts_with('-') || has_separator);
    ensure!(is_name, "{name:?} cannot be a user's or a group's name");
    Ok(name)
}

pub fn checked_root(root: &str) -> Result<&str> {
    ensure!(root.starts_with('/'), "the root '{root}' is no absolute path");
    Ok(root)
}

fn command(program: &str, root: Option<&str>) -> Result<Command> {
    let root = root.map(checked_root).transpose()?;
    Ok(Command::new(program).args(root.into_iter().flat_map(|root| ["--root", root])))
}
