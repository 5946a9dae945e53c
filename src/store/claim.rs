//! An empty file in `.work/` whose name says who is at work in the folder, and on what.
//!
//! It ends with its process. On the same machine that is seen at once. From another, it is seen when
//! the file has not been touched for [`SILENCE`].

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::part::entries;
use crate::Result;
use crate::digest::Digest;
use crate::error::FileContext;

const HEARTBEAT: Duration = Duration::from_secs(5);
/// Far more than a busy file system's delays, or the skew between a cluster's clocks.
const SILENCE: Duration = Duration::from_secs(120);
const CLAIM: &str = "claim";
/// A second file, since a listing can miss one that is being renamed.
const READY: &str = "ready";

/// The same for two processes only if each can see the other's process id.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let namespace = fs::read_link("/proc/self/ns/pid").ok();
    let facts = (System::host_name().ok(), boot, namespace, std::env::var_os("USER"));
    Digest::default().with(format!("{facts:?}")).short()
});

/// Differs between processes and between calls. No result depends on it.
pub(super) fn random() -> u64 {
    RandomState::new().hash_one(SystemTime::now())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    /// `job` stands for a sweep and its number of shards.
    Run {
        job: String,
        shard: usize,
    },
}

impl Purpose {
    /// Whether both are runs, of different jobs or of the same shard.
    pub fn clashes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Run { job, .. }, Self::Run { job: its_job, .. }) => {
                job != its_job || self == other
            }
            _ => false,
        }
    }
}

/// This process's claim, named `MACHINE-PID-NONCE[-JOB-SHARD].claim`.
#[derive(Debug)]
pub(super) struct Claim {
    path: PathBuf,
    /// The heartbeat stops when this is dropped.
    _beating: Sender<()>,
}

impl Claim {
    pub fn lay(work: &Path, purpose: &Purpose) -> Result<Self> {
        let aim = match purpose {
            Purpose::Read => String::new(),
            Purpose::Run { job, shard } => format!("-{job}-{shard}"),
        };
        let owner = format!("{}-{}-{:016x}", *MACHINE, std::process::id(), random());
        let path = work.join(format!("{owner}{aim}.{CLAIM}"));
        File::create_new(&path).writing(&path)?;
        let (beating, stop) = mpsc::channel();
        let claim = Self { path: path.clone(), _beating: beating };
        let beat = move || {
            while stop.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // A beat that fails is made up for by the next.
                let file = File::options().write(true).open(&path);
                file.and_then(|file| file.set_modified(SystemTime::now())).ok();
            }
        };
        std::thread::Builder::new().spawn(beat).writing(work)?;
        Ok(claim)
    }

    /// Says that the folder is tidy, so that other shards of the same job may join.
    pub fn mark_ready(&self) -> Result<()> {
        let path = self.path.with_extension(READY);
        File::create_new(&path).map(drop).writing(&path)
    }

    /// False once another process has taken this one for dead.
    pub fn stands(&self) -> bool {
        self.path.try_exists().unwrap_or(true)
    }

    pub fn others(&self) -> Result<Vec<Seen>> {
        let mut all = Seen::all(self.path.parent().unwrap_or(&self.path))?;
        all.retain(|seen| seen.path != self.path);
        Ok(all)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        withdraw(&self.path);
    }
}

/// Whatever cannot be removed falls silent.
fn withdraw(claim: &Path) {
    fs::remove_file(claim.with_extension(READY)).ok();
    fs::remove_file(claim).ok();
}

/// A claim as others see it.
#[derive(Debug)]
pub(super) struct Seen {
    pub purpose: Purpose,
    pub is_ready: bool,
    path: PathBuf,
    /// Its process, if that is on this machine.
    local: Option<Pid>,
}

impl Seen {
    pub fn all(work: &Path) -> Result<Vec<Self>> {
        let paths: HashSet<_> = entries(work)?.into_iter().collect();
        let see = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix(CLAIM)?.strip_suffix('.')?;
            let (machine, process, purpose) = match name.split('-').collect::<Vec<_>>()[..] {
                [machine, process, _] => (machine, process, Purpose::Read),
                [machine, process, _, job, shard] => {
                    (machine, process, Purpose::Run { job: job.into(), shard: shard.parse().ok()? })
                }
                _ => return None,
            };
            let process = process.parse().ok().filter(|_| Digest::is_short(machine))?;
            Some(Self {
                purpose,
                is_ready: paths.contains(&path.with_extension(READY)),
                path: path.clone(),
                local: (machine == *MACHINE).then_some(process),
            })
        };
        Ok(paths.iter().filter_map(see).collect())
    }

    /// Whether its process seems to be at work.
    pub fn is_live(&self) -> bool {
        !self.has_ended() && !is_abandoned(&self.path)
    }

    /// Whether its process is known to be gone, and not merely silent.
    pub fn has_ended(&self) -> bool {
        self.local.is_some_and(|process| !is_running(process))
    }

    /// Removes the claim, which tells its process if that ever wakes.
    pub fn overrule(&self) {
        withdraw(&self.path);
    }
}

/// Whether a file is gone, or has not been touched for [`SILENCE`].
pub(super) fn is_abandoned(path: &Path) -> bool {
    // Opening it makes NFS ask the server, where `stat` may answer from a cache.
    let metadata = File::open(path).and_then(|file| file.metadata());
    match metadata.or_else(|_| fs::metadata(path)).and_then(|own| own.modified()) {
        Ok(touched) => touched.elapsed().is_ok_and(|silence| silence > SILENCE),
        Err(cause) => cause.kind() == ErrorKind::NotFound,
    }
}

/// True where that cannot be known.
fn is_running(process: Pid) -> bool {
    let Ok(mut system) = System::new() else { return true };
    let both = [process, Pid::from_u32(std::process::id())];
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&both),
        true,
        ProcessRefreshKind::nothing(),
    );
    let is_active =
        system.process(process).is_some_and(|own| own.status() != ProcessStatus::Zombie);
    is_active || system.process(both[1]).is_none()
}
