//! Candidates and rollbacks for a device that has neither, where each line acts as it is typed.

use brine_prompt::{Fault, Line, Shell, Statement, statements};
use brine_sdk::{Context, Result, bail, ensure};

use crate::tree::{Node, Tree};
use crate::{Configuration, Settings, Source, outcome_unknown, unsaved};

pub struct Live {
    pub shell: Shell,
    saves: bool,
    /// The device sees none of it before the commit.
    candidate: Vec<Statement>,
    before_last_commit: Option<Tree>,
}

impl Live {
    /// `setup` is as for [`Shell::open`].
    pub fn open(setup: &'static [&'static str], settings: &Settings) -> Result<Self> {
        let (shell, saves) = (Shell::open(setup, settings.timeout)?, settings.saves);
        Ok(Self { shell, saves, candidate: Vec::new(), before_last_commit: None })
    }

    pub fn show(&mut self, command: &str) -> Result<String> {
        Ok(self.shell.run(&Line::new(command)?)?)
    }

    fn running(&mut self) -> Result<Tree> {
        Tree::shown(&self.show("show running-config")?)
    }

    /// The running configuration, and what the candidate would make of it.
    fn forecast(&mut self) -> Result<(Tree, Tree)> {
        let running = self.running()?;
        let mut merged = running.clone();
        merged.merge(&Tree::of(&self.candidate)?, true);
        Ok((running, merged))
    }

    fn save(&mut self) -> Result<()> {
        if self.saves {
            self.shell.change(&Line::new("write memory")?).map_err(unsaved)?;
        }
        Ok(())
    }

    /// Lines come back first, since most take the place of what replaced them. Removing the rest
    /// can take others along, so they come back once more. Only the outcome is judged.
    fn restore(&mut self, wanted: &Tree) -> Result<()> {
        let enter = Line::new("configure terminal")?;
        let mut running = self.running()?;
        for removes in [false, true, false] {
            let mut steps = Vec::new();
            match removes {
                true => removals(&running, Some(wanted), &[], &mut steps)?,
                false => additions(&wanted.without(&running), &mut steps),
            }
            // Stars stand for a password that the host has hidden.
            steps.retain(|step| !step.iter().any(|it| it.line.as_str().contains(" ********")));
            for step in &steps {
                match self.shell.configure(&enter, step) {
                    Ok(()) | Err(Fault::Rejected { .. }) => {}
                    Err(Fault::Lost(cause)) => return Err(outcome_unknown(cause)),
                    Err(fault) => return Err(fault.into()),
                }
            }
            if !steps.is_empty() {
                running = self.running()?;
            }
        }
        let left = wanted.diff(&running);
        ensure!(left.is_empty(), "these changes could not be undone:\n{left}");
        Ok(())
    }
}

impl Configuration for Live {
    fn text(&mut self, source: Source) -> Result<String> {
        let shown = match source {
            Source::Running => self.show("show running-config")?,
            Source::Startup => self.show("show startup-config")?,
            Source::Candidate => return Ok(self.forecast()?.1.to_string()),
        };
        let is_heading = |line: &&str| {
            let headings = ["Building configuration", "Current configuration", "Using "];
            line.trim().is_empty() || headings.iter().any(|heading| line.starts_with(heading))
        };
        Ok(shown.split_inclusive('\n').skip_while(is_heading).collect())
    }

    fn load(&mut self, text: &str, replace: bool) -> Result<()> {
        ensure!(
            !replace,
            "this device cannot replace its configuration in one step; merge instead"
        );
        self.candidate.extend(statements(text)?);
        Tree::of(&self.candidate).map(drop)
    }

    fn compare(&mut self) -> Result<String> {
        self.forecast().map(|(running, merged)| running.diff(&merged))
    }

    fn commit(&mut self) -> Result<Option<String>> {
        let (candidate, before) = (std::mem::take(&mut self.candidate), self.running()?);
        match self.shell.configure(&Line::new("configure terminal")?, &candidate) {
            Ok(()) => {}
            Err(fault @ Fault::Unsent(_)) => return Err(fault.into()),
            Err(Fault::Lost(cause)) => {
                self.before_last_commit = Some(before);
                return Err(outcome_unknown(cause));
            }
            Err(fault) => match self.restore(&before) {
                Ok(()) => bail!("{fault}\nThe configuration is as it was."),
                Err(error) => bail!("{fault}\nWhile undoing the lines before it: {error}"),
            },
        }
        let diff = self.running().map(|after| before.diff(&after));
        if diff.as_ref().is_ok_and(String::is_empty) {
            return Ok(Some(String::new()));
        }
        self.before_last_commit = Some(before);
        let diff = diff.map_err(unsaved)?;
        self.save().map(|()| Some(diff))
    }

    fn discard(&mut self) -> Result<()> {
        self.candidate.clear();
        Ok(())
    }

    fn rollback(&mut self) -> Result<()> {
        let wanted = self.before_last_commit.clone().context(
            "there is nothing to roll back to: this device keeps no checkpoint, \
             and nothing was committed since the proxy opened its session",
        )?;
        self.restore(&wanted)?;
        self.save()
    }
}

/// A step for each block at the top level.
fn additions(missing: &Tree, steps: &mut Vec<Vec<Statement>>) {
    fn flatten(node: &Node, step: &mut Vec<Statement>) {
        step.push(node.statement.clone());
        for child in &node.children.0 {
            flatten(child, step);
            if !child.children.0.is_empty() {
                step.extend(statements("exit").into_iter().flatten());
            }
        }
    }
    for node in &missing.0 {
        let mut step = Vec::new();
        flatten(node, &mut step);
        steps.push(step);
    }
}

/// A step for each line, last first. A block is emptied before it is removed, since a device may
/// refuse to remove one that stands for hardware.
fn removals(
    running: &Tree,
    wanted: Option<&Tree>,
    path: &[Statement],
    steps: &mut Vec<Vec<Statement>>,
) -> Result<()> {
    let wanted = wanted.map(Tree::by_line).unwrap_or_default();
    for node in running.0.iter().rev() {
        let kept = wanted.get(node.line()).filter(|kept| kept.matches(node));
        if !node.children.0.is_empty() {
            let path = [path, std::slice::from_ref(&node.statement)].concat();
            removals(&node.children, kept.map(|kept| &kept.children), &path, steps)?;
        }
        if kept.is_none() {
            let negation = Statement { line: node.negation()?, indentation: 0, text: None };
            steps.push([path, &[negation]].concat());
        }
    }
    Ok(())
}
