//! An archive on the minion, and what it would unpack.

use brine_common::command_line;
use brine_sdk::process::Command;
use brine_sdk::{Context, Result, Value, bail, ensure};

use crate::tool::{Caller, lines};
use crate::zips;

const TAR_ENDINGS: [&str; 8] = [".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tlz", ".tzst", ".tar.Z"];

pub struct Archive<'a> {
    pub path: String,
    is_zip: bool,
    options: &'a str,
    password: Option<&'a str>,
}

pub struct Member {
    /// As the archiver lists it.
    listed: String,
    /// Relative, without `.` and `..`.
    pub path: String,
    pub is_folder: bool,
}

impl<'a> Archive<'a> {
    /// `name` tells the format, unless that is given.
    pub fn new(
        path: String,
        name: &str,
        format: Option<&str>,
        options: Option<&'a str>,
        password: Option<&'a str>,
    ) -> Result<Self> {
        let is_zip = match format.map(str::to_ascii_lowercase).as_deref() {
            Some("zip") => true,
            Some("tar") => false,
            Some(other) => bail!("archive_format is tar or zip, not '{other}'"),
            None if name.ends_with(".zip") => true,
            None if name.contains(".tar.") || TAR_ENDINGS.iter().any(|it| name.ends_with(it)) => {
                false
            }
            None => bail!("Could not guess archive_format from '{name}'; set it to tar or zip"),
        };
        ensure!(
            is_zip || password.is_none(),
            "The 'password' argument is only supported for zip archives"
        );
        Ok(Self { path, is_zip, options: options.unwrap_or_default(), password })
    }

    /// Refuses an archive that reaches out of its folder.
    pub fn members(&self) -> Result<Vec<Member>> {
        let names = match self.is_zip {
            true => zips::members(&Caller::default(), &self.path)?,
            false => lines(
                self.tar("--list")?.args(["--show-transformed-names", "--quoting-style=literal"]),
            )?,
        };
        let member = |listed: String| {
            let steps: Vec<_> =
                listed.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
            ensure!(
                !steps.contains(&".."),
                "the archive's member {listed} lies outside its folder"
            );
            Ok(Member { path: steps.join("/"), is_folder: listed.ends_with('/'), listed })
        };
        names.into_iter().filter(|name| !name.is_empty()).map(member).collect()
    }

    /// Returns the members' names, as Salt reports them.
    pub fn extract(&self, folder: &str, members: &[Member]) -> Result<Vec<String>> {
        if !self.is_zip {
            let tar = self.tar("--extract")?.args(["--verbose", "--quoting-style=literal"]);
            let names = lines(tar.current_dir(folder))?;
            return Ok(match self.options {
                "" => names.iter().map(|name| name.trim_end_matches('/').to_owned()).collect(),
                _ => names,
            });
        }
        let options = format!("-q -o {}", self.options);
        let (nothing, whole) = (Value::Null, false.into());
        zips::cmd_unzip(
            &self.path,
            folder,
            nothing,
            Some(&options),
            None,
            None,
            whole,
            self.password,
        )?;
        Ok(members.iter().map(|member| member.listed.clone()).collect())
    }

    /// The options may start with letters such as `xzvf`, of which three are Brine's to choose.
    fn tar(&self, action: &str) -> Result<Command> {
        let mut options = command_line::split(self.options).context("options")?;
        let is_letters = |word: &&mut String| {
            word.strip_prefix('-').unwrap_or(word).chars().all(|c| c.is_ascii_alphabetic())
        };
        if let Some(letters) = options.first_mut().filter(is_letters) {
            *letters = format!("-{}", letters.replace(['-', 'x', 'v', 'f'], ""));
        }
        options.retain(|word| !matches!(word.as_str(), "-" | "v" | "-v" | "--verbose"));
        let tar =
            Caller::default().command("tar").args([action, "--force-local", "--file", &self.path]);
        Ok(tar.args(options))
    }
}

impl Member {
    /// The first step of its path; none for the folder itself.
    pub fn top(&self) -> Option<&str> {
        self.path.split('/').next().filter(|top| !top.is_empty())
    }

    pub fn is_loose_file(&self) -> bool {
        !self.is_folder && !self.path.contains('/')
    }
}
