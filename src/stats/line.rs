//! Least-squares lines.

use std::collections::BTreeSet;

use super::Interval;

/// y = intercept + slope · x.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Line {
    pub slope: f64,
    pub intercept: f64,
}

impl Line {
    /// The least-squares line. It is NaN if x does not vary or any point is not finite.
    pub fn through(x: &[f64], y: &[f64]) -> Self {
        let x_mean = mean(x);
        let y_mean = mean(y);
        let slope: f64 = weights(x).zip(y).map(|(weight, y)| weight * (y - y_mean)).sum();
        Self { slope, intercept: y_mean - slope * x_mean }
    }
}

/// y ∝ x^exponent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PowerLaw {
    /// With its 95% interval.
    pub exponent: Interval,
    /// The largest factor by which a point misses the law.
    pub worst_miss: f64,
}

impl PowerLaw {
    /// Fits independent measurements `y` at positive `x`. The interval covers their noise alone.
    pub fn through(x: &[f64], y: &[Interval]) -> Self {
        let (log_x, log_y) = logarithms(x, y);
        let line = Line::through(&log_x, &log_y);
        let variance: f64 =
            weights(&log_x).zip(y).map(|(weight, &y)| (weight * log_error(y)).powi(2)).sum();
        let misses =
            log_x.iter().zip(&log_y).map(|(x, y)| (y - line.intercept - line.slope * x).abs());
        Self {
            exponent: Interval::normal(line.slope, variance.sqrt()),
            worst_miss: libm::exp(misses.fold(0.0, f64::max)),
        }
    }

    /// The same for measurements of `models` that also scatter about the law. The interval is the
    /// widest of three: from the noise, from the residuals, and where a model gives several points
    /// from leaving out one model at a time.
    pub fn across(x: &[f64], y: &[Interval], models: &[&str]) -> Self {
        let law = Self::through(x, y);
        let (log_x, log_y) = logarithms(x, y);
        let line = Line::through(&log_x, &log_y);
        let residuals =
            log_x.iter().zip(&log_y).map(|(x, y)| (y - line.intercept - line.slope * x).powi(2));
        let freedom = x.len().saturating_sub(2);
        let leverage: f64 = weights(&log_x).map(|weight| weight * weight).sum();
        let by_scatter =
            student(freedom) * (residuals.sum::<f64>() / freedom as f64 * leverage).sqrt();

        let distinct = BTreeSet::from_iter(models);
        let slope_without = |left_out: &&&str| {
            let kept = (0..x.len()).filter(|&at| models[at] != **left_out);
            let (x, y): (Vec<_>, Vec<_>) = kept.map(|at| (log_x[at], log_y[at])).unzip();
            (Line::through(&x, &y).slope - line.slope).powi(2)
        };
        let count = distinct.len();
        let by_model = (3..x.len()).contains(&count).then(|| {
            let spread: f64 = distinct.iter().map(slope_without).sum();
            student(count - 1) * (spread * (count - 1) as f64 / count as f64).sqrt()
        });
        // `max` passes over one that is undefined.
        let reach = (law.exponent.high - line.slope).max(by_scatter).max(by_model.unwrap_or(0.0));
        Self {
            exponent: Interval {
                value: line.slope,
                low: line.slope - reach,
                high: line.slope + reach,
            },
            ..law
        }
    }
}

/// The 97.5% point of Student's t: tabulated to four degrees of freedom, then Fisher's expansion.
fn student(freedom: usize) -> f64 {
    let n = freedom as f64;
    let series = 1.96 + 2.372 / n + 2.823 / (n * n) + 2.556 / (n * n * n);
    [f64::NAN, 12.706, 4.303, 3.182, 2.776].get(freedom).copied().unwrap_or(series)
}

fn logarithms(x: &[f64], y: &[Interval]) -> (Vec<f64>, Vec<f64>) {
    x.iter().zip(y).map(|(&x, y)| (libm::log(x), libm::log(y.value))).unzip()
}

/// The standard error of a measurement's logarithm.
fn log_error(y: Interval) -> f64 {
    libm::log(y.high / y.low) / (2.0 * 1.96)
}

fn mean(numbers: &[f64]) -> f64 {
    numbers.iter().sum::<f64>() / numbers.len() as f64
}

/// Each point's weight in the slope.
fn weights(x: &[f64]) -> impl Iterator<Item = f64> {
    let centre = mean(x);
    let spread: f64 = x.iter().map(|x| (x - centre) * (x - centre)).sum();
    x.iter().map(move |x| (x - centre) / spread)
}
