//! Runs the replicas that a folder lacks, across threads, saving as it goes.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;

use super::pending::Pending;
use super::{Cell, Plan};
use crate::sample::Simulator;
use crate::simd::LANES;
use crate::store::{Folder, Lease, Measurements, Shard, Template, missing};
use crate::text::counted;
use crate::watcher::Alarm;
use crate::{Error, Result, Watcher, lock, memory};

/// The longest that a finished replica waits to be saved.
const SAVE_SECONDS: u64 = 30;

/// How a run ended, if it was neither interrupted nor unable to save.
#[derive(Debug)]
pub struct Outcome {
    /// Why each cell that failed did. The others are complete.
    pub failures: Vec<String>,
    /// Keeps other sweeps out of the folder until it is dropped.
    _lease: Lease,
}

impl Plan {
    /// Computes and stores whatever `folder` lacks of `shard`, on rayon's current pool.
    pub fn run(&self, folder: &Folder, shard: Shard, watcher: &dyn Watcher) -> Result<Outcome> {
        self.check_memory()?;
        let lease = folder.lease(&self.manifest, &self.attachments, shard, watcher)?;
        let shares = self.share_of(shard);
        let lacking = self.lacking(folder, shard)?;
        let stored = total(&shares) - lacking.iter().map(|gaps| total(gaps)).sum::<u64>();
        if stored > 0 {
            let all = counted(total(&shares) as usize, "replica");
            watcher.note(&format!(
                "{stored} of {all} are already stored in {}",
                folder.root().display()
            ));
        }
        // Starting with the dearest leaves short groups to even out the threads at the end.
        let jobs: Vec<_> = self
            .dearest_first()
            .into_iter()
            .map(|at| CellWork::new(&self.cells[at], &lacking[at]))
            .collect();
        let execution = Execution::new(folder, &lease, watcher, &jobs);
        let groups = jobs.iter().flat_map(|job| job.groups().map(move |group| (job, group)));
        let ran = groups.par_bridge().try_for_each(|(job, group)| execution.run_group(job, group));
        let saved = execution.save_all();
        watcher.end();
        saved?;
        execution.fatal.into_inner().map_or(ran, Err)?;
        lease.check()?;
        let failures = jobs.iter().filter_map(|job| job.failure.get().cloned());
        Ok(Outcome {
            failures: self.manifest.failures.iter().cloned().chain(failures).collect(),
            _lease: lease,
        })
    }

    /// Records the sweep in `folder`, ready for its shards to be run from `record/sweep.toml`.
    pub fn record(&self, folder: &Folder, watcher: &dyn Watcher) -> Result<()> {
        folder.lease(&self.manifest, &self.attachments, Shard::WHOLE, watcher).map(drop)
    }

    /// Per cell, the runs of `shard`'s replicas that `folder` does not hold.
    pub(super) fn lacking(&self, folder: &Folder, shard: Shard) -> Result<Vec<Vec<Range<u64>>>> {
        let stored = folder.parts()?;
        let gaps = |(cell, share): (&Cell, _)| {
            missing(share, stored.get(&cell.record.key).into_iter().flatten())
        };
        Ok(self.cells.iter().zip(self.share_of(shard)).map(gaps).collect())
    }

    pub(super) fn check_memory(&self) -> Result<()> {
        let groups: u64 =
            self.cells.iter().map(|cell| cell.record.replicas.div_ceil(LANES as u64)).sum();
        let threads = groups.min(rayon::current_num_threads() as u64);
        self.cells.iter().try_for_each(|cell| {
            let model = &cell.instance.model;
            let rows = cell.record.budgets.len() * cell.record.metrics.len();
            let running = 40 * model.transitions().entries() as u64 + threads * cell.needs.bytes;
            let fitting = 40 * cell.record.replicas * rows as u64;
            memory::require(running.max(fitting), &cell.record.id)
        })
    }
}

pub(super) fn total(runs: &[Range<u64>]) -> u64 {
    runs.iter().map(|run| run.end - run.start).sum()
}

/// One cell's part of a run.
struct CellWork<'a> {
    cell: &'a Cell,
    gaps: &'a [Range<u64>],
    sweep_cost: f64,
    /// Built for the first group, and dropped after the last.
    simulator: Mutex<Option<Arc<Simulator>>>,
    pending: Mutex<Pending>,
    failure: OnceLock<String>,
}

