//! One allowance for all the memories and tables of a call.

use wasmtime::ResourceLimiter;

use crate::Failure;

/// Of core instances, and of tables. A Python component has a few dozen instances.
const MAX_INSTANCES: usize = 256;
/// Each reserves gigabytes of address space.
const MAX_MEMORIES: usize = 16;

pub struct MemoryBudget {
    limit_mb: u32,
    used: usize,
}

pub fn megabytes(count: u32) -> usize {
    (count as usize).saturating_mul(1 << 20)
}

impl MemoryBudget {
    pub fn new(limit_mb: u32) -> Self {
        Self { limit_mb, used: 0 }
    }

    /// Going over ends the call, since a guest's own allocator would abort without naming the limit.
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit_bytes: usize,
    ) -> wasmtime::Result<bool> {
        let more = desired.saturating_sub(current).saturating_mul(unit_bytes);
        let used = self.used.saturating_add(more);
        if used > megabytes(self.limit_mb) {
            return Err(Failure::Memory(self.limit_mb).into());
        }
        let fits = maximum.is_none_or(|maximum| desired <= maximum);
        if fits {
            self.used = used;
        }
        Ok(fits)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
