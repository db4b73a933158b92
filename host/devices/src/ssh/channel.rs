//! A shell, a subsystem or a command on an SSH connection.

use std::io::Cursor;
use std::sync::Arc;

use brine_engine::device::Output;
use brine_engine::{ErrorKind, HostError};
use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf};

use super::lost;
use crate::dial::too_large;
use crate::settings::Address;
use crate::{Result, failed};

/// A device wraps or scrolls a line that is wider. Cisco's IOS takes no more columns.
const TERMINAL: (&str, u32, u32) = ("vt100", 511, 1000);
/// What may arrive while the driver is not yet reading, or is still sending.
const MAX_EARLY_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Shell,
    Subsystem(&'a str),
    Command(&'a str),
}

pub struct Channel {
    pub address: Address,
    reader: Reader,
    writer: CloseOnDrop,
}

struct Reader {
    half: ChannelReadHalf,
    /// What has arrived and not been taken.
    output: Output,
    has_said_all: bool,
    is_closed: bool,
}

struct CloseOnDrop(Arc<ChannelWriteHalf<Msg>>);

impl Channel {
    pub async fn start(
        opened: russh::Channel<Msg>,
        purpose: Purpose<'_>,
        address: Address,
    ) -> Result<Self> {
        let (half, writer) = opened.split();
        let output = Output { status: None, stdout: Vec::new(), stderr: Vec::new() };
        let reader = Reader { half, output, has_said_all: false, is_closed: false };
        let mut channel = Self { address, reader, writer: CloseOnDrop(writer.into()) };
        let writer = channel.writer.0.clone();
        match purpose {
            Purpose::Shell => {
                let (kind, columns, rows) = TERMINAL;
                let terminal = writer.request_pty(true, kind, columns, rows, 0, 0, &[]);
                channel.ask("a terminal", terminal).await?;
                channel.ask("a shell", writer.request_shell(true)).await?;
            }
            Purpose::Subsystem(name) => {
                let what = format!("the SSH subsystem {name:?}");
                channel.ask(&what, writer.request_subsystem(true, name)).await?;
            }
            Purpose::Command(line) => channel.ask("the command", writer.exec(true, line)).await?,
        }
        Ok(channel)
    }

    /// Reads meanwhile, or a device that echoes would stop taking input.
    pub async fn send(&mut self, bytes: Vec<u8>) -> Result<()> {
        tokio::select! {
            sent = self.writer.0.data(Cursor::new(bytes)) => sent.map_err(|e| lost(&self.address, e)),
            closed = self.reader.read_to_end(MAX_EARLY_BYTES) => Err(match closed {
                true => failed(format!("the connection to {} was lost", self.address)),
                false => too_early(&self.address),
            }),
        }
    }

    /// Nothing at all means that the device has closed.
    pub async fn receive(&mut self) -> Vec<u8> {
        let reader = &mut self.reader;
        while reader.output.stdout.is_empty() && !reader.has_said_all {
            reader.read().await;
            // It is no part of a subsystem's protocol, and a terminal has none.
            reader.output.stderr.clear();
        }
        std::mem::take(&mut reader.output.stdout)
    }

    pub async fn run(mut self, stdin: Vec<u8>, limit: usize) -> Result<Output> {
        let feeding = async {
            // A command need not read its input.
            let _ = self.writer.0.data(Cursor::new(stdin)).await;
            let _ = self.writer.0.eof().await;
            std::future::pending().await
        };
        tokio::select! {
            closed = self.reader.read_to_end(limit) => match closed {
                true => Ok(self.reader.output),
                false => Err(too_large(&self.address, limit)),
            },
            never = feeding => never,
        }
    }

    async fn ask(
        &mut self,
        what: &str,
        request: impl Future<Output = Result<(), russh::Error>>,
    ) -> Result<()> {
        request.await.map_err(|error| lost(&self.address, error))?;
        while !self.reader.is_closed {
            match self.reader.read().await {
                Some(true) => return Ok(()),
                Some(false) => return Err(failed(format!("{} refused {what}", self.address))),
                None if self.reader.held() > MAX_EARLY_BYTES => {
                    return Err(too_early(&self.address));
                }
                None => {}
            }
        }
        Err(failed(format!("{} hung up when asked for {what}", self.address)))
    }
}

impl Reader {
    /// Takes in one message. If that answers a request, says whether it was granted.
    async fn read(&mut self) -> Option<bool> {
        match self.half.wait().await {
            Some(ChannelMsg::Success) => return Some(true),
            Some(ChannelMsg::Failure) => return Some(false),
            Some(ChannelMsg::Data { data }) => self.output.stdout.extend_from_slice(&data),
            Some(ChannelMsg::ExtendedData { data, .. }) => {
                self.output.stderr.extend_from_slice(&data)
            }
            Some(ChannelMsg::ExitStatus { exit_status }) => self.output.status = Some(exit_status),
            Some(ChannelMsg::Eof) => self.has_said_all = true,
            Some(ChannelMsg::Close) | None => (self.has_said_all, self.is_closed) = (true, true),
            Some(_) => {}
        }
        None
    }

    /// Says whether the channel closed before more than `limit` bytes were held.
    async fn read_to_end(&mut self, limit: usize) -> bool {
        while !self.is_closed && self.held() <= limit {
            self.read().await;
        }
        self.held() <= limit
    }

    fn held(&self) -> usize {
        self.output.stdout.len() + self.output.stderr.len()
    }
}

fn too_early(address: &Address) -> HostError {
    let megabytes = MAX_EARLY_BYTES >> 20;
    let message = format!("{address} sent more than {megabytes} MB before the driver could read");
    HostError::new(ErrorKind::TooLarge, message)
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let writer = self.0.clone();
            runtime.spawn(async move { writer.close().await });
        }
    }
}
