//! A copy of a running master, and starting over from one.
//!
//! A backup is a folder that holds `pki/`, `master.db` and `modules/`.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_config::MasterConfig;
use brine_model::private::{self, naming};
use brine_registry::Blobs;

use crate::store::{self, Audit};
use crate::{DATABASE, MODULES, Master, StateLock, unblock};

const PKI: &str = "pki";

impl Master {
    /// Returns the bytes written. The folder appears only once it is whole and on disk.
    pub async fn back_up(self: &Arc<Self>, folder: PathBuf, user: &str) -> Result<u64> {
        ensure!(
            self.cluster.is_none(),
            "all of a cluster is in PostgreSQL; back that up with pg_dump"
        );
        ensure!(folder.is_absolute(), "{} is no absolute path", folder.display());
        ensure!(!folder.exists(), "{} exists already; name a new folder", folder.display());
        let action = format!("Made a backup in {}", folder.display());
        // So that no component that the copy names is deleted before it is copied.
        let _frozen = self.registry.freeze().await;
        let master = self.clone();
        let bytes = unblock(move || {
            let parent = folder.parent().context("a backup needs a folder of its own")?;
            let folders = &master.config.common.folders;
            ensure!(!parent.starts_with(&folders.pki), "a backup cannot go inside `pki_dir`");
            fs::create_dir_all(parent).map_err(naming(parent))?;
            let partial = tempfile::Builder::new()
                .prefix(private::PARTIAL_PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(parent);
            let partial = partial.map_err(naming(parent))?;
            let database = partial.path().join(DATABASE);
            private::create(&database, &[])?;
            store::snapshot(&folders.state.join(DATABASE), &database)
                .with_context(|| format!("cannot write {}", folder.display()))?;
            File::open(&database)?.sync_all()?;
            let bytes = database.metadata()?.len()
                + copy_tree(&folders.pki, &partial.path().join(PKI))?
                + copy_components(&database, &folders.state, partial.path())?;
            File::open(partial.path())?.sync_all()?;
            fs::rename(partial.path(), &folder).map_err(naming(&folder))?;
            File::open(parent)?.sync_all()?;
            Ok(bytes)
        })
        .await??;
        // A master whose own disk is full is the one that most needs a backup.
        drop(self.store.audit(Audit::action(user, action)));
        Ok(bytes)
    }
}

/// Makes a master that has no database into the one that `backup` was made of. It blocks.
pub fn restore(config: &MasterConfig, backup: &Path) -> Result<()> {
    let folders = &config.common.folders;
    let (database, saved) = (folders.state.join(DATABASE), backup.join(DATABASE));
    let saved_key =
        fs::read(backup.join(PKI).join(config.key_file().file_name().unwrap_or_default()));
    let saved_key = saved_key.with_context(|| format!("{} is no backup", backup.display()))?;
    let _lock = StateLock::try_take(config)?.context("the master is running; stop it first")?;
    ensure!(
        !database.exists() && !folders.state.join(format!("{DATABASE}-wal")).exists(),
        "this master has a database already; move {} away first",
        folders.state.display()
    );
    ensure!(
        fs::read(config.key_file()).ok().is_none_or(|key| key == saved_key),
        "this master has another key; move {} away first",
        folders.pki.display()
    );
    copy_components(&saved, backup, &folders.state)?;
    copy_tree(&backup.join(PKI), &folders.pki)?;
    // Last, so that a restore that was cut short can be run again.
    copy_file(&saved, &database)?;
    Ok(())
}

/// Each one that the database needs, checked against its digest.
fn copy_components(database: &Path, from: &Path, to: &Path) -> Result<u64> {
    let catalog = store::read_catalog(database).with_context(|| database.display().to_string())?;
    let (from, to) = (Blobs::open(from.join(MODULES))?, Blobs::open(to.join(MODULES))?);
    let mut bytes = 0;
    for component in store::usable_components(&catalog, &from) {
        let (_, component) = component?;
        to.put(&component)?;
        bytes += component.len() as u64;
    }
    Ok(bytes)
}

fn copy_tree(from: &Path, to: &Path) -> Result<u64> {
    private::create_dir(to)?;
    let mut bytes = 0;
    for entry in from.read_dir().map_err(naming(from))? {
        let entry = entry?;
        let copy = if entry.path().is_dir() { copy_tree } else { copy_file };
        bytes += copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(bytes)
}

fn copy_file(from: &Path, to: &Path) -> Result<u64> {
    let folder = to.parent().unwrap_or(to);
    let mut source = File::open(from).map_err(naming(from))?;
    let mut copy = || {
        let mut partial = private::partial_in(folder)?;
        let bytes = std::io::copy(&mut source, &mut partial)?;
        partial.as_file().sync_all()?;
        partial.persist(to)?;
        File::open(folder)?.sync_all().map(|()| bytes)
    };
    Ok(copy().map_err(naming(to))?)
}
