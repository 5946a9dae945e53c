//! Where σ bends as a function of the row, which is what makes sampling bias it.
//!
//! Take a row's moves steepest first, and let C_k be the mean cost of making the first k in full.
//! Nature's loss is Σ (rate_k − rate_(k+1)) min(C_k, budget): linear in the row, except for a
//! corner wherever some C_k crosses the budget.

use super::{Knapsack, Move};
use crate::model::Row;

/// One term of that sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Corner {
    /// The rate of the last move made.
    pub rate: f64,
    /// How much steeper that is than the next.
    pub bend: f64,
    /// What nature may spend.
    pub budget: f64,
    /// The mean of the cost of these moves, over one sample from the row.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
    /// That cost's one value other than 0, if it has only one. Its mean over many samples is then
    /// a scaled binomial.
    pub only_cost: Option<f64>,
}

/// With this many samples on either side of it, a binomial count is as good as Gaussian.
const GAUSSIAN_COUNT: f64 = 1e4;

impl Corner {
    /// Whether sampling the row can cross it and σ then bends.
    pub fn is_felt(&self) -> bool {
        self.variance > 0.0 && self.bend > 0.0
    }

    /// What it adds to the mean of σ around the empirical row of `size` samples, if each sample
    /// costs 0 or `cost`.
    pub fn binomial_bias(&self, cost: f64, size: u64) -> f64 {
        self.bend * cost * mean_overshoot(size, self.mean / cost, self.budget / cost)
    }

    /// The same for any costs, from the binomial with their mean and variance.
    pub fn bias(&self, size: u64) -> f64 {
        let cost = self.mean + self.variance / self.mean;
        if size as f64 * self.variance < GAUSSIAN_COUNT * cost * cost {
            return self.binomial_bias(cost, size);
        }
        // E (X − z)⁺ for a standard Gaussian X.
        let deviation = (self.variance / size as f64).sqrt();
        let z = (self.mean - self.budget).abs() / deviation;
        let density = libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt();
        self.bend * deviation * (density - z * libm::erfc(z / std::f64::consts::SQRT_2) / 2.0)
    }
}

/// How far a row lies from a kink: a corner at which the budget runs out exactly as a move ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    /// In standard deviations of one sample; n samples make it √n times as many. Infinite if σ is
    /// linear in the row.
    pub deviations: f64,
}

impl Margin {
    /// The distance to the nearest of a row's `corners`.
    pub(crate) fn of(corners: &[Corner]) -> Self {
        let is_real = |own: &&Corner| own.variance > 0.0 && own.bend > 1e-9 * corners[0].rate;
        let distance = |own: &Corner| (own.mean - own.budget).abs() / own.variance.sqrt();
        Self {
            deviations: corners.iter().filter(is_real).map(distance).fold(f64::INFINITY, f64::min),
        }
    }

    /// Whether the row lies on the kink, up to rounding.
    pub fn is_kink(self) -> bool {
        self.deviations < 1e-9
    }
}

impl Knapsack {
    /// The corners of σ around `row`, steepest first.
    pub fn corners(&self, row: Row) -> Vec<Corner> {
        let steps: Vec<_> = self.steepest_first(row).collect();
        let mut cost_of = vec![0.0; row.next.len()];
        let mut mean = 0.0;
        let mut square = 0.0;
        let mut only_cost = steps.first().map(|(step, ..)| step.cost);
        let corner = |(at, &(step, p)): (usize, &(Move, f64))| {
            let slot = step.from as usize;
            mean += p * step.cost;
            square += p * step.cost * (2.0 * cost_of[slot] + step.cost);
            only_cost = only_cost.filter(|&cost| cost == step.cost && cost_of[slot] == 0.0);
            cost_of[slot] += step.cost;
            let bend = step.rate - steps.get(at + 1).map_or(0.0, |(next, ..)| next.rate);
            let variance =
                Some(square - mean * mean).filter(|&own| own > 1e-12 * square).unwrap_or(0.0);
            Corner { rate: step.rate, bend, budget: self.budget, mean, variance, only_cost }
        };
        steps.iter().enumerate().map(corner).collect()
    }
}

/// How far, on average, the share of successes in `n` trials of chance `p` lies beyond `edge`, on
/// the side away from `p`.
fn mean_overshoot(n: u64, p: f64, edge: f64) -> f64 {
    let n = n as f64;
    let (p, edge) = if p <= edge { (p, edge) } else { (1.0 - p, 1.0 - edge) };
    let mut hits = (n * edge).floor() + 1.0;
    if hits > n {
        return 0.0;
    }
    let ways = libm::lgamma(n + 1.0) - libm::lgamma(hits + 1.0) - libm::lgamma(n - hits + 1.0);
    let mut chance = libm::exp(ways + hits * libm::log(p) + (n - hits) * libm::log1p(-p));
    let mut total = 0.0;
    // Past the mean the chances fall ever faster, so the sum ends within a few deviations.
    while chance > 1e-17 * total && hits <= n {
        total += chance * (hits / n - edge);
        chance *= (n - hits) / (hits + 1.0) * p / (1.0 - p);
        hits += 1.0;
    }
    total
}
