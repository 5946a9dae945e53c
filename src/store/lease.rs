//! Who may write to a folder.
//!
//! Processes share a folder only as different shards of one sweep split one way, so that their
//! rows cannot overlap. Any other process waits. The locks die with their process.

use std::fmt::{self, Display};
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use super::folder::{MANIFEST, WORK};
use super::part::entries;
use super::{Attachment, CellRecord, Folder, Manifest};
use crate::digest::Digest;
use crate::error::FileContext;
use crate::{Error, Result, Watcher};

/// Shared by everyone at work in the folder, and held alone while it is tidied.
const RUNNING: &str = "running.lock";

/// One of `count` parts of a sweep, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole sweep.
    pub const WHOLE: Self = Self { index: 0, count: 1 };
    /// The most shards that a sweep may be split into.
    pub const MOST: usize = 100_000;

    /// Which part.
    pub fn index(self) -> usize {
        self.index
    }

    /// Of how many.
    pub fn count(self) -> usize {
        self.count
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if index < count && count <= Self::MOST => {
                Ok(Self { index, count })
            }
            _ => Err(format!("write I/N, with I from 0 to N − 1 and N at most {}", Self::MOST)),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The right to add one shard's rows to a folder, until it is dropped.
#[derive(Debug)]
pub struct Lease {
    _locks: [File; 2],
}

impl Folder {
    /// Keeps another sweep from taking the folder over until the result is dropped. A folder that
    /// nobody has run in, or that cannot be locked, is simply read.
    pub fn hold(&self) -> Option<File> {
        let running = File::open(self.root().join(WORK).join(RUNNING)).ok()?;
        running.lock_shared().ok().map(|()| running)
    }

    /// Waits for the right to run `shard` of a sweep here. The first process to arrive also brings
    /// the folder in line with the sweep.
    pub fn lease(
        &self,
        manifest: &Manifest,
        attachments: &[Attachment],
        shard: Shard,
        watcher: &dyn Watcher,
    ) -> Result<Lease> {
        self.check_free(MANIFEST)?;
        let work = self.root().join(WORK);
        fs::create_dir_all(&work).writing(self.root())?;
        // Shards may be started from differently worded copies of one sweep.
        let add = |all: Digest, cell: &CellRecord| all.with(&cell.key).with_words([cell.replicas]);
        let cells = manifest.cells.iter().fold(Digest::default(), add);
        let job = format!("{} {}", cells.short(), shard.count);
        for attempt in 0.. {
            let tidy = || self.tidy(manifest, attachments, watcher);
            if let Some(lease) = try_lease(&work, &job, shard, tidy)? {
                return Ok(lease);
            }
            if watcher.should_stop() {
                break;
            }
            if attempt == 10 {
                watcher.note(&format!("waiting for another run in {}", self.root().display()));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Err(Error::Interrupted)
    }
}

fn try_lease(
    work: &Path,
    job: &str,
    shard: Shard,
    tidy: impl FnOnce() -> Result<()>,
) -> Result<Option<Lease>> {
    let open = |name: &str| {
        File::options().read(true).append(true).create(true).open(work.join(name)).writing(work)
    };
    let is_won = |attempt: std::result::Result<(), TryLockError>| match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(Error::Failure(format!(
            "cannot lock {}: {cause}; choose an --out on a file system that has locks",
            work.display()
        ))),
    };
    // One arrival at a time passes the gate, so nobody slips in while `running` changes hands.
    let (gate, running) = (open("gate.lock")?, open(RUNNING)?);
    if !is_won(gate.try_lock())? {
        return Ok(None);
    }
    let current = work.join("job");
    if is_won(running.try_lock())? {
        for draft in entries(work)?.iter().filter(|path| path.extension().is_none()) {
            fs::remove_file(draft).writing(draft)?;
        }
        tidy()?;
        fs::write(&current, job).writing(&current)?;
        running.unlock().writing(work)?;
    } else if fs::read_to_string(&current).unwrap_or_default() != job {
        return Ok(None);
    }
    let own = open(&format!("shard-{}.lock", shard.index))?;
    let is_free = is_won(own.try_lock())? && is_won(running.try_lock_shared())?;
    Ok(is_free.then_some(Lease { _locks: [running, own] }))
}
