//! The host's side of `wit/`.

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

pub use bindings::brine::base::{runtime, types};
pub use bindings::brine::{
    calls::calls, facts::facts, files::files, fileserver::fileserver, http::http, minion::minion,
    process::process, sockets::sockets,
};

/// The most that one call moves into or out of a stream.
pub const CHUNK_BYTES: usize = 256 << 10;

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
