//! One job inside the command's own process.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use brine_config::MinionConfig;
use brine_model::{Call, Jid, JobId, MinionId};
use brine_protocol::link::Role;
use brine_protocol::{Job, JobRecord, Outcome, Returners};
use brine_registry::{Catalog, Component, Interfaces, Modules, SigningKey, Trust, catalog};
use brine_roots::PillarSource;
use brine_target::{Expression, Kind};
use brine_value::{Map, Value};
use brine_wire::Identity;

use crate::execute::execute;
use crate::link::{Link, Route, Session};
use crate::local::{Describe, Local, Stock};
use crate::platform::Platform;
use crate::returns::Returns;
use crate::runtime::{Runtime, Subject};
use crate::source::Source;

struct ThisMachine {
    id: MinionId,
    pillar: PillarSource,
    pillarenv: Option<String>,
    modules: Arc<Modules>,
}

/// A job that no master has published. Its record withholds the arguments.
pub fn local_job(user: &str, target: Expression, calls: Vec<Call>) -> Job {
    let record = JobRecord {
        id: JobId::random(),
        jid: Jid::now(),
        user: user.to_owned(),
        target,
        functions: calls.iter().map(|call| call.function.clone()).collect(),
        arguments: calls.iter().flat_map(|call| call.shown(None)).collect(),
    };
    Job::new(record, calls)
}

/// With this machine's pillar and files, and the given modules, which the user vouches for by
/// running them. `module_cap` still binds them. A later component takes the place of an earlier
/// one of its name.
pub async fn local(
    config: MinionConfig,
    components: Vec<Component>,
    call: Call,
    returners: Returners,
) -> Result<Outcome> {
    let platform = Platform::new(config)?;
    let (subject, common) = (Subject::this_machine(&platform.config)?, &platform.config.common);
    let (key, interfaces) = (SigningKey::generate()?, Interfaces::of_this_host());
    let untargeted = catalog::Subject::untargeted(subject.id.as_str(), &interfaces);
    let description = ThisMachine {
        id: subject.id.clone(),
        pillar: common.pillar(),
        pillarenv: common.sources.pillarenv.clone(),
        modules: Arc::new(Catalog::of_bundled(&components, &key).modules_for(&untargeted)),
    };
    let components: HashMap<_, _> =
        components.into_iter().map(|component| (component.digest(), component)).collect();
    let component = move |digest| Some(components.get(&digest)?.bytes().to_vec());
    let stock = Stock::new(common, component);
    let source = Local::new(stock, Arc::new(description), subject.grains.current());
    let runtime = Runtime::new(platform, subject, [Arc::new(source) as Arc<dyn Source>]);
    run(&runtime, Trust::only(key.public()), call, returners).await
}

/// As this minion, with the pillar, files and modules of the first master that answers. A running
/// minion is not disturbed.
pub async fn with_master(
    config: MinionConfig,
    call: Call,
    returners: Returners,
) -> Result<Outcome> {
    let platform = Platform::new(config)?;
    let subject = Subject::this_machine(&platform.config)?;
    let mut session = first_session(&subject.id, &platform.config).await?;
    let (link, mut outbox) = Link::new();
    let trust = platform.trust(session.welcome.signing_key);
    let runtime = Runtime::new(platform, subject, [link as Arc<dyn Source>]);
    session.introduce(runtime.introduction())?;
    // Once it has started, the job goes on without the master, and fails only if it needs it.
    tokio::spawn(async move {
        let Err(error) = session.converse(&mut outbox).await;
        tracing::warn!("The session with the master has ended: {error:#}");
    });
    run(&runtime, trust, call, returners).await
}

async fn first_session(id: &MinionId, config: &MinionConfig) -> Result<Session> {
    let identity = Identity::load_or_create(&config.key_file())?;
    let mut failures = Vec::new();
    for route in Route::all_of(config) {
        match Session::open(id, &route, &identity, Role::Caller).await {
            Ok(session) => return Ok(session),
            Err(error) => failures.push(format!(
                "no session with the master {} (--local needs none): {error:#}",
                route.address
            )),
        }
    }
    bail!(failures.join("\n"))
}

async fn run(
    runtime: &Arc<Runtime>,
    trust: Trust,
    call: Call,
    returners: Returners,
) -> Result<Outcome> {
    let (upstream, Platform { library, config, .. }) = (&runtime.upstreams[0], &*runtime.platform);
    let shelf = library.shelve(upstream.source.modules().await?, trust, upstream.source.clone());
    upstream.shelves.send_replace(Some(shelf.clone()));
    let target = Expression::new(Kind::List, runtime.id.as_str());
    let mut job = Job { returners, ..local_job("", target, vec![call]) };
    let outcome = execute(runtime, upstream, shelf.clone(), &job).await;
    if Returns::are_wanted(config, &job.returners) {
        let call = &job.calls[0];
        job.record.arguments = call.shown(runtime.signature(&shelf, call).await.as_ref());
        let identity = Identity::load_or_create(&config.key_file())?;
        let returns = Returns::new(runtime.clone(), &identity, &config.common.folders.state);
        returns.queue(&job.record, job.returners, &outcome, Map::new()).await;
        returns.flush().await;
    }
    Ok(outcome)
}

impl Describe for ThisMachine {
    fn pillar(&self, grains: &Value) -> Result<Arc<Value>> {
        Ok(Arc::new(self.pillar.compile(self.id.as_str(), grains, self.pillarenv.as_deref())?))
    }

    fn modules(&self, _: &Value) -> Result<Arc<Modules>> {
        Ok(self.modules.clone())
    }
}
