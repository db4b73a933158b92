//! `file.managed`.

use brine_files::diff;
use brine_files::permissions::{attributes, octal};
use brine_files::source::{Request, Source};
use brine_sdk::files::Metadata;
use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Context, Map, Result, Value, ensure, function, grains, map, pillar};

use crate::absolute;
use crate::content::{Content, check_encoding, lines_of, look_up};
use crate::placement::{Check, Placement, inspect};
use crate::template::Template;

const FROM_PILLAR: &str = "<withheld: from pillar>";

/// Keep a file's content, mode and owners. The content is `contents`, a key of pillar or grains,
/// or `source`: a salt://, http(s):// or local file, or the first in a list that exists.
#[function(state)]
pub fn managed(
    name: &str,
    run: Run,
    #[default(None)] source: &Value,
    source_hash: Option<&str>,
    source_hash_name: Option<&str>,
    #[default(true)] keep_source: bool,
    user: Option<&str>,
    group: Option<&str>,
    mode: Option<&str>,
    template: Option<&str>,
    #[default(false)] makedirs: bool,
    dir_mode: Option<&str>,
    #[sensitive] context: Option<Map>,
    #[default(true)] replace: bool,
    #[sensitive] defaults: Option<Map>,
    #[default(None)] backup: &Value,
    show_changes: Option<bool>,
    #[default(true)] create: bool,
    #[sensitive]
    #[default(None)]
    contents: Value,
    tmp_dir: Option<&str>,
    #[default("")] tmp_ext: &str,
    #[default(None)] contents_pillar: &Value,
    #[default(None)] contents_grains: &Value,
    #[default(true)] contents_newline: bool,
    #[default(":")] contents_delimiter: &str,
    encoding: Option<&str>,
    _encoding_errors: Option<&str>,
    #[default(true)] allow_empty: bool,
    #[default(true)] follow_symlinks: bool,
    check_cmd: Option<&str>,
    #[default(false)] skip_verify: bool,
    #[default(true)] verify_ssl: bool,
    _use_etag: Option<bool>,
    #[default(false)] new_file_diff: bool,
    show_diff: Option<bool>,
) -> Result<Outcome> {
    const INLINE: &str = "'contents', 'contents_pillar', or 'contents_grains'";
    let path = absolute(name)?;
    check_encoding(encoding)?;
    ensure!(verify_ssl, "Salt has verify_ssl: False, but Brine always verifies certificates");
    let given =
        [&contents, contents_pillar, contents_grains].iter().filter(|it| !it.is_null()).count();
    ensure!(
        given <= 1,
        "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted"
    );
    ensure!(
        given == 0 || !source.is_truthy(),
        "'source' cannot be used in combination with {INLINE}"
    );
    let (mode, keeps_mode) = mode_or_keep(mode);
    ensure!(
        given == 0 || !keeps_mode,
        "Mode preservation cannot be used in combination with {INLINE}"
    );

    let template = Template::new(template, defaults, context, &run)?;
    let check = |command| Check { command, folder: tmp_dir, extension: tmp_ext };
    let placement = Placement {
        test: run.test,
        attributes: attributes(user, group, mode)?,
        makedirs,
        dir_mode: attributes(None, None, dir_mode)?.mode,
        hidden_diff: hidden_diff(show_changes.or(show_diff), !contents_pillar.is_null()),
        new_file_diff,
        backup: backup.is_truthy(),
        check: check_cmd.filter(|command| !command.is_empty()).map(check),
    };
    let contents = match (contents_pillar, contents_grains) {
        (Value::Null, Value::Null) => contents,
        (Value::Null, keys) => look_up("Grain", grains::get, keys, contents_delimiter)?,
        (keys, _) => look_up("Pillar", pillar::get, keys, contents_delimiter)?,
    };
    let is_refused = given > 0 && !allow_empty && !contents.is_truthy();
    ensure!(!is_refused, "The contents would be empty. Set allow_empty to True to allow that.");

    let found = inspect(&path, follow_symlinks)?;
    let is_replaced = replace && (source.is_truthy() || !contents.is_null());
    match &found {
        None if !create => return Ok(not_created(&path)),
        Some(found) if !is_replaced => return placement.adjust(&path, found),
        _ => {}
    }
    if !source.is_truthy() {
        let content = match (contents, template) {
            (Value::Null, _) => Content::Any,
            (Value::Bytes(bytes), None) => Content::Inline(bytes),
            (lines, template) => {
                let text = lines_of(&lines, contents_newline);
                Content::Inline(template.map_or(Ok(text.clone()), |it| it.render(&text))?.into())
            }
        };
        return placement.apply(&path, found.as_ref(), &content);
    }

    let saltenv = &run.saltenv;
    let request =
        Request { source, hash: source_hash, hash_name: source_hash_name, skip_verify, saltenv };
    let source = match run.test && source.as_list().is_none() {
        true => request.find(&path)?,
        false => request.find(&path).context("Unable to manage file")?,
    };
    let copier = Copier { placement, template, keeps_mode };
    let outcome = copier.copy(&source, &path, found.as_ref());
    if !keep_source {
        source.discard()?;
    }
    outcome
}

/// Makes files of sources.
pub struct Copier<'a> {
    pub placement: Placement<'a>,
    pub template: Option<Template<'a>>,
    /// Whether a file takes its source's mode.
    pub keeps_mode: bool,
}

impl Copier<'_> {
    pub fn copy(&self, source: &Source, path: &str, found: Option<&Metadata>) -> Result<Outcome> {
        let mut placement = self.placement.clone();
        if self.keeps_mode {
            placement.attributes.mode = source.mode()?;
        }
        let content = match &self.template {
            None => Content::Copy(source),
            Some(template) => {
                let wanted = &placement.attributes;
                let about = map! {
                    "name" => path,
                    "user" => wanted.user.as_ref(),
                    "group" => wanted.group.as_ref(),
                    "mode" => wanted.mode.map(octal),
                };
                let rendered = template.render_source(source, about);
                Content::Rendered(rendered.context("Unable to manage file")?.into())
            }
        };
        placement.apply(path, found, &content)
    }
}

/// Parts the word `keep` from a real mode.
pub fn mode_or_keep(mode: Option<&str>) -> (Option<&str>, bool) {
    let keeps = mode.is_some_and(|mode| mode.eq_ignore_ascii_case("keep"));
    (mode.filter(|_| !keeps), keeps)
}

/// A job's result is stored, so pillar stays out of it unless the state asks for its diff.
pub fn hidden_diff(show_changes: Option<bool>, is_from_pillar: bool) -> Option<&'static str> {
    match show_changes {
        Some(false) => Some(diff::HIDDEN),
        None if is_from_pillar => Some(FROM_PILLAR),
        _ => None,
    }
}

pub fn not_created(path: &str) -> Outcome {
    Outcome::unchanged(format!("File {path} is not present and is not set for creation"))
}
