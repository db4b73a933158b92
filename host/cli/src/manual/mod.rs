//! `brine manual`: what is written from the parser and the manifests, and so is never out of date.

mod commands;
mod functions;
mod man;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Command, Parser, Subcommand};
use clap_complete::Shell;

use crate::invocation::{Invocation, with_versions};
use crate::programs::{EXAMPLE, PROGRAMS, Program};
use crate::terminal::say;

/// Write the references, man pages and shell completions
#[derive(Parser)]
#[command(after_help = "Example: brine manual functions | less")]
pub struct Arguments {
    #[command(subcommand)]
    part: Part,
}

#[derive(Subcommand)]
enum Part {
    /// Print every command and option, as Markdown
    #[command(after_help = "Example: brine manual commands > commands.md")]
    Commands,
    /// Print every function of the bundled modules, as Markdown
    #[command(after_help = "Example: brine manual functions > functions.md")]
    Functions,
    /// Write a man page for each command
    #[command(after_help = "Example: brine manual man /usr/local/share/man/man1")]
    Man {
        /// Where to put them
        dir: PathBuf,
    },
    /// Print a shell's completions for `brine`
    #[command(after_help = "Example: brine manual completions bash > /etc/bash_completion.d/brine")]
    Completions {
        /// Which shell
        shell: Shell,
    },
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    match invocation.parse::<Arguments>().part {
        Part::Commands => say(commands::reference(whole()).trim_end()),
        Part::Functions => say(functions::reference()?.trim_end()),
        Part::Man { dir } => {
            man::write_pages(&dir).with_context(|| format!("cannot write to {}", dir.display()))?;
        }
        Part::Completions { shell } => {
            // Not straight to stdout, where a closed pipe would make it panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut whole(), "brine", &mut script);
            say(String::from_utf8_lossy(&script).trim_end());
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// All programs as one tree. Nothing parses with it, since `exec` may be left out.
fn whole() -> Command {
    with_versions(Command::new("brine"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .override_usage("brine TARGET FUNCTION [ARGUMENT]...\n       brine COMMAND [--help]")
        .after_help(EXAMPLE)
        .disable_help_subcommand(true)
        .subcommands(PROGRAMS.iter().map(command_of))
}

fn command_of(program: &Program) -> Command {
    with_versions((program.command)()).name(program.word).disable_help_subcommand(true)
}

/// For a cell of a Markdown table.
fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace('\n', " ")
}
