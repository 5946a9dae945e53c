//! Seeded streams, the simulator, and the estimators of σ(V).
//!
//! An [`Estimator`] serves eight replicas, one per lane. Each replica has its own streams, so its
//! estimates do not depend on its neighbours or on the instruction set. Its draws do not depend on
//! V either, so two estimators with the same seeds share their samples and levels.

mod empirical;
mod levels;
mod moments;
mod narrow;
mod noiseless;
mod one_sample;
mod simulator;
mod source;
mod streams;
mod tally;
mod wide;

pub(crate) use empirical::Empirical;
pub use levels::{Levels, MAX_LEVEL};
pub use moments::{Moments, Stratified, one_sample_variance};
pub(crate) use noiseless::Noiseless;
pub use simulator::Simulator;
pub use source::{Simulate, Source};
pub use streams::{Seeds, Stream};
pub use tally::{Counts, Tallier};

use crate::model::Model;
use crate::sets::Ball;
use crate::simd::{Cpu, LANES, Lanes};

/// The largest minibatch.
pub const MAX_MINIBATCH: u64 = 1 << 31;

/// Estimates σ(V) for every row, from simulated transitions.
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
pub enum Rule {
    /// σ around the empirical row of this many samples.
    Batch(u64),
    /// Algorithm 4.
    Mlmc(Levels),
}

impl Rule {
    /// The paper's rule for `ball`: one sample for contamination, and otherwise Algorithm 4.
    pub fn for_ball(ball: &dyn Ball, max_level: u32) -> Self {
        if ball.contamination().is_some() {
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

/// The code that carries out a rule. Each has the same law; sizes alone choose between them.
#[derive(Clone, Copy)]
enum Kernel {
    OneSample(f64),
    Narrow(Levels),
    Wide,
}

impl Kernel {
    /// `widths` are the rows' numbers of successors.
    fn new(rule: Rule, ball: &dyn Ball, widths: impl ExactSizeIterator<Item = usize>) -> Self {
        match (rule, ball.contamination()) {
            (Rule::Batch(1), Some(share)) => Self::OneSample(share),
            (Rule::Mlmc(levels), _) if narrow::suits(widths, ball) => Self::Narrow(levels),
            _ => Self::Wide,
        }
    }
}

impl<'a> Sampling<'a> {
    /// An estimator for the replicas of `seeds`. Contamination never needs MLMC, and gets one
    /// sample in its place.
    pub fn estimator(mut self, seeds: Seeds) -> Box<dyn Estimator + 'a> {
        if let (Rule::Mlmc(_), Some(_)) = (self.rule, self.ball.contamination()) {
            self.rule = Rule::for_ball(self.ball, 0);
        }
        let Source::Table(table) = self.source else {
            return wide::estimator(self, seeds);
        };
        match Kernel::new(self.rule, self.ball, table.widths()) {
            Kernel::OneSample(share) => {
                Box::new(one_sample::OneSample::new(table, share, self.cpu, seeds))
            }
            Kernel::Narrow(levels) => Box::new(narrow::NarrowMlmc::new(self, table, levels, seeds)),
            Kernel::Wide => wide::estimator(self, seeds),
        }
    }
}

/// Rough needs of an estimator, for planning. They depend on sizes alone, not on the machine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// For one estimate in one replica.
    pub nanoseconds: f64,
    /// A generous bound for eight replicas, with their learner.
    pub bytes: u64,
    /// Whether eight replicas take no longer than one.
    pub is_in_step: bool,
}

impl Needs {
    /// For a learner that solves empirical models, where each solution counts as many estimates.
    pub fn of_solving(model: &Model) -> Self {
        let rows = model.layout().rows();
        let entries = model.transitions().entries();
        let bytes = LANES * (64 * rows + 16 * entries) + 48 * entries;
        Self {
            nanoseconds: 5.0 + entries as f64 / rows as f64,
            bytes: bytes as u64,
            is_in_step: false,
        }
    }

    pub fn new(model: &Model, ball: &dyn Ball, rule: Rule) -> Self {
        let states = model.layout().states();
        let rows = model.layout().rows();
        let entries = model.transitions().entries();
        let width = entries as f64 / rows as f64;
        let hulls = if ball.most_moves() > 1 { 1.5 } else { 1.0 };
        let apart = 400 * rows + 8 * 48 * states * ball.most_moves().min(8);
        let kernel = Kernel::new(rule, ball, model.transitions().iter().map(|row| row.next.len()));
        let (nanoseconds, bytes) = match (kernel, rule) {
            (Kernel::OneSample(_), _) => (0.5 + 0.05 * width.min(10.0), 64 * states),
            (Kernel::Narrow(_), _) => {
                (hulls * (5.0 + 1.3 * width), 128 * states * (ball.most_moves() + 1))
            }
            (Kernel::Wide, Rule::Mlmc(_)) => (hulls * 30.0, apart),
            (Kernel::Wide, Rule::Batch(size)) => (
                hulls * (20.0 + 3.0 * width) + (size as f64 / 4.0).min(100.0 * width),
                apart + 64 * entries,
            ),
        };
        let is_in_step = matches!(kernel, Kernel::OneSample(_) | Kernel::Narrow(_));
        Self { nanoseconds, bytes: (bytes + 64 * (4 * rows + states)) as u64, is_in_step }
    }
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
