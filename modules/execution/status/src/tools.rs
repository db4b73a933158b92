//! What takes a program to find out.

use brine_common::kernel::{self, read};
use brine_common::programs::{grep, output};
use brine_sdk::process::{self, Command};
use brine_sdk::value::glob;
use brine_sdk::{Context, Map, Result, Value, function, map};

/// Say how long the machine has been up, since when (in UTC), and how many users are logged in.
#[function(read_only)]
pub fn uptime() -> Result<Map> {
    let text = read("/proc/uptime")?;
    let seconds: u64 = text.split('.').next().unwrap_or_default().parse()?;
    let now = brine_sdk::time::now();
    let since = now.as_secs().saturating_sub(seconds);
    let moment = format!("@{since}.{:06}", now.subsec_micros());
    Ok(map! {
        "seconds" => seconds,
        "since_iso" => output("date", &["-u", "-d", &moment, "+%FT%T.%6N"])?.trim(),
        "since_t" => since,
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
        "users" => output("who", &["-s"])?.lines().count(),
    })
}

/// Return the local time, in a format of strftime's.
#[function(read_only)]
pub fn time(#[default("%A, %d. %B %Y %I:%M%p")] format: &str) -> Result<String> {
    let pieces: Vec<_> = (format.split("%%").map(|piece| piece.replace("%f", "%6N"))).collect();
    let mut text = output("date", &[&format!("+{}", pieces.join("%%"))])?;
    text.pop();
    Ok(text)
}

/// Count the processors that the minion may use.
#[function(read_only)]
pub fn nproc() -> Result<u32> {
    Ok(output("nproc", &[])?.trim().parse()?)
}

/// Return total and available bytes at these paths, and on file systems of these types (globs).
/// With no argument, on all.
#[function(read_only)]
pub fn diskusage(#[variadic] args: Vec<String>) -> Result<Map> {
    let (mut paths, types): (Vec<_>, Vec<_>) = args.into_iter().partition(|a| a.starts_with('/'));
    let wants_all = paths.is_empty() && types.is_empty();
    for mount in kernel::mounts()? {
        if wants_all || types.iter().any(|wanted| glob::matches(wanted, &mount.kind)) {
            paths.push(mount.path);
        }
    }
    // It fails for a path that is not there, and still reports the others.
    let stat = Command::new("stat").args(["-f", "--printf", r"%S %b %a %n\0", "--"]);
    let entry = |record: &str| {
        let mut fields = record.splitn(4, ' ');
        let mut number = || fields.next()?.parse::<u64>().ok().map(i128::from);
        let (size, blocks, available) = (number()?, number()?, number()?);
        let bytes = |blocks: i128| Value::Int(blocks.saturating_mul(size));
        let usage = map! { "available" => bytes(available), "total" => bytes(blocks) };
        Some((fields.next()?.into(), usage.into()))
    };
    let report = stat.args(paths).run()?;
    Ok(report.stdout_text().split('\0').filter_map(entry).collect())
}

/// Return each process's user and command, by its id.
#[function(read_only)]
pub fn procs() -> Result<Map> {
    let entry = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let command = words.get(7..)?.join(" ");
        Some((words[1].into(), map! { "user" => words[0], "cmd" => command }.into()))
    };
    let listing = output("ps", &["-efHww"])?;
    Ok(listing.lines().skip(1).filter_map(entry).collect())
}

/// Return the ids, one a line, of the processes whose line in `ps -ef` matches a regular expression.
#[function(read_only)]
pub fn pid(sig: &str) -> Result<String> {
    let listing = process::run("ps", ["-efHww"])?.check().context("ps")?;
    let (text, ps) = (listing.stdout_text(), listing.pid.to_string());
    let column = |line, index| str::split_whitespace(line).nth(index);
    // Under `brine call`, the parent of `ps` has the pattern in its command line.
    let own_line = text.lines().find(|line| column(line, 1) == Some(&ps));
    let host = own_line.and_then(|line| column(line, 2));

    let found = grep(sig, text.lines().skip(1).collect(), |line| line.to_string())?;
    let ids = found.into_iter().filter_map(|line| column(line, 1));
    let others: Vec<_> = ids.filter(|id| *id != ps && Some(*id) != host).collect();
    Ok(others.join("\n"))
}

/// List who is logged in, and what they run.
#[function(read_only)]
pub fn w() -> Result<Vec<Map>> {
    let text = output("w", &[])?;
    let mut lines = text.lines().skip(1);
    let shows_origin = lines.next().is_some_and(|header| header.contains("FROM"));
    let login = |line: &str| {
        let mut words = line.split_whitespace();
        // A login without a terminal leaves that column blank.
        let has_terminal = line.as_bytes().get(9) != Some(&b' ');
        Some(map! {
            "user" => words.next()?,
            "tty" => if has_terminal { words.next()? } else { "" },
            "login" => words.nth(shows_origin.into())?,
            "idle" => words.next()?,
            "jcpu" => words.next()?,
            "pcpu" => words.next()?,
            "what" => words.collect::<Vec<_>>().join(" "),
        })
    };
    Ok(lines.filter_map(login).collect())
}
