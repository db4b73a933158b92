//! The registry's index and, in a cluster, its components.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Context;
use brine_protocol::Event;
use brine_registry::catalog::Release;
use brine_registry::{Blobs, Catalog, Digest};
use brine_target::Nodegroups;

use super::{Audit, Blob, Change, Database, Error, Pending, Result, Store, params};

impl Store {
    pub fn catalog(&self) -> impl Pending<Catalog> + use<> {
        self.run(catalog)
    }

    /// The upper master's, if its registry has ever been copied.
    pub fn mirrored_nodegroups(&self) -> impl Pending<Option<Nodegroups>> {
        self.read(|database| {
            database.row("SELECT nodegroups FROM mirror", params![], |row| row.blob(0))
        })
    }

    pub fn set_mirrored_nodegroups(&self, nodegroups: Nodegroups) -> impl Pending<u64> {
        let sql = r#"INSERT INTO mirror VALUES (1, ?1) ON CONFLICT ("only") DO UPDATE SET nodegroups = ?1"#;
        self.run(move |database| database.change(sql, params![Blob(&nodegroups)]))
    }

    /// Writes what differs between the two, the history's entry and the `components`; or nothing at
    /// all, as when another master has changed `old` meanwhile.
    pub fn update_catalog(
        &self,
        old: Arc<Catalog>,
        new: Arc<Catalog>,
        components: Vec<Vec<u8>>,
        audit: Audit,
        event: Event,
    ) -> impl Pending<()> {
        let is_shared = self.is_shared;
        self.run_telling(move |database, news| {
            if is_shared && catalog(database)? != *old {
                return Err(Error::Conflict);
            }
            news.log(|| Change::Catalog);
            news.tell(|| event);
            components.iter().try_for_each(|bytes| put_component(database, Digest::of(bytes), bytes))?;
            for (name, module) in new.modules.iter().filter(|(name, module)| old.modules.get(*name) != Some(module)) {
                let sql = "INSERT INTO modules VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET record = ?2";
                database.change(sql, params![name.as_str(), Blob(module)])?;
            }
            for name in old.modules.keys().filter(|name| !new.modules.contains_key(*name)) {
                database.change("DELETE FROM modules WHERE name = ?", params![name.as_str()])?;
            }
            let sql = r#"INSERT INTO revocations VALUES (1, ?1) ON CONFLICT ("only") DO UPDATE SET record = ?1"#;
            database.change(sql, params![Blob(&new.revoked)])?;
            audit.insert(database)
        })
    }

    pub fn component(&self, digest: Digest) -> impl Pending<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM components WHERE digest = ?";
        self.read(move |database| {
            database.row(sql, params![digest], |row| Ok(row.bytes(0)?.to_vec()))
        })
    }

    /// Deletes those of removed and revoked releases.
    pub fn collect_components(&self) -> impl Pending<()> {
        self.run(|database| {
            let needed = usable(&catalog(database)?);
            let held = database
                .rows("SELECT digest FROM components", params![], |row| row.array(0).map(Digest))?;
            let spare = held.into_iter().filter(|digest| !needed.contains(digest));
            database.change_each(
                "DELETE FROM components /*each*/ WHERE digest = ?1",
                spare.map(|it| params![it]),
            )
        })
    }
}

pub fn usable(catalog: &Catalog) -> HashSet<Digest> {
    usable_releases(catalog).map(|release| release.digest).collect()
}

/// Reads them one at a time, each checked against its digest. It blocks.
pub fn usable_components(
    catalog: &Catalog,
    blobs: &Blobs,
) -> impl Iterator<Item = anyhow::Result<(Digest, Vec<u8>)>> {
    usable_releases(catalog).map(|Release { digest, manifest, version, .. }| {
        let missing =
            || format!("the component of {}@{version} is missing or damaged", manifest.name);
        Ok((*digest, blobs.get(*digest).with_context(missing)?))
    })
}

fn usable_releases(catalog: &Catalog) -> impl Iterator<Item = &Release> {
    catalog.releases().filter(|release| catalog.is_usable(release))
}

pub(super) fn put_component(database: &Database, digest: Digest, bytes: &[u8]) -> Result<()> {
    database
        .change(
            "INSERT INTO components VALUES (?, ?) ON CONFLICT DO NOTHING",
            params![digest, bytes],
        )
        .map(drop)
}

pub(super) fn catalog(database: &Database) -> Result<Catalog> {
    let modules = database.rows("SELECT name, record FROM modules", params![], |row| {
        Ok((row.word(0)?, row.blob(1)?))
    })?;
    let revoked = database.row("SELECT record FROM revocations", params![], |row| row.blob(0))?;
    Ok(Catalog { modules: modules.into_iter().collect(), revoked: revoked.unwrap_or_default() })
}
