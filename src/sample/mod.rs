//! Seeded streams, the simulator, and the estimators of σ(V).
//!
//! An [`Estimator`] serves eight replicas, one per lane. Each replica has its own streams, so its
//! estimates do not depend on its neighbours or on the instruction set.

mod levels;
mod mlmc_narrow;
mod mlmc_wide;
mod moments;
mod one_sample;
mod simulator;
mod streams;
mod tally;

pub use levels::{Levels, MAX_LEVEL};
pub use moments::{Moments, Stratified, one_sample_variance};
pub use simulator::Simulator;
pub use streams::{Seeds, Stream};
pub use tally::{Counts, Tallier};

use crate::model::Model;
use crate::sets::Ball;
use crate::simd::{Cpu, LANES, Lanes};

/// Estimates σ(V) for every row, from simulated transitions.
pub trait Estimator {
    /// Sets the values V, one per state, that the next estimates are of.
    fn aim(&mut self, v: &[Lanes]);

    /// Writes one fresh estimate for each row.
    fn draw(&mut self, sigma: &mut [Lanes]);

    /// The transitions that each replica has been charged so far.
    fn samples(&self) -> [u64; LANES];
}

/// Everything that an estimator is made from.
#[derive(Clone, Copy, Debug)]
pub struct Sampling<'a> {
    /// Draws the transitions.
    pub simulator: &'a Simulator,
    /// The uncertainty set.
    pub ball: &'a dyn Ball,
    /// The law of the MLMC level. Contamination ignores it.
    pub levels: Levels,
    /// The instruction set to run on.
    pub cpu: Cpu,
}

impl<'a> Sampling<'a> {
    /// The paper's estimator for the set: one sample for contamination, else Algorithm 4.
    pub fn estimator(self, seeds: Seeds) -> Box<dyn Estimator + 'a> {
        match self.ball.contamination() {
            Some(share) => Box::new(one_sample::OneSample::new(self, share, seeds)),
            None if mlmc_narrow::suits(self.simulator.widths(), self.ball) => {
                Box::new(mlmc_narrow::NarrowMlmc::new(self, seeds))
            }
            None => Box::new(mlmc_wide::WideMlmc::new(self, seeds)),
        }
    }
}

/// The mean number of transitions in one estimate.
pub fn mean_samples(ball: &dyn Ball, max_level: u32) -> f64 {
    if ball.contamination().is_some() { 1.0 } else { f64::from(max_level + 2) }
}

/// A rough time for one estimate in one replica, for weighing cells against each other.
pub(crate) fn nanoseconds_per_estimate(model: &Model, ball: &dyn Ball) -> f64 {
    let width = model.transitions().entries() as f64 / model.layout().rows() as f64;
    let hulls = if ball.most_moves() > 1 { 1.5 } else { 1.0 };
    match ball.contamination() {
        Some(_) => 0.5 + 0.05 * width.min(10.0),
        None if is_narrow(model, ball) => hulls * (5.0 + 1.3 * width),
        None => hulls * 35.0,
    }
}

/// A generous bound on the memory of eight replicas: their estimator and their learner.
pub(crate) fn bytes_per_group(model: &Model, ball: &dyn Ball) -> u64 {
    let (states, rows) = (model.layout().states(), model.layout().rows());
    let estimator = match ball.contamination() {
        Some(_) => 64 * states,
        None if is_narrow(model, ball) => 128 * states * (ball.most_moves() + 1),
        None => 450 * rows + 8 * 64 * states * ball.most_moves().min(8),
    };
    (estimator + 64 * (4 * rows + states)) as u64
}

fn is_narrow(model: &Model, ball: &dyn Ball) -> bool {
    mlmc_narrow::suits(model.transitions().iter().map(|row| row.next.len()), ball)
}

/// One replica's numbers out of all lanes'.
pub(crate) fn copy_lane(all: &[Lanes], lane: usize, one: &mut Vec<f64>) {
    one.clear();
    one.extend(all.iter().map(|lanes| lanes[lane]));
}
