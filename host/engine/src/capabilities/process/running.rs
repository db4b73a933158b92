//! A program from its start to its end: its input, its output, and its process group.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::time::Duration;

use nix::unistd::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin};
use tokio::sync::Semaphore;

use super::parting::{OutputPipe, are_programs_released};
use crate::bindings::brine::process::process::{Command, Output};
use crate::cancel::Cancellation;
use crate::memory::megabytes;

/// How long output may still arrive after the program has ended, if it left a pipe to another.
const OUTPUT_GRACE: Duration = Duration::from_millis(100);
/// Of the whole host: pipes that daemons still hold, which are emptied so that a write cannot
/// kill the daemon.
const MAX_LINGERING_PIPES: usize = 64;
const READ_BYTES: usize = 16 << 10;

pub struct Running {
    leader: Leader,
    stdout: Capture,
    stderr: Capture,
}

/// Kills the whole group if it is dropped before the program has ended.
struct Leader {
    child: Option<Child>,
    pid: u32,
    cancellation: Cancellation,
}

#[derive(Default)]
struct Capture {
    pipe: OutputPipe,
    bytes: Vec<u8>,
}

impl Running {
    pub fn start(
        mut launch: tokio::process::Command,
        command: &Command,
        cancellation: Cancellation,
    ) -> io::Result<Self> {
        let (stdout, stdout_end) = Capture::new()?;
        let (stderr, stderr_end) = match command.merge_output {
            true => (Capture::default(), stdout_end.try_clone()?),
            false => Capture::new()?,
        };
        let child = launch.stdout(stdout_end).stderr(stderr_end).spawn()?;
        let pid = child.id().unwrap_or_default();
        cancellation.set_process_group(Some(Pid::from_raw(pid.cast_signed())));
        let child = Some(child);
        let leader = Leader { child, pid, cancellation };
        Ok(Self { leader, stdout, stderr })
    }

    pub async fn finish(
        mut self,
        stdin: &[u8],
        timeout: Option<Duration>,
        output_mb: u32,
    ) -> io::Result<Output> {
        let (status, timed_out) = {
            let (stdout, stderr) = (self.stdout.fill(output_mb), self.stderr.fill(output_mb));
            let mut reading = pin!(async { tokio::try_join!(stdout, stderr) });
            let mut waiting = pin!(self.leader.wait(stdin, timeout));
            tokio::select! {
                read = &mut reading => {
                    read?;
                    waiting.await?
                }
                ended = &mut waiting => {
                    if let Ok(read) = tokio::time::timeout(OUTPUT_GRACE, reading).await {
                        read?;
                    }
                    ended?
                }
            }
        };
        Ok(Output {
            pid: self.leader.pid,
            status,
            timed_out,
            stdout: self.stdout.into_bytes(),
            stderr: self.stderr.into_bytes(),
        })
    }
}

pub async fn feed(pipe: Option<ChildStdin>, bytes: &[u8]) {
    if let Some(mut pipe) = pipe {
        // A program need not read its input.
        pipe.write_all(bytes).await.ok();
    }
}

impl Leader {
    /// The status, and whether the timeout brought it about.
    async fn wait(&mut self, stdin: &[u8], timeout: Option<Duration>) -> io::Result<(i32, bool)> {
        let child = self.child.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let pipe = child.stdin.take();
        let feeding = async {
            feed(pipe, stdin).await;
            std::future::pending().await
        };
        let (status, timed_out) = tokio::select! {
            biased;
            status = child.wait() => (status?, false),
            () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => {
                self.cancellation.kill_process_group();
                // It may have left its own group.
                child.start_kill()?;
                (child.wait().await?, true)
            }
            never = feeding => never,
        };
        // What it leaves behind is meant to stay.
        self.cancellation.set_process_group(None);
        self.child = None;
        let killed = || -status.signal().unwrap_or_default();
        Ok((status.code().unwrap_or_else(killed), timed_out))
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take().filter(|_| !are_programs_released()) {
            self.cancellation.kill_process_group();
            child.start_kill().ok();
            tokio::spawn(async move { child.wait().await });
        }
    }
}

impl Capture {
    fn new() -> io::Result<(Self, io::PipeWriter)> {
        let (pipe, writer) = OutputPipe::new()?;
        Ok((Self { pipe, bytes: Vec::new() }, writer))
    }

    async fn fill(&mut self, limit_mb: u32) -> io::Result<()> {
        while self.pipe.is_open() {
            self.bytes.reserve(READ_BYTES);
            self.pipe.read_into(&mut self.bytes).await?;
            if self.bytes.len() > megabytes(limit_mb) {
                let problem =
                    format!("its output is larger than {limit_mb} MB (limit `output_mb`)");
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
            }
        }
        Ok(())
    }

    fn into_bytes(self) -> Vec<u8> {
        static LINGERING: Semaphore = Semaphore::const_new(MAX_LINGERING_PIPES);
        let mut pipe = self.pipe;
        if pipe.is_open()
            && let Ok(slot) = LINGERING.try_acquire()
        {
            tokio::spawn(async move {
                let _slot = slot;
                let mut discarded = Vec::with_capacity(READ_BYTES);
                while pipe.read_into(&mut discarded).await.is_ok() && pipe.is_open() {
                    discarded.clear();
                    // This is the host's own thread, which a flood must not keep busy.
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            });
        }
        self.bytes
    }
}
