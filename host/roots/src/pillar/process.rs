//! Runs a program for pillar, within limits of time and output.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// For each of standard output and standard error.
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);

pub(super) struct Process {
    pub command: Command,
    pub input: Vec<u8>,
    /// Whether standard error joins standard output.
    pub merges_output: bool,
}

pub(super) struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Process {
    pub fn new(command: Command) -> Self {
        Self { command, input: Vec::new(), merges_output: false }
    }

    /// Errors name neither the command nor its output, as both may hold secrets.
    pub fn run(self, deadline: Instant) -> Result<Finished, String> {
        let Self { mut command, input, merges_output } = self;
        let deadline = deadline.min(Instant::now() + MAX_TIME);
        let mut start = || {
            let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
            command.stderr(if merges_output { to_stdout.try_clone()? } else { to_stderr });
            let child = command.stdout(to_stdout).stdin(Stdio::piped()).process_group(0).spawn()?;
            io::Result::Ok((child, [stdout, stderr]))
        };
        let (mut child, pipes) =
            start().map_err(|error| format!("cannot start the program: {error}"))?;
        // The command holds the pipes' writing ends, which would keep them from ending.
        drop(command);
        let finished = supervise(&mut child, input, pipes, deadline);
        if finished.is_err() {
            // It is not reaped yet, so the id is still its own. Either call fails only if it is gone.
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            let _ = child.kill().and_then(|()| child.wait());
        }
        finished.map_err(|error| error.to_string())
    }
}

fn supervise(
    child: &mut Child,
    input: Vec<u8>,
    pipes: [io::PipeReader; 2],
    deadline: Instant,
) -> io::Result<Finished> {
    let too_slow = || io::Error::other("the program ran out of time, and was stopped");
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        // A program need not read its input, so a failed write is no error.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let (sender, receiver) = mpsc::channel();
    for (index, pipe) in pipes.into_iter().enumerate() {
        let sender = sender.clone();
        thread::Builder::new().spawn(move || sender.send((index, read_bounded(pipe))))?;
    }
    let mut outputs = [Vec::new(), Vec::new()];
    for _ in 0..outputs.len() {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let (index, output) = receiver.recv_timeout(time_left).map_err(|_| too_slow())?;
        outputs[index] = output?;
    }
    // A program that has closed its output is nearly always about to end.
    let mut pause = Duration::from_micros(50);
    loop {
        if let Some(status) = child.try_wait()? {
            let [stdout, stderr] = outputs;
            return Ok(Finished { status, stdout, stderr });
        }
        if Instant::now() > deadline {
            return Err(too_slow());
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

pub(super) fn read_bounded(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_OUTPUT_BYTES {
        return Err(io::Error::other(format!(
            "there is more than {} MiB to read",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    Ok(bytes)
}

pub(super) fn shell(script: &str) -> Command {
    program(["/bin/sh", "-c", script].map(String::from))
}

/// Splits a line into words as a shell would, and does nothing else that a shell does.
pub(super) fn words(line: &str) -> Result<Vec<String>, &'static str> {
    shlex::split(line).ok_or("the command has a quote that is not closed")
}

pub(super) fn program(words: impl IntoIterator<Item = String>) -> Command {
    let mut words = words.into_iter();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    brine_model::service::withhold_variables(&mut command);
    command
}
