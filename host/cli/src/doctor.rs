//! `brine doctor`: what Brine makes of a master's config and files. It changes nothing.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use brine_config::{Common, Survey};
use clap::Parser;

use crate::options::ConfigOptions;
use crate::program::Invocation;
use crate::terminal::say;

/// The folders of `file_roots` from which Salt loads Python, on a minion and on the master.
const MINION_CODE: &str = "_beacons _engines _executors _grains _matchers _modules _proxy \
    _renderers _returners _sdb _serializers _states _utils";
const MASTER_CODE: &str = "_auth _fileserver _output _pillar _roster _runners _tops _wheel";

/// Say what carries over from a Salt master's config and files. Exits 1 if the master would not start
#[derive(Parser)]
#[command(after_help = "Example: brine doctor -c /etc/salt")]
struct Arguments {
    #[command(flatten)]
    config: ConfigOptions,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { config } = invocation.parse();
    let folder = config.folder(invocation)?;
    let has_config = folder.join("master").exists() || folder.join("master.d").exists();
    ensure!(has_config, "{} has no master's config; name its folder with -c", folder.display());
    let Survey { config, honoured, ignored, refused } = Survey::of_master(&folder)?;
    let (common, mut notes) = (&config.common, Vec::new());
    let [minion_code, master_code] =
        [MINION_CODE, MASTER_CODE].map(|folders| python(common, folders, &mut notes));
    if !config.classic_minions {
        notes.push("Salt's own minions can join only with `classic_minions: True`".to_owned());
    }
    if !config.classic_key_file().exists() {
        notes.push("Salt's keys have not been taken over; see `brine key import`".to_owned());
    }
    section("Options that carry over", &honoured);
    section("Options that do nothing", &ignored);
    section("Options that stop the start", &refused);
    section("Python that classic minions run, and native ones would lack", &minion_code);
    section("Python that only Salt's master runs", &master_code);
    section("Also", &notes);
    Ok(if refused.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn python(common: &Common, folders: &str, notes: &mut Vec<String>) -> Vec<String> {
    let (roots, mut found) = (common.files(), Vec::new());
    let is_code = |path: &String| {
        let folder = path.split('/').next().unwrap_or_default();
        folders.split_whitespace().any(|name| name == folder) && path.ends_with(".py")
    };
    for environment in roots.environments() {
        match roots.list(&environment, "_") {
            Ok(listing) => {
                let code = listing.files.into_iter().filter(is_code);
                found.extend(code.map(|path| format!("{environment}: {path}")));
            }
            Err(error) => notes.push(format!("{environment} was not searched for Python: {error}")),
        }
    }
    notes.dedup();
    found
}

fn section(heading: &str, lines: &[impl Display]) {
    if !lines.is_empty() {
        say(format_args!("{heading}:"));
        lines.iter().for_each(|line| say(format_args!("    {line}")));
    }
}
