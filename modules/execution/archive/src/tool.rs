//! Running the archivers.

use brine_common::programs;
use brine_sdk::process::Command;
use brine_sdk::{Result, ensure, set_retcode};

/// Where the programs run, and as whom.
#[derive(Default)]
pub struct Caller<'a> {
    folder: Option<&'a str>,
    user: Option<&'a str>,
}

impl<'a> Caller<'a> {
    pub fn new(
        cwd: Option<&'a str>,
        template: Option<&str>,
        runas: Option<&'a str>,
    ) -> Result<Self> {
        ensure!(template.is_none(), "template is not supported: give the paths as they are");
        Ok(Self { folder: cwd, user: runas })
    }

    pub fn command(&self, program: &str) -> Command {
        // In the plain C locale, names in other scripts would be printed as escapes.
        let command = Command::new(program).env("LC_ALL", "C.UTF-8");
        let command = self.folder.into_iter().fold(command, Command::current_dir);
        self.user.into_iter().fold(command, Command::user)
    }
}

/// All that the program prints. If it fails, so does the job.
pub fn report(command: Command) -> Result<Vec<String>> {
    let output = command.merge_output(true).run()?;
    set_retcode(output.status);
    Ok(output.stdout_text().lines().map(str::to_owned).collect())
}

/// The program's output. A failure is an error that quotes it.
pub fn lines(command: Command) -> Result<Vec<String>> {
    Ok(programs::text(command.run()?)?.lines().map(str::to_owned).collect())
}

/// The same file, under a name that is neither an option nor standard input.
pub fn as_path(name: &str) -> String {
    match name.starts_with('-') {
        true => format!("./{name}"),
        false => name.to_owned(),
    }
}
