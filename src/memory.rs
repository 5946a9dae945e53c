//! Refuses work that cannot fit in this machine's memory.

use std::sync::LazyLock;

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// The machine's memory in bytes, or its container's if that is less.
static TOTAL: LazyLock<Option<u64>> = LazyLock::new(|| {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(ram).ok()?;
    Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
});

/// Refuses `what` if it needs more `bytes` than there are.
pub(crate) fn require(bytes: u64, what: &str) -> Result<()> {
    let Some(total) = TOTAL.filter(|&total| bytes > total) else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "{what} needs about {} of memory, and this machine has {}; use a smaller model, fewer \
         threads or a larger machine",
        ByteSize(bytes),
        ByteSize(total)
    )))
}
