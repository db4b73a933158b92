//! Unified diffs.

use brine_files::path::Path;
use brine_files::{diff, whole};
use brine_sdk::calls::Call;
use brine_sdk::{Result, function};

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
    let (old, new) = (whole::file(&paths[0])?, whole::file(&paths[1])?);
    let names = paths.each_ref().map(|path| if show_filenames { path.as_str() } else { "" });
    Ok(match show_changes {
        _ if old == new => String::new(),
        true => diff::of_bytes(&old, &new, names),
        false => diff::HIDDEN.to_owned(),
    })
}
