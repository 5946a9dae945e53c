//! How fast a chain forgets its start.

use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::nudged;
use crate::matrix::{Matrix, decay_rate, product};
use crate::model::span;

/// Entries visited in estimating one large chain's gap: about a second's work.
const MOST_WORK: usize = 500_000_000;
/// Until a vector has shrunk by e to this power, fast modes hide the slowest one's rate.
const LEAST_FALL: f64 = 3.0;
/// A gap below this cannot be told from 0.
const LEAST_GAP: f64 = 1e-15;

/// A number that is exact on small models and an estimate or a bound on large ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approximation {
    /// The number.
    pub value: f64,
    /// Whether it is exact.
    pub is_exact: bool,
}

impl Approximation {
    /// The most states for which the dense, exact methods take about a second.
    pub const DENSE_STATES: usize = 300;
}

/// 1 − max Re λ, over the eigenvalues left when constants are factored out.
pub(super) fn spectral_gap(chain: &Chain, dense_states: usize) -> Approximation {
    let states = chain.states();
    let is_exact = chain.states() <= dense_states;
    let gap = match states {
        1 => 1.0,
        _ if is_exact => {
            // P − I acting on the differences x(s) − x(0).
            let generator = chain.generator();
            let entry = |(i, j): (usize, usize)| generator[[i + 1, j + 1]] - generator[[0, j + 1]];
            decay_rate(&Matrix::from_shape_fn((states - 1, states - 1), entry))
        }
        _ => lazy_decay(chain),
    };
    Approximation { value: if gap > LEAST_GAP { gap } else { 0.0 }, is_exact }
}

/// Watches a generic vector die away under the lazy chain I + h (P − I). In the limit this is a
/// lower bound on the gap, since 1 − |1 + h (λ − 1)| ≤ h (1 − Re λ). If the limit is out of
/// reach, the bound is 0.
fn lazy_decay(chain: &Chain) -> f64 {
    let pace = 0.5 / chain.leaving.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let steps = (MOST_WORK / (chain.entries() + chain.states())).max(64);
    let mut x = nudged(&vec![0.0; chain.states()], 1.0);
    let mut next = x.clone();
    let mut falls = vec![0.0];
    while falls.len() <= steps && falls[falls.len() - 1] < 60.0 {
        for (state, next) in next.iter_mut().enumerate() {
            *next = x[state] + pace * chain.drift(&x, state);
        }
        let size = span(&next).max(f64::MIN_POSITIVE);
        x.iter_mut().zip(&next).for_each(|(x, value)| *x = (value - next[0]) / size);
        falls.push(falls[falls.len() - 1] - libm::log(size));
    }
    let middle = (falls.len() - 1) / 2;
    let last = falls.len() - 1;
    if falls[last] - falls[middle] < LEAST_FALL {
        return 0.0;
    }
    -libm::expm1((falls[middle] - falls[last]) / (last - middle) as f64) / pace
}

/// The steps until every start is within total variation ¼ of the stationary law. `None` if that
/// never happens. On a large chain it is the lower bound (1/gap − 1) ln 2.
pub(super) fn mixing_time(chain: &Chain, gap: Approximation) -> Option<Approximation> {
    if gap.value == 0.0 {
        return None;
    }
    if !gap.is_exact {
        let value = ((1.0 / gap.value - 1.0) * std::f64::consts::LN_2).ceil().max(1.0);
        return Some(Approximation { value, is_exact: false });
    }
    let identity = Matrix::eye(chain.states());
    let square = |power: &Matrix| {
        let mut square = product(power, power);
        // Rounding would otherwise compound in the row sums.
        square.rows_mut().into_iter().for_each(|mut row| row /= row.sum());
        square
    };
    let doublings = (libm::log2(1e4 * chain.states() as f64 / gap.value) as usize).min(62);
    let stationary = (0..doublings).fold(chain.generator() * 0.5 + &identity, |p, _| square(&p));
    let is_mixed = |power: &Matrix| {
        let distances = (power - &stationary.row(0)).mapv(f64::abs).sum_axis(ndarray::Axis(1));
        distances.iter().all(|&distance| distance / 2.0 <= 0.25 + 1e-12)
    };
    if is_mixed(&identity) {
        return Some(Approximation { value: 0.0, is_exact: true });
    }
    let mut powers = vec![chain.generator() + &identity];
    while !is_mixed(&powers[powers.len() - 1]) {
        if powers.len() > 50 {
            return None;
        }
        powers.push(square(&powers[powers.len() - 1]));
    }
    // Builds the last unmixed time bit by bit.
    let mut unmixed = identity;
    let mut steps = 0u64;
    for (bit, power) in powers.iter().enumerate().rev() {
        let further = product(&unmixed, power);
        if !is_mixed(&further) {
            (unmixed, steps) = (further, steps + (1 << bit));
        }
    }
    Some(Approximation { value: (steps + 1) as f64, is_exact: true })
}
