//! Adding, changing and deleting users.

use brine_accounts::{Account, Tool, User, checked_name, checked_names, refuse_libuser};
use brine_sdk::{Context, Result, Value, ensure, function};

pub struct NewUser<'a> {
    pub uid: Option<u32>,
    pub gid: Option<&'a str>,
    pub groups: &'a [String],
    pub home: Option<&'a str>,
    pub shell: Option<&'a str>,
    pub unique: bool,
    pub system: bool,
    pub gecos: [&'a str; 5],
    pub createhome: bool,
    pub nologinit: bool,
    pub usergroup: Option<bool>,
}

impl NewUser<'_> {
    pub fn useradd(&self, name: &str, root: Option<&str>) -> Result<Tool> {
        let Self {
            uid,
            gid,
            groups,
            home,
            shell,
            unique,
            system,
            gecos,
            createhome,
            nologinit,
            usergroup,
        } = *self;
        // The group that `useradd` would make for the user exists already.
        let joins_namesake = usergroup != Some(true) && groups.iter().any(|group| group == name);
        let gid = gid.filter(|gid| !gid.is_empty()).or(joins_namesake.then_some(name));
        let gecos = join_gecos(gecos)?;
        let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
        Ok(Tool::new("useradd", root)?
            .option("uid", uid)?
            .option("gid", gid)?
            .option("groups", unless_empty(groups.join(",")))?
            .option("home-dir", home)?
            .option("shell", shell.filter(|shell| !shell.is_empty()))?
            .option("comment", unless_empty(gecos))?
            .flag("non-unique", !unique && uid.is_some())
            .flag("system", system)
            .flag("create-home", createhome)
            .flag("no-create-home", !createhome)
            .flag("no-log-init", nologinit)
            .flag("user-group", usergroup == Some(true) && gid.is_none())
            .flag("no-user-group", usergroup == Some(false)))
    }
}

/// Add a user. `gid` is a number or a name, and `groups` a list or names parted by commas.
#[function]
pub fn add(
    name: &str,
    uid: Option<u32>,
    gid: Option<&str>,
    #[default(None)] groups: Value,
    home: Option<&str>,
    shell: Option<&str>,
    #[default(true)] unique: bool,
    #[default(false)] system: bool,
    #[default("")] fullname: &str,
    #[default("")] roomnumber: &str,
    #[default("")] workphone: &str,
    #[default("")] homephone: &str,
    #[default("")] other: &str,
    #[default(true)] createhome: bool,
    _loginclass: Option<&str>,
    #[default(false)] nologinit: bool,
    root: Option<&str>,
    usergroup: Option<bool>,
    #[default(false)] local: bool,
) -> Result<bool> {
    refuse_libuser(local)?;
    let (groups, gecos) =
        (&checked_names(&groups)?, [fullname, roomnumber, workphone, homephone, other]);
    let user = NewUser {
        uid,
        gid,
        groups,
        home,
        shell,
        unique,
        system,
        gecos,
        createhome,
        nologinit,
        usergroup,
    };
    user.useradd(name, root)?.attempt_on(name)
}

/// Delete a user; with `remove`, their home and mail too; with `force`, even while they are logged in.
#[function]
pub fn delete(
    name: &str,
    #[default(false)] remove: bool,
    #[default(false)] force: bool,
    root: Option<&str>,
    #[default(false)] local: bool,
) -> Result<bool> {
    refuse_libuser(local)?;
    userdel(remove, force, root)?.attempt_on(name)
}

pub fn userdel(remove: bool, force: bool, root: Option<&str>) -> Result<Tool> {
    Ok(Tool::new("userdel", root)?.flag("remove", remove).flag("force", force))
}

/// Give a user another name.
#[function]
pub fn rename(name: &str, new_name: &str, root: Option<&str>) -> Result<bool> {
    let is_free = User::named(checked_name(new_name)?, root)?.is_none();
    ensure!(is_free, "User '{new_name}' already exists");
    change(name, root, "login", new_name, |account| account.name)
}

