//! The files behind `salt://`.

use std::fs::File;

use brine_manifest::{Access, Capability};
use wasmtime::component::Resource;

use super::{Reader, Result, Sandbox};
use crate::HostError;
use crate::bindings::brine::fileserver::fileserver::{Description, Host, Listing};

impl Host for Sandbox {
    /// Any rule lets a module list, and it sees what its rules cover.
    async fn list_files(&mut self, environment: String, prefix: String) -> Result<Listing> {
        self.permit_any_served_file()?;
        let listing = self.host.list_files(environment, prefix).await?;
        let (mut files, mut directories) = (listing.files, listing.directories);
        let allows = |path: &str| self.policy.allows(Access::Fileserver(path));
        files.retain(|path| allows(path));
        directories.retain(|path| allows(path) || allows(&format!("{path}/")));
        Ok(Listing { files, directories })
    }

    async fn settings(&mut self) -> Result<Vec<u8>> {
        self.permit_any_served_file()?;
        let settings = self.host.fileserver_settings().await?;
        self.codec.encode(&settings)
    }

    async fn describe(&mut self, environment: String, path: String) -> Result<Description> {
        self.permit_served_file(&path)?;
        let file = self.host.describe_file(environment, path).await?;
        Ok(Description { size: file.size, sha256: file.sha256.into(), mode: file.mode })
    }

    async fn open(&mut self, environment: String, path: String) -> Result<Resource<Reader>> {
        self.permit_served_file(&path)?;
        let name = format!("salt://{path}");
        let copy = self.host.cache_file(environment, path).await?;
        let file = File::open(copy).map_err(|error| HostError::io(&name, error))?;
        Ok(self.resources.push(Reader { name, file })?)
    }

    async fn cache(&mut self, environment: String, path: String) -> Result<String> {
        self.permit_served_file(&path)?;
        let copy = self.host.cache_file(environment, path).await?;
        Ok(copy.to_string_lossy().into_owned())
    }
}

impl Sandbox {
    fn permit_any_served_file(&self) -> Result<()> {
        let everything = Access::Fileserver("");
        self.policy.check_by(everything, |rule| rule.capability() == Capability::Fileserver)
    }

    fn permit_served_file(&self, path: &str) -> Result<()> {
        // No rule covers such a path, so there is none to suggest.
        if path.split('/').any(|step| step == "..") {
            return Err(HostError::invalid("a salt:// path cannot contain .."));
        }
        self.policy.check(Access::Fileserver(path))
    }
}
