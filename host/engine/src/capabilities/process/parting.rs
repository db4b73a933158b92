//! A host that exits leaves its programs running: one of them may be upgrading that very host.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

static RELEASED: AtomicBool = AtomicBool::new(false);

/// For a process that is about to exit: from now on, a cancelled call does not kill its program.
pub fn release_programs() {
    RELEASED.store(true, SeqCst);
}

pub fn are_programs_released() -> bool {
    RELEASED.load(SeqCst)
}

/// A program's output. If the program is released, `cat` reads on, since a write to a pipe that
/// nobody reads would kill it.
#[derive(Default)]
pub struct OutputPipe(Option<Receiver>);

impl OutputPipe {
    pub fn new() -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(Some(Receiver::from_owned_fd(reader.into())?)), writer))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub async fn read_into(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        if let Some(pipe) = &mut self.0
            && pipe.read_buf(bytes).await? == 0
        {
            self.0 = None;
        }
        Ok(())
    }
}

impl Drop for OutputPipe {
    fn drop(&mut self) {
        let Some(pipe) = self.0.take().filter(|_| are_programs_released()) else {
            return;
        };
        let reader = pipe.into_blocking_fd().and_then(|pipe| {
            let mut cat = Command::new("cat");
            cat.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()
        });
        if let Err(error) = reader {
            tracing::warn!("A program that is left running may die when it next prints: {error}");
        }
    }
}