/// Set a user's id.
#[function]
pub fn chuid(name: &str, uid: u32, root: Option<&str>) -> Result<bool> {
    change(name, root, "uid", &uid.to_string(), |account| account.uid.to_string())
}

/// Set a user's primary group, by number or name.
#[function]
pub fn chgid(name: &str, gid: &str, root: Option<&str>) -> Result<bool> {
    change(name, root, "gid", gid, |account| account.gid.to_string())
}

/// Set a user's shell.
#[function]
pub fn chshell(name: &str, shell: &str, root: Option<&str>) -> Result<bool> {
    change(name, root, "shell", shell, |account| account.shell)
}

/// Set a user's home. With `persist`, the old home's content moves there.
#[function]
pub fn chhome(
    name: &str,
    home: &str,
    #[default(false)] persist: bool,
    root: Option<&str>,
) -> Result<bool> {
    if existing(name, root)?.home == home {
        return Ok(true);
    }
    let usermod = Tool::new("usermod", root)?.option("home", Some(home))?;
    usermod.flag("move-home", persist).attempt_on(name)
}

/// Set a user's further groups or, with `append`, add to them.
#[function]
pub fn chgroups(
    name: &str,
    groups: Value,
    #[default(false)] append: bool,
    root: Option<&str>,
) -> Result<bool> {
    let groups = checked_names(&groups)?.join(",");
    let usermod = Tool::new("usermod", root)?.option("groups", Some(groups))?;
    usermod.flag("append", append).attempt_on(name)
}

/// Set a user's full name.
#[function]
pub fn chfullname(name: &str, fullname: &str, root: Option<&str>) -> Result<bool> {
    set_gecos(name, 0, fullname, root)
}

/// Set a user's room number.
#[function]
pub fn chroomnumber(name: &str, roomnumber: &str, root: Option<&str>) -> Result<bool> {
    set_gecos(name, 1, roomnumber, root)
}

/// Set a user's phone number at work.
#[function]
pub fn chworkphone(name: &str, workphone: &str, root: Option<&str>) -> Result<bool> {
    set_gecos(name, 2, workphone, root)
}

/// Set a user's phone number at home.
#[function]
pub fn chhomephone(name: &str, homephone: &str, root: Option<&str>) -> Result<bool> {
    set_gecos(name, 3, homephone, root)
}

/// Set the free text in a user's account.
#[function]
pub fn chother(name: &str, other: &str, root: Option<&str>) -> Result<bool> {
    set_gecos(name, 4, other, root)
}

fn set_gecos(name: &str, field: usize, text: &str, root: Option<&str>) -> Result<bool> {
    let account = existing(name, root)?;
    let mut fields = account.gecos.each_ref().map(String::as_str);
    if std::mem::replace(&mut fields[field], text) == text {
        return Ok(true);
    }
    let usermod = Tool::new("usermod", root)?;
    usermod.option("comment", Some(join_gecos(fields)?))?.attempt_on(name)
}

/// Does nothing if the account has the value already.
fn change(
    name: &str,
    root: Option<&str>,
    option: &str,
    value: &str,
    current: fn(User) -> String,
) -> Result<bool> {
    if current(existing(name, root)?) == value {
        return Ok(true);
    }
    Tool::new("usermod", root)?.option(option, Some(value))?.attempt_on(name)
}

pub fn join_gecos(fields: [&str; 5]) -> Result<String> {
    for field in &fields[..4] {
        ensure!(
            !field.contains(','),
            "{field:?} has a comma, which would start the account's next field"
        );
    }
    Ok(fields.join(",").trim_end_matches(',').to_owned())
}

fn existing(name: &str, root: Option<&str>) -> Result<User> {
    User::named(name, root)?.with_context(|| format!("User '{name}' does not exist"))
}
