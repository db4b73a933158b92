//! What a program left behind, and whether that counts as success.

use brine_common::arguments::words;
use brine_sdk::process::Output;
use brine_sdk::{Context, Map, Result, Value, ensure, map, set_retcode};

pub struct Outcome {
    pub pid: u32,
    /// `None` for a program in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Judge {
    pub success_retcodes: Vec<i32>,
    pub success_stdout: Vec<String>,
    pub success_stderr: Vec<String>,
    pub rstrip: bool,
    pub hide_output: bool,
    pub ignore_retcode: bool,
    pub raise_err: bool,
}

impl Outcome {
    pub fn started(pid: u32) -> Self {
        Self { pid, retcode: None, stdout: String::new(), stderr: String::new() }
    }

    pub fn into_map(self) -> Map {
        map! {
            "pid" => self.pid,
            "retcode" => self.retcode,
            "stdout" => self.stdout,
            "stderr" => self.stderr,
        }
    }
}

impl Judge {
    /// Also sets the job's return code. No option makes a success of a timeout.
    pub fn outcome(&self, output: &Output, timeout_notice: Option<String>) -> Result<Outcome> {
        let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
        let holds_any = |text: &str, signs: &[String]| signs.iter().any(|sign| text.contains(sign));
        let is_excused = self.success_retcodes.contains(&output.status)
            || holds_any(&stdout, &self.success_stdout)
            || holds_any(&stderr, &self.success_stderr);
        let retcode = match output.status {
            _ if output.timed_out => 1,
            _ if is_excused => 0,
            status => status,
        };
        let (mut stdout, stderr) = (self.shown(&stdout), self.shown(&stderr));
        if let Some(notice) = timeout_notice {
            if !stdout.is_empty() && !stdout.ends_with('\n') {
                stdout.push('\n');
            }
            stdout += &notice;
        }
        if retcode != 0 && (output.timed_out || !self.ignore_retcode) {
            ensure!(!self.raise_err, "the command ended with status {retcode}: {stdout}");
            set_retcode(retcode);
        }
        Ok(Outcome { pid: output.pid, retcode: Some(retcode), stdout, stderr })
    }

    fn shown(&self, text: &str) -> String {
        match text {
            _ if self.hide_output => String::new(),
            text if self.rstrip => text.trim_end().to_owned(),
            text => text.to_owned(),
        }
    }
}

pub fn codes(given: &Value) -> Result<Vec<i32>> {
    let codes: Option<_> = words(given).iter().map(|word| word.parse().ok()).collect();
    codes.context("success_retcodes must be a list of integers")
}
