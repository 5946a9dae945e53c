//! N(ε): the samples after which the error stays at or below ε.

use super::bootstrap::{Bootstrap, Curve};
use super::{Interval, Point};
use crate::model::extremes;

/// The most rows in a table of N(ε) whose ε were not chosen by the user: twenty decades.
const MOST_EPSILONS: usize = 60;

const FRONTIER_STEPS: u32 = 24;

/// N(ε) at one ε.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Complexity {
    /// ε.
    pub epsilon: f64,
    /// N(ε), or if ε was not reached a lower bound: all the samples used. The interval's upper
    /// end is infinite where the run was too short to bound it.
    pub samples: Interval,
    /// Whether the last error is at or below ε.
    pub reached: bool,
}

pub(super) fn tabulate(bootstrap: &Bootstrap, chosen: &[f64]) -> Vec<Complexity> {
    let observed = &bootstrap.observed;
    let (least, all) = extremes(&observed.samples);
    let entry = |epsilon: f64| {
        let needed = bootstrap.interval(|curve| samples_needed(curve, epsilon));
        let value = needed.value.min(all);
        let low = needed.low.clamp(least, all);
        Complexity {
            epsilon,
            samples: Interval { value, low, ..needed },
            reached: needed.value.is_finite(),
        }
    };
    let epsilons = if chosen.is_empty() { ladder(&observed.errors) } else { chosen.to_vec() };
    epsilons.into_iter().map(entry).collect()
}

pub(super) fn without_interval(points: &[Point], epsilon: f64) -> Complexity {
    let (samples, errors) = points.iter().map(|own| (own.samples, own.error.value)).unzip();
    let curve = Curve::new(samples, errors);
    let needed = samples_needed(&curve, epsilon);
    let samples = Interval { value: needed.min(extremes(&curve.samples).1), ..Interval::UNDEFINED };
    Complexity { epsilon, samples, reached: needed.is_finite() }
}

/// N(ε) at evenly spread ε, from the largest error down to where the run can still bound it.
pub(super) fn frontier(bootstrap: &Bootstrap) -> Vec<Complexity> {
    let errors = &bootstrap.observed.errors;
    let Some(at) = errors.iter().rposition(|error| error.is_normal()) else {
        return Vec::new();
    };
    let largest = extremes(errors.iter().filter(|error| error.is_normal())).1;
    let last = bootstrap
        .interval(|curve| curve.errors[at])
        .high
        .clamp(errors[at], largest)
        .max(errors[at]);
    let rung =
        |left: u32| last * libm::pow(largest / last, f64::from(left) / f64::from(FRONTIER_STEPS));
    let mut all = tabulate(bootstrap, &(0..=FRONTIER_STEPS).rev().map(rung).collect::<Vec<_>>());
    all.retain(|needed| needed.reached);
    all
}

/// Interpolates on log scales between the last checkpoint above ε and the next. Infinite if there
/// is no next.
fn samples_needed(curve: &Curve, epsilon: f64) -> f64 {
    let Some(above) = curve.errors.iter().rposition(|&error| error > epsilon) else {
        return curve.samples[0];
    };
    let Some(&enough) = curve.samples.get(above + 1) else {
        return f64::INFINITY;
    };
    let x = &curve.log_samples[above..];
    let y = &curve.log_errors[above..];
    let fall = y[0] - y[1];
    let rise = x[1] - x[0];
    if !fall.is_finite() || !rise.is_finite() {
        return enough;
    }
    libm::exp(x[0] + rise * (y[0] - libm::log(epsilon)) / fall)
}

/// …, 0.5, 0.2, 0.1, … from below the largest error to just below the least.
fn ladder(errors: &[f64]) -> Vec<f64> {
    // Errors before the largest are not kept up, however small they are.
    let largest = extremes(errors.iter().filter(|error| error.is_normal())).1;
    let least = extremes(
        errors.iter().skip_while(|&&error| error != largest).filter(|error| error.is_normal()),
    )
    .0;
    let (least, largest) = if least <= largest { (least, largest) } else { (1.0, 1.0) };
    let lowest_decade = libm::log10(least).floor() as i32 - 1;
    let rung =
        |decade: i32| [1, 2, 5].map(|digit| format!("{digit}e{decade}").parse().unwrap_or(0.0));
    let rungs: Vec<f64> =
        (lowest_decade..).flat_map(rung).take_while(|&rung| rung < largest).collect();
    let first = rungs.partition_point(|&rung| rung < least).saturating_sub(1);
    rungs[first..].iter().take(MOST_EPSILONS).rev().copied().collect()
}
