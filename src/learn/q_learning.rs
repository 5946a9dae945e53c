//! Algorithm 1: robust average-reward Q-learning.

use super::{Algorithm, Estimate, Learner, Metric, Run, Task};
use crate::Result;
use crate::simd::Lanes;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "q-learning",
    keys: &["step"],
    metrics: &[Metric::QError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(QLearning)),
};

/// Q ← Q + η (r + σ̂(max Q) − Q) on every row at once, less what that makes of the first row.
#[derive(Debug)]
struct QLearning;

impl Learner for QLearning {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let Task { layout, rewards, step, iterations, .. } = run.task;
        let (mut q, mut sigma, mut v) = (run.per_row(), run.per_row(), run.per_state());
        run.cpu.run(
            #[inline(always)]
            || {
                for t in 0..iterations {
                    run.estimate(&v, &mut sigma)?;
                    let step = step.at(t);
                    let updated =
                        |q: Lanes, reward: f64, sigma: Lanes| q + step * (reward + sigma - q);
                    let anchor = updated(q[0], rewards[0], sigma[0]);
                    for (value, rows) in v.iter_mut().zip(layout.by_state()) {
                        let mut best = Lanes::splat(f64::NEG_INFINITY);
                        for row in rows {
                            q[row] = updated(q[row], rewards[row], sigma[row]) - anchor;
                            best = best.max(q[row]);
                        }
                        *value = best;
                    }
                    run.checkpoint(t + 1, Estimate::Optimum(&q))?;
                }
                Ok(())
            },
        )
    }
}
