//! What a running module gets from its host, once the engine has checked the rules.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use brine_engine::{
    Answer, Description, ErrorKind, Host, HostError, Job, Listing, MasterRequest, Reply, Scope,
    Stale, Urgency,
};
use brine_manifest::Manifest;
use brine_model::{Argument, Call};
use brine_protocol::link::FileInfo;
use brine_value::{Map, Value, from_value};

use super::device::DRIVER;
use super::{Context, Fault};
use crate::files::FileCache;
use crate::grains::Change;
use crate::timers::Timers;

const MAX_CALL_DEPTH: usize = 8;

impl Host for Context {
    fn id(&self) -> &str {
        self.runtime.id.as_str()
    }

    fn acts_for_device(&self) -> bool {
        self.runtime.device.is_some()
    }

    fn facts(&self, scope: Scope) -> Answer<'_, Arc<Value>> {
        answer(async move {
            match scope {
                Scope::Grains => {
                    self.need_device_grains(false).await.map_err(HostError::from)?;
                    Ok(self.runtime.grains.current())
                }
                Scope::Pillar => self.overlaid_pillar().await,
                Scope::Config => Ok(self.runtime.options()),
            }
        })
    }

    fn call(&self, function: String, positional: Vec<Value>, keywords: Map) -> Answer<'_, Reply> {
        let keywords =
            keywords.into_iter().map(|(name, value)| Argument::Keyword(name.to_string(), value));
        let arguments = positional.into_iter().map(Argument::Positional).chain(keywords).collect();
        let call = Call { function, arguments };
        Box::pin(async move {
            if self.depth >= MAX_CALL_DEPTH {
                let message = format!("calls between modules go deeper than {MAX_CALL_DEPTH}");
                return Err(HostError::new(ErrorKind::TooLarge, message));
            }
            Ok(self.invoke(self.find(&call).await?, &call).await?)
        })
    }

    fn fileserver_settings(&self) -> Answer<'_, Map> {
        answer(FileCache::settings(&*self.upstream.source))
    }

    fn list_files(&self, environment: String, prefix: String) -> Answer<'_, Listing> {
        answer(FileCache::list(&*self.upstream.source, environment, prefix))
    }

    fn describe_file(&self, environment: String, path: String) -> Answer<'_, Description> {
        answer(async move {
            let FileInfo { size, digest, mode } = self.served_file(&environment, &path).await?;
            Ok(Description { size, sha256: digest.0, mode })
        })
    }

    fn cache_file(&self, environment: String, path: String) -> Answer<'_, PathBuf> {
        answer(async move {
            let file = self.served_file(&environment, &path).await?;
            self.runtime
                .platform
                .files
                .fetch(&*self.upstream.source, &environment, &path, file)
                .await
        })
    }

    fn jobs(&self) -> Vec<Job> {
        self.runtime.running.list_except(self.job.id)
    }

    fn kill(&self, jid: &str) -> bool {
        jid.parse().is_ok_and(|jid| self.runtime.running.kill(jid))
    }

    fn refresh(&self, what: Stale) -> Answer<'_, ()> {
        let Self { runtime, upstream, .. } = self;
        answer(async move {
            match what {
                Stale::Grains => {
                    self.need_device_grains(true).await.map_err(HostError::from)?;
                    runtime.refresh_grains(upstream, Change::None).await
                }
                Stale::Pillar => {
                    runtime.outdate_all_but(upstream);
                    runtime.refresh_pillar(upstream).await
                }
                Stale::Modules => {
                    let library = &runtime.platform.library;
                    library.prepare_all(&library.renew(&self.shelf).await?, Urgency::Now).await
                }
            }
        })
    }

    fn set_grain(&self, name: String, value: Option<Value>) -> Answer<'_, ()> {
        answer(self.runtime.refresh_grains(&self.upstream, Change::Set(name, value)))
    }

    fn modules(&self) -> Vec<String> {
        let entries = self.shelf.modules().entries.iter();
        let trusted = entries.filter(|(name, entry)| self.shelf.check(name, entry).is_ok());
        trusted.map(|(name, _)| name.to_string()).collect()
    }

    fn manifest(&self, module: String) -> Answer<'_, Manifest> {
        answer(async move {
            if module == DRIVER && self.runtime.device.is_some() {
                return Ok(self.driver().await.map_err(HostError::from)?.module.manifest().clone());
            }
            let missing = || {
                HostError::new(ErrorKind::NotFound, format_args!("there is no module {module:?}"))
            };
            let (name, entry) = self.shelf.get(&module).ok_or_else(missing)?;
            self.runtime.platform.library.manifest(&self.shelf, name, entry).await
        })
    }

    fn schedule(&self) -> Answer<'_, Map> {
        answer(async move {
            let pillar = self.runtime.pillar(&self.upstream).await?;
            Ok(from_value(self.timers()?.schedule(&self.runtime.options(), Some(&pillar))?)?)
        })
    }

    fn set_schedule(&self, name: String, job: Option<Value>) -> Answer<'_, ()> {
        answer(async move {
            let pillar = self.runtime.pillar(&self.upstream).await?;
            self.timers()?.set_schedule(&self.runtime.options(), Some(&pillar), &name, job).await
        })
    }

    fn backlog(&self) -> Answer<'_, Map> {
        let spool = self.runtime.spool.get();
        answer(async move {
            Ok(spool.context("ask the running minion: it has the returners' queue")?.backlog())
        })
    }

    fn overlay_pillar(&self, pillar: Map) -> Answer<'_, ()> {
        self.lay_over_pillar(pillar);
        answer(async { Ok(()) })
    }

    fn lock(&self, name: String, wait: bool) -> Answer<'_, Option<String>> {
        answer(self.take_lock(name, wait))
    }

    fn ask_master(&self, request: MasterRequest) -> Answer<'_, Value> {
        answer(self.relay(request))
    }
}

impl From<Fault> for HostError {
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::NotAvailable(_) => ErrorKind::NotFound,
            Fault::Arguments(_) => ErrorKind::Invalid,
            Fault::Failed(_) => ErrorKind::Other,
        };
        Self::new(kind, fault.message())
    }
}

impl Context {
    fn timers(&self) -> anyhow::Result<&Timers> {
        self.runtime.timers.as_ref().context("`brine sproxy` keeps no schedule; use `brine proxy`")
    }

    async fn served_file(&self, environment: &str, path: &str) -> anyhow::Result<FileInfo> {
        let message = format!("salt://{path} was not found in the environment '{environment}'");
        let found = FileCache::describe(&*self.upstream.source, environment, path).await?;
        Ok(found.ok_or(HostError::new(ErrorKind::NotFound, message))?)
    }
}

fn answer<'a, T>(work: impl Future<Output = anyhow::Result<T>> + Send + 'a) -> Answer<'a, T> {
    let other = |error| HostError::new(ErrorKind::Other, format_args!("{error:#}"));
    Box::pin(async move { work.await.map_err(|error| error.downcast().unwrap_or_else(other)) })
}
