//! Bringing files to the minion.

use std::collections::BTreeSet;

use brine_common::arguments::words;
use brine_files::path::{basename, dirname};
use brine_sdk::calls::Call;
use brine_sdk::files::{self, Attributes};
use brine_sdk::fileserver::{self, Listing, Source};
use brine_sdk::value::glob;
use brine_sdk::{Map, Result, Value, bail, ensure, function};

use crate::origin::{Origin, cache_folder, save};
use crate::{below, environment, means_folder};

/// Copy a file from the master, and return where it now is. `template` renders both paths.
///
///     brine '*' cp.get_file salt://nginx/site.conf /etc/nginx/conf.d/ makedirs=True
#[function]
pub fn get_file(
    path: &str,
    dest: &str,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
    template: Option<&str>,
    _gzip: Option<Value>,
) -> Result<String> {
    let [path, dest] = [path, dest].map(|text| render_path(text, template, saltenv));
    get_url(&path?, dest?.into(), saltenv, makedirs)
}

/// Copy a file from salt://, http(s):// or a path. Without `dest` it goes to the cache; with
/// dest=None its text is returned.
///
///     brine '*' cp.get_url https://example.com/tool.tar.gz /tmp/
#[function]
pub fn get_url(
    path: &str,
    #[default("")] dest: Value,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
) -> Result<String> {
    let environment = environment(saltenv)?;
    let origin = Origin::parse(path, &environment)?;
    match dest {
        Value::Null => origin.text(),
        Value::Str(dest) if dest.is_empty() => origin.cache(),
        Value::Str(dest) => {
            let dest = destination(&dest, origin)?;
            origin.copy_to(&dest, makedirs).map(|()| dest)
        }
        other => bail!("dest must be a path or None, not {}", other.kind()),
    }
}

/// Return the text of a file on the master or the web.
#[function(read_only)]
pub fn get_file_str(path: &str, saltenv: Option<&str>) -> Result<String> {
    Origin::parse(path, &environment(saltenv)?)?.text()
}

/// Render a Jinja template from the master into a file. Further keywords become its variables.
///
///     brine '*' cp.get_template salt://motd.j2 /etc/motd greeting=Welcome
#[function]
pub fn get_template(
    path: &str,
    dest: &str,
    #[default("jinja")] template: &str,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
    #[sensitive]
    #[keywords]
    mut kwargs: Map,
) -> Result<String> {
    let environment = environment(saltenv)?;
    let origin = Origin::parse(path, &environment)?;
    if let Some(Value::Map(context)) = kwargs.get("context") {
        kwargs.extend(context.clone());
    }
    let file_name = origin.name();
    let (name, environment) = match origin {
        Origin::Master(source) => (source.path, source.environment),
        _ => (file_name.as_str(), environment.as_str()),
    };
    let call = renderer(template, &origin.text()?)?.arg(kwargs).arg(environment);
    let rendered: String = call.keyword("name", name).run()?;
    let in_cache = dest.is_empty();
    let dest = match in_cache {
        true => below(&cache_folder(environment)?, name)?,
        false => destination(dest, origin)?,
    };
    save(rendered.as_bytes(), &dest, makedirs || in_cache).map(|()| dest)
}

/// Copy a folder from the master into `dest`, and list its files and empty folders.
///
///     brine '*' cp.get_dir salt://nginx/conf.d /etc/nginx
#[function]
pub fn get_dir(
    path: &str,
    dest: &str,
    saltenv: Option<&str>,
    template: Option<&str>,
    _gzip: Option<Value>,
) -> Result<Vec<String>> {
    let [path, dest] = [path, dest].map(|text| render_path(text, template, saltenv));
    let (path, dest, environment) = (path?, dest?, environment(saltenv)?);
    ensure!(dest.starts_with('/'), "dest must be an absolute path");
    let (folder, listing) = list_folder(&path, &environment)?;
    let left_out = folder.path.len() - basename(folder.path).len();
    let place = |path: &str| below(&dest, &path[left_out..]);

    let mut placed = Vec::new();
    for path in &listing.files {
        let dest = place(path)?;
        Origin::Master(Source { path, ..folder }).copy_to(&dest, true)?;
        placed.push(dest);
    }
    for path in empty_folders(&listing) {
        let dest = place(path)?;
        files::create_dir_all(&dest, &Attributes::default())?;
        placed.push(dest);
    }
    placed.sort_unstable();
    Ok(placed)
}

