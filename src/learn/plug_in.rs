//! The model-based rival: count transitions, and solve the empirical model exactly.

use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run};
use crate::Result;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "plug-in",
    keys: &[],
    metrics: &[Metric::QError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(PlugIn)),
};

/// An iteration is one more sample of every row.
#[derive(Debug)]
struct PlugIn;

impl Learner for PlugIn {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let mut q = run.per_row();
        for &samples in run.checkpoints() {
            run.solve_empirical(samples, &mut q)?;
            run.checkpoint(samples, Estimate::Optimum(&q))?;
        }
        Ok(())
    }

    fn convergence(&self) -> Convergence {
        Convergence::FixedPoint
    }

    fn is_model_based(&self) -> bool {
        true
    }
}
