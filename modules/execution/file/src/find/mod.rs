//! Finding files, and reporting on them or deleting them.

mod criteria;

use brine_files::checksum::digest;
use brine_files::path::{Path, basename};
use brine_files::walk::{self, Found};
use brine_sdk::files::{self, FileKind, Metadata};
use brine_sdk::{Result, Value, bail, ensure, function};

use crate::inspect::Spelling;
use crate::owners;
use criteria::Criterion;

const FIELDS: [&str; 9] = ["path", "name", "size", "type", "mode", "mtime", "user", "group", "md5"];

/// List what lies at or below a path or a glob, and meets every criterion. `print` chooses among
/// path, name, size, type, mode, mtime, user, group and md5; `delete` names the types to delete.
///
///     brine '*' file.find /var/log name='*.gz' size=+10m mtime=+30d print=path,size
#[function]
pub fn find(
    path: Path,
    #[variadic] args: &[String],
    name: Option<&str>,
    iname: Option<&str>,
    regex: Option<&str>,
    iregex: Option<&str>,
    r#type: Option<&str>,
    owner: Option<&str>,
    user: Option<&str>,
    group: Option<&str>,
    size: Option<&str>,
    mtime: Option<&str>,
    grep: Option<&str>,
    print: Option<&str>,
    mut delete: Option<&str>,
    #[default(0)] mindepth: usize,
    maxdepth: Option<usize>,
    #[default(false)] test: bool,
) -> Result<Vec<Value>> {
    for word in args {
        match word.as_str() {
            "delete" => delete = delete.or(Some("f")),
            "print" => {}
            other => bail!("file.find has no option '{other}'"),
        }
    }
    let fields = criteria::words(print.unwrap_or("path"));
    let is_known = |field| FIELDS.contains(field);
    ensure!(!fields.is_empty() && fields.iter().all(is_known), "print takes {}", FIELDS.join(", "));
    // The cheap ones come first.
    let criteria = [
        name.map(|glob| Ok(Criterion::Name(glob.to_owned()))),
        iname.map(|glob| Ok(Criterion::NameInAnyCase(glob.to_lowercase()))),
        regex.map(Criterion::regex),
        iregex.map(|regex| Criterion::regex(&format!("(?i){regex}"))),
        delete.map(|letters| criteria::types(letters).map(Criterion::OwnType)),
        r#type.map(|letters| criteria::types(letters).map(Criterion::Type)),
        owner.map(|users| Ok(Criterion::User(users.to_owned()))),
        user.map(|users| Ok(Criterion::User(users.to_owned()))),
        group.map(|groups| Ok(Criterion::Group(groups.to_owned()))),
        size.map(Criterion::size),
        mtime.map(Criterion::age),
        grep.map(Criterion::grep),
    ];
    let criteria: Vec<_> = criteria.into_iter().flatten().collect::<Result<_>>()?;

    let paths = search(&path, &criteria, mindepth, maxdepth.unwrap_or(usize::MAX))?;
    let report = paths.iter().filter_map(|path| describe(path, &fields).transpose());
    let mut report: Vec<_> = report.collect::<Result<_>>()?;
    if fields == ["name"] {
        report.sort_by(|one, other| one.as_str().cmp(&other.as_str()));
    }
    if delete.is_some() && !test {
        // What is in a folder goes before the folder.
        paths.iter().rev().try_for_each(|path| files::remove_all(path))?;
    }
    Ok(report)
}

/// Sorted.
fn search(
    glob: &str,
    criteria: &[Criterion],
    mindepth: usize,
    maxdepth: usize,
) -> Result<Vec<String>> {
    let mut paths = std::collections::BTreeSet::new();
    let mut visit = |found: &Found| {
        if found.depth >= mindepth && criteria::all_hold(criteria, found)? {
            paths.insert(found.path.clone());
        }
        Ok(found.depth < maxdepth)
    };
    for path in walk::expand(glob)? {
        let root = Found { kind: files::link_metadata(&path)?.kind, path, depth: 0 };
        if visit(&root)? {
            walk::walk(&root.path, &mut visit)?;
        }
    }
    Ok(paths.into_iter().collect())
}

/// `None` if the file has gone in the meantime.
fn describe(path: &str, fields: &[&str]) -> Result<Option<Value>> {
    if fields == ["path"] {
        return Ok(Some(path.into()));
    }
    let Some(file) = walk::if_readable(owners::of_file_or_broken_link(path, true))? else {
        return Ok(None);
    };
    let values = fields.iter().map(|name| field(name, path, &file));
    let mut values: Vec<_> = values.collect::<Result<_>>()?;
    Ok(if values.len() == 1 { values.pop() } else { Some(values.into()) })
}

fn field(name: &str, path: &str, file: &Metadata) -> Result<Value> {
    Ok(match name {
        "name" => basename(path).into(),
        "size" => file.size.into(),
        "type" => Spelling::of(file.kind).letter.to_string().into(),
        "mode" => (file.mode & 0o777).into(),
        "mtime" => (file.modified as i64).into(),
        "user" => owners::user_of(file),
        "group" => owners::group_of(file),
        "md5" if file.kind == FileKind::File => digest(path, "md5")?.into(),
        "md5" => "".into(),
        _ => path.into(),
    })
}
