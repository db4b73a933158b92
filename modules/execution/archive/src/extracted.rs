//! The state `archive.extracted`.

use std::collections::BTreeSet;

use brine_files::checksum::digest;
use brine_files::path::{Path, child, dirname, lies_in, normpath};
use brine_files::permissions::{attributes, check_owners, enforce_on_all};
use brine_files::source::{Request, cache_folder};
use brine_files::walk::{self, is, probe};
use brine_sdk::files::{self, Attributes, FileKind};
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, Value, ensure, function, map};

use crate::members::{Archive, Member};
use crate::zips::line_limit;

/// Keep a tar or zip file unpacked in the folder `name`. It is unpacked when one of its files is
/// missing, or with `source_hash_update` when the archive has changed.
#[function(state)]
pub fn extracted(
    name: Path,
    run: Run,
    source: &Value,
    source_hash: Option<&str>,
    source_hash_name: Option<&str>,
    #[default(false)] source_hash_update: bool,
    #[default(false)] skip_files_list_verify: bool,
    #[default(false)] skip_verify: bool,
    #[sensitive] password: Option<&str>,
    options: Option<&str>,
    #[default(false)] force: bool,
    #[default(false)] overwrite: bool,
    #[default(false)] clean: bool,
    #[default(false)] clean_parent: bool,
    user: Option<&str>,
    group: Option<&str>,
    if_missing: Option<Path>,
    #[default(false)] trim_output: &Value,
    _use_cmd_unzip: Option<bool>,
    #[default(true)] enforce_toplevel: bool,
    enforce_ownership_on: Option<Path>,
    archive_format: Option<&str>,
    #[default(true)] keep_source: bool,
    #[default(true)] keep: bool,
    #[default(true)] extract_perms: bool,
    _use_etag: Option<bool>,
    _recurse: Option<Value>,
) -> Result<Outcome> {
    ensure!(extract_perms, "Salt has extract_perms: False, but Brine always extracts modes");
    ensure!(!name.is_empty(), "Name of the directory path needs to be specified");
    let folder = child(&normpath(&name), "");
    ensure!(!is(FileKind::File, &normpath(&name))?, "{name} exists and is not a directory");
    ensure!(!clean || !clean_parent, "Only one of 'clean' and 'clean_parent' can be set to True");
    ensure!(!clean_parent || folder != "/", "Refusing to clean \"/\"");
    ensure!(
        enforce_ownership_on.as_ref().is_none_or(|path| lies_in(path, &folder)),
        "Value for 'enforce_ownership_on' must be within {folder}"
    );
    if let Some(path) = if_missing
        && probe(&path, true)?.is_some()
    {
        return Ok(Outcome::unchanged(format!("Path {path} exists")));
    }
    let (owners, limit) = (attributes(user, group, None)?, line_limit(trim_output)?);

    let saltenv = &run.saltenv;
    let request =
        Request { source, hash: source_hash, hash_name: source_hash_name, skip_verify, saltenv };
    let source = request.find("")?;
    // With no folder there is nothing to compare, so a test need not fetch the archive.
    if run.test && !source.is_local() && probe(&folder, true)?.is_none() {
        let plan = "would be cached (if necessary) and checked to discover if extraction is needed";
        return Ok(Outcome::would_change(format!("Archive {} {plan}", source.shown()), Map::new()));
    }
    let archive =
        Archive::new(source.fetch()?, &source.file_name(), archive_format, options, password)?;
    let members = archive.members()?;
    let tops: BTreeSet<_> =
        members.iter().filter_map(Member::top).map(|top| child(&folder, top)).collect();
    ensure!(!tops.is_empty(), "No files were extracted from {}", source.shown());
    ensure!(
        !enforce_toplevel || (tops.len() == 1 && !members.iter().any(Member::is_loose_file)),
        "Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False."
    );

    let (is_incomplete, mut doomed) = survey(&folder, &members)?;
    ensure!(
        doomed.is_empty() || force || clean || clean_parent,
        "The below paths exist, but are the incorrect type. To remove them and extract, set 'force' to True.\n\n- {}",
        doomed.join("\n- ")
    );
    let record = (source_hash_update || skip_files_list_verify)
        .then(|| Record::of(&archive, &folder, &run))
        .transpose()?;
    let is_same_archive = record.as_ref().and_then(Record::is_current);
    let cause = if skip_files_list_verify && is_same_archive == Some(true) {
        None
    } else if is_incomplete {
        Some(", due to absence of one or more files/dirs")
    } else if source_hash_update && is_same_archive == Some(false) {
        Some(", due to source_hash update")
    } else {
        (overwrite || !doomed.is_empty()).then_some("")
    };

    let (shown, mut changes) = (source.shown(), Map::new());
    let mut comment = "All files in archive are already present".to_owned();
    if let Some(cause) = cause {
        if run.test {
            let comment = format!("Archive {shown} would be extracted to {folder}{cause}");
            return Ok(Outcome::would_change(comment, changes));
        }
        check_owners(&owners)?;
        if clean_parent {
            doomed = vec![normpath(&folder)];
        } else if clean {
            doomed = tops.iter().cloned().collect();
        }
        remove_all(doomed, &mut changes)?;
        if !is(FileKind::Directory, &folder)? {
            files::create_dir_all(&normpath(&folder), &attributes(user, None, None)?)?;
            changes.extend(map! { "directories_created" => vec![&folder] });
        }
        let names = archive.extract(&folder, &members)?.into_iter().take(limit);
        changes.extend(map! { "extracted_files" => Value::from_iter(names) });
        comment = format!("{shown} extracted to {folder}{cause}");
        if trim_output.is_truthy() {
            comment += &format!(". Output was trimmed to {limit} number of lines");
        }
    }
    if owners.user.is_some() || owners.group.is_some() {
        let roots = enforce_ownership_on.map_or(tops, |path| [normpath(&path)].into());
        if enforce_on_all(&with_all_below(roots)?, &owners, run.test)? {
            changes.extend(map! { "updated ownership" => true });
        }
    }
    if run.test && !changes.is_empty() {
        let comment =
            format!("{comment}. Ownership would be updated on one or more files/directories.");
        return Ok(Outcome::would_change(comment, changes));
    }
    if !run.test {
        record.map_or(Ok(()), Record::save)?;
    }
    if !keep_source || !keep {
        source.discard()?;
    }
    Ok(Outcome::changed(comment, changes))
}

