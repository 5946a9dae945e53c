//! The estimator's mean and variance at fixed values.

use rayon::prelude::*;

use super::{Levels, Rule, Sampling, Seeds};
use crate::digest::Digest;
use crate::simd::{LANES, Lanes};

/// The first four moments of some draws.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The number of draws.
    pub count: f64,
    /// The sums of their first to fourth powers.
    sums: [f64; 4],
}

impl Moments {
    /// Adds a draw.
    pub fn add(&mut self, x: f64) {
        *self = self.merge(Self { count: 1.0, sums: [x, x * x, x * x * x, (x * x) * (x * x)] });
    }

    /// The moments of both sets of draws together.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        let sums = std::array::from_fn(|power| self.sums[power] + other.sums[power]);
        Self { count: self.count + other.count, sums }
    }

    /// The mean.
    pub fn mean(self) -> f64 {
        self.sums[0] / self.count
    }

    /// The mean square.
    pub fn mean_square(self) -> f64 {
        self.sums[1] / self.count
    }

    /// The variance.
    pub fn variance(self) -> f64 {
        (self.mean_square() - self.mean().powi(2)).max(0.0)
    }

    /// The variance of the mean.
    pub fn mean_variance(self) -> f64 {
        self.variance() / self.count
    }

    /// The fourth central moment over the squared variance: 3 for a Gaussian, NaN for a constant.
    pub fn kurtosis(self) -> f64 {
        let [m1, m2, m3, m4] = self.sums.map(|sum| sum / self.count);
        (m4 - 4.0 * m3 * m1 + 6.0 * m2 * m1 * m1 - 3.0 * m1.powi(4)) / self.variance().powi(2)
    }
}

/// One row's estimate, measured level by level.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stratified {
    /// Its mean, less the row's origin.
    pub mean: f64,
    /// The standard error of `mean`.
    pub standard_error: f64,
    /// Its variance.
    pub variance: f64,
}

impl Stratified {
    /// Weights the moments at each level, from 0 up, by that level's probability.
    pub fn new(levels: Levels, strata: impl Iterator<Item = Moments>) -> Self {
        let mut mean = 0.0;
        let mut square = 0.0;
        let mut noise = 0.0;
        for (level, moments) in (0..).zip(strata) {
            let chance = levels.probability(level);
            mean += chance * moments.mean();
            square += chance * moments.mean_square();
            noise += chance * chance * moments.mean_variance();
        }
        Self { mean, standard_error: f64::sqrt(noise), variance: (square - mean * mean).max(0.0) }
    }
}

impl Sampling<'_> {
    /// Per row, the moments of `sweeps` × 8 estimates of σ(`v`), each less the row's `origin`.
    pub fn moments(self, v: &[f64], origins: &[f64], key: Digest, sweeps: u64) -> Vec<Moments> {
        let mut estimator = self.estimator(Seeds { key, first_replica: 0, replicas: LANES });
        estimator.set_values(&super::splat(v));
        let mut sigma = vec![Lanes::ZERO; origins.len()];
        let mut sums = vec![[Lanes::ZERO; 4]; origins.len()];
        for _ in 0..sweeps {
            estimator.draw(&mut sigma);
            for ((sums, &sigma), &origin) in sums.iter_mut().zip(&sigma).zip(origins) {
                let x = sigma - Lanes::splat(origin);
                let powers = [x, x * x, x * x * x, (x * x) * (x * x)];
                sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum += power);
            }
        }
        let count = (sweeps * LANES as u64) as f64;
        let total = |sums: [Lanes; 4]| Moments { count, sums: sums.map(|sum| sum.0.iter().sum()) };
        sums.into_iter().map(total).collect()
    }

    /// Measures each of `levels` apart, with `sweeps(level)` × 8 estimates, and weights it by its
    /// probability. Plain sampling would meet a deep level never, or once with a huge weight.
    pub fn stratified(
        self,
        levels: Levels,
        v: &[f64],
        origins: &[f64],
        key: Digest,
        sweeps: impl Fn(u32) -> u64 + Sync,
    ) -> Vec<Stratified> {
        let measure = |level: u32| {
            let stratum = Self { rule: Rule::Mlmc(levels.given(level)), ..self };
            stratum.moments(v, origins, key.with_words([level.into()]), sweeps(level))
        };
        let strata: Vec<_> = (0..=levels.top()).into_par_iter().map(measure).collect();
        let combine = |row: usize| Stratified::new(levels, strata.iter().map(|rows| rows[row]));
        (0..origins.len()).map(combine).collect()
    }
}
