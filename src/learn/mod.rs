//! The learning algorithms, one per file.
//!
//! A learner sees the rewards and an estimator of σ(V), never a transition matrix, a set or a
//! file. It computes in [`Lanes`], so that eight replicas advance at once.

mod actor_critic;
mod averaged;
mod critic;
mod estimate;
mod halpern;
mod meter;
mod plug_in;
mod q_learning;
mod reduction;
mod run;
mod sampler;
mod td;
mod variance_reduced;

use std::collections::BTreeSet;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use actor_critic::project_onto_simplex;
pub use estimate::{Estimate, Metric, Target};
#[doc(hidden)]
pub use meter::{Account, Observer};
pub use q_learning::Table;
pub use run::{Run, Solutions, Task};

use crate::input::Settings;
use crate::model::Layout;
use crate::simd::Lanes;
use crate::{Parameters, Result};

/// The algorithms that sweep files can name.
pub const ALGORITHMS: [Algorithm; 8] = [
    q_learning::ALGORITHM,
    critic::ALGORITHM,
    actor_critic::ALGORITHM,
    averaged::ALGORITHM,
    variance_reduced::ALGORITHM,
    plug_in::ALGORITHM,
    reduction::ALGORITHM,
    halpern::ALGORITHM,
];

/// Algorithm 1, or if it is to evaluate a policy Algorithms 5 and 3, with default settings.
pub(crate) fn basic_learner(evaluates: bool) -> &'static dyn Learner {
    if evaluates { &critic::Critic::DEFAULT } else { &q_learning::QLearning }
}

/// The most iterations, and the largest batch, that a run may have.
pub(crate) const MAX_ITERATIONS: u64 = 1 << 40;

/// An algorithm's entry in the list that sweep files choose from.
#[derive(Clone, Copy, Debug)]
pub struct Algorithm {
    /// Its `kind`.
    pub name: &'static str,
    /// The keys it takes besides those that all share, such as `iterations`. If `step` or
    /// `policy` is among them, the sweep reads it and passes it on in the [`Task`].
    pub keys: &'static [&'static str],
    /// What it can be scored on. `q_error` brings `v_error` with it.
    pub metrics: &'static [Metric],
    /// What it is scored on unless the sweep chooses.
    pub default_metrics: &'static [Metric],
    /// Checks its own keys and makes the learner.
    pub build: fn(&Settings) -> Result<Box<dyn Learner>>,
}

impl Algorithm {
    /// Its `metrics`, and `v_error` too if it has a Q.
    pub(crate) fn offered_metrics(&self) -> Vec<Metric> {
        let mut all = BTreeSet::from_iter(self.metrics.iter().copied());
        all.extend(all.contains(&Metric::QError).then_some(Metric::VError));
        Vec::from_iter(all)
    }

    /// See [`Learner::target`].
    pub(crate) fn implied_target(&self) -> Target {
        match self.metrics {
            [Metric::PolicyGap] => Target::Policy,
            all if self.keys.contains(&"policy") && !all.contains(&Metric::PolicyGap) => {
                Target::Evaluation
            }
            _ => Target::Optimum,
        }
    }
}

/// An algorithm with its own parameters fixed.
///
/// Give a sweep's planner an [`Algorithm`] that builds one, and it gets replicas, storage, fits
/// and reports. `examples/speedy.rs` is a whole program.
///
/// ```
/// use slopewise::learn::{Algorithm, Estimate, Learner, Metric, Run, Table};
///
/// /// Q-learning with a step that never shrinks.
/// #[derive(Debug)]
/// struct Steady;
///
/// impl Learner for Steady {
///     fn learn(&self, run: &mut Run) -> slopewise::Result<()> {
///         let (mut table, mut sigma) = (Table::new(run), run.per_row());
///         for t in 1..=run.task.iterations {
///             run.estimate(&table.v, &mut sigma)?;
///             table.update(&run.task, 0.1, &sigma);
///             run.checkpoint(t, Estimate::Optimum(&table.q))?;
///         }
///         Ok(())
///     }
/// }
///
/// const STEADY: Algorithm = Algorithm {
///     name: "steady",
///     keys: &[],
///     metrics: &[Metric::QError, Metric::PolicyGap],
///     default_metrics: &[Metric::QError],
///     build: |_| Ok(Box::new(Steady)),
/// };
///
/// use slopewise::store::{Folder, Shard};
/// use slopewise::{Silent, fit::Fits, stats::Verdict, sweep::{Plan, Sweep}};
///
/// let text = "replicas = 256
///     models = 'ride-hailing'
///     sets = { kind = 'contamination', radius = 0.1 }
///     algorithms = { kind = 'steady', iterations = 4096 }";
/// # let scratch = tempfile::tempdir().unwrap();
/// # let out = scratch.path();
/// let (sweep, folder) = (Sweep::parse(text, "steady.toml".as_ref())?, Folder::new(out));
/// Plan::with_algorithms(&sweep, &[STEADY], &Silent)?.run(&folder, Shard::WHOLE, &Silent)?;
/// assert_eq!(Fits::of_folder(&folder)?.fits[0].analysis.verdict, Verdict::Floor);
/// # Ok::<(), slopewise::Error>(())
/// ```
pub trait Learner: Debug + Send + Sync {
    /// Runs `run.task.iterations` iterations, and calls [`Run::checkpoint`] after each, or at least
    /// after the last if it is not [anytime](Self::is_anytime).
    fn learn(&self, run: &mut Run) -> Result<()>;

