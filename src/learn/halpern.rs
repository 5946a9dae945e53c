//! Halpern's iteration with recursive sampling, after Lee, Bravo and Cominetti (arXiv:2502.04477).
//!
//! ```text
//! T₀ ← r,  V₀ ← 0
//! for k = 1, …, n:
//!     Q_k ← k / (k + 2) T_(k−1),  V_k ← max_a Q_k
//!     T_k ← T_(k−1) + the mean of ⌈n² / k⌉ estimates of σ(V_k) − σ(V_(k−1)), each from shared samples
//! return Q_n, and max_a T_n − V_n as the gain
//! ```

use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, best_per_state};
use crate::Result;
use crate::sample::splat;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "halpern",
    keys: &[],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(Halpern)),
};

/// Its iterations are n², the size of the first batch.
#[derive(Debug)]
struct Halpern;

/// Each step k with its batch.
fn batches(iterations: u64) -> impl Iterator<Item = (u64, u64)> {
    (1..=(iterations - 1).isqrt() + 1).map(move |k| (k, iterations.div_ceil(k)))
}

impl Learner for Halpern {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let layout = run.task.layout;
        let mut backup = splat(run.task.rewards);
        let mut q = run.per_row();
        let mut v = run.per_state();
        for (k, batch) in batches(run.task.iterations) {
            q.iter_mut().zip(&backup).for_each(|(q, &own)| *q = k as f64 / (k + 2) as f64 * own);
            v = best_per_state(layout, &q);
            // T₀ has no σ in it, not even of rewards that depend on the next state.
            let change =
                if k == 1 { run.average(&v, batch)? } else { run.average_change(&v, batch)? };
            backup.iter_mut().zip(change).for_each(|(backup, change)| *backup += change);
            run.set_baseline(&v);
        }
        let gains: Vec<_> =
            best_per_state(layout, &backup).into_iter().zip(v).map(|(a, b)| a - b).collect();
        run.checkpoint(run.task.iterations, Estimate::OptimumAndGain { q: &q, gains: &gains })
    }

    fn convergence(&self) -> Convergence {
        Convergence::BiasLikeNoise
    }

    fn is_anytime(&self) -> bool {
        false
    }

    fn estimates(&self, iterations: u64) -> u64 {
        batches(iterations).map(|(_, batch)| batch).sum()
    }

    fn log_factor(&self, iterations: u64) -> f64 {
        self.estimates(iterations) as f64 / iterations as f64
    }
}
