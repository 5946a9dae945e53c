//! The error across replicas, and its sampling distribution.

use std::fmt::{self, Display};

use ndarray::{Array1, Array2, ArrayView1, Axis};
use ndarray_stats::Quantile1dExt;
use ndarray_stats::interpolate::Nearest;
use noisy_float::types::n64;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Curves;
use crate::learn::Metric;

/// Fewer replicas than this say too little about their own spread to give an interval.
pub const LEAST_REPLICAS: usize = 8;
const RESAMPLES: usize = 1000;
/// Beyond this many replicas, they are resampled in bundles. Bundles are independent too, so the
/// intervals mean the same, and the work stops growing.
const MOST_BUNDLES: usize = 2048;

/// How the replicas' errors at one checkpoint become one number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// The root mean square, as in Theorems 4.4 and 5.2.
    RootMeanSquare,
    /// The mean, as in Theorem 5.6.
    Mean,
    /// The least error that this share of the replicas do not exceed.
    Quantile(f64),
}

impl Criterion {
    /// The one that the paper's theorem about the metric of this name is stated in.
    pub fn usual(metric: &str) -> Self {
        if metric == Metric::PolicyGap.name() { Self::Mean } else { Self::RootMeanSquare }
    }
}

impl Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::RootMeanSquare => f.write_str("rms"),
            Self::Mean => f.write_str("mean"),
            Self::Quantile(share) => write!(f, "quantile {share}"),
        }
    }
}

/// An estimate with its 95% interval. NaN marks a part that is not defined.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// No estimate at all.
    pub const UNDEFINED: Self = Self { value: f64::NAN, low: f64::NAN, high: f64::NAN };

    /// An exact figure.
    pub fn point(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    /// The same, but a point if its ends are undefined.
    #[must_use]
    pub fn or_point(self) -> Self {
        if self.low.is_nan() || self.high.is_nan() { Self::point(self.value) } else { self }
    }

    /// `value` ± 1.96 standard errors.
    pub fn normal(value: f64, standard_error: f64) -> Self {
        Self { value, low: value - 1.96 * standard_error, high: value + 1.96 * standard_error }
    }

    /// The ratio to an independent estimate. On a log scale, each side's errors add in squares.
    #[must_use]
    pub fn over(self, other: Self) -> Self {
        let reach = |a: f64, b: f64| libm::exp(libm::hypot(libm::log(a), libm::log(b)));
        let value = self.value / other.value;
        let low = value / reach(self.value / self.low, other.high / other.value);
        Self { value, low, high: value * reach(self.high / self.value, other.value / other.low) }
    }

    /// The interval under a function that rises. Undefined parts stay so.
    #[must_use]
    pub fn map_rising(self, f: impl Fn(f64) -> f64) -> Self {
        let [value, low, high] =
            [self.value, self.low, self.high].map(|x| if x.is_nan() { x } else { f(x) });
        Self { value, low, high }
    }

    pub(super) fn map_falling(self, f: impl Fn(f64) -> f64) -> Self {
        Self { low: self.high, high: self.low, ..self }.map_rising(f)
    }
}

/// Mean samples and the error across replicas, at each checkpoint.
pub(super) struct Curve {
    pub samples: Vec<f64>,
    pub errors: Vec<f64>,
    pub log_samples: Vec<f64>,
    pub log_errors: Vec<f64>,
}

impl Curve {
    pub fn new(samples: Vec<f64>, errors: Vec<f64>) -> Self {
        let logs = |all: &[f64]| all.iter().copied().map(libm::log).collect();
        Self { log_samples: logs(&samples), log_errors: logs(&errors), samples, errors }
    }
}

pub(super) struct Bootstrap {
    pub observed: Curve,
    resamples: Vec<Curve>,
    /// Percentile intervals are too narrow in small samples by Student's t over the normal
    /// quantile, and by dividing variances by n. This undoes both, to second order in 1 / n.
    widening: f64,
}

impl Bootstrap {
    pub fn new(curves: &Curves, criterion: Criterion) -> Self {
        let bundles = Bundles::new(curves, criterion);
        let count = bundles.sizes.len();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut weights = vec![1.0; count];
        let observed = bundles.curve(&weights);
        let resample = |_| {
            weights.fill(0.0);
            (0..count).for_each(|_| weights[rng.random_range(0..count as u32) as usize] += 1.0);
            bundles.curve(&weights)
        };
        let resamples =
            (0..if count < LEAST_REPLICAS { 0 } else { RESAMPLES }).map(resample).collect();
        let freedom = count as f64 - 1.0;
        let student = 1.0 + 1.21 / freedom + 1.44 / (freedom * freedom);
        Self { observed, resamples, widening: student * (count as f64 / freedom).sqrt() }
    }

