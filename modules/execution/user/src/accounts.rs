//! Looking users up, through the system's name services or in another root's files.

use std::collections::{BTreeMap, BTreeSet};

use brine_sdk::{Context, Map, Result, function, map, process};

use crate::tool::{checked_name, checked_root};

const GETENT_FOUND_NOTHING: i32 = 2;

pub struct Account {
    pub name: String,
    password: String,
    pub uid: u32,
    pub gid: u32,
    /// Full name, room, work phone, home phone, and the rest.
    pub gecos: [String; 5],
    pub home: String,
    pub shell: String,
}

/// Who is in which group.
#[derive(Default)]
struct Groups {
    by_gid: BTreeMap<u32, String>,
    by_member: BTreeMap<String, BTreeSet<String>>,
}

/// Describe a user. The answer is empty if there is none of that name.
#[function(read_only)]
pub fn info(name: &str, root: Option<&str>) -> Result<Map> {
    let Some(account) = Account::find(name, root)? else {
        return Ok(Map::new());
    };
    Ok(account.describe(match root {
        Some(_) => Groups::read(root)?.of(&account),
        None => list_groups(name)?,
    }))
}

/// Describe all users.
#[function(read_only)]
pub fn getent(#[default(false)] _refresh: bool, root: Option<&str>) -> Result<Vec<Map>> {
    let (accounts, groups) = (Account::all(root)?, Groups::read(root)?);
    Ok(accounts.iter().map(|it| it.describe(groups.of(it))).collect())
}

/// List the names of all users.
#[function(read_only)]
pub fn list_users(root: Option<&str>) -> Result<BTreeSet<String>> {
    Ok(Account::all(root)?.into_iter().map(|it| it.name).collect())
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

impl Account {
    pub fn find(name: &str, root: Option<&str>) -> Result<Option<Self>> {
        // `getent` would take such a name for an id.
        if root.is_some() || name.parse::<u64>().is_ok() {
            return Ok(Self::all(root)?.into_iter().find(|it| it.name == name));
        }
        let output = process::run("getent", ["passwd", checked_name(name)?])?;
        if output.status == GETENT_FOUND_NOTHING {
            return Ok(None);
        }
        let output = output.check().context("getent")?;
        Ok(output.stdout_text().lines().find_map(Self::parse))
    }

    pub fn existing(name: &str, root: Option<&str>) -> Result<Self> {
        Self::find(name, root)?.with_context(|| format!("User '{name}' does not exist"))
    }

    fn all(root: Option<&str>) -> Result<Vec<Self>> {
        Ok(database("passwd", root)?.lines().filter_map(Self::parse).collect())
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, password, uid, gid, gecos, home, shell] =
            line.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let mut gecos = gecos.splitn(5, ',');
        Some(Self {
            name: name.to_owned(),
            password: password.to_owned(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            gecos: std::array::from_fn(|_| gecos.next().unwrap_or_default().to_owned()),
            home: home.to_owned(),
            shell: shell.to_owned(),
        })
    }

    fn describe(&self, groups: BTreeSet<String>) -> Map {
        let [fullname, roomnumber, workphone, homephone, other] = &self.gecos;
        map! {
            "gid" => self.gid,
            "groups" => Vec::from_iter(groups),
            "home" => &self.home,
            "name" => &self.name,
            "passwd" => &self.password,
            "shell" => &self.shell,
            "uid" => self.uid,
            "fullname" => fullname,
            "roomnumber" => roomnumber,
            "workphone" => workphone,
            "homephone" => homephone,
            "other" => other,
        }
    }
}

impl Groups {
    fn read(root: Option<&str>) -> Result<Self> {
        let mut groups = Self::default();
        for line in database("group", root)?.lines() {
            if let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..]
                && let Ok(gid) = gid.parse()
            {
                groups.by_gid.entry(gid).or_insert(name.to_owned());
                for member in members.split_terminator(',') {
                    let joined = groups.by_member.entry(member.to_owned()).or_default();
                    joined.insert(name.to_owned());
                }
            }
        }
        Ok(groups)
    }

    fn of(&self, account: &Account) -> BTreeSet<String> {
        let joined = self.by_member.get(&account.name).into_iter().flatten();
        joined.chain(self.by_gid.get(&account.gid)).cloned().collect()
    }
}

fn database(name: &str, root: Option<&str>) -> Result<String> {
    let output = match root {
        // A `read:` rule could cover this file in any root only by covering everything.
        Some(root) => process::run("cat", [format!("{}/etc/{name}", checked_root(root)?)])?,
        None => process::run("getent", [name])?,
    };
    Ok(output.check()?.stdout_text().into_owned())
}
