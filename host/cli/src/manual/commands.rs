//! The command reference. Options that several commands share stand once.

use std::collections::{BTreeMap, BTreeSet};

use clap::{Arg, Command};

use super::cell;
use crate::programs::PROGRAMS;

const HEADING: &str = "# Commands

`brine manual commands` writes this page from the programs' own parser. Each command also has `--help`, `--version` and
`--versions-report` (`-V`). A long option may be cut short.
";
const EVERYWHERE: [&str; 3] = ["help", "version", "versions-report"];

/// How a heading in `--help` starts, and what the options under it are called here.
const SHARED: [(&str, &str); 4] = [
    ("Kinds of target", "Target options"),
    ("Output", "Output options"),
    ("Progress", "Progress options"),
    ("Returners", "Returner options"),
];
const GLOBAL: &str = "Common options";

#[derive(Default)]
struct Page {
    text: String,
    /// Each group's options by id, with their rows as the first command had them.
    groups: BTreeMap<&'static str, Vec<(String, String)>>,
}

pub fn reference(mut whole: Command) -> String {
    whole.build();
    let mut page = Page::default();
    whole.get_subcommands().for_each(|command| page.describe(command));
    let group = |(name, options): (&&str, &Vec<(String, String)>)| {
        format!("\n## {name}\n{}", table(options.iter().map(|(_, row)| &**row).collect()))
    };
    [HEADING.to_owned(), page.text].into_iter().chain(page.groups.iter().map(group)).collect()
}

impl Page {
    fn describe(&mut self, command: &Command) {
        self.text += &introduction(command);
        let (mut own, mut links) = (String::new(), BTreeSet::new());
        let is_listed =
            |it: &&Arg| !it.is_hide_set() && !EVERYWHERE.contains(&it.get_id().as_str());
        for argument in command.get_arguments().filter(is_listed) {
            let group = group_of(argument);
            links.extend(group.map(link));
            if !group.is_some_and(|group| self.share(group, argument)) {
                own += &row(argument);
            }
        }
        self.text += &table(own);
        if !links.is_empty() {
            self.text += &format!("\nIt takes the {}.\n", Vec::from_iter(links).join(", "));
        }
        command.get_subcommands().for_each(|verb| self.describe(verb));
    }

    /// False if this command spells the option its own way.
    fn share(&mut self, group: &'static str, argument: &Arg) -> bool {
        let (options, id) = (self.groups.entry(group).or_default(), argument.get_id().to_string());
        if options.iter().all(|(known, _)| *known != id) {
            options.push((id.clone(), row(argument)));
        }
        options.contains(&(id, row(argument)))
    }
}

fn introduction(command: &Command) -> String {
    let name = command.get_bin_name().unwrap_or_default();
    let program = PROGRAMS.iter().find(|program| name == format!("brine {}", program.word));
    let level = if program.is_some() { "##" } else { "###" };
    let salts = program.and_then(|it| it.salts_name).map(|name| format!(" Salt's `{name}`."));
    let (about, salts) = (command.get_about().unwrap_or_default(), salts.unwrap_or_default());
    let (usage, example) =
        (command.clone().render_usage(), command.get_after_help().unwrap_or_default());
    format!("\n{level} {name}\n\n{about}.{salts}\n\n```text\n{usage}\n{example}\n```\n")
}

fn group_of(argument: &Arg) -> Option<&'static str> {
    let heading = argument.get_help_heading().unwrap_or_default();
    let shared = SHARED.iter().find(|(start, _)| heading.starts_with(start)).map(|(_, name)| *name);
    argument.is_global_set().then_some(GLOBAL).or(shared)
}

fn link(group: &str) -> String {
    let name = group.to_lowercase();
    format!("[{name}](#{})", name.replace(' ', "-"))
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

fn table(rows: String) -> String {
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}
