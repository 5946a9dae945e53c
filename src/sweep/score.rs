//! Runs a group of replicas, and collects its errors, checkpoint by checkpoint.

use std::ops::Range;

use super::Cell;
use crate::learn::{Account, Estimate, Observer, Run};
use crate::sample::{Seeds, Simulator, Source};
use crate::simd::Lanes;
use crate::store::Measurements;
use crate::theory::{Judge, Progress};
use crate::{Error, Result};

impl Cell {
    /// Runs up to eight consecutive replicas and scores them at every checkpoint.
    pub(super) fn measure(
        &self,
        simulator: &Simulator,
        replicas: Range<u64>,
        progress: Progress,
    ) -> Result<Measurements> {
        let mut scorer = Scorer::new(self, replicas.clone(), progress);
        for checkpoints in self.runs() {
            self.run(simulator, replicas.clone(), checkpoints, &mut scorer)?;
        }
        scorer.finish()
    }

    /// One run of up to eight consecutive replicas, as long as the last of `checkpoints`.
    pub(super) fn run(
        &self,
        simulator: &Simulator,
        replicas: Range<u64>,
        checkpoints: &[u64],
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let iterations = checkpoints[checkpoints.len() - 1];
        let key = self.seed_key(iterations);
        let seeds = Seeds { key, first_replica: replicas.start, replicas: replicas.count() };
        let sampling =
            self.method.sampling(Source::Table(simulator), self.ball(), iterations, self.cpu);
        self.method.learner.learn(&mut Run::new(
            self.task(iterations),
            sampling,
            seeds,
            checkpoints,
            observer,
        ))
    }
}

/// Scores a group of replicas.
pub(super) struct Scorer<'a> {
    cell: &'a Cell,
    judge: Judge<'a>,
    /// Laid out whole from the start, and filled checkpoint by checkpoint.
    measurements: Measurements,
    checkpoints_done: usize,
}

impl<'a> Scorer<'a> {
    pub fn new(cell: &'a Cell, replicas: Range<u64>, progress: Progress<'a>) -> Self {
        let lanes = replicas.clone().count();
        let rows = lanes * cell.record.budgets.len() * cell.record.metrics.len();
        let measurements = Measurements {
            replicas,
            samples: vec![0; rows],
            errors: vec![0.0; rows],
            unsolved: vec![false; rows],
        };
        let judge = Judge::new(&cell.instance, &cell.truth, lanes, progress);
        Self { cell, judge, measurements, checkpoints_done: 0 }
    }

    pub fn finish(self) -> Result<Measurements> {
        match self.cell.record.budgets.get(self.checkpoints_done) {
            None => Ok(self.measurements),
            Some(skipped) => {
                Err(Error::Failure(format!("the learner skipped the checkpoint at {skipped}")))
            }
        }
    }
}

impl Observer for Scorer<'_> {
    fn progress(&mut self, estimates: u64) -> Result<()> {
        (self.judge.progress)(estimates)
    }

    fn checkpoint(&mut self, estimate: Estimate, account: &Account) -> Result<()> {
        let metrics = &self.cell.record.metrics;
        let checkpoints = self.cell.record.budgets.len();
        for (at, &metric) in metrics.iter().enumerate() {
            let errors = self.judge.errors(metric, estimate)?;
            for lane in 0..self.judge.lanes {
                let row = (lane * checkpoints + self.checkpoints_done) * metrics.len() + at;
                self.measurements.samples[row] = account.samples(metric)[lane] as i64;
                self.measurements.unsolved[row] = account.is_unsolved[lane];
                self.measurements.errors[row] = errors[lane];
            }
        }
        self.checkpoints_done += 1;
        Ok(())
    }

    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()> {
        self.judge.exact_q(self.cell.method.ball(&*self.cell.instance.set.ball), policy, q)
    }
}
