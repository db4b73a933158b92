//! The mode and the owners that something should have.

use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::{Context, Map, Result, Value, ensure};

use crate::accounts::Database;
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

pub fn with_mode(owners: &Attributes, mode: Option<u32>) -> Attributes {
    Attributes { mode, ..owners.clone() }
}

/// For the folders above a file: whoever may do anything with it may enter them.
pub fn for_folders(file: &Attributes) -> Attributes {
    let enterable = |mode: u32| {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| mode & class != 0);
        classes.fold(mode & 0o777, |mode, class| mode | (class & 0o111))
    };
    with_mode(file, file.mode.map(enterable))
}

/// Fails, in Salt's words, unless both owners exist.
pub fn check_owners(wanted: &Attributes) -> Result<()> {
    let mut problems = Vec::new();
    for (kind, database, owner) in
        [("User", Database::Users, &wanted.user), ("Group", Database::Groups, &wanted.group)]
    {
        if let Some(owner) = owner
            && database.id_of(owner)?.is_none()
        {
            problems.push(format!("{kind} {owner} is not available"));
        }
    }
    ensure!(problems.is_empty(), "{}", problems.join(" "));
    Ok(())
}

/// Its owners are those of the minion.
pub fn own_process() -> Result<Metadata> {
    files::metadata("/proc/self")
}
