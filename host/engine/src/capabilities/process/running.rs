//! A program from its start to its end: its input, its output, and its process group.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::time::Duration;

use nix::unistd::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, ChildStdin};
use tokio::sync::Semaphore;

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
    /// `None` once it has ended.
    pipe: Option<Receiver>,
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
        if let Some(mut child) = self.child.take() {
            self.cancellation.kill_process_group();
            child.start_kill().ok();
            tokio::spawn(async move { child.wait().await });
        }
    }
}

impl Capture {
    fn new() -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let pipe = Some(Receiver::from_owned_fd(reader.into())?);
        let bytes = Vec::new();
        Ok((Self { pipe, bytes }, writer))
    }

    async fn fill(&mut self, limit_mb: u32) -> io::Result<()> {
        while let Some(pipe) = &mut self.pipe {
            self.bytes.reserve(READ_BYTES);
            if pipe.read_buf(&mut self.bytes).await? == 0 {
                self.pipe = None;
            }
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
        if let Some(mut pipe) = self.pipe
            && let Ok(slot) = LINGERING.try_acquire()
        {
            tokio::spawn(async move {
                let _slot = slot;
                let mut discarded = vec![0; READ_BYTES];
                while let Ok(1..) = pipe.read(&mut discarded).await {
                    // This is the host's own thread, which a flood must not keep busy.
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            });
        }
        self.bytes
    }
}
