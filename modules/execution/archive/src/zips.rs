//! Zip files.

use brine_common::arguments::words;
use brine_common::command_line;
use brine_sdk::process::Command;
use brine_sdk::{Context, Result, Value, bail, ensure, function, time};

use crate::sources::expand;
use crate::tool::{Caller, as_path, lines, report};

const DEFAULT_TRIM: usize = 100;

/// Make a zip file, in place of any old one, and list what is in it. Relative sources are in `cwd`.
#[function]
pub fn zip(
    zip_file: &str,
    sources: Value,
    template: Option<&str>,
    cwd: Option<&str>,
    runas: Option<&str>,
    #[default(false)] _zip64: bool,
) -> Result<Vec<String>> {
    let (caller, sources) = (Caller::new(cwd, template, runas)?, expand(&sources, cwd)?);
    let is_located = cwd.is_some() || sources.iter().all(|source| source.starts_with('/'));
    ensure!(is_located, "a relative source needs the parameter cwd");
    // Given the real name, the program would add to an old archive.
    let archive = as_path(zip_file);
    let draft = format!("{archive}.{}.zip", time::now().as_nanos());
    lines(packer(&caller, &draft, &sources).args(["--quiet", "--must-match"]))?;
    lines(caller.command("mv").args(["-fT", "--", &draft, &archive]))?;
    members(&caller, &archive)
}

/// Add to a zip file, or make one, and return zip's output.
#[function]
pub fn cmd_zip(
    zip_file: &str,
    sources: Value,
    template: Option<&str>,
    cwd: Option<&str>,
    runas: Option<&str>,
) -> Result<Vec<String>> {
    let caller = Caller::new(cwd, template, runas)?;
    report(packer(&caller, &as_path(zip_file), &expand(&sources, cwd)?))
}

/// Unpack a zip file over what is in `dest`, except the members named in `excludes`, and list them.
#[function]
pub fn unzip(
    zip_file: &str,
    dest: &str,
    #[default(None)] excludes: Value,
    options: Option<&str>,
    template: Option<&str>,
    runas: Option<&str>,
    #[default(false)] trim_output: Value,
    #[sensitive] password: Option<&str>,
    #[default(true)] extract_perms: bool,
) -> Result<Vec<String>> {
    ensure!(options.is_none(), "only archive.cmd_unzip takes options");
    ensure!(extract_perms, "extract_perms=False is not supported");
    let (caller, limit) = (Caller::new(None, template, runas)?, line_limit(&trim_output)?);
    let excludes = words(&excludes);
    let (skipped, wanted): (Vec<_>, _) =
        (members(&caller, zip_file)?.into_iter()).partition(|name| excludes.contains(name));
    let skipped: Vec<_> = skipped.iter().map(|name| literal(name)).collect();
    lines(caller.command("mkdir").args(["-p", "--", &as_path(dest)]))?;
    if !wanted.is_empty() {
        extract(unpacker(&caller, password).arg("-o"), zip_file, dest, &skipped)?;
    }
    Ok(trim(wanted, limit))
}

/// Run unzip with `options`, leaving out the globs in `excludes`, and return its output.
#[function]
pub fn cmd_unzip(
    zip_file: &str,
    dest: &str,
    #[default(None)] excludes: Value,
    options: Option<&str>,
    template: Option<&str>,
    runas: Option<&str>,
    #[default(false)] trim_output: Value,
    #[sensitive] password: Option<&str>,
) -> Result<Vec<String>> {
    let (caller, limit) = (Caller::new(None, template, runas)?, line_limit(&trim_output)?);
    let options = command_line::split(options.unwrap_or_default()).context("options")?;
    let unzip = unpacker(&caller, password).args(options).merge_output(true);
    Ok(trim(extract(unzip, zip_file, dest, &words(&excludes))?, limit))
}

pub fn members(caller: &Caller, archive: &str) -> Result<Vec<String>> {
    lines(caller.command("unzip").args(["-Z1", &literal(&as_path(archive))]))
}

fn packer(caller: &Caller, archive: &str, sources: &[String]) -> Command {
    let zip = caller.command("zip").args(["--recurse-paths", "--no-wild", archive]);
    zip.args(sources.iter().map(|source| as_path(source)))
}

/// The password goes in the environment, since every user can read a command line.
fn unpacker(caller: &Caller, password: Option<&str>) -> Command {
    let unzip = caller.command("unzip");
    match password.filter(|password| !password.is_empty()) {
        Some(password) => {
            let quoted = password.replace('\\', r"\\").replace('"', r#"\""#);
            unzip.env("UNZIP", format!(r#"-P "{quoted}""#))
        }
        // Or it would ask for one on the terminal.
        None => unzip.args(["-P", ""]),
    }
}

fn extract(unzip: Command, archive: &str, dest: &str, excludes: &[String]) -> Result<Vec<String>> {
    let exclude = |glob: &String| {
        if glob.starts_with('-') { format!(r"\{glob}") } else { glob.clone() }
    };
    let unzip = unzip.args([&literal(&as_path(archive)), "-d", &as_path(dest)]);
    lines(unzip.args(excludes.first().map(|_| "-x")).args(excludes.iter().map(exclude)))
}

/// `unzip` takes every name for a glob, even the archive's.
fn literal(name: &str) -> String {
    let escape = |name: String, special| name.replace(special, &format!("[{special}]"));
    "[*?".chars().fold(name.replace('\\', r"\\"), escape)
}

pub fn line_limit(trim_output: &Value) -> Result<usize> {
    Ok(match trim_output {
        Value::Bool(false) => usize::MAX,
        Value::Bool(true) => DEFAULT_TRIM,
        Value::Int(count @ 0..) => usize::try_from(*count).unwrap_or(usize::MAX),
        _ => bail!("trim_output is True, False or a number of lines"),
    })
}

fn trim(mut lines: Vec<String>, limit: usize) -> Vec<String> {
    if lines.len() > limit {
        lines.truncate(limit);
        lines.push(format!("List trimmed after {limit} files."));
    }
    lines
}
