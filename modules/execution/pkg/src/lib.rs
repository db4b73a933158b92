//! The `pkg` module.

mod apt;
mod calls;
mod change;
mod dnf;
mod holds;
mod installation;
mod manager;
mod package_file;
mod query;
mod rpm_version;
mod states;
mod targets;
#[cfg(test)]
mod tests;

/// Packages, through apt or dnf.
#[brine_sdk::module(requests = [
    "call:cp.get_url",
    "call:pkg.*",
    "config:systemd.scope",
    "grains:os_family",
    "read:/run/systemd/system",
    "read:/var/lib/apt/lists",
    "run:apt-cache ...",
    "run:apt-mark ...",
    "run:DEBIAN_FRONTEND=noninteractive APT_LISTBUGS_FRONTEND=none APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 apt-get ...",
    "run:DEBIAN_FRONTEND=noninteractive APT_LISTBUGS_FRONTEND=none APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1 systemd-run --scope --quiet apt-get ...",
    "run:dpkg --compare-versions <one> <relation> <other>",
    "run:dpkg --print-architecture",
    "run:dpkg-deb --field <file> Version",
    "run:dpkg-query ...",
    "run:dnf ...",
    "run:systemd-run --scope --quiet dnf ...",
    "run:rpm --eval %{_target_cpu}",
    "run:rpm --query ...",
    "write:/var/cache/apt/archives",
    "write:/var/cache/dnf",
])]
mod pkg {
    pub use crate::change::{autoremove, install, purge, refresh_db, remove, upgrade};
    pub use crate::holds::{hold, unhold};
    pub use crate::query::{
        file_dict, file_list, latest_version, list_pkgs, list_upgrades, owner, upgrade_available,
        version, version_cmp,
    };
    pub use crate::states::{installed, latest, purged, removed, uptodate};
}
