//! Giving back memory that a daemon has needed once.

#![allow(unsafe_code, reason = "neither call has a safe wrapper")]

use std::time::Duration;

use nix::libc;

/// A multiple of the page size on every machine.
const ALIGNMENT: usize = 64 << 10;

const TRIM_PAUSE: Duration = Duration::from_secs(10);

/// For a master that has copied the bundled modules into its registry.
pub fn unmap_bundled_modules() {
    for module in brine_bundled::MODULES {
        let pages = module.get(module.as_ptr().align_offset(ALIGNMENT)..).unwrap_or_default();
        let length = pages.len() / ALIGNMENT * ALIGNMENT;
        // SAFETY: these are whole pages of the program's file, which nothing has written to. The
        // kernel maps the same bytes again if they are read.
        unsafe { libc::madvise(pages.as_ptr().cast_mut().cast(), length, libc::MADV_DONTNEED) };
    }
}

/// glibc keeps freed memory that lies below any that is still in use.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// For a minion, whose heap is small enough that this costs next to nothing.
pub async fn keep_heap_trimmed() {
    loop {
        tokio::time::sleep(TRIM_PAUSE).await;
        trim_heap();
    }
}