/// Bring the minion's cached copy of a file up to date, and return its path.
#[function]
pub fn cache_file(path: &str, saltenv: Option<&str>) -> Result<String> {
    Origin::parse(path, &environment(saltenv)?)?.cache()
}

/// Cache several files, given as a list or with commas, and list their paths.
#[function]
pub fn cache_files(paths: Value, saltenv: Option<&str>) -> Result<Vec<String>> {
    words(&paths).iter().map(|path| cache_file(path, saltenv)).collect()
}

/// Cache the files below a folder on the master, and list their paths. The patterns are globs.
///
///     brine '*' cp.cache_dir salt://scripts include_pat='*.sh'
#[function]
pub fn cache_dir(
    path: &str,
    saltenv: Option<&str>,
    #[default(false)] include_empty: bool,
    include_pat: Option<&str>,
    exclude_pat: Option<&str>,
) -> Result<Vec<String>> {
    ensure!(!include_empty, "the cache holds only files; cp.get_dir copies empty folders");
    let has_regex = [include_pat, exclude_pat].iter().flatten().any(|text| text.starts_with("E@"));
    ensure!(!has_regex, "a pattern must be a glob, not a regex (E@)");
    let is_wanted = |path: &&String| {
        include_pat.is_none_or(|pattern| glob::matches(pattern, path))
            && !exclude_pat.is_some_and(|pattern| glob::matches(pattern, path))
    };
    let environment = environment(saltenv)?;
    let (folder, listing) = list_folder(path, &environment)?;
    let wanted = listing.files.iter().filter(is_wanted);
    wanted.map(|path| Source { path, ..folder }.cache()).collect()
}

/// Cache every file of an environment, and list their paths.
#[function]
pub fn cache_master(saltenv: Option<&str>) -> Result<Vec<String>> {
    cache_dir("salt://", saltenv, false, None, None)
}

fn destination(dest: &str, origin: Origin) -> Result<String> {
    ensure!(dest.starts_with('/'), "dest must be an absolute path");
    match means_folder(dest)? {
        true => below(dest, &origin.name()),
        false => Ok(dest.to_owned()),
    }
}

/// The folder at a `salt://` URL, with itself and all below it.
fn list_folder<'a>(url: &'a str, environment: &'a str) -> Result<(Source<'a>, Listing)> {
    let mut folder = Source::parse(url, environment)?;
    folder.path = folder.path.trim_end_matches('/');
    let mut listing = fileserver::list(folder.environment, folder.path)?;
    listing.directories.retain(|path| path != ".");
    if !folder.path.is_empty() {
        let prefix = format!("{}/", folder.path);
        listing.files.retain(|path| path.starts_with(&prefix));
        listing.directories.retain(|path| path == folder.path || path.starts_with(&prefix));
        let exists = !listing.files.is_empty() || !listing.directories.is_empty();
        ensure!(
            exists,
            "there is no folder salt://{} in the environment {}",
            folder.path,
            folder.environment
        );
    }
    Ok((folder, listing))
}

fn empty_folders(listing: &Listing) -> impl Iterator<Item = &String> {
    let all = listing.files.iter().chain(&listing.directories);
    let parents: BTreeSet<_> = all.map(|path| dirname(path)).collect();
    listing.directories.iter().filter(move |path| !parents.contains(path.as_str()))
}

fn render_path(text: &str, engine: Option<&str>, saltenv: Option<&str>) -> Result<String> {
    match engine {
        Some(engine) => renderer(engine, text)?.keyword("saltenv", saltenv).run(),
        None => Ok(text.to_owned()),
    }
}

fn renderer(engine: &str, text: &str) -> Result<Call> {
    ensure!(engine == "jinja", "the template engine must be jinja, not '{engine}'");
    Ok(Call::new("template.render").arg(text))
}

#[cfg(test)]
mod tests {
    use brine_files::whole;
    use brine_sdk::testing::Host;

    use super::*;

    #[test]
    fn text_past_the_limit_is_neither_returned_nor_rendered() {
        let large = vec![b'a'; whole::MAX_BYTES + 1];
        let _host = Host::new(&crate::cp::MODULE).served("salt://large", large);
        let returned = get_file_str("salt://large", None);
        let rendered = get_template("salt://large", "/out", "jinja", None, false, Map::new());
        for outcome in [returned, rendered] {
            assert_eq!(outcome.unwrap_err().to_string(), "large is larger than 32 MiB");
        }
    }
}
