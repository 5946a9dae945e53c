//! Who may write to a folder.
//!
//! Processes share a folder only as different shards of one sweep split one way, so that their
//! rows cannot overlap. Any other process waits.
//!
//! Many cluster file systems have no locks, or locks that cover one node, so this uses none. A
//! process lays its [`Claim`] and only then looks at the others. Of two that arrive together, at
//! least one therefore sees the other, and tries again a little later.

use std::time::Duration;

use super::claim::{Claim, Purpose, Seen, random};
use super::folder::MANIFEST;
use super::{Attachment, CellRecord, Folder, Manifest, Shard};
use crate::digest::Digest;
use crate::{Error, Result, Watcher};

/// The right to add one shard's rows to a folder, or to read them, until it is dropped.
#[derive(Debug)]
pub struct Lease(Claim);

impl Lease {
    /// Fails if this process stood still for so long that another took it for dead.
    pub fn check(&self) -> Result<()> {
        if self.0.stands() {
            return Ok(());
        }
        Err(Error::Failure(
            "another run took the folder over while this one stood still; no rows are lost".into(),
        ))
    }
}

/// What a process may do, given who else is there.
enum Entry {
    /// Nobody else is, so it may tidy.
    Alone,
    Join,
}

impl Folder {
    /// Keeps another sweep from taking the folder over until the result is dropped. A folder that
    /// nobody has run in, or that cannot be written, is simply read.
    pub fn hold(&self, watcher: &dyn Watcher) -> Result<Option<Lease>> {
        if !self.is_own() {
            return Ok(None);
        }
        match self.enter(&Purpose::Read, watcher) {
            Err(Error::Interrupted) => Err(Error::Interrupted),
            entered => Ok(entered.ok().map(|(claim, _)| Lease(claim))),
        }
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
        self.take(MANIFEST)?;
        // Shards may be started from differently worded copies of one sweep.
        let add = |all: Digest, cell: &CellRecord| all.with(&cell.key).with_words([cell.replicas]);
        let cells = manifest.cells.iter().fold(Digest::default(), add);
        let job = cells.with_words([shard.count() as u64]).short();
        let (claim, entry) = self.enter(&Purpose::Run { job, shard: shard.index() }, watcher)?;
        if matches!(entry, Entry::Alone) {
            self.tidy(manifest, attachments, watcher)?;
        }
        claim.mark_ready()?;
        Ok(Lease(claim))
    }

    fn enter(&self, purpose: &Purpose, watcher: &dyn Watcher) -> Result<(Claim, Entry)> {
        let work = self.work();
        for attempt in 0u32.. {
            // Those who wait lay no claim, so that they are in nobody's way.
            if admit(purpose, &Seen::all(&work)?).is_some() {
                let claim = Claim::lay(&work, purpose)?;
                let others = claim.others()?;
                if let Some(entry) = admit(purpose, &others) {
                    let is_over =
                        |other: &&Seen| purpose.clashes(&other.purpose) || other.has_ended();
                    others.iter().filter(is_over).for_each(Seen::overrule);
                    return Ok((claim, entry));
                }
            }
            if watcher.should_stop() {
                break;
            }
            if attempt == 20 {
                watcher.note(&format!("waiting for another run in {}", self.root().display()));
            }
            // Ever longer pauses spare the file system when a thousand shards wait.
            let longest = 20 * u64::from(attempt + 1).min(100);
            std::thread::sleep(Duration::from_millis(random() % longest));
        }
        Err(Error::Interrupted)
    }
}

/// `None` if a process with this `purpose` must wait for some of the `others`.
fn admit(purpose: &Purpose, others: &[Seen]) -> Option<Entry> {
    let is_any = |test: &dyn Fn(&Seen) -> bool| others.iter().any(|own| test(own) && own.is_live());
    let is_tidy = || is_any(&|other| other.is_ready);
    if *purpose == Purpose::Read {
        let is_still = is_tidy() || !is_any(&|other| other.purpose != Purpose::Read);
        is_still.then_some(Entry::Join)
    } else if is_any(&|other| purpose.clashes(&other.purpose)) {
        None
    } else if is_tidy() {
        Some(Entry::Join)
    } else {
        (!is_any(&|_| true)).then_some(Entry::Alone)
    }
}
