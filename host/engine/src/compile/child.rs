//! The compiling child's side.

use std::io::{self, Read, Write};

use brine_registry::{Digest, MAX_MODULE_BYTES};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::cache::checksum;
use crate::Error;

/// Generous: a Python component takes 250 MB and 14 s.
const LIMITS: [(Resource, u64); 4] = [
    (Resource::RLIMIT_DATA, 4 << 30),
    (Resource::RLIMIT_CPU, 20 * 60),
    (Resource::RLIMIT_FSIZE, 2 << 30),
    (Resource::RLIMIT_CORE, 0),
];

/// Reads a component and writes its cache entry. Call it from a process that does nothing else,
/// since it lowers the process's limits; on an error, print it and exit with a status other than 0.
pub fn compile_stdin_to_stdout() -> Result<(), Error> {
    lower_limits().map_err(Error::Compiler)?;
    let mut component = Vec::new();
    let mut stdin = io::stdin().take(MAX_MODULE_BYTES as u64);
    stdin.read_to_end(&mut component).map_err(Error::Compiler)?;
    let code = crate::new_wasmtime()?.precompile_component(&component);
    let code = code.map_err(|error| Error::Invalid(format!("{error:#}")))?;
    write_entry(Digest::of(&component), &code).map_err(Error::Compiler)
}

fn lower_limits() -> io::Result<()> {
    for (resource, limit) in LIMITS {
        let (soft, hard) = getrlimit(resource)?;
        setrlimit(resource, soft.min(limit), hard)?;
    }
    Ok(())
}

fn write_entry(digest: Digest, code: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(code)?;
    stdout.write_all(&checksum(digest, code)?.0)?;
    stdout.flush()
}
