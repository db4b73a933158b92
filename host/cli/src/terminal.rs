//! Printing and asking. Text from elsewhere is made inert, and a closed pipe is no error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use brine_config::Common;
use brine_output::{
    Detail, Indent, Options, Outputter, StateOptions, has_state_results, inert, render,
};
use brine_value::Value;
use clap::Args;
use clap::builder::BoolishValueParser;
use nix::unistd::{User, geteuid};

#[derive(Args)]
#[command(next_help_heading = "Output", about = None, long_about = None)]
pub struct OutputOptions {
    /// nested, json, yaml, txt, raw, pprint, quiet, key, table, highstate or newline_values_only
    #[arg(long = "out", visible_alias = "output", value_name = "FORMAT")]
    outputter: Option<String>,
    /// Spaces to indent by; with JSON, -1 gives one line
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true)]
    out_indent: Option<Indent>,
    /// Write the results to this file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<PathBuf>,
    /// Keep what that file holds already
    #[arg(long, alias = "output-file-append")]
    out_file_append: bool,
    /// No colour, even on a terminal
    #[arg(long, alias = "no-colour")]
    no_color: bool,
    /// Colour, even into a pipe
    #[arg(long, alias = "force-colour")]
    force_color: bool,
    /// Which states get more than a line: full, changes, mixed (failures) or terse; add _id for ids
    #[arg(long, alias = "state_output", value_name = "DETAIL")]
    state_output: Option<Detail>,
    /// False leaves out the states that succeeded and changed nothing
    #[arg(long, alias = "state_verbose", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    state_verbose: Option<bool>,
}

/// Where results go, and in what form.
pub struct Printer {
    pub outputter: Outputter,
    /// Nobody asked for an outputter, so the results may choose one.
    is_default: bool,
    options: Options,
    file: Option<File>,
}

impl OutputOptions {
    /// Opens `--out-file` now, so that a wrong path is found before anything runs.
    pub fn printer(&self, config: &Common, default: Outputter) -> Result<Printer> {
        let configured = config.output.as_ref().filter(|_| default == Outputter::Nested);
        let outputter = self.outputter.as_ref().or(configured).map_or(default, |name| {
            name.parse().unwrap_or_else(|error| {
                complain(format_args!("{error}; showing nested"));
                Outputter::Nested
            })
        });
        let open = |path: &PathBuf| {
            let mut options = File::options();
            options
                .create(true)
                .write(true)
                .append(self.out_file_append)
                .truncate(!self.out_file_append);
            options.open(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let declined =
            self.no_color || std::env::var_os("NO_COLOR").is_some_and(|set| !set.is_empty());
        let color = self.force_color
            || (!declined && self.out_file.is_none() && io::stdout().is_terminal());
        Ok(Printer {
            outputter,
            is_default: self.outputter.is_none() && configured.is_none(),
            options: Options {
                indent: self.out_indent,
                color,
                states: self.states(config)?,
                ..Options::default()
            },
            file: self.out_file.as_ref().map(open).transpose()?,
        })
    }

    /// A function that runs states gets their outputter, also for when they fail to compile.
    pub fn printer_for(&self, config: &Common, function: Option<&str>) -> Result<Printer> {
        const RUNNING: [&str; 8] =
            ["apply", "test", "highstate", "top", "sls", "sls_id", "single", "high"];
        let mut printer = self.printer(config, Outputter::Nested)?;
        let name = function.and_then(|function| function.strip_prefix("state."));
        if printer.is_default && name.is_some_and(|name| RUNNING.contains(&name)) {
            printer.outputter = Outputter::Highstate;
        }
        Ok(printer)
    }

    fn states(&self, config: &Common) -> Result<StateOptions> {
        let flag = |name: &str| config.options.get(name).map(Value::is_truthy);
        let detail = match (self.state_output, config.options.get("state_output")) {
            (None, Some(name)) => name.to_string().parse().context("`state_output` is wrong")?,
            (given, _) => given.unwrap_or_default(),
        };
        Ok(StateOptions {
            detail,
            verbose: self.state_verbose.or(flag("state_verbose")).unwrap_or(true)
                && flag("state_output_diff") != Some(true),
            profile: flag("state_output_profile").unwrap_or(true),
            percentages: flag("state_output_pct").unwrap_or(false),
        })
    }
}

impl Printer {
    pub fn print(&self, data: &Value, failed: bool) -> Result<()> {
        let outputter = if self.is_default && has_state_results(data) {
            Outputter::Highstate
        } else {
            self.outputter
        };
        let text = render(outputter, data, &Options { failed, ..self.options });
        let written = match self.file.as_ref() {
            Some(mut file) => file.write_all(text.as_bytes()),
            None => io::stdout().write_all(text.as_bytes()),
        };
        match written {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(error).context("cannot write the results")
            }
            _ => Ok(()),
        }
    }

    /// A line beside the results. With JSON, stdout holds only JSON.
    pub fn remark(&self, line: impl Display) {
        match self.outputter {
            Outputter::Json => complain(line),
            _ => say(line),
        }
    }
}

pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{}", inert(&line.to_string()));
}

pub fn complain(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&line.to_string()));
}

/// Salt's prompt. An empty line takes the default; the end of input is a no.
pub fn confirm(default: bool) -> Result<bool> {
    let _ = write!(io::stdout(), "Proceed? [{}] ", if default { "n/Y" } else { "N/y" });
    let _ = io::stdout().flush();
    let mut answer = String::new();
    anyhow::ensure!(
        io::stdin().read_line(&mut answer)? > 0,
        "there was no answer; scripts can pass --yes"
    );
    Ok(answer.trim().chars().next().map_or(default, |first| first.eq_ignore_ascii_case(&'y')))
}

/// Rows of aligned columns.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) {
    let rows: Vec<_> = rows.into_iter().collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in &rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}  "));
        say(cells.collect::<String>().trim_end());
    }
}

/// Who is typing, for records that no master makes.
pub fn user() -> String {
    let known = User::from_uid(geteuid()).ok().flatten();
    known.map_or_else(|| geteuid().to_string(), |user| user.name)
}
