//! The command lines that functions and states share.

use brine_accounts::Tool;
use brine_sdk::Result;

pub fn add(gid: Option<u32>, system: bool, non_unique: bool, root: Option<&str>) -> Result<Tool> {
    let groupadd = Tool::new("groupadd", root)?.option("gid", gid)?;
    Ok(groupadd.flag("non-unique", non_unique && gid.is_some()).flag("system", system))
}

pub fn delete(root: Option<&str>) -> Result<Tool> {
    Tool::new("groupdel", root)
}

pub fn set_gid(gid: u32, non_unique: bool, root: Option<&str>) -> Result<Tool> {
    Ok(Tool::new("groupmod", root)?.option("gid", Some(gid))?.flag("non-unique", non_unique))
}

pub fn set_members(names: &[String], root: Option<&str>) -> Result<Tool> {
    gpasswd("members", &names.join(","), root)
}

pub fn gpasswd(option: &str, value: &str, root: Option<&str>) -> Result<Tool> {
    Tool::new("gpasswd", root)?.option(option, Some(value))
}
