//! The `archive` module.

mod extracted;
mod members;
mod sources;
mod tool;
mod zips;

/// Pack and unpack tar, gzip and zip files, with the programs of those names.
#[brine_sdk::module(requests = [
    // For globs, and for `extracted`, which alone needs to write.
    "read:/",
    "write:/",
    "fileserver:*",
    "config:cachedir",
    "call:cp.get_url",
    "call:hashutil.digest_file",
    "run:getent group <group>",
    "run:getent passwd <user>",
    "run:LC_ALL=C.UTF-8 gzip ...",
    "run:LC_ALL=C.UTF-8 mkdir -p -- <folder>",
    "run:LC_ALL=C.UTF-8 mv -fT -- <draft> <archive>",
    "run:LC_ALL=C.UTF-8 tar ...",
    "run:LC_ALL=C.UTF-8 UNZIP=* unzip ...",
    "run:LC_ALL=C.UTF-8 zip ...",
])]
mod archive {
    use brine_sdk::{Result, Value, bail, ensure};

    pub use crate::extracted::extracted;
    use crate::sources::expand;
    use crate::tool::{Caller, as_path, lines, report};
    use crate::zips;
    pub use crate::zips::{cmd_unzip, cmd_zip, unzip, zip};

    /// Run tar with `options` such as `czf` or `xf`, and return its output. It works in `dest`, if given.
    /// `sources` are a list or are parted by commas, and may be globs.
    pub fn tar(
        options: &str,
        tarfile: &str,
        #[default(None)] sources: Value,
        dest: Option<&str>,
        cwd: Option<&str>,
        template: Option<&str>,
        runas: Option<&str>,
    ) -> Result<Vec<String>> {
        ensure!(!options.trim().is_empty(), "tar needs options, such as xf");
        let base = match (cwd, dest) {
            (Some(cwd), Some(dest)) if !dest.starts_with('/') => Some(format!("{cwd}/{dest}")),
            _ => dest.or(cwd).map(str::to_owned),
        };
        let tar = (Caller::new(cwd, template, runas)?.command("tar"))
            .args(options.split_whitespace())
            .arg(as_path(tarfile))
            // Or a colon in the name would make tar log in to another machine.
            .arg("--force-local")
            .args(dest.map(|dest| format!("--directory={dest}")))
            .arg("--");
        report(tar.args(expand(&sources, base.as_deref())?))
    }

    /// Compress a file in place, and return gzip's output.
    pub fn gzip(
        sourcefile: &str,
        template: Option<&str>,
        runas: Option<&str>,
        options: Option<&str>,
    ) -> Result<Vec<String>> {
        let gzip = Caller::new(None, template, runas)?.command("gzip");
        report(gzip.args(options.unwrap_or_default().split_whitespace()).arg(as_path(sourcefile)))
    }

    /// Decompress a file in place, and return gzip's output.
    pub fn gunzip(
        gzipfile: &str,
        template: Option<&str>,
        runas: Option<&str>,
        options: Option<&str>,
    ) -> Result<Vec<String>> {
        let options = format!("--decompress {}", options.unwrap_or_default());
        gzip(gzipfile, template, runas, Some(&options))
    }

    /// List what is in a tar or zip file on the minion. Its name tells the format, unless that is given.
    #[function(read_only)]
    pub fn list(name: &str, archive_format: Option<&str>) -> Result<Vec<String>> {
        let caller = Caller::default();
        let by_name = if name.to_ascii_lowercase().ends_with(".zip") { "zip" } else { "tar" };
        let mut members = match archive_format.unwrap_or(by_name) {
            "zip" => zips::members(&caller, name)?,
            "tar" => {
                let options = ["--force-local", "--quoting-style=literal", "-tf"];
                lines(caller.command("tar").args(options).arg(as_path(name)))?
            }
            other => bail!("the format is tar or zip, not '{other}'"),
        };
        members.sort();
        Ok(members)
    }
}
