//! One scheduled job: its options, and a run of it.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_model::{Argument, Call};
use brine_value::{Map, Value};
use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};

use super::agenda::{Action, Task};
use super::alarm::{Rhythm, Timing};
use super::options::{self, Options};
use super::{Audience, Owner, own_job};

const MAX_RUNNING: usize = 100;
const MAX_NAME_BYTES: usize = 255;

/// Salt's options that Brine lacks. Ignoring one would run the job at the wrong times, or lose data.
pub const LACKING: &[&str] = &[
    "after",
    "metadata",
    "once",
    "once_fmt",
    "range",
    "run_after_skip_range",
    "run_explicit",
    "skip_during_range",
    "skip_explicit",
    "skip_function",
    "until",
    "when",
];

#[derive(PartialEq)]
pub struct Scheduled {
    call: Call,
    audience: Audience,
    /// Then its arguments reach no record.
    from_pillar: bool,
}

impl Scheduled {
    /// `None` if the job is disabled.
    pub fn read(name: &str, options: Map, from_pillar: bool) -> Result<Option<Task>> {
        ensure!(
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control),
            "a name has 1 to {MAX_NAME_BYTES} bytes, and no control characters"
        );
        if let Some(lacking) = LACKING.iter().find(|option| options.contains_key(**option)) {
            bail!("Brine does not support the option `{lacking}`");
        }
        let mut options = Options::new(options);
        // Salt writes these into the jobs that it saves. Every run counts for `maxrunning` here.
        for harmless in ["name", "jid_include", "persist", "saved"] {
            options.take(harmless);
        }
        let enabled = options.flag("enabled")?.unwrap_or(true);
        let (call, timing) = (call(&mut options), timing(&mut options));
        let max_running = options.take("maxrunning").map_or(Some(1), |count| {
            count.to_string().parse().ok().filter(|count| (1..=MAX_RUNNING).contains(count))
        });
        let audience = Audience {
            schedule: name.to_owned(),
            master: options.flag("return_job")?.unwrap_or(true),
            returners: returners(options.take("returner"))?,
            return_config: options.text("return_config")?,
            return_kwargs: options.map("return_kwargs")?,
        };
        // A slip in an option's name explains more than that the option is missing.
        let (call, timing) = (call?, timing?);
        options.refuse_the_rest()?;
        let call = call.context("it needs a `function`, such as test.ping")?;
        let task = Task {
            name: name.to_owned(),
            timing: timing.context("it needs `seconds`, `minutes`, `hours`, `days` or `cron`")?,
            max_running: max_running
                .with_context(|| format!("`maxrunning` must be from 1 to {MAX_RUNNING}"))?,
            action: Action::Job(Self { call, audience, from_pillar }),
        };
        Ok(enabled.then_some(task))
    }

    pub async fn run(&self, owner: &dyn Owner) {
        let signature = owner.signature(self.call.function.clone()).await;
        let mut job = own_job(owner, self.call.clone());
        job.record.arguments = self.call.shown(signature.as_ref().filter(|_| !self.from_pillar));
        let record = job.record.clone();
        let outcome = owner.execute(job).await;
        let (id, name) = (owner.id(), &self.audience.schedule);
        tracing::info!("{id}: scheduled job {name}, {}: {}", record.jid, outcome.state);
        owner.report(record, outcome, self.audience.clone()).await;
    }
}

fn call(options: &mut Options) -> Result<Option<Call>> {
    let positional = match options.take("args").or(options.take("job_args")) {
        None => Vec::new(),
        Some(Value::List(items)) => items,
        Some(other) => bail!("`args` must be a list, not {}", other.kind()),
    };
    let keywords = options.map("kwargs")?.into_iter().chain(options.map("job_kwargs")?);
    let keywords = keywords.map(|(name, value)| Argument::Keyword(name.to_string(), value));
    let arguments = positional.into_iter().map(Argument::Positional).chain(keywords).collect();
    let Some(function) = options.text("function")? else {
        return Ok(None);
    };
    ensure!(function.contains('.'), "`function` must be module.function");
    Ok(Some(Call { function, arguments }))
}

fn timing(options: &mut Options) -> Result<Option<Timing>> {
    let mut interval = None;
    for (unit, seconds) in
        [("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0), ("days", 86_400.0)]
    {
        if let Some(span) = options.span(unit, seconds)? {
            *interval.get_or_insert(Duration::ZERO) += span;
        }
    }
    let (splay, run_on_start) = (splay(options.take("splay"))?, options.flag("run_on_start")?);
    let rhythm = match (interval, options.text("cron")?) {
        (Some(span), None) => Rhythm::Every(options::interval(span)?),
        (None, Some(text)) => Rhythm::Cron(Box::new(cron(&text)?)),
        (Some(_), Some(_)) => bail!("it has both an interval and `cron`; keep one"),
        (None, None) => return Ok(None),
    };
    Ok(Some(Timing { rhythm, splay, run_on_start: run_on_start.unwrap_or(interval.is_some()) }))
}

/// Five fields only: Salt reads a sixth as seconds at the end, and most others at the start.
fn cron(text: &str) -> Result<Cron> {
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .sloppy_ranges(true);
    let cron = parser.build().parse(text).ok().context(
        "`cron` must be five valid fields (minute, hour, day, month, weekday), such as '*/15 * * * *'",
    )?;
    let start = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
    cron.find_next_occurrence(&start, true).ok().context("`cron` names a day that never comes")?;
    Ok(cron)
}

fn splay(option: Option<Value>) -> Result<RangeInclusive<u64>> {
    let milliseconds =
        |value| options::span("splay", value, 1.0).map(|span| span.as_millis() as u64);
    let range = match &option {
        None => 0..=0,
        Some(ends @ Value::Map(_)) => match (ends.get("start"), ends.get("end")) {
            (Some(start), Some(end)) => milliseconds(start)?..=milliseconds(end)?,
            _ => bail!("`splay` must be seconds, or have `start` and `end`"),
        },
        Some(most) => 0..=milliseconds(most)?,
    };
    ensure!(!range.is_empty(), "`splay` ends before it starts");
    Ok(range)
}

fn returners(option: Option<Value>) -> Result<Vec<String>> {
    let names: Vec<_> = match option {
        None => Vec::new(),
        Some(Value::Str(names)) => names.split(',').map(|name| name.trim().to_owned()).collect(),
        Some(Value::List(names)) => names.iter().map(Value::to_string).collect(),
        Some(other) => bail!("`returner` must be a name or a list, not {}", other.kind()),
    };
    Ok(names.into_iter().filter(|name| !name.is_empty()).collect())
}
