//! Seeded streams, the simulator, and the estimators of σ(V).
//!
//! An estimator serves eight replicas, one per lane. Each replica has its own streams, so its
//! estimates do not depend on its neighbours or on the instruction set. Its draws do not depend on
//! V either, so two estimators with the same seeds share their samples and levels.

mod divergence;
mod empirical;
mod kernel;
mod levels;
mod literal;
mod moments;
mod narrow;
mod noiseless;
mod one_sample;
mod paid;
mod simulator;
mod source;
mod streams;
mod tally;
mod wide;

pub(crate) use empirical::Empirical;
pub(crate) use kernel::Needs;
#[doc(hidden)]
pub use levels::Levels;
pub(crate) use levels::MAX_LEVEL;
pub(crate) use literal::EmpiricalRow;
pub(crate) use moments::{Moments, Stratified};
pub(crate) use noiseless::Noiseless;
#[doc(hidden)]
pub use simulator::Simulator;
pub use source::Simulate;
#[doc(hidden)]
pub use source::Source;
#[doc(hidden)]
pub use streams::Seeds;
pub(crate) use streams::Stream;
#[doc(hidden)]
pub use tally::{Counts, Tallier};

use crate::sets::Ball;
use crate::simd::{Cpu, LANES, Lanes};

/// The largest minibatch.
pub(crate) const MAX_MINIBATCH: u64 = 1 << 31;

/// Estimates σ(V) for every row, from simulated transitions.
#[doc(hidden)]
pub trait Estimator {
    /// Sets the values V, one per state, that the next estimates are of.
    fn set_values(&mut self, v: &[Lanes]);

    /// Writes one fresh estimate for each row.
    fn draw(&mut self, sigma: &mut [Lanes]);

    /// The transitions that each replica has been charged so far.
    fn samples(&self) -> [u64; LANES];
}

/// How one estimate is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Rule {
    /// σ around the empirical row of this many samples.
    Batch(u64),
    /// Algorithm 4.
    Mlmc(Levels),
}

impl Rule {
    /// The paper's rule for `ball`: one sample for contamination, and otherwise Algorithm 4.
    pub fn for_ball(ball: &dyn Ball, max_level: u32) -> Self {
        if ball.structure().is_linear() {
            Self::Batch(1)
        } else {
            Self::Mlmc(Levels::up_to(max_level))
        }
    }

    /// The mean number of transitions in one estimate.
    pub fn mean_samples(self) -> f64 {
        match self {
            Self::Batch(size) => size as f64,
            Self::Mlmc(levels) => f64::from(levels.top() + 2),
        }
    }
}

/// Everything that an estimator is made from.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Sampling<'a> {
    /// Draws the transitions.
    pub source: Source<'a>,
    /// The uncertainty set.
    pub ball: &'a dyn Ball,
    /// How one estimate is made.
    pub rule: Rule,
    /// The instruction set to run on.
    pub cpu: Cpu,
}

/// The same numbers in every lane.
pub(crate) fn splat(numbers: &[f64]) -> Vec<Lanes> {
    numbers.iter().copied().map(Lanes::splat).collect()
}

/// One replica's numbers out of all lanes'.
pub(crate) fn copy_lane(all: &[Lanes], lane: usize, one: &mut Vec<f64>) {
    one.clear();
    one.extend(all.iter().map(|lanes| lanes[lane]));
}
