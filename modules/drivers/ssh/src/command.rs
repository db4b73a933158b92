//! `cmd`'s functions, on the host. Only the command itself is ever read by a shell.

use brine_common::arguments::seconds;
use brine_common::command_line::{split, variables};
use brine_sdk::{Context, Map, Result, Value, device, ensure, function, map, set_retcode};

/// Declares a function with the options that all of them share.
macro_rules! command {
    ($(#[$($attribute:tt)*])* pub fn $name:ident -> $result:ty, merged: $merged:tt, $pick:expr) => {
        $(#[$($attribute)*])*
        pub fn $name(
            cmd: &str,
            cwd: Option<&str>,
            stdin: Option<&str>,
            shell: Option<&str>,
            python_shell: Option<bool>,
            #[default(None)] env: Value,
            timeout: Option<f64>,
            #[default(true)] rstrip: bool,
            #[default(false)] ignore_retcode: bool,
            #[default($merged)] redirect_stderr: bool,
            _output_loglevel: Option<&str>,
        ) -> Result<$result> {
            let shell = (python_shell != Some(false)).then(|| shell.unwrap_or("/bin/sh"));
            let line = line(cmd, shell, cwd, &env, redirect_stderr)?;
            let outcome = execute(&line, stdin.unwrap_or_default(), timeout, rstrip)?;
            if !ignore_retcode {
                set_retcode(outcome.retcode);
            }
            Ok(($pick)(outcome))
        }
    };
}

command! {
    /// Run a command on the host, and return its output and errors.
    #[function(name = "cmd.run", alias = "cmd.shell")]
    pub fn run -> String, merged: true, |outcome: Outcome| outcome.stdout
}

command! {
    /// Run a command on the host, and return its output.
    #[function(name = "cmd.run_stdout")]
    pub fn run_stdout -> String, merged: false, |outcome: Outcome| outcome.stdout
}

command! {
    /// Run a command on the host, and return its errors.
    #[function(name = "cmd.run_stderr")]
    pub fn run_stderr -> String, merged: false, |outcome: Outcome| outcome.stderr
}

command! {
    /// Run a command on the host, and return its exit status.
    #[function(name = "cmd.retcode")]
    pub fn retcode -> i32, merged: false, |outcome: Outcome| outcome.retcode
}

command! {
    /// Run a command on the host, and return its status, output and errors. SSH tells no pid.
    #[function(name = "cmd.run_all")]
    pub fn run_all -> Map, merged: false, |Outcome { retcode, stdout, stderr }| {
        map! { "pid" => Value::Null, "retcode" => retcode, "stdout" => stdout, "stderr" => stderr }
    }
}

struct Outcome {
    retcode: i32,
    stdout: String,
    stderr: String,
}

fn execute(line: &str, stdin: &str, timeout: Option<f64>, rstrip: bool) -> Result<Outcome> {
    let timeout = timeout.filter(|count| *count != 0.0).map(|count| seconds("timeout", count));
    let output = device::exec(line, stdin.as_bytes(), timeout.transpose()?)?;
    let text = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        if rstrip { text.trim_end().to_owned() } else { text.into_owned() }
    };
    let status = output
        .status
        .context("the command ended without a status: it was killed, or the link was lost")?;
    Ok(Outcome {
        retcode: status.cast_signed(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    })
}

/// Without a shell, `cmd` is split into words as a shell would, and nothing is expanded.
fn line(
    cmd: &str,
    shell: Option<&str>,
    cwd: Option<&str>,
    env: &Value,
    merged: bool,
) -> Result<String> {
    let mut words = vec!["env".to_owned(), "--".to_owned()];
    words.extend(variables(env)?.iter().map(|(name, value)| format!("{name}={value}")));
    match shell {
        Some(shell) => words.extend([shell, "-c", cmd].map(str::to_owned)),
        None => {
            let own = split(cmd)?;
            ensure!(!own.is_empty(), "the command is empty");
            words.extend(own);
        }
    }
    let mut script = format!("exec {}", shlex::try_join(words.iter().map(String::as_str))?);
    if let Some(cwd) = cwd {
        script = format!("cd -- {} && {script}", shlex::try_quote(cwd)?);
    }
    if merged {
        script = format!("exec 2>&1; {script}");
    }
    // The account's own shell may not be a POSIX one.
    Ok(shlex::try_join(["/bin/sh", "-c", &script])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_variables_are_read_as_on_a_minion() {
        let env = vec![map! { "A" => Value::Null }].into();
        let script = split(&line("echo #1", None, None, &env, false).unwrap()).unwrap().remove(2);
        assert_eq!(split(&script).unwrap(), ["exec", "env", "--", "A=", "echo", "#1"]);
    }
}
