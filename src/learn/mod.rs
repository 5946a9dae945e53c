//! The learning algorithms, one per file.
//!
//! A learner sees the rewards and an estimator of σ(V), never a transition matrix, a set or a
//! file. It computes in [`Lanes`], so that eight replicas advance at once.

mod actor_critic;
mod critic;
mod q_learning;
mod run;
mod td;

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

pub use actor_critic::project_onto_simplex;
pub use run::{Observer, Run, Task};

use crate::input::Settings;
use crate::simd::Lanes;
use crate::{Parameters, Result};

/// The algorithms that sweep files can name.
pub const ALGORITHMS: [Algorithm; 3] =
    [q_learning::ALGORITHM, critic::ALGORITHM, actor_critic::ALGORITHM];

/// The most iterations, and the largest batch, that a run may have.
pub const MAX_ITERATIONS: u64 = 1 << 40;

/// An algorithm's entry in the list that sweep files choose from.
#[derive(Clone, Copy, Debug)]
pub struct Algorithm {
    /// Its `kind`.
    pub name: &'static str,
    /// The keys it takes besides `kind`, `iterations`, `max_level` and `metrics`. If `step` or
    /// `policy` is among them, the sweep reads it and passes it on in the [`Task`].
    pub keys: &'static [&'static str],
    /// What it can be scored on.
    pub metrics: &'static [Metric],
    /// What it is scored on unless the sweep chooses.
    pub default_metrics: &'static [Metric],
    /// Checks its own keys and makes the learner.
    pub build: fn(&Settings) -> Result<Box<dyn Learner>>,
}

/// An algorithm with its own parameters fixed.
pub trait Learner: Debug + Send + Sync {
    /// Runs `run.task.iterations` iterations, and calls [`Run::checkpoint`] after each, or at least
    /// after the last if it is not [anytime](Self::is_anytime).
    fn learn(&self, run: &mut Run) -> Result<()>;

    /// Whether a short run is the start of a long one, so that one run gives every checkpoint.
    fn is_anytime(&self) -> bool {
        true
    }

    /// The estimates per row that a run of this length makes.
    fn estimates(&self, iterations: u64) -> u64 {
        iterations
    }

    /// The factor in [`Self::estimates`] that theory counts as logarithmic.
    fn log_factor(&self, _iterations: u64) -> f64 {
        1.0
    }

    /// Its own parameters in a run of this length, with every default resolved.
    fn parameters(&self, _task: &Task) -> Parameters {
        Parameters::new()
    }
}

/// The step size `scale / (t + offset)`, with t counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// c. The error falls as t^−½ only if c times the spectral gap exceeds ½.
    pub scale: f64,
    /// K. If it is below `scale`, the first steps overshoot.
    pub offset: f64,
}

impl Step {
    /// The step at iteration `t`.
    #[inline(always)]
    pub fn at(self, t: u64) -> f64 {
        self.scale / (t as f64 + self.offset)
    }
}

/// What a learner has found so far.
#[derive(Clone, Copy, Debug)]
pub enum Estimate<'a> {
    /// The optimal Q of each row, up to a constant.
    Optimum(&'a [Lanes]),
    /// The values of the task's policy.
    Evaluation {
        /// Per row, r − g + σ(V).
        q: &'a [Lanes],
        /// Per state, with the first at 0.
        v: &'a [Lanes],
        /// g.
        gain: Lanes,
    },
    /// The probability of each row's action.
    Policy(&'a [Lanes]),
}

/// A measure of how far an [`Estimate`] is from the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The largest error in Q.
    QError,
    /// The largest error in V.
    VError,
    /// The error in the gain.
    GainError,
    /// The optimal gain minus the exact robust gain of the learner's policy.
    PolicyGap,
}

impl Metric {
    /// Its name in sweeps and results.
    pub fn name(self) -> &'static str {
        match self {
            Self::QError => "q_error",
            Self::VError => "v_error",
            Self::GainError => "gain_error",
            Self::PolicyGap => "policy_gap",
        }
    }
}

/// ⌈log₂ n⌉.
pub fn ceil_log2(n: u64) -> u32 {
    n.next_power_of_two().ilog2()
}
