//! A program that outlives the call.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::Command;

use super::running::feed;

/// How long the call waits for the program to take its input: the host may exit right afterwards.
const INPUT_GRACE: Duration = Duration::from_millis(100);

/// Returns the pid. The timeout holds for as long as the host runs.
pub async fn start(
    mut launch: Command,
    stdin: Vec<u8>,
    timeout: Option<Duration>,
) -> io::Result<u32> {
    let mut child = launch.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let pid = child.id().ok_or(io::ErrorKind::NotFound)?;
    let pipe = child.stdin.take();
    tokio::spawn(async move {
        let timeout = timeout.unwrap_or(Duration::MAX);
        if tokio::time::timeout(timeout, child.wait()).await.is_err() {
            killpg(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL).ok();
        }
        child.wait().await
    });
    let feeding = tokio::spawn(async move { feed(pipe, &stdin).await });
    tokio::time::timeout(INPUT_GRACE, feeding).await.ok();
    Ok(pid)
}
