//! Running a tool, and reporting its failure.

use brine_sdk::process::{self, Command, Output};
use brine_sdk::{Context, ErrorKind, Result, ensure, log, set_retcode};

const GREP_FOUND_NOTHING: i32 = 1;

/// What a program prints. A failure is an error that names the program.
pub fn output(program: &str, arguments: &[&str]) -> Result<String> {
    let output = process::run(program, arguments.iter().copied())?;
    Ok(output.check().context(program)?.stdout_text().into_owned())
}

/// What a program printed. A failure is an error in its own words, from either stream.
pub fn text(output: Output) -> Result<String> {
    let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
    let complaint = if stderr.trim().is_empty() { &stdout } else { &stderr };
    ensure!(output.success(), "{} (status {})", complaint.trim(), output.status);
    Ok(stdout.into_owned())
}

/// Salt's form for many changes: when the tool fails, so does the job, with the result False.
/// The cause is logged.
pub fn false_on_failure<T>(outcome: Result<T>) -> Result<bool> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Other => {
            log::error(error.to_string());
            set_retcode(1);
            Ok(false)
        }
        other => other.map(|_| true),
    }
}

/// The items whose text matches a regex. It takes `run:grep -anP -e *`: PCRE reads nearly all of
/// Python's syntax, and keeps a regex engine out of the module.
pub fn grep<T>(pattern: &str, items: Vec<T>, text: impl Fn(&T) -> String) -> Result<Vec<T>> {
    let lines: String = items.iter().map(|item| text(item).replace('\n', " ") + "\n").collect();
    let found = Command::new("grep").args(["-anP", "-e", pattern]).stdin(lines).run()?;
    if found.status == GREP_FOUND_NOTHING {
        return Ok(Vec::new());
    }
    let found = found.check().context("the pattern is malformed")?;
    let number = |line: &str| line.split_once(':')?.0.parse().ok();
    let ascending: Vec<usize> = found.stdout_text().lines().filter_map(number).collect();
    let matching = (1..).zip(items).filter(|(number, _)| ascending.binary_search(number).is_ok());
    Ok(matching.map(|(_, item)| item).collect())
}
