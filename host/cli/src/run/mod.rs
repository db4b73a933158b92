//! `brine run`: Salt's `salt-run`. A runner asks the master, and gives the answer Salt's shape.

mod backup;
mod cluster;
mod events;
mod fleet;
mod jobs;
mod mine;

use std::path::PathBuf;
use std::pin::Pin;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use brine_config::MasterConfig;
use brine_manifest::{Function, Parameter, ParameterKind, ParameterStyle};
use brine_model::Call;
use brine_output::Outputter;
use brine_protocol::operator::{ActForPeer, Peer};
use brine_target::{Expression, Kind};
use brine_value::{Map, Value};
use clap::Parser;

use crate::client::Client;
use crate::invocation::Invocation;
use crate::options::{ArgumentOptions, ConfigOptions, duration};
use crate::terminal::{OutputOptions, table};

/// Ask the master about jobs, minions, events, pillar and files. Without a function, list them
#[derive(Parser)]
#[command(after_help = "Example: brine run manage.status")]
pub struct Arguments {
    /// runner.function
    function: Option<String>,
    /// Its arguments: values, and name=value
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// How long to wait for minions [default: 5]
    #[arg(short, long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// List the functions whose names start so
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    #[command(flatten)]
    parsing: ArgumentOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    output: OutputOptions,
}

struct Runner {
    name: &'static str,
    /// As in Python: `jid, missing=False`. A default's kind is the parameter's; any other is text.
    parameters: &'static str,
    help: &'static str,
    run: Run,
}

enum Run {
    Asking(fn(Context) -> Answer),
    WithoutMaster(fn(&MasterConfig, &Map) -> Result<Value>),
}

type Answer = Pin<Box<dyn Future<Output = Result<Value>> + Send>>;

struct Context {
    client: Client,
    arguments: Map,
    timeout: Duration,
}

macro_rules! runners {
    (@run $run:path) => { Run::Asking(|context| Box::pin($run(context))) };
    (@run $run:path, $variant:ident) => { Run::$variant($run) };
    ($($name:literal($parameters:literal) => $run:path $(as $variant:ident)?, $help:literal;)*) => {
        &[$(Runner { name: $name, parameters: $parameters, help: $help, run: runners!(@run $run $(, $variant)?) }),*]
    };
}

