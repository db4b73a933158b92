//! Unified diffs.

use brine_sdk::calls::Call;
use brine_sdk::{Result, function};
use similar::TextDiff;

use crate::document::{self, printable};
use crate::path::Path;

/// Return the unified diff of two files, each a path or a URL such as salt://motd.
#[function(read_only)]
pub fn get_diff(
    file1: &str,
    file2: &str,
    #[default("base")] saltenv: &str,
    #[default(true)] show_filenames: bool,
    #[default(true)] show_changes: bool,
) -> Result<String> {
    let locate = |file: &str| match file.contains("://") {
        true => Call::new("cp.cache_file").arg(file).arg(saltenv).run(),
        false => Path::try_from(file.to_owned()).map(|path| path.to_string()),
    };
    let paths = [locate(file1)?, locate(file2)?];
    let (old, new) = (document::read(&paths[0])?, document::read(&paths[1])?);
    let notice = match (old.contains(&0), new.contains(&0)) {
        _ if old == new => "",
        _ if !show_changes => "<show_changes=False>",
        (true, true) => "Replace binary file",
        (true, false) => "Replace binary file with text file",
        (false, true) => "Replace text file with binary file",
        (false, false) => {
            let names =
                paths.each_ref().map(|path| if show_filenames { path.as_str() } else { "" });
            return Ok(unified(
                &String::from_utf8_lossy(&old),
                &String::from_utf8_lossy(&new),
                names,
            ));
        }
    };
    Ok(notice.to_owned())
}

pub fn unified(old: &str, new: &str, [old_name, new_name]: [&str; 2]) -> String {
    let diff = TextDiff::from_lines(old, new);
    printable(&diff.unified_diff().header(old_name, new_name).to_string())
}
