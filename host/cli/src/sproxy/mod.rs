//! `brine sproxy`: salt-sproxy. The command itself is each device's minion, for one job.

mod arguments;
mod events;
mod grain_cache;
mod inventory;
mod proxied;
mod roster;
mod round;
mod stock;
mod tally;
mod visit;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use brine_config::{MasterConfig, MinionConfig};
use brine_minion::standalone::Standalone;
use brine_model::{MinionId, private};
use brine_output::Outputter;
use brine_protocol::Job;
use brine_protocol::operator::{Refusal, RefusalKind};
use brine_target::Expression;
use brine_value::{Value, map};

use crate::client::{Client, refusal_kind};
use crate::exit::{INTERRUPTED, NO_MATCH};
use crate::invocation::Invocation;
use crate::terminal::{Printer, complain, user};
pub use arguments::Arguments;
use events::Events;
use grain_cache::GrainCache;
use inventory::Inventory;
use round::{Round, Targets};
use stock::Stock;
use tally::Tally;
use visit::Visitor;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

struct Command {
    arguments: Arguments,
    config: MasterConfig,
    /// What every device's minion has as its config.
    own: MinionConfig,
    printer: Printer,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let mut arguments: Arguments = invocation.parse();
    let config = configuration(&mut arguments, invocation)?;
    let printer = arguments.output.printer_for(&config.common, arguments.function.as_deref())?;
    if arguments.versions_report {
        let drivers = Stock::open(&config)?.drivers();
        let report = map! { "Brine" => brine_protocol::RELEASE, "Drivers" => drivers };
        return printer.print(&report.into(), false).map(|()| ExitCode::SUCCESS);
    }
    let is_complete = arguments.function.is_some() || arguments.preview_target;
    let Some(target) = arguments.target.as_ref().filter(|_| is_complete) else {
        return Ok(invocation.ask_for_target::<Arguments>());
    };
    let target = arguments.kind.expression(target)?;
    let command = Command { own: own_configuration(&config)?, arguments, config, printer };
    let ended = crate::run_on(tokio::runtime::Builder::new_multi_thread(), command.run(target));
    ended.or_else(|error| match refusal_kind(&error) {
        Some(RefusalKind::NoMatch) => command.explain_no_match(),
        _ => Err(error),
    })
}

fn configuration(arguments: &mut Arguments, invocation: &Invocation) -> Result<MasterConfig> {
    let mut config = arguments.config.master(invocation)?;
    config.common.check_supported()?;
    arguments.add_configured(&config.common.options);
    if config.common.options.get("timeout").is_none_or(Value::is_null) {
        config.timeout = DEFAULT_TIMEOUT;
    }
    arguments.roots.apply_to(&mut config.common.sources)?;
    Ok(config)
}

/// A user who may not write to the master's folders keeps caches and host keys in their own.
fn own_configuration(config: &MasterConfig) -> Result<MinionConfig> {
    let mut own = MinionConfig::for_sproxy(config)?;
    let folders = &mut own.common.folders;
    if private::create_dir(&folders.cache)
        .and_then(|()| private::partial_in(&folders.cache))
        .is_err()
    {
        folders.cache = brine_config::users_cache().join("sproxy");
        folders.state = brine_config::users_state().join("sproxy");
        own.compiled_cache = folders.cache.join("compiled");
    }
    Ok(own)
}

impl Command {
    async fn run(&self, expression: Expression) -> Result<ExitCode> {
        let Self { arguments, config, printer, .. } = self;
        let cache = GrainCache::new(&self.own.common.folders.cache);
        let cached = if arguments.no_cached_grains { Default::default() } else { cache.read() };
        let inventory = Arc::new(Inventory::new(config, roster::read(config, arguments)?, cached)?);
        let target = inventory.parse(&expression)?;
        let mut targets = Targets::from(inventory.select(&target, &expression, arguments)?);
        let mut master = self.master().await?;
        if let Some(master) = master.as_mut().filter(|_| arguments.use_proxy) {
            proxied::take_over(master, &expression, &mut targets).await?;
        }
        ensure!(!targets.is_empty(), Refusal::no_match());
        if arguments.preview_target && !arguments.invasive_targeting {
            let ids = targets.ids().iter().map(MinionId::as_str).collect();
            return printer.print(&ids, false).map(|()| ExitCode::SUCCESS);
        }

        let stock = Arc::new(Stock::open(config)?);
        let job = self.job(expression, &stock);
        let mut events = Events::new(master.filter(|_| arguments.events), job.as_ref());
        let mut tally = Tally::new(printer, &arguments.style, targets.ids().len(), job.as_ref());
        events.begin(targets.ids()).await;
        let blobs = stock.clone();
        let visitor = Arc::new(Visitor {
            host: Standalone::new(
                self.own.clone(),
                move |digest| blobs.blob(digest),
                stock.trust(),
            )?,
            socket: config.operator_socket(),
            timeout: Some(arguments.timeout.unwrap_or(config.timeout))
                .filter(|span| !span.is_zero()),
            connect: !arguments.no_connect,
            ping_first: arguments.test_ping,
            inventory,
            stock,
            target,
            job,
        });
        let mut round = Round::new(visitor, targets, arguments);
        let ended = tokio::select! {
            ended = round.run(&mut tally, &mut events) => Some(ended),
            () = crate::daemon::stop_signal()? => None,
        };
        if !arguments.dont_cache_grains {
            cache.update(std::mem::take(&mut round.reported_grains));
        }
        match ended.transpose()? {
            None => tally.abandon().map(|()| INTERRUPTED.into()),
            Some(()) if arguments.preview_target => tally.preview(),
            Some(()) => {
                events.finish(&tally).await;
                tally.finish()
            }
        }
    }

    /// The master, if a flag needs it and it is running.
    async fn master(&self) -> Result<Option<Client>> {
        if !self.arguments.use_proxy && !self.arguments.events {
            return Ok(None);
        }
        let master = Client::try_connect(&self.config.operator_socket()).await?;
        if master.is_none() {
            complain("No master is running, so no proxy minion is used and no event is sent.");
        }
        Ok(master)
    }

    /// `None` for a preview.
    fn job(&self, target: Expression, stock: &Stock) -> Option<Job> {
        let Arguments { function, arguments, parsing, preview_target, .. } = &self.arguments;
        let call = parsing.call(function.as_ref().filter(|_| !preview_target)?, arguments);
        let shown = call.shown(stock.signature(&call));
        let mut job = brine_minion::local_job(&user(), target, vec![call]);
        job.record.arguments = shown;
        Some(job)
    }

    /// In salt-sproxy's words, which scripts look for.
    fn explain_no_match(&self) -> Result<ExitCode> {
        self.printer.remark(
            "No devices matched your target. Please review your tgt / tgt_type arguments, or the Roster data source",
        );
        if let Some(file) = roster::unread_file(&self.config.common, &self.arguments) {
            complain(format_args!(
                "{} is read only with --roster file, or `roster: file`",
                file.display()
            ));
        }
        if self.printer.outputter == Outputter::Json {
            let nothing = if self.arguments.preview_target {
                Value::List(Vec::new())
            } else {
                map! {}.into()
            };
            self.printer.print(&nothing, false)?;
        }
        Ok(NO_MATCH.into())
    }
}
