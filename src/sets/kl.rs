//! Kullback–Leibler: nature tilts the row exponentially toward low values.

use std::sync::Arc;

use super::{Ball, Divergence, Kind, Structure, Values};
use crate::model::Row;

pub(super) const KIND: Kind = Kind {
    name: "kl",
    keys: &[],
    largest_radius: f64::INFINITY,
    build: |request| Ok(Arc::new(KullbackLeibler { radius: request.radius })),
};

/// The rows q with Σ q log(q / p) ≤ δ. The worst is q ∝ p e^(−β V), with β set to reach the edge.
/// Once δ ≥ −log p(the lowest successors), it lies on those alone.
#[derive(Clone, Copy, Debug)]
pub struct KullbackLeibler {
    /// δ, 0 or more.
    pub radius: f64,
}

impl KullbackLeibler {
    /// Writes each successor's q / p at the worst case, and returns β. `z` runs from 0 to 1.
    fn tilt(self, p: &[f64], z: &[f64], ratios: &mut [f64]) -> f64 {
        let lowest: f64 = p.iter().zip(z).filter(|&(_, &z)| z == 0.0).map(|(p, _)| p).sum();
        if !z.contains(&1.0) || self.radius >= -libm::log(lowest) {
            ratios.iter_mut().zip(z).for_each(|(ratio, &z)| *ratio = f64::from(z == 0.0) / lowest);
            return f64::INFINITY;
        }
        // The divergence rises with β and is at most β² / 8. Newton's method works on the
        // logarithms of both, inside a bracket.
        let mut bracket = [(8.0 * self.radius).sqrt(), f64::MAX];
        let mut beta = bracket[0];
        for _ in 0..200 {
            let [divergence, slope, rounding] = tilted(p, z, beta, ratios);
            bracket[usize::from(divergence > self.radius)] = beta;
            if (divergence - self.radius).abs() <= rounding {
                break;
            }
            let newton = beta * libm::pow(self.radius / divergence, divergence / slope);
            let is_inside = bracket[0] < newton && newton < bracket[1];
            beta = if is_inside { newton } else { bracket[0].sqrt() * bracket[1].sqrt() };
        }
        beta
    }
}

/// Writes q / p at `beta`. Returns the divergence, its derivative in log β, and its rounding.
fn tilted(p: &[f64], z: &[f64], beta: f64, ratios: &mut [f64]) -> [f64; 3] {
    // A small tilt keeps its digits as a difference from 1.
    let offset = f64::from(beta < 1.0);
    let exp = if beta < 1.0 { libm::expm1 } else { libm::exp };
    ratios.iter_mut().zip(z).for_each(|(ratio, z)| *ratio = exp(-beta * z));
    let sum: f64 = p.iter().zip(&*ratios).map(|(p, ratio)| p * ratio).sum();
    let log_total = if beta < 1.0 { libm::log1p(sum) } else { libm::log(sum) };
    ratios.iter_mut().for_each(|ratio| *ratio = (*ratio + offset) / (sum + offset));
    let pulls = || p.iter().zip(&*ratios).zip(z).map(|((p, ratio), z)| (p * ratio, beta * z));
    let mean: f64 = pulls().map(|(q, pull)| q * pull).sum();
    let variance = pulls().map(|(q, pull)| q * (pull - mean) * (pull - mean)).sum();
    [-mean - log_total, variance, 4.0 * f64::EPSILON * (mean - log_total + variance + 1.0 - offset)]
}

impl Ball for KullbackLeibler {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        let (z, _) = values.scaled(row);
        let mut ratios = z.clone();
        self.tilt(row.probability, &z, &mut ratios);
        row.entries().zip(ratios).for_each(|((next, p), ratio)| put(next, p * ratio));
    }

    fn influence(&self, row: Row, values: Values) -> Vec<f64> {
        let (z, span) = values.scaled(row);
        let mut ratios = z.clone();
        let beta = self.tilt(row.probability, &z, &mut ratios);
        ratios.iter().map(|ratio| span / beta * (1.0 - ratio)).collect()
    }

    fn is_point(&self) -> bool {
        self.radius == 0.0
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Divergence(Divergence::KullbackLeibler(self.radius))
    }
}
