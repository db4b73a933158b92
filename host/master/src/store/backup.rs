//! Reading the database from beside the master, which goes on writing. These block.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use brine_registry::Catalog;

use super::{Database, Result, modules, params};

/// Copies the database as of one moment.
///
/// Jobs go on after that moment, and a restored master cannot know how. So the copy holds no job
/// that could be sent again, and says of each open delivery only that it may have run.
pub fn snapshot(from: &Path, to: &Path) -> Result<()> {
    let source = Database::sqlite_for_reading(from)?;
    source.change("VACUUM INTO CAST(? AS TEXT)", params![to.as_os_str().as_bytes()])?;
    let copy = Database::sqlite(to)?;
    copy.change("DELETE FROM sealed_jobs", params![])?;
    copy.change(
        "UPDATE deliveries SET stage = 'sent', journaled = 0 WHERE stage != 'ended'",
        params![],
    )?;
    // One file, which can be read where it cannot be written.
    copy.change("PRAGMA journal_mode = DELETE", params![]).map(drop)
}

pub fn read_catalog(path: &Path) -> Result<Catalog> {
    let database = Database::sqlite_for_reading(path)?;
    database.begin()?;
    modules::catalog(&database)
}
