//! Which program a command line asks for.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, ArgAction, Command, Parser};

use crate::exit::{INCOMPLETE, USAGE_ERROR};
use crate::programs::{EXEC, PROGRAMS, Program, overview};
use crate::terminal::{complain, say};

const VERSIONS_REPORT: &str = "versions-report";

pub struct Invocation {
    pub program: &'static Program,
    /// As the user spelled it: `brine key`, or `salt-key`.
    name: String,
    words: Vec<OsString>,
}

impl Invocation {
    pub fn of_this_process() -> Self {
        let mut invocation = Self::of_lone(&EXEC);
        if let Some(program) = PROGRAMS.iter().find(|it| it.salts_name == Some(&invocation.name)) {
            return Self { program, ..invocation };
        }
        let words = &mut invocation.words;
        if words.is_empty()
            || words.len() == 1 && ["-h", "--help", "help"].iter().any(|help| words[0] == *help)
        {
            say(overview());
            std::process::exit(if words.is_empty() { USAGE_ERROR.into() } else { 0 });
        }
        // `brine -c DIR key` reads as well as `brine key -c DIR`.
        let at = if words[0] == "-c" || words[0] == "--config-dir" { 2 } else { 0 };
        let is_named = |it: &&Program| words.get(at).is_some_and(|given| given == it.word);
        if let Some(program) = PROGRAMS.iter().find(is_named) {
            words.remove(at);
            invocation.program = program;
            invocation.name = format!("{} {}", invocation.name, program.word);
        }
        invocation
    }

    /// For a binary that is one program only.
    pub fn of_lone(program: &'static Program) -> Self {
        let mut words = std::env::args_os();
        let path = words.next().unwrap_or_default();
        let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { program, name, words: words.collect() }
    }

    /// Exits, with help or with a usage error, unless the words make an `A`.
    pub fn parse<A: Parser>(&self) -> A {
        // Before parsing, since it needs none of the arguments that are otherwise required.
        if let [word] = &self.words[..]
            && (word == "-V" || *word == *format!("--{VERSIONS_REPORT}"))
            && !has_own_report(&A::command())
        {
            say(crate::versions::report());
            std::process::exit(0);
        }
        let mut command = self.command::<A>();
        let parsed = command
            .try_get_matches_from_mut(&self.words)
            .and_then(|mut found| A::from_arg_matches_mut(&mut found));
        parsed.unwrap_or_else(|error| {
            let _ = error.print();
            std::process::exit(if error.use_stderr() { USAGE_ERROR.into() } else { 0 })
        })
    }

    /// For a program that runs a function on a target, and was not given both.
    pub fn ask_for_target<A: Parser>(&self) -> ExitCode {
        say(self.command::<A>().render_usage());
        complain("Name a target and a function, as in: '*' test.ping");
        INCOMPLETE.into()
    }

    fn command<A: Parser>(&self) -> Command {
        with_versions(A::command())
            .bin_name(&self.name)
            .display_name("brine")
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

/// With the two flags that every program has, spelled as in Salt.
pub fn with_versions(command: Command) -> Command {
    let flag = |name, help| Arg::new(name).long(name).help(help).help_heading(None);
    let report =
        flag(VERSIONS_REPORT, "Print the versions of Brine, its contracts and this system");
    let report = (!has_own_report(&command))
        .then(|| report.short('V').action(ArgAction::SetTrue).exclusive(true));
    command
        .version(brine_protocol::RELEASE)
        .disable_version_flag(true)
        .arg(flag("version", "Print the version").action(ArgAction::Version))
        .args(report)
}

fn has_own_report(command: &Command) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(VERSIONS_REPORT))
}
