//! Randomness that is fit for keys. It also serves dependencies that use `getrandom`.

use crate::host::runtime;

/// The most that the host gives in one call.
const MAX_BYTES: usize = 65_536;

pub fn fill(buffer: &mut [u8]) {
    for chunk in buffer.chunks_mut(MAX_BYTES) {
        chunk.copy_from_slice(&runtime::random(chunk.len() as u32));
    }
}

/// A number from 0 to `max` inclusive, each as likely as the next.
pub fn up_to(max: u64) -> u64 {
    let mask = u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
    loop {
        let mut bytes = [0; 8];
        fill(&mut bytes);
        let candidate = u64::from_le_bytes(bytes) & mask;
        if candidate <= max {
            return candidate;
        }
    }
}

/// The symbols that `getrandom`'s custom back end links to. Under WASI it has its own.
#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
#[allow(unsafe_code)]
mod getrandom_back_end {
    use std::num::NonZeroI32;

    /// From version 0.3 on, whose error type wraps a `NonZeroI32`.
    #[unsafe(no_mangle)]
    unsafe fn __getrandom_v03_custom(start: *mut u8, length: usize) -> Result<(), NonZeroI32> {
        // SAFETY: `getrandom` passes a buffer of this length, which is initialised before use.
        super::fill(unsafe {
            start.write_bytes(0, length);
            std::slice::from_raw_parts_mut(start, length)
        });
        Ok(())
    }

    /// Version 0.2, with its feature `custom`.
    #[unsafe(no_mangle)]
    unsafe fn __getrandom_custom(start: *mut u8, length: usize) -> u32 {
        // SAFETY: the two versions promise the same of the buffer.
        u32::from(unsafe { __getrandom_v03_custom(start, length) }.is_err())
    }
}
