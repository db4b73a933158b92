//! Programs that answer from the test's script.

use brine_manifest::Access;
use brine_manifest::rule::Invocation;

use super::Outcome;
pub use super::generated::process::process::{Command, Output};
use crate::testing::State;

pub const PID: u32 = 4242;

pub fn run(command: &Command) -> Outcome<Output> {
    let invocation = Invocation {
        program: command.program.clone(),
        arguments: command.arguments.clone(),
        environment: command.environment.clone(),
        inherits_environment: command.inherit_environment,
    };
    State::guarded(Access::Run(&invocation), |state| {
        state.commands.push(command.clone());
        let words = [&command.program].into_iter().chain(&command.arguments);
        let mut output = state.outputs.answer(&words.cloned().collect(), "command");
        if command.merge_output {
            output.stdout.append(&mut output.stderr);
        }
        Ok(output)
    })
}

pub fn spawn(command: &Command) -> Outcome<u32> {
    run(command).map(|output| output.pid)
}

/// A program is installed if the test has an answer for it.
pub fn which(name: &str) -> Option<String> {
    State::with(|state| {
        let mut programs = state.outputs.questions().filter_map(|words| words.first());
        let found = programs.find(|path| *path == name || path.ends_with(&format!("/{name}")))?;
        Some(std::path::Path::new("/usr/bin").join(found).display().to_string())
    })
}
