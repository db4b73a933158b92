//! Users and groups, by name or id. It takes `run:getent passwd <user>` or `run:getent group <group>`.

use brine_sdk::{Result, process};

#[derive(Clone, Copy)]
pub enum Database {
    Users,
    Groups,
}

pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub home: String,
}

impl Database {
    /// An id needs no account.
    pub fn id_of(self, key: &str) -> Result<Option<u32>> {
        Ok(self.fields(key)?.get(2).map_or(key, String::as_str).parse().ok())
    }

    pub fn name_of(self, key: &str) -> Result<Option<String>> {
        Ok(self.fields(key)?.into_iter().next())
    }

    /// None if there is no such account.
    fn fields(self, key: &str) -> Result<Vec<String>> {
        if key.is_empty() || key.starts_with('-') {
            return Ok(Vec::new());
        }
        let database = match self {
            Self::Users => "passwd",
            Self::Groups => "group",
        };
        let output = process::run("getent", [database, key])?;
        let text = output.stdout_text();
        Ok(text.lines().take(1).flat_map(|line| line.split(':')).map(str::to_owned).collect())
    }
}

impl User {
    pub fn find(key: &str) -> Result<Option<Self>> {
        match &Database::Users.fields(key)?[..] {
            [_, _, uid, gid, _, home, ..] => {
                Ok(Some(Self { uid: uid.parse()?, gid: gid.parse()?, home: home.clone() }))
            }
            _ => Ok(None),
        }
    }
}
