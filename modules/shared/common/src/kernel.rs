//! The files of /proc.

use brine_sdk::{Result, files};

pub struct Mount {
    pub device: String,
    pub path: String,
    pub kind: String,
    pub options: String,
}

/// The names in such a file may be any bytes.
pub fn read(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&files::read(path)?).into_owned())
}

/// It takes `read:/proc/mounts`.
pub fn mounts() -> Result<Vec<Mount>> {
    let mount = |line: &str| {
        let mut fields = line.split(' ');
        Some(Mount {
            device: unescape(fields.next()?),
            path: unescape(fields.next()?),
            kind: fields.next()?.to_owned(),
            options: fields.next()?.to_owned(),
        })
    };
    Ok(read("/proc/mounts")?.lines().filter_map(mount).collect())
}

/// The kernel escapes these four characters in its table of mounts.
fn unescape(path: &str) -> String {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    (escapes.iter()).fold(path.to_owned(), |path, (code, plain)| path.replace(code, plain))
}
