//! What a running module gets from its host, once the engine has checked the rules.

use std::path::PathBuf;
use std::sync::Arc;

use brine_engine::{
    Description, ErrorKind, Host, HostError, Job, Listing, Reply, Scope, Stale, Urgency,
};
use brine_manifest::Manifest;
use brine_model::{Argument, Call};
use brine_protocol::link::FileInfo;
use brine_value::{Map, Value};
use futures::future::BoxFuture;

use super::{Context, Fault};
use crate::library::Shelf;

const MAX_CALL_DEPTH: usize = 8;

type Answer<'a, T> = BoxFuture<'a, Result<T, HostError>>;

impl Host for Context {
    fn id(&self) -> &str {
        self.runtime.id.as_str()
    }

    fn facts(&self, scope: Scope) -> Answer<'_, Arc<Value>> {
        let facts = &self.runtime.facts;
        answer(async move {
            match scope {
                Scope::Grains => Ok(facts.grains()),
                Scope::Pillar => facts.pillar().await,
                Scope::Config => Ok(facts.config.clone()),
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
            let reply = async { self.invoke(self.find(&call).await?, &call).await };
            reply.await.map_err(|fault| match fault {
                Fault::NotAvailable(message) => HostError::new(ErrorKind::NotFound, message),
                Fault::Failed(message) => HostError::new(ErrorKind::Other, message),
                arguments @ Fault::Arguments { .. } => {
                    HostError::new(ErrorKind::Invalid, arguments)
                }
            })
        })
    }

    fn list_files(&self, environment: String, prefix: String) -> Answer<'_, Listing> {
        answer(self.runtime.files.list(environment, prefix))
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
            self.runtime.files.fetch(&environment, &path, file).await
        })
    }

    fn jobs(&self) -> Vec<Job> {
        self.runtime.running.list_except(self.job)
    }

    fn kill(&self, jid: &str) -> bool {
        jid.parse().is_ok_and(|jid| self.runtime.running.kill(jid))
    }

    fn refresh(&self, what: Stale) -> Answer<'_, ()> {
        let runtime = &self.runtime;
        answer(async move {
            match what {
                Stale::Grains => runtime.facts.refresh_grains(None).await,
                Stale::Pillar => runtime.facts.refresh_pillar().await,
                Stale::Modules => {
                    let latest =
                        Shelf { modules: runtime.source.modules().await?, ..self.shelf.clone() };
                    runtime.library.prepare_all(&latest, Urgency::Now).await
                }
            }
        })
    }

    fn set_grain(&self, name: String, value: Option<Value>) -> Answer<'_, ()> {
        answer(self.runtime.facts.refresh_grains(Some((name, value))))
    }

    fn modules(&self) -> Vec<String> {
        let trusted = self
            .shelf
            .modules
            .entries
            .iter()
            .filter(|(name, entry)| self.shelf.check(name, entry).is_ok());
        trusted.map(|(name, _)| name.to_string()).collect()
    }

    fn manifest(&self, module: String) -> Answer<'_, Manifest> {
        answer(async move {
            let missing = || {
                HostError::new(ErrorKind::NotFound, format_args!("there is no module {module:?}"))
            };
            let (name, entry) =
                self.shelf.modules.entries.get_key_value(&*module).ok_or_else(missing)?;
            self.runtime.library.manifest(&self.shelf, name, entry).await
        })
    }
}

impl Context {
    async fn served_file(&self, environment: &str, path: &str) -> anyhow::Result<FileInfo> {
        let message = format!("salt://{path} was not found in the environment '{environment}'");
        let found = self.runtime.files.describe(environment, path).await?;
        Ok(found.ok_or(HostError::new(ErrorKind::NotFound, message))?)
    }
}

fn answer<'a, T>(work: impl Future<Output = anyhow::Result<T>> + Send + 'a) -> Answer<'a, T> {
    let other = |error| HostError::new(ErrorKind::Other, format_args!("{error:#}"));
    Box::pin(async move { work.await.map_err(|error| error.downcast().unwrap_or_else(other)) })
}
