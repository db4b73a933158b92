//! The names of SLS files, which pillar and states share.

use brine_value::{Map, map};

/// Where the SLS `a.b` may be, in order of preference.
pub fn paths(sls: &str) -> [String; 2] {
    let stem = sls.replace('.', "/");
    [format!("{stem}.sls"), format!("{stem}/init.sls")]
}

/// The name of the SLS file at `path`, if it is one.
pub fn name(path: &str) -> Option<String> {
    let stem = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"))?;
    Some(stem.replace('/', "."))
}

/// The full name of what the file at `path` includes as `name`: one leading dot is the file's
/// folder, and each further dot a folder up. `None` if that leaves the roots.
pub fn resolve(name: &str, path: &str) -> Option<String> {
    let rest = name.trim_start_matches('.');
    let mut parts: Vec<&str> = path.split('/').collect();
    match name.len() - rest.len() {
        0 => parts.clear(),
        dots => parts.truncate(parts.len().checked_sub(dots)?),
    }
    parts.push(rest);
    Some(parts.join(".").replace('/', "."))
}

/// The variables that tell the template at `path` where it is.
pub fn variables(saltenv: &str, sls: &str, path: &str) -> Map {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    map! {
        "saltenv" => saltenv,
        "sls" => sls,
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
        "tplfile" => path,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
    }
}
