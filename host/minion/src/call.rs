//! One job inside the command's own process.

use std::sync::Arc;

use anyhow::{Context, Result};
use brine_config::MinionConfig;
use brine_model::{Call, Jid, JobId};
use brine_protocol::link::{Request, Role};
use brine_protocol::{Job, JobRecord, Outcome, Packed};
use brine_registry::{Component, SigningKey, Trust};
use brine_target::{Expression, Kind};
use brine_wire::Identity;

use crate::execute::execute;
use crate::library::Shelf;
use crate::link::{Link, Session};
use crate::local::Local;
use crate::runtime::{Runtime, own_id};

/// With this machine's pillar and files, and the given modules, which the user vouches for by
/// running them. `module_cap` still binds them.
pub async fn local(
    config: MinionConfig,
    components: Vec<Component>,
    call: Call,
) -> Result<Outcome> {
    config.common.check_supported()?;
    let id = own_id(&config)?;
    let key = SigningKey::generate()?;
    let source = Arc::new(Local::new(id.clone(), &config, components, &key));
    let runtime = Runtime::new(id, config, source)?;
    runtime.source.ask(Request::Grains(Packed::new(&runtime.facts.grains()))).await?;
    let shelf = Shelf {
        modules: runtime.source.modules().await?,
        trust: Arc::new(Trust::only(key.public())),
    };
    Ok(run(&runtime, shelf, call).await)
}

/// As this minion, with its master's pillar, files and modules. A running minion is not disturbed.
pub async fn with_master(config: MinionConfig, call: Call) -> Result<Outcome> {
    config.common.check_supported()?;
    let id = own_id(&config)?;
    let identity = Identity::load_or_create(&config.key_file())?;
    let no_session = format!("no session with the master {} (--local needs none)", config.master);
    let mut session =
        Session::open(&id, &config, &identity, Role::Caller).await.context(no_session.clone())?;
    let (link, mut outbox) = Link::new();
    let runtime = Runtime::new(id, config, link)?;
    session.introduce(&runtime, None, Vec::new())?;
    let signing_key = session.welcome.signing_key;
    // Once it has started, the job goes on without the master, and fails only if it needs it.
    tokio::spawn(async move {
        let Err(error) = session.converse(&mut outbox).await;
        tracing::warn!("{no_session}: {error:#}");
    });
    let shelf = Shelf::new(runtime.source.modules().await?, &runtime.config, signing_key);
    Ok(run(&runtime, shelf, call).await)
}

async fn run(runtime: &Arc<Runtime>, shelf: Shelf, call: Call) -> Outcome {
    let record = JobRecord {
        id: JobId::random(),
        jid: Jid::now(),
        user: String::new(),
        target: Expression::new(Kind::List, runtime.id.as_str()),
        functions: vec![call.function.clone()],
        arguments: Vec::new(),
    };
    execute(runtime, shelf, &Job::new(record, vec![call])).await
}
