//! A syndic's copy of its upper master's registry. Each component is fetched once.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use brine_protocol::link::{CHUNK_BYTES, Request, Response};
use brine_protocol::syndic::Mirror;
use brine_registry::catalog::Release;
use brine_registry::{MAX_MODULE_BYTES, PublisherKey, Revocations, Trust};
use futures::{StreamExt, TryStreamExt, stream};

use super::{Edition, Registry};
use crate::syndic::Upper;
use crate::unblock;

/// Chunks that are asked for ahead of the one being waited for.
const CHUNK_WINDOW: usize = 4;

impl Edition {
    pub fn mirror(&self) -> Mirror {
        Mirror { catalog: self.catalog.clone(), nodegroups: self.nodegroups.clone() }
    }
}

impl Registry {
    /// Signs what `signer` has signed, and keeps every other signature. A release that cannot be
    /// had is left out, so that it holds up neither jobs nor revocations, and is tried again with
    /// the next change.
    pub async fn copy(
        &self,
        mirror: Mirror,
        signer: PublisherKey,
        upper: &dyn Upper,
    ) -> Result<()> {
        let mut catalog = Arc::unwrap_or_clone(mirror.catalog);
        let _changing = self.changing.lock().await;
        let before = self.edition();
        for (name, module) in &mut catalog.modules {
            for release in &mut module.releases {
                let held =
                    before.catalog.modules.get(name).and_then(|it| it.release(release.digest));
                let is_stocked = held.is_some_and(|held| before.catalog.is_usable(held));
                if release.removed || release.is_revoked_by(&catalog.revoked) {
                    continue;
                }
                match self.vet(release, is_stocked, signer, upper).await {
                    Ok(()) => release.countersign(&self.key),
                    Err(error) => {
                        tracing::error!("{name}@{} is left out: {error:#}", release.version);
                        release.removed = true;
                    }
                }
            }
        }
        self.store.set_mirrored_nodegroups(mirror.nodegroups.clone()).await?;
        *self.edition.lock() = Edition::new(before.catalog.clone(), mirror.nodegroups);
        if catalog != *before.catalog {
            let note = "Copied the registry of the upper master".to_owned();
            self.commit(catalog, "sync", "master", None, note).await?;
        }
        Ok(())
    }

    async fn vet(
        &self,
        release: &Release,
        is_stocked: bool,
        signer: PublisherKey,
        upper: &dyn Upper,
    ) -> Result<()> {
        let Release { digest, size, manifest, signatures, .. } = release.clone();
        let (trust, revoked) = (Trust::only(signer), Revocations::default());
        trust.check_signatures(&manifest.name, digest, &signatures, &revoked)?;
        let blobs = self.blobs.clone();
        if is_stocked || unblock(move || blobs.get(digest).is_some()).await? {
            return Ok(());
        }
        ensure!(size <= MAX_MODULE_BYTES as u64, "it is over {MAX_MODULE_BYTES} bytes");
        let chunk = |offset| async move {
            match upper.ask(Request::ModuleChunk { digest, offset }).await? {
                Response::Chunk(bytes) if bytes.len() <= CHUNK_BYTES => Ok(bytes.into_vec()),
                _ => bail!("the upper master's answer is no chunk"),
            }
        };
        let chunks = stream::iter((0..size).step_by(CHUNK_BYTES)).map(chunk);
        let (bytes, blobs) =
            (chunks.buffered(CHUNK_WINDOW).try_concat().await?, self.blobs.clone());
        unblock(move || {
            let module = trust.verify(&manifest.name, digest, &signatures, &revoked, bytes)?;
            blobs.put(module.bytes())?;
            tracing::info!("Fetched {}@{} from the upper master", manifest.name, manifest.version);
            Ok(())
        })
        .await?
    }
}
