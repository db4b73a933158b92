//! WASI 0.2: clocks, randomness, and the granted folders. No environment, arguments or sockets.

use std::collections::VecDeque;
use std::os::fd::AsRawFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView, async_trait};

use super::{MAX_CHUNK_BYTES, Sandbox};
use crate::text::{self, MAX_TEXT_BYTES};

const MAX_PREOPENS: usize = 64;

/// The end of what a guest wrote to stderr, which is where its runtime explains a crash.
#[derive(Clone, Default)]
pub struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Sandbox {
    pub(super) fn wasi_context(&self) -> WasiCtx {
        let mut context = WasiCtx::builder();
        context
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .allow_blocking_current_thread(true)
            .max_random_size(MAX_CHUNK_BYTES as u64)
            .stderr(self.stderr.clone());
        let (module, mut folders) = (self.policy.module(), self.file_grants().folders());
        for folder in folders.by_ref().take(MAX_PREOPENS) {
            let permissions = match folder.writable {
                true => FsPerms::ReadWrite,
                false => FsPerms::ReadOnly,
            };
            // Wasmtime takes only a path, and this one leads to the very folder that was checked.
            let opened = format!("/proc/self/fd/{}", folder.handle.as_raw_fd());
            let name = folder.name.to_string_lossy();
            if let Err(error) = context.preopened_dir(opened, &name, permissions) {
                tracing::warn!("cannot open {name} for module {module}: {error}");
            }
        }
        if folders.next().is_some() {
            tracing::warn!(
                "module {module} gets only its first {MAX_PREOPENS} folders through WASI"
            );
        }
        context.build()
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: self.wasi.get_or_insert_default(), table: &mut self.resources }
    }
}

impl Tail {
    pub fn text(&self) -> Option<String> {
        let mut bytes = self.bytes();
        let text = String::from_utf8_lossy(bytes.make_contiguous());
        Some(text::paragraph(text.trim())).filter(|text| !text.is_empty())
    }

    fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OutputStream for Tail {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut tail = self.bytes();
        tail.extend(&bytes[bytes.len().saturating_sub(MAX_TEXT_BYTES)..]);
        let excess = tail.len().saturating_sub(MAX_TEXT_BYTES);
        tail.drain(..excess);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_CHUNK_BYTES)
    }
}

#[async_trait]
impl Pollable for Tail {
    async fn ready(&mut self) {}
}

impl StdoutStream for Tail {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl IsTerminal for Tail {
    fn is_terminal(&self) -> bool {
        false
    }
}
