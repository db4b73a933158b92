//! What pillar's templates can reach on the machine that compiles them.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use brine_render::Host;
use brine_value::{Map, Value, map};

use super::compilation::{check_time, read_text};
use super::process::{self, Process};
use super::{PillarSettings, gpg};

pub(super) struct Machine<'a> {
    pub settings: &'a PillarSettings,
    pub env: &'a str,
    pub deadline: Instant,
}

const COMMAND_PARAMETERS: &[&str] = &[
    "cmd",
    "cwd",
    "stdin",
    "shell",
    "python_shell",
    "env",
    "rstrip",
    "timeout",
    // These only affect Salt's logging.
    "ignore_retcode",
    "output_loglevel",
];

fn parameters(function: &str) -> Option<&'static [&'static str]> {
    Some(match function {
        "cmd.run" | "cmd.shell" | "cmd.run_stdout" | "cmd.run_stderr" | "cmd.run_all"
        | "cmd.retcode" => COMMAND_PARAMETERS,
        "file.read" => &["path", "binary"],
        "file.file_exists" | "file.directory_exists" => &["path"],
        "environ.get" => &["key", "default"],
        _ => return None,
    })
}

impl Host for Machine<'_> {
    fn template(&mut self, path: &str) -> Result<Option<String>, String> {
        read_text(&self.settings.roots, self.env, path).map_err(|error| error.to_string())
    }

    fn has_function(&self, function: &str) -> bool {
        parameters(function).is_some()
    }

    fn call(&mut self, function: &str, args: Vec<Value>, kwargs: Map) -> Result<Value, String> {
        let parameters = parameters(function).ok_or("pillar cannot make this call")?;
        let arguments = bind(parameters, args, kwargs)?;
        let first = arguments.get(parameters[0]).and_then(Value::as_str);
        let first = first.ok_or_else(|| format!("`{}` must be a string", parameters[0]))?;
        match function {
            "file.read" => read_file(first, arguments.get("binary").is_some_and(Value::is_truthy)),
            "file.file_exists" => Ok(Path::new(first).is_file().into()),
            "file.directory_exists" => Ok(Path::new(first).is_dir().into()),
            "environ.get" => Ok(match std::env::var_os(first) {
                Some(value) => value.to_string_lossy().into_owned().into(),
                None => arguments.get("default").cloned().unwrap_or("".into()),
            }),
            _ => self.run_command(function, first, &arguments),
        }
    }

    fn check_time(&self) -> Result<(), String> {
        check_time(self.deadline)
    }

    fn random(&mut self) -> Result<[u8; 32], String> {
        let bytes = ring::rand::generate(&ring::rand::SystemRandom::new());
        bytes.map(|bytes| bytes.expose()).map_err(|_| "the system gave no randomness".into())
    }

    fn now(&self) -> Result<Duration, String> {
        SystemTime::UNIX_EPOCH.elapsed().map_err(|error| error.to_string())
    }

    fn decrypt(&mut self, message: &str) -> Result<Vec<u8>, String> {
        gpg::decrypt(message, &self.settings.gpg_keydir, self.deadline)
    }
}

impl Machine<'_> {
    fn run_command(&self, function: &str, line: &str, arguments: &Map) -> Result<Value, String> {
        let option = |name: &str| arguments.get(name).filter(|value| !value.is_null());
        // In Salt's templates, only these two use a shell unasked.
        let is_plain_run = matches!(function, "cmd.run" | "cmd.shell");
        let uses_shell = option("python_shell").map_or(is_plain_run, Value::is_truthy);
        let mut command = match (uses_shell, option("shell")) {
            (true, Some(shell)) => process::program([shell.to_string(), "-c".into(), line.into()]),
            (true, None) => process::shell(line),
            (false, _) => process::program(process::words(line)?),
        };
        if let Some(folder) = option("cwd") {
            command.current_dir(folder.to_string());
        }
        if let Some(env) = option("env") {
            for variables in env.as_list().unwrap_or(std::slice::from_ref(env)) {
                let variables = variables.as_map().ok_or("`env` must be a mapping")?;
                command.envs(
                    variables.iter().map(|(name, value)| (name.to_string(), value.to_string())),
                );
            }
        }
        let deadline =
            option("timeout").map_or(Ok(self.deadline), |it| self.deadline_within(it))?;
        let input = option("stdin").map(Value::to_string).unwrap_or_default().into_bytes();
        let finished = Process { command, input, merges_output: is_plain_run }.run(deadline)?;

        let strips = option("rstrip").is_none_or(Value::is_truthy);
        let [stdout, stderr] = [finished.stdout, finished.stderr].map(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            Value::from(if strips { text.trim_end() } else { &text })
        });
        let retcode = finished.status.code().or(finished.status.signal().map(|signal| -signal));
        Ok(match function {
            "cmd.retcode" => retcode.into(),
            "cmd.run_stderr" => stderr,
            "cmd.run_all" => {
                map! { "retcode" => retcode, "stdout" => stdout, "stderr" => stderr }.into()
            }
            _ => stdout,
        })
    }

    fn deadline_within(&self, timeout: &Value) -> Result<Instant, &'static str> {
        let seconds = timeout.to_string().parse().ok();
        let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let end =
            Instant::now().checked_add(timeout.ok_or("`timeout` must be a number of seconds")?);
        Ok(end.map_or(self.deadline, |end| end.min(self.deadline)))
    }
}

/// All the arguments by name.
fn bind(parameters: &[&str], args: Vec<Value>, mut kwargs: Map) -> Result<Map, String> {
    let is_known = |name: &Value| name.as_str().is_some_and(|name| parameters.contains(&name));
    if args.len() > parameters.len() || !kwargs.keys().all(is_known) {
        return Err(format!("in pillar it takes only these arguments: {}", parameters.join(", ")));
    }
    kwargs.extend(parameters.iter().map(|&name| Value::from(name)).zip(args));
    Ok(kwargs)
}

fn read_file(path: &str, binary: bool) -> Result<Value, String> {
    // Opening a pipe would wait without end.
    let bytes = match std::fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => return Err("this is not a regular file".into()),
        _ => File::open(path).and_then(process::read_bounded).map_err(|error| error.to_string())?,
    };
    if binary {
        return Ok(Value::Bytes(bytes));
    }
    let text = String::from_utf8(bytes).map_err(|_| "the file is not UTF-8; pass `binary=True`")?;
    Ok(text.replace("\r\n", "\n").into())
}
