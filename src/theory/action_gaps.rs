//! What small action gaps do to Q-learning's error, which can outlast the transient by far.
//!
//! While the noise is larger than a gap, the maximum over actions is biased upward, and the error
//! keeps that bias for as long as it keeps anything. So two sets of paths get the same noise: one
//! starts where the learner does and takes the maximum, and one knows the best actions.

use super::diffusion::{Paths, STEP};
use super::{Noise, Recursion};
use crate::learn::Step;
use crate::simd::Lanes;

/// Noise never crosses an action gap of this many root-mean-square errors.
const RESOLVED: f64 = 4.0;
/// The batches of eight paths: the fewest that say anything, and as many as are of use.
const FEWEST_BATCHES: usize = 2;
const MOST_BATCHES: usize = 32;
/// How many times the usual work the fewest may take.
const OVERDRAFT: usize = 8;

/// Per doubling of the iterations from 1 on, the mean square error over that of a learner which
/// knows the best actions and starts at the answer.
#[derive(Clone, Debug)]
pub struct Excess(Vec<f64>);

impl Excess {
    /// Follows the paths for `horizon` iterations, visiting about `work` transitions. `None` if
    /// that is too little.
    pub fn new(
        recursion: &Recursion,
        step: Step,
        noise: Noise,
        horizon: f64,
        work: usize,
    ) -> Option<Self> {
        let reach = RESOLVED * noise.q.sqrt();
        let is_open = |&gap: &f64| gap > recursion.truth.solution.residual && gap < reach;
        if !recursion.truth.is_optimum || !recursion.shortfalls.iter().any(is_open) {
            return Some(Self(Vec::new()));
        }
        let steps = (step.scale * libm::log1p(2.0 * horizon / step.offset) / STEP).ceil() as usize;
        let per_batch = (2 * recursion.work_per_step()).saturating_mul(steps);
        if per_batch > OVERDRAFT * work / FEWEST_BATCHES {
            return None;
        }
        let mut sums = vec![[0.0; 2]; libm::log2(horizon) as usize + 2];
        for batch in 0..(work / per_batch).clamp(FEWEST_BATCHES, MOST_BATCHES) {
            follow(recursion, step, steps, batch as u64, &mut sums);
        }
        let ratios: Vec<_> = sums.iter().map(|[real, ideal]| real / ideal).collect();
        Some(Self(ratios))
    }

    /// The same for the mean of the last half of the iterates, with steps t^−`exponent`. Until the
    /// slowest mode forgets itself many times within that half, the mean has less than its limit.
    pub fn of_averaging(exponent: f64, gap: f64) -> Self {
        let ratio = |doublings: i32| {
            let steps = |end: f64| libm::pow(end, 1.0 - exponent) / (1.0 - exponent);
            let iterations = libm::scalbn(1.0, doublings);
            let memories = gap.min(1.0) * (steps(iterations) - steps(iterations / 2.0));
            1.0 + libm::expm1(-memories) / memories
        };
        Self((0..64).map(ratio).collect())
    }

    /// The first power of two at which the error has half of its limit.
    pub fn onset(&self) -> f64 {
        let doublings = self.0.iter().take_while(|&&ratio| ratio < 0.5).count();
        libm::scalbn(1.0, doublings as i32)
    }

    /// The largest share by which the two differ between these numbers of iterations.
    pub fn between(&self, first: f64, last: f64) -> f64 {
        let ratios = self.0.iter().take(doubling(last) + 1).skip(doubling(first));
        let shares = ratios.map(|ratio| ratio.max(1.0 / ratio) - 1.0);
        shares.filter(|share| share.is_finite()).fold(0.0, f64::max)
    }
}

/// The nearest power of two.
fn doubling(iterations: f64) -> usize {
    libm::log2(iterations).round() as usize
}

/// Adds each doubling's squared errors along one batch of paths of each kind.
fn follow(recursion: &Recursion, step: Step, steps: usize, seed: u64, sums: &mut [[f64; 2]]) {
    let mut real = Paths::new(recursion, step.scale, seed);
    let mut ideal = Paths::new(recursion, step.scale, seed);
    // The first update is made exactly: it takes a penalised row all the way to its penalty, where
    // the diffusion would only creep.
    let first_error =
        |row: usize| step.at(0) * recursion.rewards[row] - recursion.truth.solution.q[row];
    let origin = if recursion.is_anchored() { first_error(0) } else { 0.0 };
    for (row, z) in real.z[..recursion.rows()].iter_mut().enumerate() {
        *z = Lanes::splat(step.offset.sqrt() * (first_error(row) - origin));
    }
    for taken in 1..=steps {
        let time = step.offset * libm::exp(taken as f64 * STEP / step.scale);
        // Even at 2^64 iterations, exact ties are ties.
        for (paths, iterations) in [(&mut real, time), (&mut ideal, u64::MAX as f64)] {
            paths.kick();
            paths.advance(Some(iterations));
        }
        if let Some([of_real, of_ideal]) = sums.get_mut(doubling(time - step.offset)) {
            *of_real += recursion.square_error(&real.z);
            *of_ideal += recursion.square_error(&ideal.z);
        }
    }
}
