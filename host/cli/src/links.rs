//! `brine links`: Salt's program names for this program.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::invocation::Invocation;
use crate::programs::PROGRAMS;
use crate::terminal::say;

/// Make links with Salt's program names, so that existing scripts run Brine
#[derive(Parser)]
#[command(after_help = "Example: brine links /usr/local/bin")]
pub struct Arguments {
    /// Where to make them
    dir: PathBuf,
}

pub fn main(invocation: &Invocation) -> Result<ExitCode> {
    let Arguments { dir } = invocation.parse();
    let brine = std::env::current_exe()?;
    let links: Vec<_> =
        PROGRAMS.iter().filter_map(|program| Some(dir.join(program.salts_name?))).collect();
    for link in &links {
        let is_ours = link.read_link().is_ok_and(|target| target.file_name() == brine.file_name());
        ensure!(
            is_ours || link.symlink_metadata().is_err(),
            "{} exists and is not Brine; no link was made",
            link.display()
        );
    }
    std::fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
    for link in &links {
        let _ = std::fs::remove_file(link);
        std::os::unix::fs::symlink(&brine, link)
            .with_context(|| format!("cannot make {}", link.display()))?;
        say(link.display());
    }
    Ok(ExitCode::SUCCESS)
}
