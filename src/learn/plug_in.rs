//! The model-based rival: count transitions, and solve the empirical model exactly.

use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, Solutions};
use crate::Result;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "plug-in",
    keys: &[],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(PlugIn)),
};

/// An iteration is one more sample of every row.
#[derive(Debug)]
struct PlugIn;

impl Learner for PlugIn {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let mut solved = Solutions::new(run);
        for &samples in run.checkpoints() {
            run.solve_empirical(samples, run.task.objective, &mut solved)?;
            run.checkpoint(
                samples,
                Estimate::OptimumAndGain { q: &solved.q, gains: &[solved.gain] },
            )?;
        }
        Ok(())
    }

    fn convergence(&self) -> Convergence {
        Convergence::Efficient
    }

    fn is_model_based(&self) -> bool {
        true
    }
}
