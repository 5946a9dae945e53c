//! Reduction to a discounted problem: Algorithm 2 of Chen, Wang and Si (arXiv:2505.10007).
//!
//! ```text
//! draw n samples of every row
//! γ ← 1 − 1/√n
//! V ← the robust optimal values of the empirical model at discount γ
//! return V's greedy policy, and V / √n as the gain
//! ```

use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, Solutions};
use crate::Result;
use crate::model::Objective;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "reduction",
    keys: &[],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(Reduction)),
};

/// Stands in for the discount 0 that one sample would have.
const LEAST_DISCOUNT: f64 = 1e-9;

/// An iteration is one more sample of every row.
#[derive(Debug)]
struct Reduction;

impl Learner for Reduction {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let mut solved = Solutions::new(run);
        for &samples in run.checkpoints() {
            let discount = (1.0 - 1.0 / (samples as f64).sqrt()).max(LEAST_DISCOUNT);
            run.solve_empirical(samples, Objective::Discounted(discount), &mut solved)?;
            let gains: Vec<_> = solved.v.iter().map(|&value| (1.0 - discount) * value).collect();
            run.checkpoint(samples, Estimate::OptimumAndGain { q: &solved.q, gains: &gains })?;
        }
        Ok(())
    }

    fn takes_discount(&self) -> bool {
        false
    }

    fn convergence(&self) -> Convergence {
        Convergence::BiasLikeNoise
    }

    fn is_model_based(&self) -> bool {
        true
    }
}
