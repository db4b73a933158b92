//! The states.

use std::collections::BTreeSet;

use brine_accounts::{Account, Group, checked_names};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, function, map};

use crate::group::info;
use crate::tools;

/// Keep a group, with exactly these `members`, or with `addusers` and without `delusers`.
#[function(state)]
pub fn present(
    name: &str,
    run: Run,
    gid: Option<u32>,
    #[default(false)] system: bool,
    #[default(None)] addusers: &Value,
    #[default(None)] delusers: &Value,
    #[default(None)] members: &Value,
    #[default(false)] non_unique: bool,
) -> Result<Outcome> {
    let (mut joining, mut leaving) = (checked_names(addusers)?, checked_names(delusers)?);
    let is_one_way = members.is_null() || (joining.is_empty() && leaving.is_empty());
    ensure!(is_one_way, "\"members\" cannot be used together with \"addusers\" or \"delusers\"");
    let is_torn = joining.iter().any(|user| leaving.contains(user));
    ensure!(!is_torn, "Same user(s) can not be added and deleted simultaneously");

    let group = Group::named(name, None)?;
    let old = group.as_ref().map(|group| group.members.clone()).unwrap_or_default();
    joining.retain(|user| !old.contains(user));
    leaving.retain(|user| old.contains(user));
    let new = match members {
        Value::Null => {
            old.iter().filter(|user| !leaving.contains(user)).chain(&joining).cloned().collect()
        }
        members => checked_names(members)?,
    };
    let has_new_members = BTreeSet::from_iter(&old) != BTreeSet::from_iter(&new);
    let set_members =
        || has_new_members.then(|| tools::set_members(&new, None)?.apply_to(name)).transpose();

    let Some(group) = group else {
        if run.test {
            return Ok(Outcome::would_change(format!("Group {name} set to be added"), Map::new()));
        }
        let added = tools::add(gid, system, non_unique, None)?.apply_to(name);
        added.with_context(|| format!("Failed to create new group {name}"))?;
        let outcome = match set_members() {
            Ok(_) => Outcome::unchanged(format!("New group {name} created")),
            Err(error) => Outcome::failed(format!(
                "Group {name} has been created, but not its members: {error}"
            )),
        };
        return Ok(Outcome { changes: info(name, None)?, ..outcome });
    };

    let gid = gid.filter(|gid| *gid != group.gid);
    let listed = (has_new_members && !members.is_null()).then(|| new.clone());
    let [joining, leaving] = [joining, leaving].map(|users| (!users.is_empty()).then_some(users));
    let mut due =
        map! { "gid" => gid, "members" => listed, "addusers" => joining, "delusers" => leaving };
    due.retain(|_, value| !value.is_null());
    if due.is_empty() {
        return Ok(Outcome::unchanged(format!("Group {name} is present and up to date")));
    }
    let lines = String::from_iter(due.iter().map(|(key, value)| format!("{key}: {value}\n")));
    let comment = format!("The following group attributes are set to be changed:\n{lines}");
    if run.test {
        return Ok(Outcome::would_change(comment, Map::new()));
    }
    set_members()?;
    gid.map(|gid| tools::set_gid(gid, non_unique, None)?.apply_to(name)).transpose()?;
    Ok(Outcome::changed(comment, map! { "Final" => "All changes applied successfully" }))
}

/// Keep a group deleted.
#[function(state)]
pub fn absent(name: &str, run: Run) -> Result<Outcome> {
    if Group::named(name, None)?.is_none() {
        return Ok(Outcome::unchanged("Group not present"));
    }
    if run.test {
        return Ok(Outcome::would_change(format!("Group {name} is set for removal"), Map::new()));
    }
    tools::delete(None)?
        .apply_to(name)
        .with_context(|| format!("Failed to remove group {name}"))?;
    Ok(Outcome::changed(format!("Removed group {name}"), map! { name => "" }))
}
