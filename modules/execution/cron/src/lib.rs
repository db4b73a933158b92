//! The `cron` states.

mod crontab;
mod schedule;

/// The states `cron.*`: jobs and variables in a user's crontab.
#[brine_sdk::module(requests = ["run:crontab -u <user> -l", "run:crontab -u <user> -"])]
mod cron {
    use brine_sdk::state::{Outcome, Run};
    use brine_sdk::{Map, Result, map};

    use crate::crontab::{Change, Crontab, Job};
    use crate::schedule;

    /// Keep the command `name` in a crontab. A field may be `random`, and `special` is such as
    /// @daily. With an `identifier`, the job is found again when its command changes.
    #[function(state)]
    pub fn present(
        name: &str,
        run: Run,
        #[default("root")] user: &str,
        #[default("*")] minute: &str,
        #[default("*")] hour: &str,
        #[default("*")] daymonth: &str,
        #[default("*")] month: &str,
        #[default("*")] dayweek: &str,
        comment: Option<&str>,
        #[default(false)] commented: bool,
        identifier: Option<&str>,
        special: Option<&str>,
    ) -> Result<Outcome> {
        let (command, mut crontab) = (name.trim(), Crontab::read(user, run.test)?);
        let identifier = identifier_or(identifier, command);
        let old = crontab.job(command, identifier);
        let fields = [minute, hour, daymonth, month, dayweek];
        let job = Job {
            schedule: schedule::settle(fields, special, old.as_ref().map(|old| &*old.schedule))?,
            command: command.to_owned(),
            comment: comment
                .map(|text| text.trim().to_owned())
                .or(old.map(|old| old.comment))
                .unwrap_or_default(),
            identifier: Some(identifier.to_owned()),
            is_disabled: commented,
        };
        let change = crontab.set_job(&job)?;
        finish(&crontab, change, "Cron", command, &run)
    }

    /// Keep a command, or the job with this `identifier`, out of a crontab.
    #[function(state)]
    pub fn absent(
        name: &str,
        run: Run,
        #[default("root")] user: &str,
        identifier: Option<&str>,
        _special: Option<&str>,
        _minute: Option<&str>,
        _hour: Option<&str>,
        _daymonth: Option<&str>,
        _month: Option<&str>,
        _dayweek: Option<&str>,
        _comment: Option<&str>,
    ) -> Result<Outcome> {
        let (command, mut crontab) = (name.trim(), Crontab::read(user, run.test)?);
        let change = crontab.remove_job(command, identifier_or(identifier, command));
        finish(&crontab, change, "Cron", command, &run)
    }

    /// Keep a variable, such as MAILTO, in a crontab.
    #[function(state)]
    pub fn env_present(
        name: &str,
        run: Run,
        #[sensitive]
        #[default("")]
        value: &str,
        #[default("root")] user: &str,
    ) -> Result<Outcome> {
        let mut crontab = Crontab::read(user, run.test)?;
        let change = crontab.set_variable(name, value)?;
        finish(&crontab, change, "Cron env", name, &run)
    }

    /// Keep a variable out of a crontab.
    #[function(state)]
    pub fn env_absent(name: &str, run: Run, #[default("root")] user: &str) -> Result<Outcome> {
        let mut crontab = Crontab::read(user, run.test)?;
        let change = crontab.remove_variable(name.trim());
        finish(&crontab, change, "Cron env", name.trim(), &run)
    }

    /// `identifier: False` arrives as text.
    fn identifier_or<'a>(given: Option<&'a str>, command: &'a str) -> &'a str {
        given.map(str::trim).filter(|given| !matches!(*given, "" | "False")).unwrap_or(command)
    }

    fn finish(
        crontab: &Crontab,
        change: Change,
        kind: &str,
        name: &str,
        run: &Run,
    ) -> Result<Outcome> {
        let (user, subject) = (crontab.user, format!("{kind} {name}"));
        let (verb, place) = match change {
            Change::Present => return Ok(Outcome::unchanged(format!("{subject} already present"))),
            Change::Absent if run.test => {
                return Ok(Outcome::unchanged(format!("{subject} is absent")));
            }
            Change::Absent => return Ok(Outcome::unchanged(format!("{subject} already absent"))),
            Change::Added => ("added", format!(" to {user}'s crontab")),
            Change::Updated => ("updated", String::new()),
            Change::Removed => ("removed", format!(" from {user}'s crontab")),
        };
        if run.test {
            return Ok(Outcome::would_change(format!("{subject} is set to be {verb}"), Map::new()));
        }
        crontab.install()?;
        Ok(Outcome::changed(format!("{subject} {verb}{place}"), map! { user => name }))
    }
}
