//! What `brine doctor` needs to know of a minion's insides. Nothing here writes.

use std::path::Path;

use brine_config::{MasterAddress, MinionConfig};
use brine_manifest::ModuleName;
use brine_registry::{Trust, Untrusted};

pub use crate::daemon::descriptors_needed;
use crate::daemon::sets::{HeldSet, Saved};
pub use crate::runtime::own_id;

/// Each module of the set that is held from this master, and whether the minion trusts it.
pub fn held_modules(
    config: &MinionConfig,
    state: &Path,
    master: &MasterAddress,
) -> Vec<(ModuleName, Result<(), Untrusted>)> {
    let (_, Some(Saved { signing_key, set, .. })) =
        HeldSet::load(config.module_set_file(state, master))
    else {
        return Vec::new();
    };
    let trust = config.module_publishers.clone().unwrap_or_else(|| Trust::only(signing_key));
    let (entries, revoked) = (set.modules.entries.iter(), &set.modules.revoked);
    entries
        .map(|(name, it)| {
            (name.clone(), trust.check_signatures(name, it.digest, &it.signatures, revoked))
        })
        .collect()
}
