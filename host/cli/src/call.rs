//! `brine call`: Salt's `salt-call`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use brine_config::MinionConfig;
use brine_model::MinionId;
use brine_protocol::{Outcome, Returners};
use brine_registry::Component;
use brine_value::map;
use clap::Parser;

use crate::bundled;
use crate::daemon::stop_signal;
use crate::invocation::Invocation;
use crate::options::{ArgumentOptions, ConfigOptions, ReturnOptions, RootOptions};
use crate::terminal::{OutputOptions, Printer, complain};

/// Run a function on this machine, in this process
#[derive(Parser)]
#[command(after_help = "Example: brine call --local grains.get os")]
pub struct Arguments {
    /// module.function
    #[arg(required_unless_present_any = ["grains", "doc"])]
    function: Option<String>,
    /// Its arguments: values, and name=value
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Use no master: the bundled modules, and this machine's pillar and files
    #[arg(long)]
    local: bool,
    /// Take this id in place of the configured one
    #[arg(long)]
    id: Option<MinionId>,
    /// Exit with the function's own retcode
    #[arg(long)]
    retcode_passthrough: bool,
    /// Print the grains
    #[arg(short, long)]
    grains: bool,
    /// Print the help of the function, or of all
    #[arg(short, long, alias = "documentation")]
    doc: bool,
    #[command(flatten)]
    roots: RootOptions,
    #[command(flatten)]
    parsing: ArgumentOptions,
    #[command(flatten)]
    returners: ReturnOptions,
    #[command(flatten)]
    config: ConfigOptions,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let arguments: Arguments = invocation.parse();
    let mut config = arguments.config.minion(invocation)?;
    let function = arguments.function.as_deref().filter(|_| !arguments.doc && !arguments.grains);
    let printer = arguments.output.printer_for(&config.common, function)?;
    config.id = arguments.id.or(config.id);
    config.masterless |= arguments.local || arguments.roots.are_given();
    arguments.roots.apply_to(&mut config.common.sources)?;
    let call = match arguments.function {
        function if arguments.doc => arguments.parsing.call("sys.doc", function.as_slice()),
        Some(function) if !arguments.grains => {
            arguments.parsing.call(&function, &arguments.arguments)
        }
        _ => arguments.parsing.call("grains.items", &[]),
    };
    let returners = arguments.returners.read()?;
    let outcome = match config.masterless {
        true => interruptible(brine_minion::call::local(
            config,
            bundled::components()?,
            call,
            returners,
        ))?,
        false => interruptible(brine_minion::call::with_master(config, call, returners))?,
    };
    let exit = report(&outcome, &printer)?;
    let own = u8::try_from(outcome.retcode).ok().filter(|_| arguments.retcode_passthrough);
    Ok(own.map_or(exit, ExitCode::from))
}

/// With the bundled modules, and `own` beside them.
pub fn locally(
    config: MinionConfig,
    own: Option<Component>,
    call: brine_model::Call,
) -> Result<Outcome> {
    let mut components = bundled::components()?;
    components.extend(own);
    interruptible(brine_minion::call::local(config, components, call, Returners::default()))
}

/// The job's programs have process groups of their own, which Ctrl-C would leave running.
fn interruptible(job: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
    crate::block_on(async {
        tokio::select! {
            () = stop_signal()? => bail!("interrupted"),
            outcome = job => outcome,
        }
    })
}

pub fn report(outcome: &Outcome, printer: &Printer) -> Result<ExitCode> {
    let value = outcome.value.unpack()?;
    match outcome.returned {
        true => printer.print(&map! { "local" => value }.into(), outcome.retcode != 0)?,
        false => complain(value),
    }
    Ok(match outcome.retcode {
        0 => ExitCode::SUCCESS,
        Outcome::NOT_AVAILABLE if !outcome.returned => u8::MAX.into(),
        _ => ExitCode::FAILURE,
    })
}
