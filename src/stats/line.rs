//! Least-squares lines.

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
    /// The interval covers the noise in y. It does not cover a curve that is no power law.
    pub exponent: Interval,
    /// The largest factor by which a point misses the law.
    pub worst_miss: f64,
}

impl PowerLaw {
    /// Fits independent measurements `y` at positive `x`.
    pub fn through(x: &[f64], y: &[Interval]) -> Self {
        let log_x: Vec<_> = x.iter().copied().map(libm::log).collect();
        let log_y: Vec<_> = y.iter().map(|y| libm::log(y.value)).collect();
        let line = Line::through(&log_x, &log_y);
        let noise =
            |(weight, y): (f64, &Interval)| weight * libm::log(y.high / y.low) / (2.0 * 1.96);
        let variance: f64 = weights(&log_x).zip(y).map(noise).map(|term| term * term).sum();
        let misses =
            log_x.iter().zip(&log_y).map(|(x, y)| (y - line.intercept - line.slope * x).abs());
        Self {
            exponent: Interval::normal(line.slope, variance.sqrt()),
            worst_miss: libm::exp(misses.fold(0.0, f64::max)),
        }
    }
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
