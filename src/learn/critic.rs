//! Algorithm 3: the robust Q of a given policy.

use super::{Algorithm, Convergence, Estimate, Learner, MAX_ITERATIONS, Metric, Run, Task, td};
use super::{FixedSizes, Target};
use crate::input::Settings;
use crate::sample::splat;
use crate::simd::Lanes;
use crate::{Parameters, Result};

const METRICS: &[Metric] = &[Metric::QError, Metric::VError, Metric::GainError];

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "critic",
    keys: &["step", "policy", "batch"],
    metrics: METRICS,
    default_metrics: METRICS,
    build: |settings| Ok(Box::new(Critic::new(settings)?)),
};

/// TD for V and g, then Q = r − g + the mean of a batch of σ̂(V).
#[derive(Debug)]
pub(super) struct Critic {
    /// L_Q, if it is not the number of iterations.
    pub batch: Option<u64>,
}

/// What one call of the critic finds.
pub(super) struct Values {
    pub q: Vec<Lanes>,
    v: Vec<Lanes>,
    gain: Lanes,
}

impl Critic {
    pub const DEFAULT: Self = Self { batch: None };

    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self { batch: settings.optional("batch", |batch| batch.integer(1..=MAX_ITERATIONS))? })
    }

    pub fn evaluate(&self, run: &mut Run, policy: &[Lanes]) -> Result<Values> {
        let (v, gain) = td::evaluate(run, policy)?;
        let sigma = run.average(&v, self.batch(run.task.iterations))?;
        let q = run.task.rewards.iter().zip(sigma).map(|(&reward, sigma)| reward - gain + sigma);
        Ok(Values { q: q.collect(), v, gain })
    }

    fn batch(&self, iterations: u64) -> u64 {
        self.batch.unwrap_or(iterations)
    }
}

impl Learner for Critic {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let policy = splat(run.task.policy);
        let Values { q, v, gain } = self.evaluate(run, &policy)?;
        run.checkpoint(run.task.iterations, Estimate::Evaluation { q: &q, v: &v, gain })
    }

    fn target(&self) -> Option<Target> {
        Some(Target::Evaluation)
    }

    fn meets_theorem(&self, iterations: u64) -> Option<bool> {
        Some(self.batch(iterations) >= iterations)
    }

    fn fixed_sizes(&self) -> FixedSizes {
        FixedSizes { batch: self.batch, actor_steps: None }
    }

    fn convergence(&self) -> Convergence {
        Convergence::LastIterate
    }

    fn is_anytime(&self) -> bool {
        false
    }

    fn estimates(&self, iterations: u64) -> u64 {
        2 * iterations + self.batch(iterations)
    }

    fn discounted_estimates(&self, iterations: u64) -> u64 {
        iterations + self.batch(iterations)
    }

    fn parameters(&self, task: &Task) -> Parameters {
        Parameters::from_iter([("batch".into(), self.batch(task.iterations).into())])
    }

    /// V and the gain are final before the batch is drawn.
    fn unseeded_parameters(&self) -> &'static [&'static str] {
        &["batch"]
    }
}
