//! From pillar, config and added jobs to tasks. Of one name, the later of these three holds.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use brine_value::{Map, Value, map};

use super::agenda::{Action, Task};
use super::alarm::Timing;
use super::beacon::Beacon;
use super::job::{LACKING, Scheduled};
use super::options;

pub const MAX_TASKS: usize = 1000;
const DEFAULT_MINE_INTERVAL: Duration = Duration::from_hours(1);

/// Keys of `schedule` that name no job, but speak for all.
const FOR_ALL: [&str; 2] = ["enabled", "splay"];

pub struct Sources<'a> {
    pub pillar: Option<&'a Value>,
    pub config: &'a Value,
    pub added: &'a Map,
}

/// One fault stops one task, and not the others.
#[derive(Default)]
pub struct Plan {
    pub tasks: Vec<Task>,
    pub problems: Vec<String>,
}

struct Entry {
    name: String,
    value: Value,
    origin: &'static str,
}

impl Sources<'_> {
    pub fn plan(&self) -> Plan {
        let mut plan = Plan::default();
        for entry in plan.note("`schedule`", self.enabled_jobs()).unwrap_or_default() {
            plan.add(&format!("the scheduled job {:?}", entry.name), self.task(&entry));
        }
        let beacons = self.section("beacons").and_then(if_enabled);
        for Entry { name, value, .. } in plan.note("`beacons`", beacons).unwrap_or_default() {
            plan.add(&format!("the beacon {name:?}"), Beacon::read(&name, &value));
        }
        plan.add("the mine's timer", self.mine());
        plan
    }

    /// Each job's options, with its `origin` and any `error`; and the keys that speak for all.
    pub fn describe(&self) -> Result<Map> {
        let describe = |entry: Entry| {
            if FOR_ALL.contains(&&*entry.name) {
                return (entry.name.into(), entry.value);
            }
            let mut job = entry.value.as_map().cloned().unwrap_or_default();
            job.extend(map! { "origin" => entry.origin });
            if let Err(error) = self.task(&entry) {
                job.extend(map! { "error" => format!("{error:#}") });
            }
            (entry.name.into(), job.into())
        };
        Ok(self.jobs()?.into_iter().map(describe).collect())
    }

    /// Whether the added entry `name` can be used.
    pub fn check(&self, name: &str) -> Result<()> {
        match self.jobs()?.iter().find(|entry| entry.name == name) {
            Some(entry) if name == "enabled" => options::flag(name, &entry.value).map(drop),
            Some(_) if FOR_ALL.contains(&name) => bail!("`{name}` is an option, and names no job"),
            Some(entry) => self.task(entry).map(drop),
            None => bail!("it needs a `function`, such as test.ping"),
        }
    }

    fn section(&self, key: &str) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for (origin, source) in [("pillar", self.pillar), ("config", Some(self.config))] {
            let section = match source.and_then(|source| source.get(key)) {
                None | Some(Value::Null) => continue,
                Some(Value::Map(section)) => section,
                Some(other) => bail!("in the {origin} it is {}, and no mapping", other.kind()),
            };
            ensure!(section.len() <= MAX_TASKS, "the {origin} has more than {MAX_TASKS} entries");
            for (name, value) in section {
                put(&mut entries, Entry { name: name.to_string(), value: value.clone(), origin });
            }
        }
        Ok(entries)
    }

    /// An added entry without a function changes options of the job beneath it, which therefore
    /// is not copied from pillar to the disk.
    fn jobs(&self) -> Result<Vec<Entry>> {
        let mut entries = self.section("schedule")?;
        for (name, value) in self.added {
            let name = name.to_string();
            let changes = value.as_map().filter(|job| !job.contains_key("function"));
            match (changes, entries.iter_mut().find(|entry| entry.name == name)) {
                (Some(changes), Some(Entry { value: Value::Map(job), .. })) => {
                    job.extend(changes.clone());
                }
                (Some(_), _) => {}
                (None, _) => {
                    put(&mut entries, Entry { name, value: value.clone(), origin: "added" })
                }
            }
        }
        Ok(entries)
    }

    fn enabled_jobs(&self) -> Result<Vec<Entry>> {
        let mut entries = if_enabled(self.jobs()?)?;
        if let Some(lacking) = entries.iter().find(|entry| is_lacking_option(entry)) {
            bail!("Brine does not support the option `{}`", lacking.name);
        }
        entries.retain(|entry| !FOR_ALL.contains(&&*entry.name));
        Ok(entries)
    }

    fn task(&self, entry: &Entry) -> Result<Option<Task>> {
        let mut job = entry.value.as_map().context("it must be a mapping of options")?.clone();
        let splay = self.find(|source| source.get("schedule")?.get("splay"));
        let returner = self.find(|source| source.get("schedule_returner"));
        for (option, default) in [("splay", splay), ("returner", returner)] {
            job.entry(option.into()).or_insert_with(|| default.cloned().unwrap_or_default());
        }
        Scheduled::read(&entry.name, job, entry.origin == "pillar")
    }

    fn mine(&self) -> Result<Option<Task>> {
        let functions = self.both().filter_map(|source| source.get("mine_functions"));
        let functions: Vec<_> = functions.filter(|given| given.is_truthy()).cloned().collect();
        let enabled = self.find(|source| source.get("mine_enabled")).is_none_or(Value::is_truthy);
        if functions.is_empty() || !enabled {
            return Ok(None);
        }
        let interval = match self.find(|source| source.get("mine_interval")) {
            Some(minutes) => options::interval(options::span("mine_interval", minutes, 60.0)?)?,
            None => DEFAULT_MINE_INTERVAL,
        };
        let (timing, action) = (Timing::every(interval), Action::Mine(functions));
        Ok(Some(Task { name: "mine".to_owned(), timing, max_running: 1, action }))
    }

    fn both(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(self.config).chain(self.pillar)
    }

    fn find(&self, option: impl Fn(&Value) -> Option<&Value>) -> Option<&Value> {
        self.both().filter_map(option).find(|value| !value.is_null())
    }
}

impl Plan {
    fn add(&mut self, what: &str, task: Result<Option<Task>>) {
        let task = self.note(what, task).flatten();
        self.tasks.extend(task);
    }

    fn note<T>(&mut self, what: &str, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.problems.push(format!("{what} will not run: {error:#}"))).ok()
    }
}

fn put(entries: &mut Vec<Entry>, entry: Entry) {
    entries.retain(|earlier| earlier.name != entry.name);
    entries.push(entry);
}

/// The entries besides `enabled`; none if that is false.
fn if_enabled(entries: Vec<Entry>) -> Result<Vec<Entry>> {
    let (switch, rest): (Vec<_>, _) =
        entries.into_iter().partition(|entry| entry.name == "enabled");
    let enabled =
        switch.first().map_or(Ok(true), |entry| options::flag("enabled", &entry.value))?;
    Ok(if enabled { rest } else { Vec::new() })
}

/// Salt lets `skip_during_range` and the like stand beside the jobs, for all of them.
fn is_lacking_option(entry: &Entry) -> bool {
    LACKING.contains(&&*entry.name) && entry.value.get("function").is_none()
}
