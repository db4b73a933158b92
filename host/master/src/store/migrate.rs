//! Moving a master from SQLite into PostgreSQL. It blocks.

use anyhow::{Result, ensure};
use brine_registry::Blobs;

use super::database::copy_all;
use super::{Database, modules, params};

/// All or nothing. Returns the number of rows of each table.
pub fn migrate(
    from: &Database,
    blobs: &Blobs,
    secret: [u8; 32],
    to: &Database,
) -> Result<Vec<(&'static str, usize)>> {
    let catalog = modules::catalog(from)?;
    to.begin()?;
    let is_used = to.row("SELECT 1 FROM identity", params![], |_| Ok(()))?.is_some();
    ensure!(
        !is_used,
        "that database belongs to a cluster already; only an empty one can take a master"
    );
    to.change("INSERT INTO identity VALUES (?)", params![&secret[..]])?;
    let counts = copy_all(from, to)?;
    for component in modules::usable_components(&catalog, blobs) {
        let (digest, bytes) = component?;
        modules::put_component(to, digest, &bytes)?;
    }
    to.commit()?;
    Ok(counts)
}