const RUNNERS: &[Runner] = runners! {
    "audit.list"("count=100") => jobs::audit, "Who ran or changed what, and who was refused";
    "backup"("folder") => backup::create, "Copy the running master's keys, registry and database to a new folder";
    "backup.restore"("folder") => backup::restore as WithoutMaster, "Set up a stopped master from such a copy";
    "cache.grains"("tgt='*', tgt_type=glob") => fleet::grains, "The grains that minions last reported";
    "event.send"("tag, data={}") => events::send, "Fire an event on the master";
    "fileserver.dir_list"("saltenv=base") => fleet::dir_list, "The folders behind salt://";
    "fileserver.file_list"("saltenv=base") => fleet::file_list, "The files behind salt://";
    "jobs.active"("") => jobs::active, "The jobs that minions are running";
    "jobs.exit_success"("jid") => jobs::exit_success, "For each target, whether the job is done";
    "jobs.list_job"("jid") => jobs::list_job, "A job, with each target's state and result";
    "jobs.list_jobs"("search_function='*', search_target='*'") => jobs::list_jobs, "The stored jobs";
    "jobs.lookup_jid"("jid, returned=True, missing=False") => jobs::lookup_jid, "A job's results";
    "jobs.withdraw"("jid") => jobs::withdraw, "Send a job no more; lists the minions that it was waiting for";
    "manage.down"("removekeys=False, tgt='*', tgt_type=glob, timeout=0.0") => fleet::down, "The minions that do not answer a ping";
    "manage.masters"("") => cluster::masters, "The masters of the cluster, and their load";
    "manage.present"("tgt='*', tgt_type=glob") => fleet::present, "The minions that have a session";
    "manage.status"("tgt='*', tgt_type=glob, timeout=0.0") => fleet::status, "Both of up and down";
    "manage.up"("tgt='*', tgt_type=glob, timeout=0.0") => fleet::up, "The minions that answer a ping";
    "manage.versions"("") => fleet::versions, "Each minion's version of Brine, beside the master's";
    "mine.age"("tgt='*', tgt_type=glob") => mine::age, "Each minion's entries in the mine, and how many seconds old they are";
    "mine.get"("tgt, fun, tgt_type=glob") => mine::get, "What minions have put in the mine under a name";
    "mine.update"("tgt, tgt_type=glob, clear=False, mine_functions={}") => mine::update, "Have minions refresh their entries now";
    "pillar.show_pillar"("minion='*', pillarenv=None") => fleet::show_pillar, "Compile a minion's pillar";
    "returners.backlog"("") => events::backlog, "What waits for each returner of event_return, and why";
    "state.event"("tagmatch='*', count=-1, quiet=False, pretty=False") => events::follow, "Print events as they happen";
    "store.migrate"("") => cluster::migrate as WithoutMaster, "Move a stopped master from SQLite into the PostgreSQL that `store` names";
};

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    let name = arguments.function.as_deref().unwrap_or_default();
    if arguments.doc || name.is_empty() {
        let listed = RUNNERS.iter().filter(|runner| runner.name.starts_with(name));
        table(listed.map(|runner| [runner.signature().to_string(), runner.help.to_owned()]));
        return Ok(ExitCode::SUCCESS);
    }
    let call = arguments.parsing.call(name, &arguments.arguments);
    let (runner, bound) = Runner::for_call(&call)?;
    let config = arguments.config.master(invocation)?;
    let printer = arguments.output.printer(&config.common, Outputter::Nested)?;
    let value = match runner.run {
        Run::WithoutMaster(run) => run(&config, &bound)?,
        Run::Asking(run) => crate::block_on(async {
            let client = Client::connect(&config.operator_socket()).await?;
            run(Context::new(client, bound, arguments.timeout.unwrap_or(config.timeout))?).await
        })?,
    };
    if value.is_truthy() || (printer.outputter != Outputter::Nested && !value.is_null()) {
        printer.print(&value, false)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The master's way to a runner that a minion has called. The master still judges each request.
pub fn for_peer(socket: PathBuf, peer: Peer, call: Call, timeout: Duration) -> Answer {
    Box::pin(async move {
        let (Runner { run: Run::Asking(run), .. }, bound) = Runner::for_call(&call)? else {
            anyhow::bail!("{} is not for minions", call.function);
        };
        let mut client = Client::connect(&socket).await?;
        client.one(ActForPeer { peer }).await?;
        run(Context::new(client, bound, timeout)?).await
    })
}

impl Runner {
    /// With the call's arguments, by name.
    fn for_call(call: &Call) -> Result<(&'static Self, Map)> {
        let name = &call.function;
        let runner = RUNNERS.iter().find(|runner| runner.name == name).with_context(|| {
            let hint = brine_value::nearest(name, RUNNERS.iter().map(|runner| runner.name))
                .map(|near| format!(" Did you mean '{near}'?"));
            format!("'{name}' is not available.{}", hint.unwrap_or_default())
        })?;
        let signature = runner.signature();
        let invalid = |problem| anyhow!("Passed invalid arguments to {signature}: {problem}");
        Ok((runner, call.bind(&signature).map_err(invalid)?.by_name))
    }

    fn signature(&self) -> Function {
        let parameter = |declared: &str| {
            let (name, default) = declared.split_once('=').unzip();
            let default = default.map(brine_yaml::word::read);
            Parameter {
                name: name.unwrap_or(declared).to_owned(),
                kind: match default {
                    Some(Value::Bool(_)) => ParameterKind::Boolean,
                    Some(Value::Int(_)) => ParameterKind::Integer,
                    Some(Value::Float(_)) => ParameterKind::Number,
                    Some(Value::Map(_)) => ParameterKind::Any,
                    _ => ParameterKind::Text,
                },
                style: if default.is_some() {
                    ParameterStyle::Optional
                } else {
                    ParameterStyle::Required
                },
                default: default.unwrap_or_default(),
                sensitive: false,
            }
        };
        let parameters = self.parameters.split_terminator(", ").map(parameter).collect();
        Function { name: self.name.to_owned(), parameters, ..Function::default() }
    }
}

impl Context {
    /// A runner's own `timeout` outranks the one given here.
    fn new(client: Client, arguments: Map, timeout: Duration) -> Result<Self> {
        let own = arguments.get("timeout").filter(|seconds| seconds.is_truthy());
        let own = own.map(|seconds| duration(&seconds.to_string())).transpose()?;
        Ok(Self { client, timeout: own.unwrap_or(timeout), arguments })
    }

    fn text(&self, name: &str) -> &str {
        self.arguments.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    fn flag(&self, name: &str) -> bool {
        self.arguments.get(name).is_some_and(Value::is_truthy)
    }

    fn target(&self) -> Result<Expression> {
        Ok(Expression::new(self.text("tgt_type").parse::<Kind>()?, self.text("tgt")))
    }
}
