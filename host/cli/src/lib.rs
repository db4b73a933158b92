//! The command line: a file or folder for each program, over the roles' crates.

mod bundled;
mod call;
mod client;
mod cp;
mod daemon;
mod demo;
mod doctor;
mod exec;
mod exit;
mod invocation;
mod key;
mod links;
mod logging;
mod manual;
mod module;
mod options;
mod programs;
mod run;
mod sproxy;
mod terminal;
mod versions;

use std::process::ExitCode;

use invocation::Invocation;

/// Every program, chosen by the first word or by the name of a link.
pub fn brine() -> ExitCode {
    enter(|| {
        let invocation = Invocation::of_this_process();
        (invocation.program.main)(&invocation)
    })
}

/// The minion alone. Nothing that it reaches uses the master or the bundled modules, so the
/// linker leaves them out.
pub fn brine_minion() -> ExitCode {
    enter(|| daemon::minion::main(&Invocation::of_lone(&programs::MINION)))
}

fn enter(main: impl FnOnce() -> anyhow::Result<ExitCode>) -> ExitCode {
    let compiles =
        std::env::args_os().nth(1).is_some_and(|word| word == brine_minion::COMPILE_COMMAND);
    let ended = match compiles {
        true => {
            brine_engine::compile_stdin_to_stdout().map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
        false => main(),
    };
    ended.unwrap_or_else(|error| {
        terminal::complain(format_args!("ERROR: {error:#}"));
        exit::code_for(&error)
    })
}

/// Runs a command, or a minion, on this one thread.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    run_on(tokio::runtime::Builder::new_current_thread(), work)
}

fn run_on<T>(
    mut builder: tokio::runtime::Builder,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    // Each running guest has a thread, and waits on it for the guests that it calls.
    let runtime = builder.enable_all().max_blocking_threads(4096).build()?;
    let result = runtime.block_on(work);
    // Gives guests a moment to kill their programs, without waiting for one that is stuck.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}
