//! Bringing one file to its content, mode and owners, which is how several states end.

use brine_files::copy::{Times, copy_entry, draft_in, replace_with};
use brine_files::path::{child, dirname, real};
use brine_files::permissions::{
    check_owners, differences, enforce, for_folders, octal, own_process, with_mode,
};
use brine_files::source::cache_folder;
use brine_files::walk::probe;
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes, FileKind, Metadata};
use brine_sdk::state::Outcome;
use brine_sdk::{Map, Result, Value, bail, ensure, map, time};

use crate::content::Content;
use crate::provide_parent;

/// Salt starts a file with this mode, and so reports any other as a change.
const PRIVATE: u32 = 0o600;

#[derive(Clone, Default)]
pub struct Placement<'a> {
    pub test: bool,
    pub attributes: Attributes,
    pub makedirs: bool,
    pub dir_mode: Option<u32>,
    /// What stands in the diff's place.
    pub hidden_diff: Option<&'a str>,
    /// Whether a new file has a diff too.
    pub new_file_diff: bool,
    pub backup: bool,
    pub check: Option<Check<'a>>,
}

/// A command that must accept the new content before that takes the file's place.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub command: &'a str,
    pub folder: Option<&'a str>,
    pub extension: &'a str,
}

/// What is at a file's path, which must not be a folder.
pub fn inspect(path: &str, follow_link: bool) -> Result<Option<Metadata>> {
    let found = probe(path, follow_link)?;
    let is_folder = found.as_ref().is_some_and(|found| found.kind == FileKind::Directory);
    ensure!(!is_folder, "Specified target {path} is a directory");
    Ok(found)
}

impl Placement<'_> {
    pub fn apply(
        &self,
        path: &str,
        found: Option<&Metadata>,
        content: &Content,
    ) -> Result<Outcome> {
        let mut changes = match found {
            Some(found) => self.update(path, found, content)?,
            None if self.test => map! { "newfile" => path },
            None => self.create(path, content)?,
        };
        if found.is_none() && self.new_file_diff && !matches!(content, Content::Any) {
            let diff = self.hidden_diff.map_or_else(|| content.diff(None), |it| Ok(it.into()))?;
            changes.shift_remove("newfile");
            changes.extend(map! { "diff" => diff });
        }
        Ok(match (self.test, changes.is_empty()) {
            (true, true) => Outcome::unchanged(format!("The file {path} is in the correct state")),
            (true, false) => {
                let note =
                    "Note: No changes made, actual changes may\nbe different due to other states.";
                let comment = format!("The file {path} is set to be changed\n{note}");
                Outcome::would_change(comment, changes)
            }
            (false, true) => Outcome::unchanged(format!("File {path} is in the correct state")),
            _ if changes.contains_key("new") => Outcome::changed("Empty file", changes),
            _ => Outcome::changed(format!("File {path} updated"), changes),
        })
    }

    /// For a file whose content is left alone.
    pub fn adjust(&self, path: &str, found: &Metadata) -> Result<Outcome> {
        let changes = self.update(path, found, &Content::Any)?;
        let comment = match (self.test, changes.get("mode")) {
            (true, Some(mode)) => format!(
                "File {path} will be updated with permissions {mode} from its current state of {}",
                octal(found.mode)
            ),
            (true, None) => format!("File {path} not updated"),
            _ if changes.is_empty() => {
                format!("File {path} exists with proper permissions. No changes made.")
            }
            _ => String::new(),
        };
        Ok(match self.test && !changes.is_empty() {
            true => Outcome::would_change(comment, changes),
            false => Outcome::changed(comment, changes),
        })
    }

    fn update(&self, path: &str, found: &Metadata, content: &Content) -> Result<Map> {
        let is_link = found.kind == FileKind::Link;
        let diff = match self.hidden_diff {
            _ if matches!(content, Content::Any) => None,
            _ if is_link => Some("Replace symbolic link with regular file".to_owned()),
            _ if content.is_in(path, found)? => None,
            Some(notice) => Some(notice.to_owned()),
            None => Some(content.diff(Some((path, found)))?),
        };
        let mut changes = Map::from_iter(diff.map(|diff| ("diff".into(), diff.into())));
        let needs_writing = !changes.is_empty();
        changes.extend(differences(&self.attributes, found));
        if self.test || changes.is_empty() {
            return Ok(changes);
        }
        check_owners(&self.attributes)?;
        if !needs_writing {
            return enforce(path, &self.attributes, found).map(|()| changes);
        }
        self.check(content)?;
        if is_link {
            replace_with(path, |draft| content.write_to(draft, &self.attributes))?;
        } else {
            if self.backup {
                back_up(path, found)?;
            }
            content.write_to(path, &self.attributes)?;
        }
        Ok(changes)
    }

    fn create(&self, path: &str, content: &Content) -> Result<Map> {
        check_owners(&self.attributes)?;
        self.check(content)?;
        let folders = for_folders(&self.attributes, self.dir_mode);
        ensure!(provide_parent(path, self.makedirs, &folders)?, "Parent directory not present");
        content.write_to(path, &self.attributes)?;

        let (mut changes, reported_mode) = match content {
            Content::Any => {
                (map! { "new" => format!("file {path} created") }, self.attributes.mode)
            }
            Content::Inline(_) => (map! { "diff" => "New file" }, self.attributes.mode),
            _ => (map! { "diff" => "New file" }, Some(files::metadata(path)?.mode)),
        };
        let start = Metadata { mode: PRIVATE, ..own_process()? };
        changes.extend(differences(&with_mode(&self.attributes, reported_mode), &start));
        Ok(changes)
    }

    fn check(&self, content: &Content) -> Result<()> {
        let Some(Check { command, folder, extension }) = self.check else {
            return Ok(());
        };
        let draft = draft_in(folder.unwrap_or("/tmp")) + extension;
        let line = format!("{command} {}", shlex::try_quote(&draft)?);
        // The real file's folder may be what keeps others from reading it.
        let private = self.attributes.mode.map_or(PRIVATE, |mode| mode & 0o770);
        content.write_to(&draft, &with_mode(&self.attributes, Some(private)))?;
        let reply = Call::new("cmd.run_all").arg(line).keyword("python_shell", false).reply();
        files::remove(&draft)?;
        let reply = reply?;
        if reply.retcode != 0 {
            let output =
                ["stdout", "stderr"].map(|key| reply.value.get(key).and_then(Value::as_str));
            let lines = output.into_iter().flatten().filter(|text| !text.is_empty());
            bail!(
                "check_cmd execution failed{}",
                String::from_iter(lines.flat_map(|it| ["\n", it]))
            );
        }
        Ok(())
    }
}

/// To `file_backup` in the minion's cache, with the microseconds since 1970 after its name.
fn back_up(path: &str, found: &Metadata) -> Result<()> {
    let name = format!("{}_{}", real(path)?.trim_start_matches('/'), time::now().as_micros());
    let backup = child(&cache_folder("file_backup")?, &name);
    files::create_dir_all(&dirname(&backup), &Attributes::default())?;
    copy_entry(path, &backup, found, Times::Kept)
}
