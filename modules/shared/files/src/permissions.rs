//! The mode and the owners that something should have.

use brine_accounts::{Account, Group, User};
use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::{Context, Map, Result, Value, ensure};

use crate::walk;

/// Salt's users write `None` for what they leave as it is.
pub fn attributes(
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
) -> Result<Attributes> {
    let given =
        |text: Option<&str>| text.filter(|text| !matches!(*text, "" | "None")).map(str::to_owned);
    let parse = |text: String| {
        let digits = text.trim_matches(['"', '\'']).trim_start_matches("0o");
        let mode = u32::from_str_radix(digits, 8).ok();
        let mode = mode.filter(|mode| *mode <= 0o7777 && !digits.starts_with('+'));
        mode.with_context(|| format!("the mode must be octal, such as 0644, not '{text}'"))
    };
    Ok(Attributes {
        mode: given(mode).map(parse).transpose()?,
        user: given(user),
        group: given(group),
    })
}

pub fn octal(mode: u32) -> String {
    format!("{mode:04o}")
}

/// What is wanted and not so yet, as a state reports it. A link has no mode of its own.
pub fn differences(wanted: &Attributes, found: &Metadata) -> Map {
    let mut changes = Map::new();
    for (key, wanted, name, id) in [
        ("user", &wanted.user, &found.user, found.uid),
        ("group", &wanted.group, &found.group, found.gid),
    ] {
        if let Some(owner) = wanted
            && wanted != name
            && owner.parse() != Ok(id)
        {
            changes.insert(key.into(), owner.parse::<u32>().map_or(owner.into(), Value::from));
        }
    }
    if let Some(mode) = wanted.mode.filter(|mode| *mode != found.mode)
        && found.kind != FileKind::Link
    {
        changes.insert("mode".into(), octal(mode).into());
    }
    changes
}

/// Gives what was `found` at `path` the attributes that it lacks.
pub fn enforce(path: &str, wanted: &Attributes, found: &Metadata) -> Result<()> {
    match found.kind {
        FileKind::Link => files::set_link_attributes(path, &with_mode(wanted, None)),
        // A new owner would clear setuid and setgid.
        _ => files::set_attributes(path, &with_mode(wanted, wanted.mode.or(Some(found.mode)))),
    }
}

/// Enforces `wanted` on `paths`, and says whether that changes, or in a test would change, any.
pub fn enforce_on_all(paths: &[String], wanted: &Attributes, test: bool) -> Result<bool> {
    let mut has_changed = false;
    for path in paths {
        if let Some(found) = walk::probe(path, false)?
            && !differences(wanted, &found).is_empty()
        {
            has_changed = true;
            if !test {
                enforce(path, wanted, &found)?;
            }
        }
    }
    Ok(has_changed)
}

/// By their ids.
pub fn owners_of(file: &Metadata) -> Attributes {
    Attributes { mode: None, user: Some(file.uid.to_string()), group: Some(file.gid.to_string()) }
}

/// Of its user and its group. An id stands for one that has none.
pub fn names_of(file: &Metadata) -> (String, String) {
    let name = |name: &Option<String>, id: u32| name.clone().unwrap_or_else(|| id.to_string());
    (name(&file.user, file.uid), name(&file.group, file.gid))
}

/// The user is the minion's unless given, and the group is the user's own.
pub fn with_default_owners(mut wanted: Attributes) -> Result<Attributes> {
    let Some(user) = &wanted.user else {
        let (user, group) = names_of(&own_process()?);
        return Ok(Attributes { user: Some(user), group: wanted.group.or(Some(group)), ..wanted });
    };
    if wanted.group.is_none()
        && let Some(gid) = User::find(user)?.map(|user| user.gid.to_string())
    {
        wanted.group = Group::name_of(&gid)?.or(Some(gid));
    }
    Ok(wanted)
}

pub fn with_mode(owners: &Attributes, mode: Option<u32>) -> Attributes {
    Attributes { mode, ..owners.clone() }
}

/// For the folders above a file. Without `dir_mode`, whoever may do anything with it may enter them.
pub fn for_folders(file: &Attributes, dir_mode: Option<u32>) -> Attributes {
    let enterable = |mode: u32| {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| mode & class != 0);
        classes.fold(mode & 0o777, |mode, class| mode | (class & 0o111))
    };
    with_mode(file, dir_mode.or(file.mode.map(enterable)))
}

/// Fails, in Salt's words, unless both owners exist.
pub fn check_owners(wanted: &Attributes) -> Result<()> {
    let problems =
        [missing::<User>("User", &wanted.user)?, missing::<Group>("Group", &wanted.group)?];
    let problems = Vec::from_iter(problems.into_iter().flatten());
    ensure!(problems.is_empty(), "{}", problems.join(" "));
    Ok(())
}

fn missing<A: Account>(kind: &str, owner: &Option<String>) -> Result<Option<String>> {
    let Some(owner) = owner else { return Ok(None) };
    Ok(A::id_of(owner)?.is_none().then(|| format!("{kind} {owner} is not available")))
}

/// Its owners are those of the minion.
pub fn own_process() -> Result<Metadata> {
    files::metadata("/proc/self")
}
