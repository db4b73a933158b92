//! The states, and the arguments that they share.

use brine_sdk::state::{Outcome, Run};
use brine_sdk::{Map, Result, Value, bail, function, map};

use crate::task::{Script, Task};

/// Declares a state that takes the options of a command and those of a script, in a `Task`.
macro_rules! with_task {
    (
        $(#[$($attribute:tt)*])*
        pub fn $name:ident($($own:tt)*), |$task:ident| $body:expr
    ) => {
        $(#[$($attribute)*])*
        pub fn $name(
            name: &str,
            run: Run,
            $($own)*
            cwd: Option<String>,
            runas: Option<String>,
            group: Option<String>,
            shell: Option<String>,
            #[sensitive] #[default(None)] env: Value,
            clean_env: Option<bool>,
            prepend_path: Option<String>,
            umask: Option<String>,
            #[sensitive] stdin: Option<String>,
            template: Option<String>,
            #[default(false)] stateful: Value,
            hide_output: Option<bool>,
            timeout: Option<f64>,
            #[default(false)] ignore_timeout: bool,
            bg: Option<bool>,
            reset_system_locale: Option<bool>,
            redirect_stderr: Option<bool>,
            #[default(None)] success_retcodes: Value,
            #[default(None)] success_stdout: Value,
            #[default(None)] success_stderr: Value,
            _ignore_retcode: Option<bool>,
            _output_loglevel: Option<String>,
            _use_vt: Option<bool>,
        ) -> Result<Outcome> {
            let options = map! {
                "cwd" => cwd, "runas" => runas, "group" => group, "shell" => shell, "env" => env,
                "clean_env" => clean_env, "prepend_path" => prepend_path, "umask" => umask,
                "stdin" => stdin, "template" => template, "hide_output" => hide_output,
                "timeout" => timeout, "bg" => bg, "reset_system_locale" => reset_system_locale,
                "redirect_stderr" => redirect_stderr, "success_retcodes" => success_retcodes,
                "success_stdout" => success_stdout, "success_stderr" => success_stderr,
            };
            let $task = Task { name, run, options, stateful, ignore_timeout };
            $body
        }
    };
}

with_task! {
    /// Run a command line in a shell. With `stateful`, its last line of output, or its JSON,
    /// says whether it has changed anything: changed=yes comment='...'.
    #[function(state)]
    pub fn run(), |task| task.run_command()
}

with_task! {
    /// Fetch a script from `source`, or else from `name`, and run it.
    #[function(state)]
    pub fn script(
        source: Option<String>,
        args: Option<String>,
        #[sensitive] defaults: Option<Map>,
        #[sensitive] context: Option<Map>,
    ), |task| task.run_script(Script { source, args, defaults, context })
}

with_task! {
    /// Run a command line, but only when a watched state has changed.
    #[function(state, alias = "watch")]
    pub fn wait(), |_task| Ok(Outcome::unchanged(""))
}

with_task! {
    /// Fetch and run a script, but only when a watched state has changed.
    #[function(state)]
    pub fn wait_script(
        _source: Option<String>,
        _args: Option<String>,
        #[sensitive] _defaults: Option<Map>,
        #[sensitive] _context: Option<Map>,
    ), |_task| Ok(Outcome::unchanged(""))
}

with_task! {
    /// Run the command or the script, since a watched state has changed.
    #[function(state)]
    pub fn mod_watch(
        sfun: &str,
        source: Option<String>,
        args: Option<String>,
        #[sensitive] defaults: Option<Map>,
        #[sensitive] context: Option<Map>,
    ), |task| match sfun {
        "run" | "wait" | "watch" => task.run_command(),
        "script" | "wait_script" => task.run_script(Script { source, args, defaults, context }),
        other => bail!("cmd.{other} does not work with the watch requisite"),
    }
}
