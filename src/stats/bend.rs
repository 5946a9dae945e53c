//! Whether a curve is straight over the fit window. Nothing here knows the claimed slope.

use std::ops::Range;

use super::Interval;
use super::bootstrap::{Bootstrap, Curve};

/// A change of slope that any curve may show, as a share of the slope: 0.2 at −2.
const TOLERATED: f64 = 0.1;
/// Widens a 95% interval to 99%, since every settled curve takes these tests.
const CAUTION: f64 = 1.32;

/// How much faster the error falls in one part of the window than in another, as a share of how
/// fast it falls over all of it.
#[derive(Clone, Copy, Debug)]
pub struct Bend {
    /// The later half against the earlier.
    pub trend: Interval,
    /// The middle third against the outer two. It shows a step, which leaves the halves alike.
    pub bulge: Interval,
}

impl Bend {
    /// `descent` is d log error / d log cost over some checkpoints.
    pub(super) fn new(
        bootstrap: &Bootstrap,
        budgets: &[f64],
        window: &Range<usize>,
        descent: impl Fn(&Curve, Range<usize>) -> f64,
    ) -> Self {
        let contrast = |weights: &[f64]| {
            let Some(parts) = parts(budgets, window, weights.len()) else {
                return Interval::UNDEFINED;
            };
            bootstrap.interval(|curve| {
                let terms =
                    parts.iter().zip(weights).map(|(part, w)| w * descent(curve, part.clone()));
                terms.sum::<f64>() / -descent(curve, window.clone()).abs()
            })
        };
        Self { trend: contrast(&[-1.0, 1.0]), bulge: contrast(&[-0.5, 1.0, -0.5]) }
    }

    /// Whether the slope changes by more than is tolerated, and by more than noise explains.
    pub fn is_evident(self) -> bool {
        self.trends_beyond(TOLERATED) || exceeds(self.bulge, 2.0 * TOLERATED)
    }

    /// Whether the halves differ by more than this `share`, and by more than noise explains.
    pub(super) fn trends_beyond(self, share: f64) -> bool {
        exceeds(self.trend, share)
    }
}

fn exceeds(change: Interval, share: f64) -> bool {
    let nearer_end = if change.value > 0.0 { change.low } else { change.high };
    change.value.abs() > share && change.value.abs() > CAUTION * (change.value - nearer_end).abs()
}

/// The window in `count` parts that are as even on a log scale as its checkpoints allow.
/// Neighbours share an end. `None` if there are too few checkpoints.
fn parts(budgets: &[f64], window: &Range<usize>, count: usize) -> Option<Vec<Range<usize>>> {
    if window.len() <= count {
        return None;
    }
    let last = window.end - 1;
    let width = libm::log(budgets[last] / budgets[window.start]) / count as f64;
    let mut first = window.start;
    let part = |number: usize| {
        let miss = |at: &usize| {
            (libm::log(budgets[*at] / budgets[window.start]) - number as f64 * width).abs()
        };
        let end =
            (first + 1..=last - (count - number)).min_by(|a, b| miss(a).total_cmp(&miss(b)))?;
        Some(std::mem::replace(&mut first, end)..end + 1)
    };
    (1..=count).map(part).collect()
}
