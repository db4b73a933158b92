//! Looking accounts up, through the system's name services or in another root's files.
//!
//! One account takes `run:getent passwd <user>` or `run:getent group <group>`. All of them take
//! `getent` without a key, or `cat` of the root's file.

use brine_common::programs::output;
use brine_sdk::{Context, Result, process};

use crate::{checked_name, checked_root};

const GETENT_FOUND_NOTHING: i32 = 2;

pub struct User {
    pub name: String,
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    /// Full name, room, work phone, home phone, and the rest.
    pub gecos: [String; 5],
    pub home: String,
    pub shell: String,
}

pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    pub members: Vec<String>,
}

pub trait Account: Sized {
    /// For `getent`, and the file's name in /etc.
    const DATABASE: &str;

    fn parse(line: &str) -> Option<Self>;
    fn name(&self) -> &str;
    fn id(&self) -> u32;

    /// `key` is a name or an id.
    fn find(key: &str) -> Result<Option<Self>> {
        if key.is_empty() || key.starts_with('-') {
            return Ok(None);
        }
        let output = process::run("getent", [Self::DATABASE, key])?;
        if output.status == GETENT_FOUND_NOTHING {
            return Ok(None);
        }
        Ok(output.check().context("getent")?.stdout_text().lines().find_map(Self::parse))
    }

    /// Digits are a name too.
    fn named(name: &str, root: Option<&str>) -> Result<Option<Self>> {
        match root.is_some() || name.parse::<u64>().is_ok() {
            true => Ok(Self::all(root)?.into_iter().find(|account| account.name() == name)),
            false => Self::find(checked_name(name)?),
        }
    }

    fn all(root: Option<&str>) -> Result<Vec<Self>> {
        let lines = match root.map(checked_root).transpose()? {
            // A `read:` rule could cover this file in any root only by covering everything.
            Some(root) => output("cat", &[&format!("{root}/etc/{}", Self::DATABASE)])?,
            None => output("getent", &[Self::DATABASE])?,
        };
        Ok(lines.lines().filter_map(Self::parse).collect())
    }

    /// An id needs no account.
    fn id_of(key: &str) -> Result<Option<u32>> {
        Ok(Self::find(key)?.map(|account| account.id()).or(key.parse().ok()))
    }

    fn name_of(key: &str) -> Result<Option<String>> {
        Ok(Self::find(key)?.map(|account| account.name().to_owned()))
    }
}

impl Account for User {
    const DATABASE: &str = "passwd";

    fn parse(line: &str) -> Option<Self> {
        let [name, password, uid, gid, gecos, home, shell] = Vec::from_iter(line.split(':'))[..]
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

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.uid
    }
}

impl Account for Group {
    const DATABASE: &str = "group";

    fn parse(line: &str) -> Option<Self> {
        let [name, password, gid, members] = Vec::from_iter(line.split(':'))[..] else {
            return None;
        };
        Some(Self {
            name: name.to_owned(),
            password: password.to_owned(),
            gid: gid.parse().ok()?,
            members: members.split_terminator(',').map(str::to_owned).collect(),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> u32 {
        self.gid
    }
}
