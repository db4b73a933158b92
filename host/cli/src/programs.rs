//! The programs inside `brine`.

use std::process::ExitCode;

use clap::{Command, CommandFactory};

use crate::daemon::{master, minion, proxy, swarm};
use crate::invocation::Invocation;
use crate::{call, cp, demo, doctor, exec, key, links, manual, module, run, sproxy};

pub struct Program {
    /// What follows `brine`.
    pub word: &'static str,
    pub salts_name: Option<&'static str>,
    pub purpose: &'static str,
    pub command: fn() -> Command,
    pub main: fn(&Invocation) -> anyhow::Result<ExitCode>,
}

macro_rules! program {
    ($module:ident, $salts_name:expr, $purpose:literal) => {
        Program {
            word: stringify!($module),
            salts_name: $salts_name,
            purpose: $purpose,
            command: $module::Arguments::command,
            main: $module::main,
        }
    };
}

pub const EXEC: Program =
    program!(exec, Some("salt"), "Run a function on minions; the word may be left out");
pub const MINION: Program = program!(minion, Some("salt-minion"), "Be a minion");

pub static PROGRAMS: &[Program] = &[
    EXEC,
    program!(key, Some("salt-key"), "Accept, reject and delete minions' keys"),
    program!(run, Some("salt-run"), "Ask the master about jobs, minions and pillar"),
    program!(call, Some("salt-call"), "Run a function on this machine"),
    program!(cp, Some("salt-cp"), "Copy files to minions"),
    program!(sproxy, Some("salt-sproxy"), "Run a function on devices, with no daemon"),
    program!(module, None, "Write, push and roll out modules"),
    program!(master, Some("salt-master"), "Be the master"),
    MINION,
    program!(proxy, Some("salt-proxy"), "Be a minion for each of some devices"),
    Program {
        word: "syndic",
        salts_name: Some("salt-syndic"),
        purpose: "Be a master below another master",
        command: master::SyndicArguments::command,
        main: master::main_of_syndic,
    },
    program!(swarm, None, "Be thousands of minions, to measure a master"),
    program!(doctor, None, "Say why a master or minion does not work, and what to do"),
    program!(links, None, "Make links with Salt's program names"),
    program!(manual, None, "Write the references, man pages and shell completions"),
    program!(demo, None, "Tour a small fleet on this machine"),
];

pub const EXAMPLE: &str = "Example: brine 'web*' cmd.run uptime";

pub fn overview() -> String {
    let line = |Program { word, purpose, .. }: &Program| format!("  {word:<8}{purpose}\n");
    format!(
        "Usage: brine TARGET FUNCTION [ARGUMENT]...\n       brine COMMAND [--help]\n       \
         brine --version | --versions-report\n\nCommands:\n{}\n{EXAMPLE}",
        PROGRAMS.iter().map(line).collect::<String>()
    )
}
