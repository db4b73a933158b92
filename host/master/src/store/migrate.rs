//! Moving a master from SQLite into PostgreSQL. It blocks.

use anyhow::{Context, Result, ensure};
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
    for release in catalog.releases().filter(|release| catalog.is_usable(release)) {
        let component = blobs.get(release.digest).with_context(|| {
            format!(
                "the component of {}@{} is missing or damaged",
                release.manifest.name, release.version
            )
        })?;
        modules::put_component(to, release.digest, &component)?;
    }
    to.commit()?;
    Ok(counts)
}
