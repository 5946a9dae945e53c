//! Refuses work that cannot fit in the memory that this process may use.

use std::sync::LazyLock;

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::{Error, Result};

/// In bytes, the least of the machine's memory, its container's, and that of the process's own
/// cgroup, where Slurm's `--mem` is.
static TOTAL: LazyLock<Option<u64>> = LazyLock::new(|| {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(ram).ok()?;
    let own = Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let cgroups = [system.cgroup_limits(), system.process(own).and_then(|own| own.cgroup_limits())];
    let limits = cgroups.into_iter().flatten().map(|limits| limits.total_memory);
    limits.chain([system.total_memory()]).min()
});

/// Refuses `what` if it needs more `bytes` than there are.
pub(crate) fn require(bytes: u64, what: &str) -> Result<()> {
    let Some(total) = TOTAL.filter(|&total| bytes > total) else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "{what} needs about {} of memory, and this process may use {}; use a smaller model, \
         fewer threads or more memory (under Slurm, a larger --mem)",
        ByteSize(bytes),
        ByteSize(total)
    )))
}