    /// Whether a short run is the start of a long one, so that one run gives every checkpoint.
    fn is_anytime(&self) -> bool {
        true
    }

    /// What it estimates. By default, what its [`Algorithm`] implies: a policy if that is all it is
    /// scored on, an evaluation if it takes a `policy` and has no `policy_gap`, or else the optimum.
    fn target(&self) -> Option<Target> {
        None
    }

    /// Whether its own settings meet the paper's theorem about it, if the paper has one.
    fn meets_theorem(&self, _iterations: u64) -> Option<bool> {
        None
    }

    /// Its sizes that stay as they are while the budget grows.
    fn fixed_sizes(&self) -> FixedSizes {
        FixedSizes::default()
    }

    /// What theory may assume about where it is heading.
    fn convergence(&self) -> Convergence {
        Convergence::Unknown
    }

    /// Whether it means anything under a discount.
    fn takes_discount(&self) -> bool {
        true
    }

    /// Whether it works by [`Run::solve_empirical`], which needs no estimator of σ. An estimate
    /// then means one sample.
    fn is_model_based(&self) -> bool {
        false
    }

    /// The estimates per row that a run of this length makes. It serves to plan the work; slopes
    /// rest on the samples really drawn.
    fn estimates(&self, iterations: u64) -> u64 {
        iterations
    }

    /// The same under a discount, where there is no gain to estimate.
    fn discounted_estimates(&self, iterations: u64) -> u64 {
        self.estimates(iterations)
    }

    /// The factor in its cost that theory counts as logarithmic, which `slope` divides out. One
    /// that grows faster than log³ is refused.
    fn log_factor(&self, _iterations: u64) -> f64 {
        1.0
    }

    /// Its own parameters in a run of this length, with every default resolved.
    fn parameters(&self, _task: &Task) -> Parameters {
        Parameters::new()
    }

    /// Those of [`Self::parameters`] that are left out of its seeds, so that what comes before they
    /// matter is the same to the bit at any value.
    fn unseeded_parameters(&self) -> &'static [&'static str] {
        &[]
    }
}

/// Sizes that should grow with the budget. Each one that is fixed leaves an error that stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FixedSizes {
    /// The estimates whose mean gives its final Q.
    pub batch: Option<u64>,
    /// The times that it improves its policy.
    pub actor_steps: Option<u64>,
}

/// What is known of a learner's limit. It tells an error that fades slowly from one that stays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convergence {
    /// Nothing.
    Unknown,
    /// It tends to the fixed point of its estimator's mean.
    FixedPoint,
    /// It does so as the last iterate of Algorithm 1 or 5, at a rate that the task's step decides.
    LastIterate,
    /// It does so as the mean of the last half of Algorithm 1's iterates, with steps t^−`exponent`.
    Averaged {
        /// Between 0 and 1.
        exponent: f64,
    },
    /// It does so with the least constant that any learner can have.
    Efficient,
    /// It does so with a bias that falls only as fast as the noise, and so is part of its constant.
    BiasLikeNoise,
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
    /// What a learner without a `step` key finds in its task: 1 / (t + 1).
    pub const UNUSED: Self = Self { scale: 1.0, offset: 1.0 };

    /// The step at iteration `t`.
    #[inline(always)]
    pub fn at(self, t: u64) -> f64 {
        self.scale / (t as f64 + self.offset)
    }
}

/// The greatest of each state's `q`, or NaN if any is not finite.
pub(crate) fn best_per_state(layout: &Layout, q: &[Lanes]) -> Vec<Lanes> {
    let best = |own: &[Lanes]| own.iter().fold(own[0], |best, &q| best.max(q) + 0.0 * (best + q));
    layout.by_state().map(|rows| best(&q[rows])).collect()
}

/// ⌈log₂ n⌉.
pub(crate) fn ceil_log2(n: u64) -> u32 {
    n.next_power_of_two().ilog2()
}
