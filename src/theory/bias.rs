//! The bias of σ around the empirical row of n samples: the plug-in estimate.
//!
//! It is the plain minibatch, and at n = 2^(max_level + 1) it has MLMC's mean. It is worked out
//! here by the exact solver's worst cases, so it is also an independent check on the estimators.

use crate::digest::Digest;
use crate::exact::Problem;
use crate::sample::{Counts, EmpiricalRow, Moments, Seeds, Simulator, Source, Tallier};
use crate::sets::{Adversary, Corner, Support};
use crate::simd::Cpu;

/// The work that a rough bias may take: a few hundredths of a second.
const SAMPLED_TRANSITIONS: usize = 1 << 16;

/// One row's plug-in estimates.
#[derive(Clone, Copy, Debug, Default)]
pub struct BatchErrors {
    /// The estimate less the exact σ.
    pub error: Moments,
    /// The estimate less σ's tangent at the true row. The tangent is unbiased, so this has the
    /// same mean; but it is of second order in the samples' errors, so it has far less noise.
    pub above_tangent: Moments,
}

impl BatchErrors {
    pub fn merge(self, other: Self) -> Self {
        Self {
            error: self.error.merge(other.error),
            above_tangent: self.above_tangent.merge(other.above_tangent),
        }
    }
}

/// Per row, twice `pairs` plug-in estimates from `size` samples each.
pub fn sample_batches(
    problem: Problem,
    simulator: &Simulator,
    cpu: Cpu,
    v: &[f64],
    size: u64,
    key: Digest,
    pairs: u64,
) -> Vec<BatchErrors> {
    let nature = Adversary::new(problem.ball, v);
    let mut tallier = Tallier::new(Source::Table(simulator), cpu);
    let mut stream = Seeds { key, first_replica: 0, replicas: 1 }.alone(0);
    let mut tally = Vec::new();
    let mut empirical = EmpiricalRow::default();
    let mut tangent = vec![0.0; v.len()];
    let measure = |(row, support): (usize, Support)| {
        support
            .row
            .entries()
            .zip(support.tangent())
            .for_each(|((next, _), own)| tangent[next] = own);
        let exact = support.value();
        let mut found = BatchErrors::default();
        for _ in 0..pairs {
            tally.clear();
            tally.extend(tallier.draw(row, size, &mut stream));
            for half in [Counts::odd, Counts::even] {
                let centre = empirical.of(&tally, |counts| half(counts).into());
                let estimate = support.centred_on(centre).value();
                found.error.add(estimate - exact);
                found.above_tangent.add(estimate - centre.mean_above(&tangent, 0.0));
            }
        }
        found
    };
    nature.rows(problem.model).enumerate().map(measure).collect()
}

/// The bias in closed form, if σ is a knapsack and every corner's cost is a scaled binomial. It always
/// is for total variation over all states.
pub fn exact_bias(problem: Problem, corners: &[Corner], size: u64) -> Option<f64> {
    let bent = corners.iter().filter(|corner| corner.is_felt());
    let biases = bent.map(|corner| Some(corner.binomial_bias(corner.only_cost?, size)));
    let is_explained = problem.ball.is_point() || problem.ball.structure().is_polyhedral();
    biases.sum::<Option<f64>>().filter(|_| is_explained).map(|bias| bias + 0.0)
}

/// Roughly each row's bias: from σ's corners where those are all that bends it, or else sampled.
pub fn rough_biases(problem: Problem, v: &[f64], size: u64, cpu: Cpu) -> Vec<f64> {
    if problem.ball.is_point() || problem.ball.structure().is_polyhedral() {
        let of_row = |support: Support| -> f64 {
            support.corners().iter().filter(|own| own.is_felt()).map(|own| own.bias(size)).sum()
        };
        return Adversary::new(problem.ball, v).rows(problem.model).map(of_row).collect();
    }
    let pairs = (SAMPLED_TRANSITIONS / problem.model.transitions().entries()).clamp(4, 2048);
    let simulator = Simulator::new(problem.model);
    let rows = sample_batches(problem, &simulator, cpu, v, size, Digest::default(), pairs as u64);
    rows.iter().map(|own| own.above_tangent.mean()).collect()
}
