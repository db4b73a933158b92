//! A package's file on this machine.

use brine_sdk::calls::Call;
use brine_sdk::{Result, ensure, files, time};

use crate::manager::Manager;

/// A download is removed when this is dropped.
pub struct PackageFile {
    pub path: String,
    is_download: bool,
}

impl PackageFile {
    /// `source` is an absolute path, or a URL that `cp` can fetch.
    pub fn fetch(source: String, saltenv: &str, manager: &dyn Manager) -> Result<Self> {
        if source.starts_with('/') {
            return Ok(Self { path: source, is_download: false });
        }
        ensure!(
            source.contains("://"),
            "the source '{source}' is neither an absolute path nor a URL"
        );
        // The minion's cache names files by their hash, and both managers insist on an extension.
        let path = manager.download_path(&format!("brine-{}", time::now().as_nanos()));
        let download = Call::new("cp.get_url").arg(source).arg(path).arg(saltenv);
        Ok(Self { path: download.keyword("makedirs", true).run()?, is_download: true })
    }
}

impl Drop for PackageFile {
    fn drop(&mut self) {
        if self.is_download {
            let _ = files::remove(&self.path);
        }
    }
}
