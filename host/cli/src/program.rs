//! Which program a command line asks for.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;

/// Salt's exit status for a command line that cannot be read.
pub const USAGE_ERROR: u8 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Call,
    Cp,
    Demo,
    Doctor,
    Exec,
    Key,
    Links,
    Master,
    Minion,
    Module,
    Proxy,
    Run,
    Sproxy,
    Swarm,
    Syndic,
}

/// Each program's word after `brine`, its name in Salt, and what it is for.
pub const PROGRAMS: &[(Program, &str, Option<&str>, &str)] = &[
    (Program::Exec, "exec", Some("salt"), "Run a function on minions; the word may be left out"),
    (Program::Key, "key", Some("salt-key"), "Accept, reject and delete minions' keys"),
    (Program::Run, "run", Some("salt-run"), "Ask the master about jobs, minions and pillar"),
    (Program::Call, "call", Some("salt-call"), "Run a function on this machine"),
    (Program::Cp, "cp", Some("salt-cp"), "Copy files to minions"),
    (Program::Sproxy, "sproxy", Some("salt-sproxy"), "Run a function on devices, with no daemon"),
    (Program::Module, "module", None, "Write, push and roll out modules"),
    (Program::Master, "master", Some("salt-master"), "Be the master"),
    (Program::Minion, "minion", Some("salt-minion"), "Be a minion"),
    (Program::Proxy, "proxy", Some("salt-proxy"), "Be a minion for each of some devices"),
    (Program::Syndic, "syndic", Some("salt-syndic"), "Be a master below another master"),
    (Program::Swarm, "swarm", None, "Be thousands of minions, to measure a master"),
    (Program::Doctor, "doctor", None, "Say what carries over from a Salt master's config"),
    (Program::Links, "links", None, "Make links with Salt's program names"),
    (Program::Demo, "demo", None, "Tour a small fleet on this machine"),
];

pub struct Invocation {
    pub program: Program,
    /// As the user spelled it: `brine key`, or `salt-key`.
    name: String,
    words: Vec<OsString>,
}

impl Invocation {
    pub fn of_this_process() -> Self {
        let mut invocation = Self::of_lone(Program::Exec);
        if let Some((program, ..)) =
            PROGRAMS.iter().find(|(_, _, salt, _)| *salt == Some(&invocation.name))
        {
            return Self { program: *program, ..invocation };
        }
        let words = &mut invocation.words;
        if words.is_empty()
            || words.len() == 1 && ["-h", "--help", "help"].iter().any(|help| words[0] == *help)
        {
            crate::terminal::say(overview());
            std::process::exit(if words.is_empty() { USAGE_ERROR.into() } else { 0 });
        }
        // `brine -c DIR key` reads as well as `brine key -c DIR`.
        let at = if words[0] == "-c" || words[0] == "--config-dir" { 2 } else { 0 };
        let named =
            PROGRAMS.iter().find(|(_, word, ..)| words.get(at).is_some_and(|given| given == word));
        if let Some((program, word, ..)) = named {
            words.remove(at);
            invocation.program = *program;
            invocation.name = format!("{} {word}", invocation.name);
        }
        invocation
    }

    /// For a binary that is one program only.
    pub fn of_lone(program: Program) -> Self {
        let mut words = std::env::args_os();
        let path = words.next().unwrap_or_default();
        let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { program, name, words: words.collect() }
    }

    /// Exits, with help or with a usage error, unless the words make an `A`.
    pub fn parse<A: Parser>(&self) -> A {
        let mut command = self.command::<A>();
        let parsed = command
            .try_get_matches_from_mut(&self.words)
            .and_then(|mut found| A::from_arg_matches_mut(&mut found));
        parsed.unwrap_or_else(|error| {
            let _ = error.print();
            std::process::exit(if error.use_stderr() { USAGE_ERROR.into() } else { 0 })
        })
    }

    pub fn command<A: Parser>(&self) -> clap::Command {
        A::command()
            .bin_name(&self.name)
            .display_name("brine")
            .version(brine_protocol::RELEASE)
            .no_binary_name(true)
            .infer_long_args(true)
            .args_override_self(true)
    }

    pub fn has_salts_name(&self) -> bool {
        self.name.starts_with("salt")
    }

    /// How this user would spell the runner program.
    pub fn runner(&self) -> &'static str {
        if self.has_salts_name() { "salt-run" } else { "brine run" }
    }
}

fn overview() -> String {
    let programs = PROGRAMS.iter().map(|(_, word, _, purpose)| format!("  {word:<8}{purpose}\n"));
    format!(
        "Usage: brine TARGET FUNCTION [ARGUMENT]...\n       brine COMMAND [--help]\n\nCommands:\n{}\n\
         Example: brine 'web*' cmd.run uptime",
        programs.collect::<String>()
    )
}
