//! One process, as /proc shows it.

use brine_accounts::{Account, User};
use brine_common::kernel::read;
use brine_sdk::{ErrorKind, Map, Result, Value, bail, files, map};

use crate::{figure, numbers, seconds};

pub const ATTRIBUTES: &str = "pid ppid name cmdline exe cwd status username uids gids nice \
                              num_threads create_time cpu_times memory_info";
/// The kernel cuts a name off here.
const MAX_NAME_BYTES: usize = 15;

// Columns of /proc/PID/stat, counted from the one after the name.
const PARENT: usize = 1;
const USER_TIME: usize = 11;
const SYSTEM_TIME: usize = 12;
const NICE: usize = 16;
const THREADS: usize = 17;
const STARTED: usize = 19;
const CPU_TIMES: [(&str, usize); 5] = [
    ("user", USER_TIME),
    ("system", SYSTEM_TIME),
    ("children_user", 13),
    ("children_system", 14),
    ("iowait", 39),
];

pub struct Process {
    pub pid: u32,
    short_name: String,
    columns: Vec<String>,
}

impl Process {
    /// In the order of their ids.
    pub fn all() -> Result<Vec<Self>> {
        let found = Self::ids()?.into_iter().map(Self::find);
        found.filter_map(Result::transpose).collect()
    }

    pub fn ids() -> Result<Vec<u32>> {
        let entries = files::list("/proc")?.into_iter();
        let mut ids: Vec<_> = entries.filter_map(|entry| entry.name.parse().ok()).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn find(pid: u32) -> Result<Option<Self>> {
        let stat = match read(&format!("/proc/{pid}/stat")) {
            Ok(stat) => stat,
            Err(error) if error.kind() == ErrorKind::Denied => return Err(error),
            Err(_) => return Ok(None),
        };
        // A name can hold spaces and parentheses.
        let parts = stat.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        Ok(parts.map(|(name, rest)| Self {
            pid,
            short_name: name.to_owned(),
            columns: rest.split_whitespace().map(str::to_owned).collect(),
        }))
    }

    pub fn name(&self) -> String {
        if self.short_name.len() >= MAX_NAME_BYTES
            && let Some(program) = self.command_line().first()
            && let Some(name) = program.rsplit('/').next()
            && name.starts_with(&self.short_name)
        {
            return name.to_owned();
        }
        self.short_name.clone()
    }

    pub fn command_line(&self) -> Vec<String> {
        let words = self.file("cmdline");
        words.split_terminator('\0').map(str::to_owned).collect()
    }

    pub fn status(&self) -> &'static str {
        match self.columns.first().map_or("", String::as_str) {
            "R" => "running",
            "S" => "sleeping",
            "D" => "disk-sleep",
            "T" => "stopped",
            "t" => "tracing-stop",
            "Z" => "zombie",
            "X" => "dead",
            "I" => "idle",
            "P" => "parked",
            _ => "?",
        }
    }

    /// The real, effective and saved id. `label` is `Uid:` or `Gid:`.
    pub fn owners(&self, label: &str) -> Option<[u64; 3]> {
        let status = self.file("status");
        status.lines().find_map(|line| line.strip_prefix(label)).map(numbers)
    }

    pub fn username(&self) -> Result<Option<String>> {
        let Some([uid, ..]) = self.owners("Uid:") else {
            return Ok(None);
        };
        Ok(User::name_of(&uid.to_string())?.or(Some(uid.to_string())))
    }

    pub fn busy_ticks(&self) -> u64 {
        self.number(USER_TIME) + self.number(SYSTEM_TIME)
    }

    pub fn create_time(&self) -> Result<f64> {
        Ok(crate::machine::booted()? as f64 + seconds(self.number(STARTED)))
    }

    pub fn cpu_times(&self) -> Map {
        let time = |(name, column): (&str, _)| (name.into(), seconds(self.number(column)).into());
        CPU_TIMES.map(time).into()
    }

    pub fn memory(&self) -> Map {
        let status = self.file("status");
        let bytes = |label| figure(&status, label) * 1024;
        map! {
            "rss" => bytes("VmRSS:"),
            "vms" => bytes("VmSize:"),
            "shared" => bytes("RssFile:") + bytes("RssShmem:"),
            "text" => bytes("VmExe:"),
            // Linux stopped counting these two in 2.6.
            "lib" => 0,
            "data" => bytes("VmData:") + bytes("VmStk:"),
            "dirty" => 0,
        }
    }

    pub fn attribute(&self, name: &str) -> Result<Value> {
        Ok(match name {
            "pid" => self.pid.into(),
            "ppid" => self.number(PARENT).into(),
            "name" => self.name().into(),
            "cmdline" => self.command_line().into(),
            "exe" | "cwd" => files::read_link(&format!("/proc/{}/{name}", self.pid)).ok().into(),
            "status" => self.status().into(),
            "username" => self.username()?.into(),
            "uids" => self.owners("Uid:").map(Vec::from).into(),
            "gids" => self.owners("Gid:").map(Vec::from).into(),
            "nice" => (self.columns.get(NICE).and_then(|nice| nice.parse::<i32>().ok())).into(),
            "num_threads" => self.number(THREADS).into(),
            "create_time" => self.create_time()?.into(),
            "cpu_times" => self.cpu_times().into_values().collect(),
            "memory_info" => self.memory().into_values().collect(),
            _ => bail!("'{name}' is none of the attributes: {ATTRIBUTES}"),
        })
    }

    fn number(&self, column: usize) -> u64 {
        numbers::<1>(self.columns.get(column).map_or("", String::as_str))[0]
    }

    /// Empty if the process has ended meanwhile.
    fn file(&self, name: &str) -> String {
        read(&format!("/proc/{}/{name}", self.pid)).unwrap_or_default()
    }
}
