//! What a run would take, without running it.

use std::cell::Cell as Counter;
use std::time::{Duration, Instant};

use super::execute::total;
use super::{Cell, Plan};
use crate::sample::Simulator;
use crate::simd::LANES;
use crate::store::{Folder, Shard};
use crate::{Error, Result};

/// How long all cells together are timed for, unless that leaves one less than [`SHORTEST_TRIAL`].
const TRIALS: Duration = Duration::from_millis(500);
const SHORTEST_TRIAL: Duration = Duration::from_millis(2);
/// An error takes eight bytes, a sample count about two, and the rest compress to almost nothing.
const BYTES_PER_ROW: u64 = 11;
const BYTES_PER_FILE: u64 = 9000;

/// The work left in one cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Forecast {
    /// The replicas that are not yet stored.
    pub replicas: u64,
    /// Their time on one core of this machine.
    pub seconds: f64,
    /// The transitions that they will be charged.
    pub samples: f64,
    /// The size of their rows on disk.
    pub bytes: u64,
}

impl Plan {
    /// Per cell, the work that `folder` lacks of `shard`. Nothing is written.
    pub fn forecast(&self, folder: &Folder, shard: Shard) -> Result<Vec<Forecast>> {
        self.check_memory()?;
        let trial = (TRIALS / self.cells.len() as u32).max(SHORTEST_TRIAL);
        let forecast = |(cell, gaps): (&Cell, Vec<_>)| {
            let replicas = total(&gaps);
            if replicas == 0 {
                return Ok(Forecast::default());
            }
            let rows = (cell.record.budgets.len() * cell.record.metrics.len()) as u64;
            let lanes = replicas.min(LANES as u64);
            Ok(Forecast {
                replicas,
                seconds: time_group(cell, lanes, trial)? * replicas.div_ceil(lanes) as f64,
                samples: cell.expected_samples() * replicas as f64,
                bytes: BYTES_PER_FILE + BYTES_PER_ROW * rows * replicas,
            })
        };
        self.cells.iter().zip(self.lacking(folder, shard)?).map(forecast).collect()
    }
}

/// The seconds that a group of replicas takes, from the start of its longest run.
fn time_group(cell: &Cell, lanes: u64, trial: Duration) -> Result<f64> {
    let simulator = Simulator::new(&cell.instance.model);
    let done = Counter::new(0);
    let start = Instant::now();
    let progress = |estimates| {
        done.set(done.get() + estimates);
        if start.elapsed() < trial || done.get() == 0 { Ok(()) } else { Err(Error::Interrupted) }
    };
    let mut scorer = super::score::Scorer::new(cell, 0..lanes, &progress);
    match cell.run(&simulator, 0..lanes, &[cell.method.iterations], &mut scorer) {
        Ok(()) | Err(Error::Interrupted) => {}
        Err(error) => return Err(error.within(&cell.record.id)),
    }
    let runs_or_estimates =
        if done.get() == 0 { cell.record.budgets.len() as u64 } else { cell.work() };
    Ok(start.elapsed().as_secs_f64() * runs_or_estimates as f64 / done.get().max(1) as f64)
}

impl Cell {
    /// The progress, in sweeps, that one replica will report.
    pub(super) fn work(&self) -> u64 {
        self.runs().map(|checkpoints| self.method.work(checkpoints)).sum()
    }

    /// The transitions that one replica is expected to be charged.
    pub fn expected_samples(&self) -> f64 {
        let per_row = |&budget: &u64| {
            let per_estimate = self.method.rule(self.ball(), budget).mean_samples();
            self.method.estimates(budget) as f64 * per_estimate
        };
        self.runs().filter_map(<[u64]>::last).map(per_row).sum::<f64>()
            * self.instance.model.layout().rows() as f64
    }
}
