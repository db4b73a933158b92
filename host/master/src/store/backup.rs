//! Reading the database from beside the master, which goes on writing. These block.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use brine_registry::Catalog;
use rusqlite::{Connection, OpenFlags};

use super::{Error, MIGRATIONS, modules};

/// Copies the database as of one moment.
///
/// Jobs go on after that moment, and a restored master cannot know how. So the copy holds no job
/// that could be sent again, and says of each open delivery only that it may have run.
pub fn snapshot(from: &Path, to: &Path) -> Result<(), Error> {
    open_for_reading(from)?.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_bytes()])?;
    Ok(Connection::open(to)?.execute_batch(
        "PRAGMA secure_delete = ON;
         DELETE FROM sealed_jobs;
         UPDATE deliveries SET stage = 'sent', journaled = FALSE WHERE stage != 'ended';",
    )?)
}

pub fn read_catalog(path: &Path) -> Result<Catalog, Error> {
    let mut database = open_for_reading(path)?;
    Ok(modules::catalog(&*database.transaction()?)?)
}

fn open_for_reading(path: &Path) -> Result<Connection, Error> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let format: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format as usize > MIGRATIONS.len() { Err(Error::Newer(format)) } else { Ok(database) }
}
