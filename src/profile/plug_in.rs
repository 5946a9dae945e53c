//! The plug-in estimate: σ around the empirical row of n samples.
//!
//! It is the plain minibatch, and at n = 2^(max_level + 1) it has MLMC's mean. It is worked out
//! here by the exact solver's knapsack, so it is also an independent check on the estimators.

use crate::digest::Digest;
use crate::exact::Problem;
use crate::sample::{Counts, EmpiricalRow, Moments, Sampling, Seeds, Tallier};
use crate::sets::{Adversary, Corner, Support};

/// One row's plug-in estimates.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PlugIn {
    /// The estimate less the exact σ.
    pub error: Moments,
    /// The estimate less σ's tangent at the true row. The tangent is unbiased, so this has the
    /// same mean; but it is 0 unless the samples cross a corner, so it has far less noise.
    pub above_tangent: Moments,
}

impl PlugIn {
    pub fn merge(self, other: Self) -> Self {
        Self {
            error: self.error.merge(other.error),
            above_tangent: self.above_tangent.merge(other.above_tangent),
        }
    }
}

/// Per row, twice `pairs` plug-in estimates from `size` samples each.
pub(super) fn sample(
    problem: Problem,
    sampling: Sampling,
    v: &[f64],
    size: u64,
    key: Digest,
    pairs: u64,
) -> Vec<PlugIn> {
    let nature = Adversary::new(problem.ball, v);
    let mut tallier = Tallier::new(sampling.source, sampling.cpu);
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
        let mut found = PlugIn::default();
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

/// The plug-in's bias in closed form, if every corner's cost is a scaled binomial. It always is
/// for total variation.
pub(super) fn exact_bias(corners: &[Corner], size: u64) -> Option<f64> {
    let bent = corners.iter().filter(|corner| corner.is_felt());
    let biases = bent.map(|corner| Some(corner.binomial_bias(corner.only_cost?, size)));
    biases.sum::<Option<f64>>().map(|bias| bias + 0.0)
}
