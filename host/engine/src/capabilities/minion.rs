//! The host's own affairs: its jobs, its grains and its modules.

use brine_manifest::Access;
use brine_manifest::rule::Service;

use super::{Result, Sandbox};
use crate::bindings::brine::minion::minion::{Host, Job, Stale};

impl Host for Sandbox {
    async fn jobs(&mut self) -> Result<Vec<Job>> {
        self.policy.check(Access::Minion(Service::Jobs))?;
        let for_guest = |job: crate::Job| {
            Ok(Job {
                arguments: self.codec.encode(&job.arguments)?,
                jid: job.jid,
                function: job.function,
                target: job.target,
                target_type: job.target_type,
                user: job.user,
                pid: std::process::id(),
                queued: job.queued,
            })
        };
        self.host.jobs().into_iter().map(for_guest).collect()
    }

    async fn kill(&mut self, jid: String) -> Result<bool> {
        self.policy.check(Access::Minion(Service::Kill))?;
        Ok(self.host.kill(&jid))
    }

    async fn refresh(&mut self, what: Stale) -> Result<()> {
        self.policy.check(Access::Minion(Service::Refresh))?;
        self.host.refresh(what).await
    }

    async fn set_grain(&mut self, name: String, value: Option<Vec<u8>>) -> Result<()> {
        self.policy.check(Access::Minion(Service::SetGrains))?;
        let value = value.map(|bytes| self.codec.decode(&bytes)).transpose()?;
        self.host.set_grain(name, value).await
    }

    async fn schedule(&mut self) -> Result<Vec<u8>> {
        self.policy.check(Access::Minion(Service::Schedule))?;
        let schedule = self.host.schedule().await?;
        self.codec.encode(&schedule)
    }

    async fn set_schedule(&mut self, name: String, job: Option<Vec<u8>>) -> Result<()> {
        self.policy.check(Access::Minion(Service::Schedule))?;
        let job = job.map(|bytes| self.codec.decode(&bytes)).transpose()?;
        self.host.set_schedule(name, job).await
    }

    async fn backlog(&mut self) -> Result<Vec<u8>> {
        self.policy.check(Access::Minion(Service::Jobs))?;
        let backlog = self.host.backlog().await?;
        self.codec.encode(&backlog)
    }

    async fn overlay_pillar(&mut self, pillar: Vec<u8>) -> Result<()> {
        self.policy.check(Access::Minion(Service::OverlayPillar))?;
        self.host.overlay_pillar(self.codec.decode(&pillar)?).await
    }

    async fn lock(&mut self, name: String, wait: bool) -> Result<Option<String>> {
        self.policy.check(Access::Minion(Service::Lock))?;
        self.host.lock(name, wait).await
    }

    async fn modules(&mut self) -> Result<Vec<String>> {
        self.policy.check(Access::Minion(Service::Modules))?;
        Ok(self.host.modules())
    }

    async fn manifest(&mut self, module: String) -> Result<Vec<u8>> {
        self.policy.check(Access::Minion(Service::Modules))?;
        let manifest = self.host.manifest(module).await?;
        self.codec.encode(&manifest)
    }
}
