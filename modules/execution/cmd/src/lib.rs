//! The `cmd` module.

#[macro_use]
mod options;
mod line;
mod outcome;
mod script;

/// Run commands and scripts.
#[brine_sdk::module(requests = [
    "run:*",
    "grains:shell",
    "grains:path",
    "write:/tmp",
    "call:cp.get_url",
    "call:cp.get_template",
    "call:template.render",
])]
mod cmd {
    use brine_sdk::process;

    pub use crate::line::{retcode, run, run_all, run_bg, run_stderr, run_stdout};
    pub use crate::script::{exec_code, exec_code_all, script, script_retcode};

    /// Return the path of a program, or None.
    #[function(read_only)]
    pub fn which(cmd: &str) -> Option<String> {
        if cmd.contains('/') {
            return process::which(cmd);
        }
        let path = crate::options::minion_path();
        let mut folders = path.split(':').filter(|folder| folder.starts_with('/'));
        let on_path = folders.find_map(|folder| process::which(&format!("{folder}/{cmd}")));
        on_path.or_else(|| process::which(cmd))
    }

    /// Return the path of the first of these programs that is installed, or None.
    ///
    ///     brine '*' cmd.which_bin '[dnf, yum]'
    #[function(read_only)]
    pub fn which_bin(cmds: &[String]) -> Option<String> {
        cmds.iter().find_map(|name| which(name))
    }

    /// Report whether a program is installed.
    #[function(read_only)]
    pub fn has_exec(cmd: &str) -> bool {
        which(cmd).is_some()
    }
}
