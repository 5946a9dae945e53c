//! A learner's run with exact values of σ. Its error is the transient and nothing else.

use super::{Instance, Judge, Truth};
use crate::learn::{Account, Estimate, Learner, Metric, Observer, Run, Task};
use crate::sets::Ball;
use crate::simd::{Cpu, Lanes};
use crate::stats::Transient;
use crate::{Error, Result};

/// Transitions visited: what any run may take, and about a second's worth, which none may pass.
const FREE_WORK: u64 = 1 << 23;
const MOST_WORK: u64 = 1 << 28;
/// The run stops once the square of each transient is below this share of the noise.
const NEGLIGIBLE: f64 = 1e-3;
/// An error that is small before this many iterations may be so by luck.
const LEAST_ITERATIONS: u64 = 16;

/// Everything that such a run needs.
#[derive(Clone, Copy)]
pub struct Rehearsal<'a> {
    pub instance: &'a Instance,
    pub truth: &'a Truth,
    pub learner: &'a dyn Learner,
    /// Its `iterations` is the least horizon wanted.
    pub task: Task<'a>,
    pub cpu: Cpu,
}

impl Rehearsal<'_> {
    /// The transient of each metric, which comes with its rough T E[error²] under noise. A run that
    /// fails gives as much as it found: the replicas will report the failure.
    pub fn transients(&self, metrics: &[(Metric, f64)]) -> Vec<Transient> {
        let judge = Judge::new(self.instance, self.truth, 1, &|_| Ok(()));
        let checkpoints = self.checkpoints();
        let mut recorder = Recorder {
            judge,
            ball: &*self.instance.set.ball,
            metrics,
            checkpoints: checkpoints.iter(),
            transients: vec![Transient::default(); metrics.len()],
        };
        let problem = self.instance.problem();
        let per_run = if self.learner.is_anytime() { checkpoints.len() } else { 1 };
        let learn = |own: &[u64]| {
            let task = Task { iterations: own[own.len() - 1], ..self.task };
            self.learner.learn(&mut Run::without_noise(task, problem, self.cpu, own, &mut recorder))
        };
        checkpoints.chunks(per_run).try_for_each(learn).ok();
        recorder.transients
    }

    /// Powers of two, as far as the work allows.
    fn checkpoints(&self) -> Vec<u64> {
        let model = &self.instance.model;
        let per_sweep = (model.transitions().entries() + 2 * model.layout().rows()) as u64;
        let is_allowed = |&iterations: &u64| {
            let sweeps = self.learner.estimates(iterations).max(iterations);
            let most = if iterations <= self.task.iterations { MOST_WORK } else { FREE_WORK };
            iterations == 1 || sweeps.saturating_mul(per_sweep) <= most
        };
        (0..).map(|power| 1 << power).take_while(is_allowed).collect()
    }
}

struct Recorder<'a> {
    judge: Judge<'a>,
    ball: &'a dyn Ball,
    metrics: &'a [(Metric, f64)],
    checkpoints: std::slice::Iter<'a, u64>,
    transients: Vec<Transient>,
}

impl Observer for Recorder<'_> {
    fn progress(&mut self, _: u64) -> Result<()> {
        Ok(())
    }

    fn checkpoint(&mut self, estimate: Estimate, _: &Account) -> Result<()> {
        let iterations = *self.checkpoints.next().ok_or(Error::Interrupted)?;
        let mut has_faded = iterations >= LEAST_ITERATIONS;
        for (transient, &(metric, noise)) in self.transients.iter_mut().zip(self.metrics) {
            let error = self.judge.errors(metric, estimate)?[0];
            if !error.is_finite() {
                return Err(Error::Interrupted);
            }
            transient.0.push(error);
            has_faded &= error * error <= NEGLIGIBLE * noise / iterations as f64;
        }
        if has_faded { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()> {
        self.judge.exact_q(self.ball, policy, q)
    }
}
