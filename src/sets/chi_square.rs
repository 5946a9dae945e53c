//! χ²: nature tilts the row linearly toward low values, and drops the highest.

use std::sync::Arc;

use super::{Ball, Divergence, Kind, Structure, Values};
use crate::model::Row;

pub(super) const KIND: Kind = Kind {
    name: "chi2",
    keys: &[],
    largest_radius: f64::INFINITY,
    build: |request| Ok(Arc::new(ChiSquare { radius: request.radius })),
};

/// The rows q with Σ (q − p)² / p ≤ δ. The worst is q ∝ p (η − V)₊. If the successors that it keeps
/// have mass m, σ is their mean less their deviation times √((1 + δ) m − 1).
#[derive(Clone, Copy, Debug)]
pub struct ChiSquare {
    /// δ, 0 or more.
    pub radius: f64,
}

impl ChiSquare {
    /// Each successor's q / p at the worst case, and how far `z` must fall for that to rise by 1.
    fn tilt(self, p: &[f64], z: &[f64]) -> (Vec<f64>, f64) {
        let mut lowest_first: Vec<_> = z.iter().copied().zip(p.iter().copied()).collect();
        lowest_first.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut tails = vec![0.0; p.len() + 1];
        (0..p.len()).rev().for_each(|at| tails[at] = tails[at + 1] + lowest_first[at].1);

        // The mean of those kept is `gap` below the highest. No step cancels, however tiny a mass.
        let [mut mass, mut top, mut gap, mut variance, mut slack] = [0.0, 0.0, 0.0, 0.0, -1.0];
        for (&(value, probability), tail) in lowest_first.iter().zip(&tails[1..]) {
            let above = gap + (value - top);
            if slack > 0.0 && above * f64::sqrt(slack) > f64::sqrt(variance) {
                break;
            }
            let old_share = mass / (mass + probability);
            mass += probability;
            variance = old_share * (variance + probability / mass * above * above);
            gap = old_share * above;
            top = value;
            slack = self.radius * mass - tail;
        }
        let reach = if variance > 0.0 { variance.sqrt() / slack.sqrt() } else { f64::INFINITY };
        let ratio =
            |&z: &f64| if z > top { 0.0 } else { (1.0 + (top - z - gap) / reach).max(0.0) / mass };
        (z.iter().map(ratio).collect(), if variance > 0.0 { reach * mass } else { 0.0 })
    }
}

impl Ball for ChiSquare {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        let (ratios, _) = self.tilt(row.probability, &values.scaled(row).0);
        row.entries().zip(ratios).for_each(|((next, p), ratio)| put(next, p * ratio));
    }

    fn influence(&self, row: Row, values: Values) -> Vec<f64> {
        let (z, span) = values.scaled(row);
        let (ratios, fall) = self.tilt(row.probability, &z);
        ratios.iter().map(|ratio| span * fall / 2.0 * (1.0 + self.radius - ratio * ratio)).collect()
    }

    fn is_point(&self) -> bool {
        self.radius == 0.0
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Divergence(Divergence::ChiSquare(self.radius))
    }
}
