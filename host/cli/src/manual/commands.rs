//! The command reference. Options that several commands share stand once.

use std::collections::{BTreeMap, HashSet};

use clap::{Arg, Command};

use super::cell;
use crate::programs::PROGRAMS;

const HEADING: &str = "# Commands

`brine manual commands` writes this page from the programs' own parser. Each command also has `--help`, and a long option may
be cut short.
";

/// The headings in `--help` of the options that commands share, and how they are called here.
const SHARED: [(&str, &str); 3] = [
    ("Kinds of target", "Target options"),
    ("Output", "Output options"),
    ("Returners", "Returner options"),
];
const COMMON: &str = "Common options";

/// The rows of each shared group.
type Groups = BTreeMap<&'static str, Vec<String>>;

pub fn reference(mut whole: Command) -> String {
    whole.build();
    let (mut page, mut groups) = (HEADING.to_owned(), Groups::new());
    for command in whole.get_subcommands() {
        describe(command, &mut page, &mut groups);
    }
    for (name, mut rows) in groups {
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.clone()));
        page += &format!("\n## {name}\n{}", table(&rows));
    }
    page
}

fn describe(command: &Command, page: &mut String, groups: &mut Groups) {
    let name = command.get_bin_name().unwrap_or_default();
    let program = PROGRAMS.iter().find(|program| name == format!("brine {}", program.word));
    let level = if program.is_some() { "##" } else { "###" };
    let salts = program.and_then(|it| it.salts_name).map(|name| format!(" Salt's `{name}`."));
    let about = command.get_about().unwrap_or_default();
    let (usage, example) =
        (command.clone().render_usage(), command.get_after_help().unwrap_or_default());
    *page += &format!(
        "\n{level} {name}\n\n{about}.{}\n\n```text\n{usage}\n{example}\n```\n",
        salts.unwrap_or_default()
    );

    let (mut own, mut shared) = (Vec::new(), Vec::new());
    for argument in command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help")
    {
        match group_of(argument) {
            None => own.push(row(argument)),
            Some(group) => {
                groups.entry(group).or_default().push(row(argument));
                shared.push(format!(
                    "[{}](#{})",
                    group.to_lowercase(),
                    group.to_lowercase().replace(' ', "-")
                ));
            }
        }
    }
    shared.sort();
    shared.dedup();
    *page += &table(&own);
    if !shared.is_empty() {
        *page += &format!("\nIt takes the {}.\n", shared.join(", "));
    }
    command.get_subcommands().for_each(|verb| describe(verb, page, groups));
}

fn group_of(argument: &Arg) -> Option<&'static str> {
    let heading = argument.get_help_heading().unwrap_or_default();
    let is_common = argument.is_global_set()
        || ["version", "versions-report"].contains(&argument.get_id().as_str());
    let shared = SHARED.iter().find(|(start, _)| heading.starts_with(start)).map(|(_, name)| *name);
    is_common.then_some(COMMON).or(shared)
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut help = argument.get_help().unwrap_or_default().to_string();
    if let ([default], true) = (argument.get_default_values(), argument.get_action().takes_values())
    {
        help += &format!(" [default: `{}`]", default.display());
    }
    if let Some(variable) = argument.get_env() {
        help += &format!(" [or `{}`]", variable.display());
    }
    format!("| `{short}{argument}` | {} |\n", cell(&help))
}

fn table(rows: &[String]) -> String {
    match rows {
        [] => String::new(),
        _ => format!("\n| Argument | Meaning |\n|---|---|\n{}", rows.concat()),
    }
}
