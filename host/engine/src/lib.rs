//! Runs modules in Wasmtime, with the capabilities that they requested and were granted.
//!
//! The engine knows no job and no network protocol of Brine's: what it needs of them comes through
//! [`Host`]. Guests, compiles and checksums all run off the caller's thread.

mod bindings;
mod call;
mod cancel;
mod capabilities;
mod compile;
pub mod device;
mod driver;
mod failure;
mod guest;
mod host;
mod memory;
mod policy;
mod returner;
#[cfg(test)]
mod tests;
mod text;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use brine_manifest::Manifest;
use brine_registry::{Digest, Interface, VerifiedModule};

pub use bindings::{ErrorKind, Scope, Stale};
pub use call::{Call, Reply};
pub use capabilities::process::parting::release_programs;
pub use compile::{Urgency, compile_stdin_to_stdout};
pub use driver::{Driver, Opening};
pub use failure::{Error, Failure};
pub use host::{
    Answer, Description, Host, HostError, Job, Listing, MasterRequest, PeerCall, PeerTarget,
};
pub use returner::{Delivery, Record, RecordKind};

use bindings::Linkers;
use capabilities::Sandbox;
use compile::{Cache, Compiler};

const GUEST_STACK_BYTES: usize = 1 << 20;
/// Capabilities run on what the guest has left of this stack.
const HOST_STACK_BYTES: usize = 3 << 20;

pub struct Engine {
    wasmtime: wasmtime::Engine,
    compiler: Compiler,
    linkers: Arc<Linkers>,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub cache_dir: PathBuf,
    pub cache_limit_bytes: u64,
    /// The command line of a program that calls [`compile_stdin_to_stdout`].
    pub compiler: Vec<OsString>,
}

/// A module that is ready to be called. Clones share its code.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    manifest: Manifest,
    digest: Digest,
    uses_wasi: bool,
    linked: wasmtime::component::InstancePre<Sandbox>,
}

impl Engine {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let wasmtime = new_wasmtime()?;
        let cache = Cache::new(settings.cache_dir, settings.cache_limit_bytes, &wasmtime)?;
        Ok(Self {
            wasmtime,
            compiler: Compiler::new(settings.compiler, cache),
            linkers: Arc::default(),
        })
    }

    /// Compiles into the cache on disk, unless the module is there already.
    pub async fn compile(&self, module: &VerifiedModule, urgency: Urgency) -> Result<(), Error> {
        self.compiler.entry(module, urgency).await.map(drop)
    }

    pub fn is_compiled(&self, digest: Digest) -> bool {
        self.compiler.cache().contains(digest)
    }

    /// Maps the module's compiled code, which is compiled first if it is missing or damaged.
    pub async fn load(&self, module: &VerifiedModule) -> Result<Module, Error> {
        let component = match self.map_code(module).await {
            Err(damage @ Error::Damaged(_)) => {
                tracing::warn!("compiling {} again: {damage}", module.manifest().name);
                self.map_code(module).await?
            }
            mapped => mapped?,
        };
        let uses_wasi = module.interfaces().iter().any(Interface::is_wasi);
        let linkers = self.linkers.clone();
        Ok(Module(Arc::new(Loaded {
            linked: unblock(move || linkers.link(&component, uses_wasi)).await?,
            manifest: module.manifest().clone(),
            digest: module.digest(),
            uses_wasi,
        })))
    }

    /// Calls one function in a fresh instance, on a thread of tokio's blocking pool.
    ///
    /// Dropping the future stops the guest and kills the program that it is waiting for.
    pub async fn call(&self, module: &Module, call: Call) -> Result<Reply, Failure> {
        call::run(module.clone(), call).await
    }

    /// Starts an instance of a driver, and has it open its session.
    pub async fn open_driver(&self, module: &Module, opening: Opening) -> Result<Driver, Failure> {
        Driver::open(module.clone(), opening).await
    }

    /// Hands records to a fresh instance of a returner.
    pub async fn deliver(&self, module: &Module, delivery: Delivery) -> Result<(), Failure> {
        returner::deliver(module.clone(), delivery).await
    }

    async fn map_code(
        &self,
        module: &VerifiedModule,
    ) -> Result<wasmtime::component::Component, Error> {
        let entry = self.compiler.entry(module, Urgency::Now).await?;
        let wasmtime = self.wasmtime.clone();
        unblock(move || entry.map(&wasmtime)).await
    }
}

impl Module {
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    pub fn digest(&self) -> Digest {
        self.0.digest
    }
}

/// The one configuration that the compiling child and the running host share.
fn new_wasmtime() -> Result<wasmtime::Engine, Error> {
    let mut config = wasmtime::Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(GUEST_STACK_BYTES)
        .async_stack_size(GUEST_STACK_BYTES + HOST_STACK_BYTES)
        // Both only serve debuggers, and would stay in every minion's memory.
        .native_unwind_info(false)
        .generate_address_map(false);
    wasmtime::Engine::new(&config).map_err(|error| Error::Engine(format!("{error:#}")))
}

async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Error::Engine(error.to_string()))?
}
