//! The worlds of `wit/`, and the linkers that provide them.

use std::sync::OnceLock;

use wasmtime::component::{Component, HasSelf, InstancePre, Linker};

use crate::Error;
use crate::capabilities::Sandbox;

pub use brine::base::types::ErrorKind;
pub use brine::facts::facts::Scope;
pub use brine::minion::minion::Stale;

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "brine:execution/module",
    // Files are missing here: they block the guest's own thread.
    imports: {
        "brine:base/runtime.sleep": async | trappable,
        "brine:calls/calls": async | trappable,
        "brine:facts/facts": async | trappable,
        "brine:fileserver/fileserver": async | trappable,
        "brine:http/http": async | trappable,
        "brine:master/master": async | trappable,
        "brine:minion/minion": async | trappable,
        "brine:process/process": async | trappable,
        "brine:sockets/sockets": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    trappable_error_type: { "brine:base/types.error" => crate::HostError },
    with: {
        "brine:files/files.reader": crate::capabilities::Reader,
        "brine:files/files.writer": crate::capabilities::Writer,
        "brine:http/http.response": crate::capabilities::Response,
        "brine:sockets/sockets.connection": crate::capabilities::Connection,
    },
});

pub mod driver {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "brine:driver/driver",
        imports: { default: async | trappable },
        exports: { default: async },
        trappable_error_type: { "brine:base/types.error" => crate::HostError },
        with: {
            "brine:base": crate::bindings::brine::base,
            "brine:device/device.channel": crate::capabilities::OpenChannel,
        },
    });
}

pub mod returner {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "brine:returner/returner",
        imports: { default: async | trappable },
        exports: { default: async },
        with: {
            "brine:base": crate::bindings::brine::base,
            "brine:files": crate::bindings::brine::files,
            "brine:http": crate::bindings::brine::http,
            "brine:process": crate::bindings::brine::process,
            "brine:sockets": crate::bindings::brine::sockets,
        },
    });
}

/// Each is built on first use: most hosts never load a module that imports WASI.
#[derive(Default)]
pub struct Linkers {
    plain: OnceLock<Linker<Sandbox>>,
    with_wasi: OnceLock<Linker<Sandbox>>,
}

impl Linkers {
    pub fn link(&self, component: &Component, wasi: bool) -> Result<InstancePre<Sandbox>, Error> {
        let linker = self.linker(component.engine(), wasi);
        linker
            .and_then(|linker| linker.instantiate_pre(component))
            .map_err(|error| Error::Link(format!("{error:#}")))
    }

    fn linker(&self, engine: &wasmtime::Engine, wasi: bool) -> wasmtime::Result<&Linker<Sandbox>> {
        let slot = if wasi { &self.with_wasi } else { &self.plain };
        if let Some(linker) = slot.get() {
            return Ok(linker);
        }
        let mut linker = Linker::new(engine);
        Module::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox| sandbox)?;
        driver::brine::device::device::add_to_linker::<_, HasSelf<_>>(&mut linker, |sandbox| {
            sandbox
        })?;
        if wasi {
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        }
        Ok(slot.get_or_init(|| linker))
    }
}
