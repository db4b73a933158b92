//! The states.

use brine_accounts::{Account, Group, User, checked_names};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, function};

use crate::changes::{NewUser, userdel};
use crate::query::{info, list_groups};
use crate::shadow::{self, REDACTED};
use crate::update::Update;

/// Keep a user's account, with its groups, home, shell and password. `groups` are all their further
/// groups, unless remove_groups=False. `password` is a hash, unless hash_password=True.
/// `date` and `expire` are days since 1970.
#[function(state)]
pub fn present(
    name: &str,
    run: Run,
    uid: Option<u32>,
    gid: Option<&str>,
    usergroup: Option<bool>,
    #[default(None)] groups: &Value,
    #[default(None)] optional_groups: &Value,
    #[default(true)] remove_groups: bool,
    home: Option<&str>,
    #[default(true)] createhome: bool,
    #[default(false)] persist_home: bool,
    #[sensitive] password: Option<&str>,
    #[default(false)] hash_password: bool,
    #[default(true)] enforce_password: bool,
    #[default(false)] empty_password: bool,
    shell: Option<&str>,
    #[default(true)] unique: bool,
    #[default(false)] system: bool,
    fullname: Option<&str>,
    roomnumber: Option<&str>,
    workphone: Option<&str>,
    homephone: Option<&str>,
    other: Option<&str>,
    _loginclass: Option<&str>,
    date: Option<i64>,
    mindays: Option<i64>,
    maxdays: Option<i64>,
    inactdays: Option<i64>,
    warndays: Option<i64>,
    expire: Option<i64>,
    #[default(false)] nologinit: bool,
    #[default(false)] allow_uid_change: bool,
    #[default(false)] allow_gid_change: bool,
    password_lock: Option<bool>,
) -> Result<Outcome> {
    let [gid, home, shell, password] =
        [gid, home, shell, password].map(|it| it.filter(|it| !it.is_empty()));
    let (mut joined, missing) = existing(groups)?;
    ensure!(
        missing.is_empty() || run.test,
        "The following group(s) are not present: {}",
        missing.join(",")
    );
    joined.extend(existing(optional_groups)?.0);
    let has_namesake = usergroup == Some(true) && Group::name_of(name)?.is_some();
    let gid = gid.or(has_namesake.then_some(name));
    let gecos = [fullname, roomnumber, workphone, homephone, other];
    let shadow = shadow::Wanted {
        password,
        is_plain: hash_password,
        is_enforced: enforce_password,
        is_empty: empty_password,
        is_locked: password_lock,
        aging: [date, mindays, maxdays, warndays, inactdays, expire],
    };

    let Some(account) = User::named(name, None)? else {
        if run.test {
            let pending =
                (!missing.is_empty()).then(|| format!(" (pending groups: {})", missing.join(",")));
            let comment = format!("User {name} set to be added{}", pending.unwrap_or_default());
            return Ok(Outcome::would_change(comment, Map::new()));
        }
        let (groups, gecos) = (&joined, gecos.map(Option::unwrap_or_default));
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
        return create(name, &user, &shadow);
    };

    let mut update = Update::of(&account);
    update.ids(uid, gid, allow_uid_change, allow_gid_change, unique)?;
    if !groups.is_null() || optional_groups.is_truthy() {
        update.groups(joined.into_iter().chain(missing).collect(), gid, remove_groups)?;
    }
    update.home(home, createhome, persist_home)?;
    update.set("shell", "shell", shell.filter(|shell| *shell != account.shell));
    update.gecos(gecos)?;
    update.finish(&shadow.changes(name)?, &run)
}

/// Keep a user deleted; with `purge`, their home too; with `force`, even while they are logged in.
#[function(state)]
pub fn absent(
    name: &str,
    run: Run,
    #[default(false)] purge: bool,
    #[default(false)] force: bool,
) -> Result<Outcome> {
    if User::named(name, None)?.is_none() {
        return Ok(Outcome::unchanged(format!("User {name} is not present")));
    }
    if run.test {
        return Ok(Outcome::would_change(format!("User {name} set for removal"), Map::new()));
    }
    let groups = Value::from_iter(list_groups(name)?);
    userdel(purge, force, None)?
        .apply_to(name)
        .with_context(|| format!("Failed to remove user {name}"))?;
    let gone = existing(&groups)?.1.into_iter().map(|group| format!("{group} group"));
    let changes = gone.chain([name.to_owned()]).map(|key| (key.into(), "removed".into()));
    Ok(Outcome::changed(format!("Removed user {name}"), changes.collect()))
}

fn create(name: &str, user: &NewUser, shadow: &shadow::Wanted) -> Result<Outcome> {
    user.useradd(name, None)?
        .apply_to(name)
        .with_context(|| format!("Failed to create new user {name}"))?;
    let mut changes = info(name, None)?;
    changes.extend((!user.createhome).then(|| ("home".into(), "".into())));
    let settled =
        shadow.changes(name).and_then(|due| due.apply_to(name).map(|()| due.describe(true)));
    Ok(match settled {
        Err(error) => {
            Outcome { changes, ..Outcome::failed(format!("User {name} created, but: {error}")) }
        }
        Ok(mut settled) => {
            changes.extend(
                settled.shift_remove("passwd").map(|_| ("password".into(), REDACTED.into())),
            );
            changes.extend(settled);
            Outcome::changed(format!("New user {name} created"), changes)
        }
    })
}

/// The groups that exist, and those that do not.
fn existing(groups: &Value) -> Result<(Vec<String>, Vec<String>)> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for group in checked_names(groups)? {
        match Group::name_of(&group)? {
            Some(name) => found.push(name),
            None => missing.push(group),
        }
    }
    Ok((found, missing))
}
