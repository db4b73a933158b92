//! Public keys that an operator has put in a folder, named by id. They count as accepted.

use brine_model::MinionId;
use brine_model::private::naming;
use brine_protocol::MinionKey;
use brine_protocol::operator::KeyState;
use brine_wire::PublicKey;

use super::Keyring;
use crate::store::Error;

impl Keyring {
    pub(super) async fn take_in_seeds(&self) -> Result<(), Error> {
        for entry in self.seeds.read_dir().into_iter().flatten().flatten() {
            if let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) {
                self.take_in_seed(&id).await?;
            }
        }
        Ok(())
    }

    /// A seed outranks a stranger's claim, but no decision of an operator.
    pub(super) async fn take_in_seed(&self, id: &MinionId) -> Result<(), Error> {
        let _changing = self.changing.lock().await;
        if !self.is_decided(id)
            && let Some(key) = self.seed(id)
        {
            let keys = vec![(key, KeyState::Accepted)];
            self.commit([(id.clone(), keys)].into()).await?;
            self.changes.send_replace(());
        }
        Ok(())
    }

    /// One that is not the id's accepted key would come back by itself.
    pub(super) fn remove_seed_unless(
        &self,
        id: &MinionId,
        accepted: Option<&MinionKey>,
    ) -> std::io::Result<()> {
        if self.seed(id).is_some_and(|seed| accepted != Some(&seed)) {
            let path = self.seeds.join(id.as_str());
            std::fs::remove_file(&path).map_err(naming(&path))?;
        }
        Ok(())
    }

    fn seed(&self, id: &MinionId) -> Option<MinionKey> {
        let path = Some(self.seeds.join(id.as_str())).filter(|path| path.is_file())?;
        // A `pki_dir` that was a Salt master's has its keys here. They count once imported.
        let is_salts = || std::fs::read(&path).is_ok_and(|text| text.starts_with(b"-----BEGIN"));
        let key = PublicKey::load(&path).inspect_err(|error| {
            if !is_salts() {
                tracing::warn!("{error}");
            }
        });
        key.ok().map(MinionKey::Native)
    }
}
