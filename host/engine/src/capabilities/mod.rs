//! What a guest can reach. Each capability holds its own check and its effect.

mod accounts;
mod calls;
mod device;
mod facts;
mod files;
mod fileserver;
mod http;
mod master;
mod minion;
mod net;
pub mod process;
mod runtime;
mod sockets;
#[cfg(test)]
mod tests;
mod wasi;

use std::cell::OnceCell;
use std::io::{self, Read};
use std::sync::Arc;

use brine_manifest::Limits;
use wasmtime::component::{ResourceTable, ResourceTableError};

pub use device::OpenChannel;
pub use files::{Reader, Writer};
pub use http::Response;
pub use sockets::Connection;

use crate::bindings::brine::base::types;
use crate::cancel::Cancellation;
use crate::memory::MemoryBudget;
use crate::policy::Policy;
use crate::values::Codec;
use crate::{ErrorKind, Host, HostError, Module};

/// Open files, responses and connections, with WASI's streams and pollables.
const MAX_OPEN_RESOURCES: usize = 256;
/// What one `read` or `receive` returns at most.
const MAX_CHUNK_BYTES: usize = 1 << 20;

type Result<T> = std::result::Result<T, HostError>;

/// The state of one instance.
pub struct Sandbox {
    pub memory: MemoryBudget,
    pub codec: Codec,
    pub panic: Option<String>,
    pub stderr: wasi::Tail,
    pub limits: Limits,
    pub cancellation: Cancellation,
    pub device: Option<Arc<dyn crate::device::Device>>,
    policy: Policy,
    host: Arc<dyn Host>,
    resources: ResourceTable,
    file_grants: OnceCell<files::Grants>,
    log_lines: usize,
    wasi: Option<wasmtime_wasi::WasiCtx>,
}

impl Sandbox {
    pub fn new(module: &Module, policy: Policy, limits: Limits, host: Arc<dyn Host>) -> Self {
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_OPEN_RESOURCES);
        let mut sandbox = Self {
            memory: MemoryBudget::new(limits.memory_mb),
            codec: Codec::new(module.manifest().encoding, limits),
            panic: None,
            stderr: wasi::Tail::default(),
            policy,
            limits,
            host,
            cancellation: Cancellation::default(),
            device: None,
            resources,
            file_grants: OnceCell::new(),
            log_lines: 0,
            wasi: None,
        };
        if module.0.uses_wasi {
            sandbox.wasi = Some(sandbox.wasi_context());
        }
        sandbox
    }

    pub fn begin_call(&mut self, cancellation: Cancellation) {
        (self.cancellation, self.log_lines) = (cancellation, 0);
    }
}

impl types::Host for Sandbox {
    fn convert_error(&mut self, error: HostError) -> wasmtime::Result<types::Error> {
        // Or the module could take the refusal for an answer about the device.
        if let Some(why) = self.policy.trespass.get() {
            return Err(crate::Failure::Module(why.clone()).into());
        }
        let HostError { kind, message } = error;
        Ok(types::Error { kind, message })
    }
}

impl From<ResourceTableError> for HostError {
    fn from(error: ResourceTableError) -> Self {
        match error {
            ResourceTableError::Full => Self::new(
                ErrorKind::TooLarge,
                format_args!("at most {MAX_OPEN_RESOURCES} files and connections can be open"),
            ),
            other => Self::invalid(other),
        }
    }
}

fn chunk_buffer(limit: u32) -> Vec<u8> {
    vec![0; MAX_CHUNK_BYTES.min(limit as usize)]
}

fn read_chunk(source: &mut impl Read, limit: u32) -> io::Result<Vec<u8>> {
    let mut chunk = chunk_buffer(limit);
    loop {
        match source.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => {
                chunk.truncate(count?);
                return Ok(chunk);
            }
        }
    }
}
