//! The interfaces of `wit/`: imports in a component, and the test kit's fakes anywhere else.

use brine_value::{Value, from_msgpack, from_value};
use serde::de::DeserializeOwned;

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "module",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export",
        default_bindings_module: "::brine_sdk::__private::bindings",
    });
}

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod driver_bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "brine:driver/driver",
        generate_all,
        with: {
            "brine:base/types@1.0.0": super::bindings::brine::base::types,
            "brine:base/runtime@1.0.0": super::bindings::brine::base::runtime,
        },
        pub_export_macro: true,
        export_macro_name: "export_driver",
        default_bindings_module: "::brine_sdk::__private::driver_bindings",
    });
}

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod returner_bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "brine:returner/returner",
        with: {
            "brine:base/types@1.0.0": super::bindings::brine::base::types,
            "brine:base/runtime@1.0.0": super::bindings::brine::base::runtime,
            "brine:files/files@1.0.0": super::bindings::brine::files::files,
            "brine:http/http@1.0.0": super::bindings::brine::http::http,
            "brine:process/process@1.0.0": super::bindings::brine::process::process,
            "brine:sockets/sockets@1.0.0": super::bindings::brine::sockets::sockets,
        },
        pub_export_macro: true,
        export_macro_name: "export_returner",
        default_bindings_module: "::brine_sdk::__private::returner_bindings",
    });
}

pub use bindings::brine::base::types;
#[cfg(target_arch = "wasm32")]
pub use bindings::brine::{
    base::runtime, calls::calls, facts::facts, files::files, fileserver::fileserver, http::http,
    master::master, minion::minion, process::process, sockets::sockets,
};
#[cfg(target_arch = "wasm32")]
pub use driver_bindings::brine::device::device;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::fake::{
    calls, device, facts, files, fileserver, http, master, minion, process, runtime, sockets,
};

/// The most that one call moves into or out of a stream.
pub const CHUNK_BYTES: usize = 256 << 10;

/// Goes through [`Value`], since a MessagePack reader for each type makes a component much larger.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, brine_value::Error> {
    from_value(from_msgpack::<Value>(bytes)?)
}

/// Serves `std::io::Read` from one of the host's streams.
pub fn read_into(
    buffer: &mut [u8],
    read: impl FnOnce(u32) -> Result<Vec<u8>, types::Error>,
) -> std::io::Result<usize> {
    let bytes = read(buffer.len().min(CHUNK_BYTES) as u32).map_err(crate::Error::from)?;
    std::io::Read::read(&mut &bytes[..], buffer)
}

/// All that is left in one of the host's streams.
pub fn read_all(read: impl Fn(u32) -> Result<Vec<u8>, types::Error>) -> crate::Result<Vec<u8>> {
    let mut content = Vec::new();
    loop {
        match read(CHUNK_BYTES as u32)? {
            chunk if chunk.is_empty() => return Ok(content),
            chunk => content.extend_from_slice(&chunk),
        }
    }
}
