//! Running programs. A child is outside the sandbox, so a rule fixes program, arguments and
//! environment.

mod detached;
mod launch;
pub mod parting;
mod running;

use std::path::Path;
use std::time::Duration;

use brine_manifest::Access;
use brine_manifest::rule::Invocation;

use super::{Result, Sandbox};
use crate::HostError;
use crate::bindings::brine::process::process::{Command, Host, Output};
use running::Running;

impl Host for Sandbox {
    async fn run(&mut self, command: Command) -> Result<Output> {
        let launch = self.permit_command(&command)?;
        let timeout = command.timeout_milliseconds.map(Duration::from_millis);
        let (cancellation, output_mb) = (self.cancellation.clone(), self.limits.output_mb);
        let output = async {
            let running = Running::start(launch, &command, cancellation)?;
            running.finish(&command.stdin, timeout, output_mb).await
        };
        (output.await).map_err(|error| HostError::io(&command.program, error))
    }

    async fn spawn(&mut self, command: Command) -> Result<u32> {
        let launch = self.permit_command(&command)?;
        let timeout = command.timeout_milliseconds.map(Duration::from_millis);
        let pid = detached::start(launch, command.stdin, timeout).await;
        pid.map_err(|error| HostError::io(&command.program, error))
    }

    async fn which(&mut self, name: String) -> wasmtime::Result<Option<String>> {
        let anything = Invocation { inherits_environment: true, ..Invocation::default() };
        let runs_anything = self.policy.allows(Access::Run(&anything));
        let this_program = Invocation { program: name.clone(), ..Invocation::default() };
        // Otherwise a path would tell what exists outside the grants.
        let may_look = !name.contains('/') || self.policy.allows(Access::Run(&this_program));
        let found = may_look.then(|| launch::find(&name, Path::new("/"), runs_anything));
        Ok((found.flatten()).map(|path| path.to_string_lossy().into_owned()))
    }
}

impl Sandbox {
    /// The only way from a module's command to something that can be spawned.
    fn permit_command(&self, command: &Command) -> Result<tokio::process::Command> {
        self.policy.check(Access::Run(&Invocation {
            program: command.program.clone(),
            arguments: command.arguments.clone(),
            environment: command.environment.clone(),
            inherits_environment: command.inherit_environment,
        }))?;
        launch::prepare(command)
    }
}
