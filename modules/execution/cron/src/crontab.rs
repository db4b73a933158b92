//! A crontab, with Salt's marks, so that Brine takes over the jobs that Salt has put there.
//! Only what is below the heading is managed, and a line that is not edited stays as it is.

use std::ops::Range;

use brine_sdk::process::{self, Command};
use brine_sdk::{Context, Result, ensure};

const HEADING: &str = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER: &str = "SALT_CRON_IDENTIFIER:";
const DISABLED: &str = "#DISABLED#";

pub struct Crontab<'a> {
    pub user: &'a str,
    /// Up to the heading.
    foreign: Vec<String>,
    lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub schedule: String,
    pub command: String,
    pub comment: String,
    pub identifier: Option<String>,
    pub is_disabled: bool,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    Present,
    Absent,
    Added,
    Updated,
    Removed,
}

impl<'a> Crontab<'a> {
    /// In a test, an earlier state may have been about to add the user.
    pub fn read(user: &'a str, test: bool) -> Result<Self> {
        let output = process::run("crontab", ["-u", user, "-l"])?;
        let complaint = output.stderr_text();
        if complaint.contains("no crontab") || (test && complaint.contains("unknown")) {
            return Ok(Self::parse(user, ""));
        }
        let text = String::from_utf8(output.check().context("crontab")?.stdout).ok();
        Ok(Self::parse(user, &text.with_context(|| format!("{user}'s crontab is not UTF-8 text"))?))
    }

    fn parse(user: &'a str, text: &str) -> Self {
        let mut lines = text.lines().map(str::to_owned);
        let foreign = lines.by_ref().take_while(|line| line != HEADING).collect();
        Self { user, foreign, lines: lines.collect() }
    }

    pub fn install(&self) -> Result<()> {
        let output =
            Command::new("crontab").args(["-u", self.user, "-"]).stdin(self.text()).run()?;
        output.check().map(drop).with_context(|| format!("{}'s crontab was refused", self.user))
    }

    pub fn job(&self, command: &str, identifier: &str) -> Option<Job> {
        self.find(command, identifier).map(|(_, job)| job)
    }

    pub fn set_job(&mut self, job: &Job) -> Result<Change> {
        let identifier = job.identifier.as_deref().unwrap_or_default();
        ensure!(
            is_line(&job.command) && is_line(identifier),
            "a command and an identifier have one line"
        );
        let lines = job.to_lines();
        Ok(match self.find(&job.command, identifier) {
            Some((_, old)) if old.to_lines() == lines => Change::Present,
            Some((place, _)) => {
                self.lines.splice(place, lines);
                Change::Updated
            }
            None => {
                self.lines.extend(lines);
                Change::Added
            }
        })
    }

