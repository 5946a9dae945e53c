//! Algorithm 1: robust Q-learning.

use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, Task};
use crate::Result;
use crate::simd::Lanes;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "q-learning",
    keys: &["step"],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(QLearning)),
};

#[derive(Debug)]
pub(super) struct QLearning;

impl Learner for QLearning {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let task = run.task;
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        run.cpu.run(
            #[inline(always)]
            || {
                for t in 0..task.iterations {
                    run.estimate(&table.v, &mut sigma)?;
                    table.update(&task, task.step.at(t), &sigma);
                    run.checkpoint(t + 1, table.estimate())?;
                }
                Ok(())
            },
        )
    }

    fn meets_theorem(&self, _: u64) -> Option<bool> {
        Some(true)
    }

    fn convergence(&self) -> Convergence {
        Convergence::LastIterate
    }
}

/// Q, anchored as the objective asks, and its greatest entry in each state.
#[derive(Clone, Debug)]
pub struct Table {
    /// Per row.
    pub q: Vec<Lanes>,
    /// Per state.
    pub v: Vec<Lanes>,
    /// What anchoring takes away in a step of 1. It is relative value iteration's estimate of g.
    pub gain: Lanes,
    anchor: Option<usize>,
}

impl Table {
    /// All zeros.
    pub fn new(run: &Run) -> Self {
        Self {
            q: run.per_row(),
            v: run.per_state(),
            gain: Lanes::ZERO,
            anchor: run.task.objective.anchor_row(run.task.layout, run.task.rewards),
        }
    }

    /// Q and the gain, as a checkpoint takes them.
    #[inline(always)]
    pub fn estimate(&self) -> Estimate<'_> {
        Estimate::OptimumAndGain { q: &self.q, gains: std::slice::from_ref(&self.gain) }
    }

    /// Q ← Q + `step` (r + `sigma` − Q) on every row, less what that makes of the anchor.
    #[inline(always)]
    pub fn update(&mut self, task: &Task, step: f64, sigma: &[Lanes]) {
        let updated = |q: Lanes, reward: f64, sigma: Lanes| q + step * (reward + sigma - q);
        // `map_or` would not be inlined, and so would miss the vector instructions.
        let anchor = match self.anchor {
            Some(row) => updated(self.q[row], task.rewards[row], sigma[row]),
            None => Lanes::ZERO,
        };
        self.gain = (1.0 - step) * self.gain + anchor;
        for (value, rows) in self.v.iter_mut().zip(task.layout.by_state()) {
            let mut best = Lanes::splat(f64::NEG_INFINITY);
            for row in rows {
                self.q[row] = updated(self.q[row], task.rewards[row], sigma[row]) - anchor;
                best = best.max(self.q[row]);
            }
            *value = best;
        }
    }
}