    /// A statistic of the observed curve, with the central 95% of its resampled values. Resamples
    /// on which it is undefined count against both ends.
    pub fn interval(&self, statistic: impl Fn(&Curve) -> f64) -> Interval {
        let value = statistic(&self.observed);
        let draws: Vec<_> = self.resamples.iter().map(statistic).collect();
        let end = |share: f64, undefined: f64| {
            let defined =
                draws.iter().map(|&draw| n64(if draw.is_nan() { undefined } else { draw }));
            match Array1::from_iter(defined).quantile_mut(n64(share), &Nearest).map(f64::from) {
                Ok(end) if value.is_finite() => value + self.widening * (end - value),
                Ok(end) if value.is_infinite() => end,
                _ => f64::NAN,
            }
        };
        Interval { value, low: end(0.025, f64::NEG_INFINITY), high: end(0.975, f64::INFINITY) }
    }
}

/// The replicas, summed into the units that are resampled.
struct Bundles {
    criterion: Criterion,
    /// A power of two near the errors, in which they are squared so that they cannot overflow.
    unit: f64,
    sizes: Vec<f64>,
    /// Per bundle, its total samples at each checkpoint, then its total (squared) errors.
    totals: Array2<f64>,
    /// For quantiles: per checkpoint, every replica's error and bundle, least error first.
    ranked: Vec<Vec<(f64, u32)>>,
}

impl Bundles {
    fn new(curves: &Curves, criterion: Criterion) -> Self {
        let (replicas, checkpoints) = curves.errors.dim();
        let count = replicas.min(MOST_BUNDLES);
        let typical = curves.errors.iter().find(|error| error.is_normal());
        let unit = typical.map_or(1.0, |&error| libm::scalbn(1.0, libm::ilogb(error)));
        let mut sizes = vec![0.0; count];
        let mut totals = Array2::zeros((count, 2 * checkpoints));
        for replica in 0..replicas {
            let (mut samples, mut errors) =
                totals.row_mut(replica % count).split_at(Axis(0), checkpoints);
            samples += &curves.samples.row(replica);
            errors.zip_mut_with(&curves.errors.row(replica), |total, &error| {
                *total += if criterion == Criterion::RootMeanSquare {
                    (error / unit).powi(2)
                } else {
                    error
                };
            });
            sizes[replica % count] += 1.0;
        }
        let rank = |errors: ArrayView1<f64>| {
            let mut ranked: Vec<_> =
                errors.iter().copied().zip((0..count as u32).cycle()).collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            ranked
        };
        let ranked = match criterion {
            Criterion::Quantile(_) => curves.errors.columns().into_iter().map(rank).collect(),
            _ => Vec::new(),
        };
        Self { criterion, unit, sizes, totals, ranked }
    }

    /// The curve when each bundle counts `weights` times.
    fn curve(&self, weights: &[f64]) -> Curve {
        let mut sums = Array1::zeros(self.totals.ncols());
        let mut replicas = 0.0;
        for ((totals, size), &weight) in
            self.totals.rows().into_iter().zip(&self.sizes).zip(weights)
        {
            // Skipping a bundle is not the same as weighting it by 0 if it has diverged.
            if weight > 0.0 {
                sums.scaled_add(weight, &totals);
                replicas += weight * size;
            }
        }
        let mut samples = (sums / replicas).to_vec();
        let means = samples.split_off(samples.len() / 2);
        let quantile = |ranked: &[(f64, u32)], share: f64| {
            let mut above = (1.0 - share) * replicas * (1.0 + 1e-12);
            let is_reached = |(_, bundle): &&(f64, u32)| {
                above -= weights[*bundle as usize];
                above < 0.0
            };
            ranked.iter().rev().find(is_reached).unwrap_or(&ranked[0]).0
        };
        let errors: Vec<_> = match self.criterion {
            Criterion::RootMeanSquare => {
                means.into_iter().map(|mean| self.unit * mean.sqrt()).collect()
            }
            Criterion::Mean => means,
            Criterion::Quantile(share) => {
                self.ranked.iter().map(|all| quantile(all, share)).collect()
            }
        };
        Curve::new(samples, errors)
    }
}
