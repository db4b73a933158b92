//! Questions about users.

use std::collections::{BTreeMap, BTreeSet};

use brine_accounts::{Account, Group, User, checked_name};
use brine_sdk::{Map, Result, function, map, process};

/// Who is in which group.
#[derive(Default)]
struct Memberships {
    by_gid: BTreeMap<u32, String>,
    by_member: BTreeMap<String, BTreeSet<String>>,
}

/// Describe a user. The answer is empty if there is none of that name.
#[function(read_only)]
pub fn info(name: &str, root: Option<&str>) -> Result<Map> {
    let Some(user) = User::named(name, root)? else {
        return Ok(Map::new());
    };
    let groups = match root {
        Some(_) => Memberships::read(root)?.of(&user),
        None => list_groups(name)?,
    };
    Ok(describe(&user, groups))
}

/// Describe all users.
#[function(read_only)]
pub fn getent(#[default(false)] _refresh: bool, root: Option<&str>) -> Result<Vec<Map>> {
    let (users, groups) = (User::all(root)?, Memberships::read(root)?);
    Ok(users.iter().map(|user| describe(user, groups.of(user))).collect())
}

/// List the names of all users.
#[function(read_only)]
pub fn list_users(root: Option<&str>) -> Result<BTreeSet<String>> {
    Ok(User::all(root)?.into_iter().map(|user| user.name).collect())
}

/// List a user's groups, the primary one included.
#[function(read_only)]
pub fn list_groups(name: &str) -> Result<BTreeSet<String>> {
    // A directory service may answer for one user though it lists no groups.
    let output = process::run("id", ["-Gnz", checked_name(name)?])?;
    Ok(output.stdout_text().split_terminator('\0').map(str::to_owned).collect())
}

/// Return the name of a user's primary group.
#[function(read_only)]
pub fn primary_group(name: &str) -> Result<String> {
    let output = process::run("id", ["-gn", checked_name(name)?])?.check()?;
    Ok(output.stdout_text().trim_end().to_owned())
}

fn describe(user: &User, groups: BTreeSet<String>) -> Map {
    let [fullname, roomnumber, workphone, homephone, other] = &user.gecos;
    map! {
        "gid" => user.gid,
        "groups" => Vec::from_iter(groups),
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.password,
        "shell" => &user.shell,
        "uid" => user.uid,
        "fullname" => fullname,
        "roomnumber" => roomnumber,
        "workphone" => workphone,
        "homephone" => homephone,
        "other" => other,
    }
}

impl Memberships {
    fn read(root: Option<&str>) -> Result<Self> {
        let mut groups = Self::default();
        for Group { name, gid, members, .. } in Group::all(root)? {
            for member in members {
                groups.by_member.entry(member).or_default().insert(name.clone());
            }
            groups.by_gid.entry(gid).or_insert(name);
        }
        Ok(groups)
    }

    fn of(&self, user: &User) -> BTreeSet<String> {
        let joined = self.by_member.get(&user.name).into_iter().flatten();
        joined.chain(self.by_gid.get(&user.gid)).cloned().collect()
    }
}
