//! Finding processes, and signalling them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use brine_accounts::{Account, User};
use brine_common::programs::{grep, output};
use brine_sdk::{Context, Map, Result, Value, ensure, files, function, map, process};

use crate::process::{ATTRIBUTES, Process};
use crate::wait;

/// List the ids of all processes.
#[function(read_only)]
pub fn get_pid_list() -> Result<Vec<u32>> {
    Process::ids()
}

/// Describe a process, perhaps only by the attributes in the list `attrs`.
#[function(read_only)]
pub fn proc_info(pid: u32, attrs: Option<Vec<String>>) -> Result<Map> {
    let process = Process::find(pid)?.with_context(|| format!("there is no process {pid}"))?;
    let names = attrs.unwrap_or_else(|| ATTRIBUTES.split(' ').map(str::to_owned).collect());
    let entry = |name: &String| Ok((name.into(), process.attribute(name)?));
    names.iter().map(entry).collect()
}

/// List the processes that use the most processor time during `interval` seconds.
#[function(read_only)]
pub fn top(#[default(5)] num_processes: usize, #[default(3)] interval: f64) -> Result<Vec<Map>> {
    let ticks = |process: Process| (process.pid, process.busy_ticks());
    let before: BTreeMap<_, _> = Process::all()?.into_iter().map(ticks).collect();
    wait(interval)?;
    let mut processes = Process::all()?;
    processes.sort_by_cached_key(|process| {
        let earlier = before.get(&process.pid).copied().unwrap_or(0);
        Reverse(process.busy_ticks().saturating_sub(earlier))
    });
    let describe = |process: &Process| {
        let words = Some(process.command_line()).filter(|words| !words.is_empty());
        Ok(map! {
            "cmd" => words.map_or_else(|| process.name().into(), Value::from),
            "user" => process.username()?,
            "status" => process.status(),
            "pid" => process.pid,
            "create_time" => process.create_time()?,
            "cpu" => process.cpu_times(),
            "mem" => process.memory(),
        })
    };
    processes.iter().take(num_processes).map(describe).collect()
}

/// List the processes in a state, such as running, sleeping or zombie.
#[function(read_only)]
pub fn status(status: &str) -> Result<Vec<Map>> {
    let found = Process::all()?.into_iter().filter(|it| it.status() == status);
    Ok(found.map(|it| map! { "pid" => it.pid, "name" => it.name() }).collect())
}

/// List the ids of the processes whose name, or with `full` whose command line, holds `pattern`.
#[function(read_only)]
pub fn pgrep(
    pattern: &str,
    user: Option<&str>,
    #[default(false)] full: bool,
    #[default(false)] pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let mut processes = Process::all()?;
    if let Some(user) = user {
        let wanted = User::id_of(user)?.map(u64::from);
        processes.retain(|it| it.owners("Uid:").is_some_and(|[uid, ..]| Some(uid) == wanted));
    }
    let text = |it: &Process| {
        if full { it.command_line().join(" ") } else { it.name() }
    };
    match pattern_is_regex {
        true => processes = grep(pattern, processes, text)?,
        false => processes.retain(|it| text(it).contains(pattern)),
    }
    let ids: Vec<_> = processes.iter().map(|it| it.pid).collect();
    Ok(Some(ids).filter(|ids| !ids.is_empty()))
}

/// Return the lines of `ps aux` that match a regular expression, and their count.
#[function(read_only)]
pub fn psaux(name: &str) -> Result<Vec<Value>> {
    let listing = output("ps", &["auxww"])?;
    let lines = listing.lines().filter(|line| !line.contains("ps.psaux"));
    let found = grep(name, lines.collect(), |line| line.to_string())?;
    let count = format!("{} occurrence(s).", found.len());
    Ok(vec![name.into(), found.into(), count.into()])
}

/// Send a signal, by number or name, to a process. False if there is none with that id.
#[function]
pub fn kill_pid(pid: u32, #[default("15")] signal: &str) -> Result<bool> {
    let is_signal = !signal.is_empty() && signal.chars().all(|c| c.is_ascii_alphanumeric());
    ensure!(is_signal, "{signal:?} is no signal's number or name");
    // This also keeps 0 and numbers that overflow, which name whole groups, away from `kill`.
    if Process::find(pid)?.is_none() {
        return Ok(false);
    }
    let outcome = process::run("kill", ["-s", signal, &pid.to_string()])?;
    if !outcome.success() && Process::find(pid)?.is_none() {
        return Ok(false);
    }
    outcome.check().context("kill").map(|_| true)
}

/// Send a signal to the processes that `pgrep` finds, except the one that runs this job.
#[function]
pub fn pkill(
    pattern: &str,
    user: Option<&str>,
    #[default("15")] signal: &str,
    #[default(false)] full: bool,
) -> Result<Option<Map>> {
    ensure!(!pattern.trim().is_empty(), "an empty pattern would match every process");
    let host: u32 = files::read_link("/proc/self")?.parse()?;
    let mut killed = Vec::new();
    for pid in pgrep(pattern, user, full, false)?.unwrap_or_default() {
        let progress = || format!("after signalling {killed:?}");
        if pid != host && kill_pid(pid, signal).with_context(progress)? {
            killed.push(pid);
        }
    }
    Ok((!killed.is_empty()).then(|| map! { "killed" => killed }))
}
