//! The plug-in estimate: σ around the empirical row of n samples.
//!
//! It is the plain minibatch, and at n = 2^(max_level + 1) it has MLMC's mean. It is worked out
//! here by the exact solver's knapsack, so it is also an independent check on the estimators.

use crate::digest::Digest;
use crate::exact::Problem;
use crate::model::Row;
use crate::sample::{Counts, Moments, Sampling, Seeds, Tallier};
use crate::sets::{Adversary, Corner};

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
    let budget = problem.ball.budget();
    let mut tallier = Tallier::new(sampling.source, sampling.cpu);
    let mut stream = Seeds { key, first_replica: 0, replicas: 1 }.alone(0);
    let mut tally = Vec::new();
    let mut next = Vec::new();
    let mut probability = Vec::new();
    let measure = |(row, nominal): (usize, Row)| {
        // The rate at which the budget runs out: its price in the knapsack's dual.
        let price = nature
            .corners(nominal)
            .iter()
            .find(|own| own.mean >= budget)
            .map_or(0.0, |own| own.rate);
        let exact = nature.support(nominal);
        let mut found = PlugIn::default();
        for _ in 0..pairs {
            tally.clear();
            tally.extend(tallier.draw(row, size, &mut stream));
            for half in [Counts::odd, Counts::even] {
                next.clear();
                probability.clear();
                for &(state, counts) in tally.iter().filter(|(_, counts)| half(*counts) > 0) {
                    next.push(state as u32);
                    probability.push(f64::from(half(counts)) / size as f64);
                }
                let empirical = Row { next: &next, probability: &probability };
                let at_price = |(state, share): (usize, f64)| {
                    share * nature.moves().support_at_price(v, state, price)
                };
                let tangent = empirical.entries().map(at_price).sum::<f64>() - price * budget;
                let estimate = nature.support(empirical);
                found.error.add(estimate - exact);
                found.above_tangent.add(estimate - tangent);
            }
        }
        found
    };
    problem.model.transitions().iter().enumerate().map(measure).collect()
}

/// The plug-in's bias in closed form, if every corner's cost is a scaled binomial. It always is
/// for total variation.
pub(super) fn exact_bias(corners: &[Corner], budget: f64, size: u64) -> Option<f64> {
    let bent = corners.iter().filter(|corner| corner.is_felt());
    let biases = bent.map(|corner| Some(corner.binomial_bias(corner.only_cost?, budget, size)));
    biases.sum::<Option<f64>>().map(|bias| bias + 0.0)
}
