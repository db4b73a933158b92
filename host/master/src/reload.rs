//! The part of the config that a running master takes up anew.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use brine_config::{Acl, MasterConfig, TREE_OPTIONS};
use brine_roots::Roots;
use brine_target::Nodegroups;
use brine_value::Value;

use crate::{Master, operator};

/// What is behind [`Rules`], the keyring and pillar; and what only commands read.
const RELOADED: &str = "auto_accept ext_pillar file_roots gpg_keydir job_cache_mb keep_jobs \
    keep_jobs_seconds mine_get minion_pillar_patterns output peer peer_run pillar_merge_lists \
    pillar_roots pillar_source_merging_strategy pillarenv publisher_acl timeout";

/// Read these here, and not in the config that the master started with.
pub struct Rules {
    pub publisher_acl: Acl,
    pub peer: Acl,
    pub peer_run: Acl,
    pub mine_get: Option<Acl>,
    pub minion_pillar_patterns: bool,
    pub nodegroups: Nodegroups,
    pub files: Roots,
    pub file_settings: Value,
    pub keep_jobs: Option<Duration>,
    pub job_cache_bytes: u64,
}

pub struct Reloader {
    pub(crate) master: Arc<Master>,
    pub(crate) latest: Arc<MasterConfig>,
}

impl Rules {
    pub fn of(config: &MasterConfig) -> Arc<Self> {
        Arc::new(Self {
            publisher_acl: config.publisher_acl.clone(),
            peer: config.peer.clone(),
            peer_run: config.peer_run.clone(),
            mine_get: config.mine_get.clone(),
            minion_pillar_patterns: config.minion_pillar_patterns,
            nodegroups: config.common.sources.nodegroups.clone(),
            files: config.common.files(),
            file_settings: config.common.file_settings(),
            keep_jobs: config.keep_jobs,
            job_cache_bytes: config.job_cache_bytes,
        })
    }
}

impl Master {
    pub fn rules(&self) -> Arc<Rules> {
        self.rules.lock().clone()
    }
}

impl Reloader {
    /// No session ends. Returns the changed options that wait for a restart.
    pub fn apply(&mut self, config: MasterConfig) -> Result<BTreeSet<String>> {
        let (master, at_start) = (&self.master, &self.master.config);
        if !config.common.changes_since(&self.latest.common).is_empty() {
            operator::admit_users(&at_start.operator_socket(), &config.publisher_acl)?;
            *master.rules.lock() = Rules::of(&config);
            master.keyring.set_auto_accept(config.auto_accept);
            master.registry.set_nodegroups(&config.common.sources.nodegroups);
            master.fleet.set_pillar_source(&config.common);
            master.fleet.wake_all();
        }
        let mut waiting = config.common.changes_since(&at_start.common);
        waiting.extend((config.postgres != at_start.postgres).then(|| "store".to_owned()));
        for name in RELOADED.split(' ').chain(TREE_OPTIONS.iter().copied()) {
            waiting.remove(name);
        }
        self.latest = Arc::new(config);
        Ok(waiting)
    }
}
