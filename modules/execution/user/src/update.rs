//! Bringing an account that exists to what a state asks for.

use std::collections::BTreeSet;

use brine_accounts::{Account, Group, Tool, User};
use brine_sdk::calls::Call;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, ensure, map};

use crate::changes::join_gecos;
use crate::query::{info, list_groups};
use crate::shadow;

const GECOS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// What must change in an account, gathered for one call of `usermod`.
pub struct Update<'a> {
    account: &'a User,
    /// By the state's arguments.
    due: Map,
    options: Vec<(&'static str, String)>,
    flags: Vec<&'static str>,
    missing_home: Option<String>,
}

impl<'a> Update<'a> {
    pub fn of(account: &'a User) -> Self {
        Self {
            account,
            due: Map::new(),
            options: Vec::new(),
            flags: Vec::new(),
            missing_home: None,
        }
    }

    pub fn set(&mut self, argument: &str, option: &'static str, value: Option<impl ToString>) {
        if let Some(value) = value.map(|value| value.to_string()) {
            self.due.extend(map! { argument => &value });
            self.options.push((option, value));
        }
    }

    pub fn ids(
        &mut self,
        uid: Option<u32>,
        gid: Option<&str>,
        allow_uid: bool,
        allow_gid: bool,
        unique: bool,
    ) -> Result<()> {
        let User { uid: old_uid, gid: old_gid, .. } = *self.account;
        let uid = uid.filter(|uid| *uid != old_uid).map(|uid| uid.to_string());
        let is_own = gid.map(Group::id_of).transpose()?.flatten() == Some(old_gid);
        let gid = gid.filter(|_| !is_own).map(str::to_owned);
        self.flags.extend((!unique && uid.is_some()).then_some("non-unique"));
        for (kind, old, new, is_allowed) in
            [("uid", old_uid, uid, allow_uid), ("gid", old_gid, gid, allow_gid)]
        {
            if let Some(new) = &new {
                ensure!(
                    is_allowed,
                    "Changing {kind} ({old} -> {new}) not permitted, set allow_{kind}_change to True to force this change. Note that this will not change file ownership."
                );
            }
            self.set(kind, kind, new);
        }
        Ok(())
    }

    /// The primary group, old or new, is none of the further ones.
    pub fn groups(
        &mut self,
        mut wanted: BTreeSet<String>,
        gid: Option<&str>,
        is_exact: bool,
    ) -> Result<()> {
        let (old_gid, mut current) =
            (self.account.gid.to_string(), list_groups(&self.account.name)?);
        let name_of = |gid: &str| Group::name_of(gid).map(|name| name.unwrap_or(gid.to_owned()));
        let primary = name_of(gid.unwrap_or(&old_gid))?;
        current.remove(&name_of(&old_gid)?);
        current.remove(&primary);
        wanted.remove(&primary);
        if !is_exact {
            wanted.extend(current.clone());
        }
        if wanted != current {
            let wanted = Vec::from_iter(wanted);
            self.options.push(("groups", wanted.join(",")));
            self.due.extend(map! { "groups" => wanted });
        }
        Ok(())
    }

    pub fn home(&mut self, home: Option<&str>, must_exist: bool, moves: bool) -> Result<()> {
        let new = home.filter(|home| *home != self.account.home);
        self.set("home", "home", new);
        self.flags.extend((moves && new.is_some()).then_some("move-home"));
        let home = home.unwrap_or(&self.account.home);
        if must_exist && !Call::new("file.directory_exists").arg(home).run::<bool>()? {
            self.due.extend(map! { "homeDoesNotExist" => home });
            self.missing_home = Some(home.to_owned());
        }
        Ok(())
    }

    pub fn gecos(&mut self, wanted: [Option<&str>; 5]) -> Result<()> {
        let old = self.account.gecos.each_ref().map(String::as_str);
        let new = std::array::from_fn(|index| wanted[index].unwrap_or(old[index]));
        for index in (0..GECOS.len()).filter(|index| new[*index] != old[*index]) {
            self.due.extend(map! { GECOS[index] => new[index] });
        }
        if new != old {
            self.options.push(("comment", join_gecos(new)?));
        }
        Ok(())
    }

    pub fn finish(mut self, shadow: &shadow::Changes, run: &Run) -> Result<Outcome> {
        let name = &self.account.name;
        self.due.extend(shadow.describe(true));
        if self.due.is_empty() {
            return Ok(Outcome::unchanged(format!("User {name} is present and up to date")));
        }
        if run.test {
            let lines =
                String::from_iter(self.due.iter().map(|(key, value)| format!("{key}: {value}\n")));
            let comment = format!("The following user attributes are set to be changed:\n{lines}");
            return Ok(Outcome::would_change(comment, Map::new()));
        }
        let before = info(name, None)?;
        if !self.options.is_empty() {
            let usermod = self
                .flags
                .iter()
                .fold(Tool::new("usermod", None)?, |tool, flag| tool.flag(flag, true));
            let option =
                |tool: Tool, (option, value): &(&str, String)| tool.option(option, Some(value));
            let applied = self.options.iter().try_fold(usermod, option)?.apply_to(name);
            applied.with_context(|| format!("Failed to update user {name}"))?;
        }
        shadow.apply_to(name)?;
        let mut changes = info(name, None)?;
        if let Some(home) = &self.missing_home {
            let mkdir = Call::new("file.mkdir").arg(home).arg(changes["uid"].clone());
            mkdir.arg(changes["gid"].clone()).arg("0755").run::<bool>()?;
        }
        changes.retain(|key, value| before.get(key) != Some(value));
        changes.extend(self.missing_home.map(|home| ("home".into(), home.into())));
        changes.extend(shadow.describe(false));
        Ok(Outcome::changed(format!("Updated user {name}"), changes))
    }
}
