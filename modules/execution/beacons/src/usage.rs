//! Disks, memory and load.

use brine_sdk::calls::Call;
use brine_sdk::{Context, Map, Result, Value, ensure, function, map};
use regex_lite::Regex;

use crate::{flag, number, refuse_others};

/// Each average's name in Salt's beacon, and in `status.loadavg`.
const AVERAGES: [(&str, &str); 3] = [("1m", "1-min"), ("5m", "5-min"), ("15m", "15-min")];

/// Report mounts that are at least so full. Each key is a regular expression for whole mount points.
///
///     brine '*' beacons.diskusage '{/: 90%, "/srv/.*": 75}'
#[function(read_only, immediate)]
pub fn diskusage(config: Map, _memory: Option<Value>) -> Result<Vec<Map>> {
    let partitions: Vec<Map> = Call::new("ps.disk_partitions").arg(true).run()?;
    let mut mounts: Vec<_> =
        partitions.iter().filter_map(|it| it.get("mountpoint")?.as_str()).collect();
    mounts.sort_unstable();
    mounts.dedup();
    let (mut events, mut failure) = (Vec::new(), Ok(()));
    for (pattern, limit) in &config {
        let limit = number(limit).with_context(|| format!("`{pattern}` needs a percentage"))?;
        let regex = Regex::new(&format!("^(?:{pattern})$")).ok();
        let regex = regex.with_context(|| format!("`{pattern}` is no regular expression"))?;
        for mount in mounts.iter().filter(|mount| regex.is_match(mount)) {
            match percent_from(Call::new("ps.disk_usage").arg(*mount)) {
                Ok(used) if used < limit => {}
                Ok(used) => events.push(map! { "diskusage" => used, "mount" => *mount }),
                Err(error) => failure = Err(error),
            }
        }
    }
    // One stale mount must not hide that another is full.
    if events.is_empty() {
        failure?;
    }
    Ok(events)
}

/// Report when at least `percent` of the memory is in use.
///
///     brine '*' beacons.memusage '{percent: 90%}'
#[function(read_only, immediate)]
pub fn memusage(config: Map, _memory: Option<Value>) -> Result<Vec<Map>> {
    refuse_others(&config, &["percent"])?;
    let limit = config.get("percent").and_then(number).context("it needs `percent`, a number")?;
    let used = percent_from(Call::new("ps.virtual_memory"))?;
    Ok(Vec::from_iter((used >= limit).then(|| map! { "memusage" => used })))
}

/// Report while a load average is outside its range, or with `onchangeonly` when it leaves it.
///
///     brine '*' beacons.load '{averages: {1m: [0, 8], 15m: [0, 4]}}'
#[function(read_only, immediate)]
pub fn load(config: Map, memory: Option<Value>) -> Result<Map> {
    refuse_others(&config, &["averages", "emitatstartup", "onchangeonly"])?;
    let ranges = config.get("averages").and_then(Value::as_map).filter(|all| !all.is_empty());
    let ranges = ranges.context("it needs `averages`, with 1m, 5m or 15m")?;
    refuse_others(ranges, &AVERAGES.map(|(name, _)| name))?;
    let on_change_only = flag(&config, "onchangeonly")?.unwrap_or(false);
    let at_startup = flag(&config, "emitatstartup")?.unwrap_or(true);

    let measured: Map = Call::new("status.loadavg").run()?;
    let (mut averages, mut sides, mut alert) = (Map::new(), Map::new(), false);
    for (name, label) in AVERAGES {
        let average = measured.get(label).and_then(number).context("the load is unknown")?;
        averages.insert(name.into(), average.into());
        let Some(range) = ranges.get(name) else { continue };
        let ends: Option<Vec<_>> = range.as_list().unwrap_or_default().iter().map(number).collect();
        let ends = ends.unwrap_or_default();
        ensure!(ends.len() == 2, "`{name}` must be a list of two numbers, the least and the most");
        let side = Value::from(i32::from(average > ends[1]) - i32::from(average < ends[0]));
        let is_news = match memory.as_ref().and_then(|sides| sides.get(name)) {
            Some(before) => *before != side,
            None => at_startup,
        };
        alert |= side.is_truthy() && (is_news || !on_change_only);
        sides.insert(name.into(), side);
    }
    Ok(map! { "events" => Vec::from_iter(alert.then_some(averages)), "memory" => sides })
}

fn percent_from(call: Call) -> Result<f64> {
    call.run::<Map>()?.get("percent").and_then(number).context("the use is unknown")
}