impl<'a> CellWork<'a> {
    fn new(cell: &'a Cell, gaps: &'a [Range<u64>]) -> Self {
        Self {
            cell,
            gaps,
            sweep_cost: cell.sweep_cost(),
            simulator: Mutex::default(),
            pending: Mutex::new(Pending::new(total(gaps))),
            failure: OnceLock::new(),
        }
    }

    /// The replicas in groups of eight. Where lanes do not advance in step, a few replicas go in
    /// smaller groups, so that every thread has some.
    fn groups(&self) -> impl Iterator<Item = Range<u64>> + Send {
        let even = total(self.gaps).div_ceil(4 * rayon::current_num_threads() as u64);
        let size =
            if self.cell.needs.is_in_step { LANES as u64 } else { even.clamp(1, LANES as u64) };
        self.gaps.iter().flat_map(move |gap| {
            gap.clone().step_by(size as usize).map(move |first| first..gap.end.min(first + size))
        })
    }
}

struct Execution<'a> {
    folder: &'a Folder,
    lease: &'a Lease,
    watcher: &'a dyn Watcher,
    jobs: &'a [CellWork<'a>],
    saving: Alarm,
    /// A failure to save, which stops every thread.
    fatal: OnceLock<Error>,
}

impl<'a> Execution<'a> {
    fn new(
        folder: &'a Folder,
        lease: &'a Lease,
        watcher: &'a dyn Watcher,
        jobs: &'a [CellWork<'a>],
    ) -> Self {
        let cost = |job: &CellWork| job.cell.replica_cost() * total(job.gaps) as f64;
        watcher.begin(jobs.iter().map(cost).sum::<f64>() as u64);
        Self {
            folder,
            lease,
            watcher,
            jobs,
            saving: Alarm::every(SAVE_SECONDS),
            fatal: OnceLock::new(),
        }
    }

    fn run_group(&self, job: &CellWork, group: Range<u64>) -> Result<()> {
        let per_estimate = job.sweep_cost * (group.end - group.start) as f64;
        let progress = |estimates: u64| {
            self.watcher.advance((estimates as f64 * per_estimate) as u64);
            self.attend()
        };
        if job.failure.get().is_some() {
            return progress(job.cell.work());
        }
        let simulator = lock(&job.simulator)
            .get_or_insert_with(|| Arc::new(Simulator::new(&job.cell.instance.model)))
            .clone();
        match job.cell.measure(&simulator, group, &progress) {
            Ok(measurements) => self.accept(job, measurements),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(error) => {
                let failure = error.within(&job.cell.record.id).to_string();
                if job.failure.set(failure.clone()).is_ok() {
                    self.watcher.note(&format!("giving up on {failure}"));
                }
                *lock(&job.simulator) = None;
                Ok(())
            }
        }
    }

    /// Saves if that is due, and says whether to go on. Running replicas call it, so a finished
    /// one never waits for a long one.
    fn attend(&self) -> Result<()> {
        if self.saving.is_due() {
            // A failure is kept in `fatal`, and is no fault of the cell that happened to call.
            self.save_all().ok();
        }
        if self.watcher.should_stop() || self.fatal.get().is_some() {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    fn accept(&self, job: &CellWork, measurements: Measurements) -> Result<()> {
        let mut pending = lock(&job.pending);
        pending.add(measurements);
        if pending.is_complete() {
            *lock(&job.simulator) = None;
        }
        let ready =
            if pending.is_complete() || pending.is_full() { pending.take() } else { Vec::new() };
        drop(pending);
        self.save(job.cell, ready)
    }

    fn save_all(&self) -> Result<()> {
        self.jobs.iter().try_for_each(|job| {
            let ready = lock(&job.pending).take();
            self.save(job.cell, ready)
        })
    }

    fn save(&self, cell: &Cell, runs: Vec<Measurements>) -> Result<()> {
        let save = |run| {
            let template = Template::new(&cell.record, |budget| cell.parameters(budget))?;
            self.folder.save(self.lease, &cell.record.key, &template, run)
        };
        runs.into_iter().try_for_each(save).inspect_err(|error| drop(self.fatal.set(error.clone())))
    }
}