/// Whether a member is missing, and where a folder is in a file's place or the reverse.
fn survey(folder: &str, members: &[Member]) -> Result<(bool, Vec<String>)> {
    let (mut is_incomplete, mut misfits) = (false, Vec::new());
    for member in members.iter().filter(|member| member.top().is_some()) {
        let path = child(folder, &member.path);
        match probe(&path, member.is_folder)? {
            None => is_incomplete = true,
            Some(found) if (found.kind == FileKind::Directory) != member.is_folder => {
                misfits.push(path)
            }
            Some(_) => {}
        }
    }
    Ok((is_incomplete, misfits))
}

fn remove_all(paths: Vec<String>, changes: &mut Map) -> Result<()> {
    let mut removed = Vec::new();
    for path in paths {
        if let Some(found) = probe(&path, false)? {
            files::remove_all(&path)?;
            removed.push(if found.kind == FileKind::Directory { child(&path, "") } else { path });
        }
    }
    changes.extend((!removed.is_empty()).then(|| ("removed".into(), removed.into())));
    Ok(())
}

/// A link among the roots is not followed: the archive says where it leads.
fn with_all_below(roots: BTreeSet<String>) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for root in roots {
        if !is(FileKind::Link, &root)? {
            paths.extend(walk::all_below(&root)?);
        }
        paths.push(root);
    }
    Ok(paths)
}

/// Which archive was last unpacked into a folder, as the minion's cache remembers it.
struct Record {
    path: String,
    old: Option<String>,
    new: String,
}

impl Record {
    fn of(archive: &Archive, folder: &str, run: &Run) -> Result<Self> {
        let place = child(&cache_folder("archive_hash")?, folder.trim_start_matches('/'));
        // Several states may unpack into one folder.
        let path = child(&place, &format!("{}.sha256", run.id.replace('/', "%")));
        Ok(Self {
            old: files::read_to_string(&path).ok(),
            new: digest(&archive.path, "sha256")?,
            path,
        })
    }

    fn is_current(&self) -> Option<bool> {
        self.old.as_ref().map(|old| *old == self.new)
    }

    fn save(self) -> Result<()> {
        if self.is_current() == Some(true) {
            return Ok(());
        }
        files::create_dir_all(&dirname(&self.path), &Attributes::default())?;
        files::write(&self.path, self.new)
    }
}