    pub fn remove_job(&mut self, command: &str, identifier: &str) -> Change {
        let place = self.find(command, identifier).map(|(place, _)| place);
        place.map(|place| self.lines.drain(place)).map_or(Change::Absent, |_| Change::Removed)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> Result<Change> {
        let line = format!("{name}={}", if value.is_empty() { "\"\"" } else { value });
        let is_sound = is_line(&line) && variable_in(&line) == Some(name);
        ensure!(is_sound, "a variable's name is one word, and its value one line");
        Ok(match self.lines.iter().rposition(|line| variable_in(line) == Some(name)) {
            Some(index) if self.lines[index] == line => Change::Present,
            Some(index) => {
                self.lines[index] = line;
                Change::Updated
            }
            None => {
                // It holds only for the jobs below it.
                let variables = self.lines.iter().take_while(|line| variable_in(line).is_some());
                self.lines.insert(variables.count(), line);
                Change::Added
            }
        })
    }

    pub fn remove_variable(&mut self, name: &str) -> Change {
        let removed = self.lines.extract_if(.., |line| variable_in(line) == Some(name)).count();
        if removed > 0 { Change::Removed } else { Change::Absent }
    }

    /// The job with this identifier, or one without any that has this command, and its lines.
    fn find(&self, command: &str, identifier: &str) -> Option<(Range<usize>, Job)> {
        let is_comment = |line: &&String| line.starts_with('#') && !line.starts_with(DISABLED);
        self.lines.iter().enumerate().find_map(|(index, line)| {
            let start = index - self.lines[..index].iter().rev().take_while(is_comment).count();
            let job = Job::parse(&self.lines[start..index], line)?;
            let is_it =
                job.identifier.as_ref().map_or(job.command == command, |it| it == identifier);
            is_it.then_some((start..index + 1, job))
        })
    }

    fn text(&self) -> String {
        let lines = self.foreign.iter().map(String::as_str).chain([HEADING]);
        lines.chain(self.lines.iter().map(String::as_str)).flat_map(|line| [line, "\n"]).collect()
    }
}

impl Job {
    fn parse(comments: &[String], line: &str) -> Option<Self> {
        let (is_disabled, mut rest) =
            line.strip_prefix(DISABLED).map_or((false, line), |it| (true, it));
        if rest.starts_with('#') || variable_in(rest).is_some() {
            return None;
        }
        let mut fields = Vec::new();
        for _ in 0..if rest.starts_with('@') { 1 } else { 5 } {
            let (field, after) = rest.trim_start().split_once([' ', '\t'])?;
            fields.push(field);
            rest = after;
        }
        let comments: Vec<_> = comments.iter().map(|line| line[1..].trim()).collect();
        let comments = comments.join("\n");
        let (comment, identifier) = match comments.split_once(IDENTIFIER) {
            Some((comment, rest)) => (comment, rest.lines().next().map(str::to_owned)),
            None => (comments.as_str(), None),
        };
        let (schedule, command) = (fields.join(" "), rest.trim().to_owned());
        Some(Self {
            schedule,
            command,
            comment: comment.trim().to_owned(),
            identifier,
            is_disabled,
        })
    }

    fn to_lines(&self) -> Vec<String> {
        let identifier = self.identifier.as_ref().map(|it| format!(" {IDENTIFIER}{it}"));
        let comment = self.comment.clone() + &identifier.unwrap_or_default();
        let comments = comment.lines().map(|line| format!("# {}", line.trim()));
        let mark = if self.is_disabled { DISABLED } else { "" };
        comments.chain([format!("{mark}{} {}", self.schedule, self.command)]).collect()
    }
}

fn variable_in(line: &str) -> Option<&str> {
    let name = line.split_once('=')?.0.trim();
    let is_name = !name.is_empty() && !name.starts_with('#') && !name.contains(char::is_whitespace);
    is_name.then_some(name)
}

fn is_line(text: &str) -> bool {
    !text.is_empty() && !text.contains(['\n', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_edited_in_place_and_all_else_stays() {
        let text = format!(
            "0 1 * * * backup\n{HEADING}\nA=1\n# Nightly {IDENTIFIER}job\n0\t2 * * * A=1  old\n\n@daily other\n# last\n"
        );
        let mut crontab = Crontab::parse("root", &text);
        assert_eq!(crontab.text(), text);
        assert_eq!(crontab.job("backup", "backup"), None);
        let old = crontab.job("new", "job").unwrap();
        assert_eq!(
            (&*old.schedule, &*old.command, &*old.comment),
            ("0 2 * * *", "A=1  old", "Nightly")
        );

        let job =
            Job { command: "new".into(), comment: "One\n  two".into(), is_disabled: true, ..old };
        assert_eq!(crontab.set_job(&job), Ok(Change::Updated));
        assert_eq!(crontab.set_job(&job), Ok(Change::Present));
        assert_eq!(crontab.remove_job("other", "other"), Change::Removed);
        assert_eq!(crontab.set_variable("B", ""), Ok(Change::Added));
        let managed = format!(
            "A=1\nB=\"\"\n# One\n# two {IDENTIFIER}job\n{DISABLED}0 2 * * * new\n\n# last\n"
        );
        assert_eq!(crontab.text(), format!("0 1 * * * backup\n{HEADING}\n{managed}"));
        assert!(crontab.set_job(&Job { command: "a\n* * * * * b".into(), ..job }).is_err());
    }
}
