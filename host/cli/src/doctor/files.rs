//! What every role needs of this machine: a sound config, folders of its own, and descriptors.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_config::{Common, Survey};
use brine_wire::Identity;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, access};

use super::Report;

const LEAST_FREE_MB: u64 = 100;

/// `None` if the config cannot be read at all.
pub fn config<C>(
    survey: Result<(Survey, C), brine_config::Error>,
    report: &mut Report,
) -> Option<C> {
    let mend =
        |error: &_| report.fail(error, "Mend that; nothing starts until the file can be read");
    let (Survey { files, honoured, ignored, refused }, config) = survey.inspect_err(mend).ok()?;
    match honoured.join(", ") {
        none if none.is_empty() => report.ok("Every option has its default"),
        names => report.ok(format_args!("Options in force: {names}")),
    }
    refused
        .iter()
        .for_each(|error| report.fail(error, "This stops the start; mend it or take it out"));
    ignored.iter().for_each(|error| report.warn(error, "It does nothing; mend it or take it out"));
    for file in files.iter().filter(|file| has_mode(file, 0o002)) {
        let file = file.display();
        report.warn(format_args!("Every user may change {file}"), format_args!("chmod o-w {file}"));
    }
    Some(config)
}

/// `further` are the role's own folders, each with its option.
pub fn folders(config: &Common, further: &[(&str, &Path)], report: &mut Report) {
    let (folders, before) = (&config.folders, report.findings());
    let log = folders.log_file.parent().filter(|_| config.logs_to_file).map(|it| ("log_file", it));
    let shared =
        [("pki_dir", &*folders.pki), ("state_dir", &folders.state), ("cachedir", &folders.cache)];
    for (option, folder) in shared.iter().chain(further).chain(&log) {
        let existing = nearest_existing(folder);
        let allowed = access(existing, AccessFlags::R_OK | AccessFlags::W_OK | AccessFlags::X_OK);
        let problem = match allowed {
            _ if !existing.is_dir() => "it is no folder",
            Err(error) => error.desc(),
            Ok(()) => continue,
        };
        report.fail(
            format_args!("Cannot write to {}, for `{option}`: {problem}", existing.display()),
            format_args!(
                "Be the user that the daemon runs as, give that user the folder, or set `{option}`"
            ),
        );
    }
    if has_mode(&folders.state, 0o077) {
        let state = folders.state.display();
        report.warn(
            format_args!("Other users may look into {state}"),
            format_args!("chmod 700 {state}"),
        );
    }
    let disk = statvfs(nearest_existing(&folders.state));
    if let Ok(free @ ..LEAST_FREE_MB) =
        disk.map(|it| (it.blocks_available() * it.fragment_size()) >> 20)
    {
        let what = format!("The disk of {} has {free} MB left", folders.state.display());
        report.warn(what, "Make room: a job that cannot be recorded does not run");
    }
    if report.findings() == before {
        report.ok("Its folders can be written, and its state is private");
    }
}

pub fn compiled_cache(folder: &Path, report: &mut Report) {
    if statvfs(nearest_existing(folder)).is_ok_and(|it| it.flags().contains(FsFlags::ST_NOEXEC)) {
        report.fail(
            format_args!("No module can run from {}, which is mounted noexec", folder.display()),
            "Set `compiled_cache_dir` to a folder on another file system",
        );
    }
}

/// `None` if there is none yet, or it cannot be read.
pub fn key(file: &Path, report: &mut Report) -> Option<Identity> {
    let name = file.display();
    if has_mode(file, 0o077) {
        let remedy = format!("chmod 600 {name}, and replace the key if someone may have");
        report.warn(format_args!("Other users may read the secret key {name}"), remedy);
    }
    let remedy =
        "Be the user that the daemon runs as; if the file is damaged, restore it from a backup";
    let identity = file.exists().then(|| Identity::load_or_create(file))?;
    identity.inspect_err(|error| report.fail(error, remedy)).ok()
}

/// `limit` is the running daemon's, if that is known.
pub fn descriptors(limit: Option<u64>, needed: u64, report: &mut Report) {
    let whose = if limit.is_some() { "It" } else { "A daemon started from here" };
    let inherited = || getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(_, hard)| hard);
    let limit = limit.unwrap_or_else(inherited);
    let what = format!("{whose} may open {limit} files, and needs up to {needed}");
    match limit >= needed {
        true => report.ok(what),
        false => {
            report.fail(what, "Raise `LimitNOFILE` in its unit, or `ulimit -Hn`, and restart it")
        }
    }
}

pub fn has_mode(path: &Path, any_of: u32) -> bool {
    path.metadata().is_ok_and(|found| found.mode() & any_of != 0)
}

/// What is missing is made at the start, inside this.
fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|above| above.exists()).unwrap_or(path)
}
