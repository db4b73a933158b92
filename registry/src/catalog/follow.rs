//! Making one master's catalog agree with another's, for `brine module sync`.

use super::{Catalog, Module, Refused, Release};

impl Catalog {
    /// The releases that another master needs to follow this one. Each has bundled ones of its own.
    pub fn portable(&self) -> impl Iterator<Item = &Release> {
        self.modules.values().flat_map(|module| {
            let is_wanted = |release: &&Release| !release.bundled || module.has_chosen(release);
            module.releases.iter().filter(is_wanted).filter(|release| self.is_usable(release))
        })
    }

    /// Revocations add up, and modules that only this master has stay as they are.
    pub(super) fn follow(&mut self, source: Self) -> Result<String, Refused> {
        let before = self.clone();
        self.revoked.digests.extend(source.revoked.digests);
        self.revoked.keys.extend(source.revoked.keys);
        for (name, theirs) in source.modules {
            if let Some(ours) = self.modules.get_mut(&name) {
                ours.follow(theirs)?;
            }
        }
        let changed =
            self.modules.iter().filter(|(name, now)| before.modules.get(*name) != Some(now));
        let mut changed: Vec<_> = changed.map(|(name, _)| name.to_string()).collect();
        changed.extend((self.revoked != before.revoked).then(|| "revocations".to_owned()));
        Ok(match changed.is_empty() {
            true => "Synced with another master; nothing differed".to_owned(),
            false => format!("Synced with another master: {}", changed.join(", ")),
        })
    }
}

impl Module {
    fn has_chosen(&self, release: &Release) -> bool {
        self.promoted.contains(&release.digest)
            || self.rollout.as_ref().is_some_and(|rollout| rollout.digest == release.digest)
    }

    fn follow(&mut self, theirs: Self) -> Result<(), Refused> {
        let Self { releases, mut promoted, mut rollout, grants, limits, unbundled } = theirs;
        for their in releases {
            let Some(our) = self.releases.iter_mut().find(|our| our.digest == their.digest) else {
                continue;
            };
            our.removed = their.removed;
            // A bundled release bears its master's signature, which says nothing here.
            for signature in their.signatures.into_iter().filter(|_| !their.bundled) {
                if !signature.is_valid_for(our.digest) {
                    return Err(Refused::BadSignature(signature.key));
                }
                our.add_signature(signature);
            }
        }
        promoted.retain(|digest| self.release(*digest).is_some());
        rollout.take_if(|rollout| self.release(rollout.digest).is_none());
        let releases = std::mem::take(&mut self.releases);
        *self = Self { releases, promoted, rollout, grants, limits, unbundled };
        Ok(())
    }
}
