//! Variance-reduced Q-learning, after Wainwright (arXiv:1906.04697).

use super::q_learning::Table;
use super::{Algorithm, Convergence, Learner, Metric, Run};
use crate::Result;

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "variance-reduced",
    keys: &["step"],
    metrics: &[Metric::QError, Metric::GainError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(VarianceReduced)),
};

/// One sweep in this many goes to an epoch's iterations, and the rest to its reference.
const ITERATING: u64 = 5;

/// Each epoch has four times the sweeps of the one before. It measures H̄ = H(Q̄) at its starting
/// point, then iterates on Ĥ(Q) − Ĥ(Q̄) + H̄, whose noise shrinks with Q − Q̄.
#[derive(Debug)]
struct VarianceReduced;

impl Learner for VarianceReduced {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let task = run.task;
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        let ends: Vec<_> =
            std::iter::successors(Some(task.iterations), |end| (*end > 0).then_some(end / 4))
                .collect();
        for sweeps in ends.windows(2).rev().map(|pair| pair[0] - pair[1]) {
            let reference = run.average(&table.v, sweeps - sweeps / ITERATING)?;
            run.set_baseline(&table.v);
            // At Q = Q̄ the two estimates cancel, so the first step needs no samples.
            table.update(&task, task.step.at(0), &reference);
            for t in 1..=sweeps / ITERATING {
                run.estimate_change(&table.v, &mut sigma)?;
                sigma
                    .iter_mut()
                    .zip(&reference)
                    .for_each(|(sigma, &reference)| *sigma += reference);
                table.update(&task, task.step.at(t), &sigma);
            }
        }
        run.checkpoint(task.iterations, table.estimate())
    }

    fn convergence(&self) -> Convergence {
        Convergence::FixedPoint
    }

    /// The epochs are counted back from the budget, so that every budget ends one.
    fn is_anytime(&self) -> bool {
        false
    }
}
