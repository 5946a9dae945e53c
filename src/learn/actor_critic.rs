//! Algorithm 2: robust actor-critic.

use super::critic::Critic;
use super::{Algorithm, Convergence, Estimate, Learner, Metric, Run, Task, ceil_log2};
use super::{FixedSizes, Target};
use crate::input::{Data, Settings, Value};
use crate::model::{extremes, reward_unit};
use crate::sample::splat;
use crate::simd::{LANES, Lanes};
use crate::{Parameters, Result};

pub(super) const ALGORITHM: Algorithm = Algorithm {
    name: "actor-critic",
    keys: &["step", "batch", "actor_steps", "actor_step", "exact_critic"],
    metrics: &[Metric::PolicyGap],
    default_metrics: &[Metric::PolicyGap],
    build: |settings| Ok(Box::new(ActorCritic::new(settings)?)),
};

const MAX_ACTOR_STEPS: u64 = 1_000_000;

/// From the uniform policy, repeats π ← the projection of π + ζ Q̂ / 2 onto the simplex.
#[derive(Debug)]
struct ActorCritic {
    critic: Critic,
    is_exact: bool,
    /// K, if it is not ⌈log₂ T⌉ + 2.
    actor_steps: Option<u64>,
    schedule: Schedule,
}

/// ζ at actor step k is its first value times its growth to the power k.
#[derive(Clone, Copy, Debug)]
enum Schedule {
    /// Theorem 5.6: ζ = 2^k.
    Geometric,
    /// Remark B.1: ζ = √T throughout, which is of order 1 / ε.
    Fixed,
    Given {
        first: f64,
        growth: f64,
    },
}

impl Learner for ActorCritic {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let task = run.task;
        let mut policy = splat(task.policy);
        let (mut zeta, growth) = self.schedule.resolve(&task);
        for _ in 0..self.actor_steps(task.iterations) {
            let q = match self.is_exact {
                true => run.exact_q(&policy)?,
                false => self.critic.evaluate(run, &policy)?.q,
            };
            ascend(&task, &mut policy, &q, zeta);
            zeta = (zeta * growth).min(f64::MAX);
        }
        run.checkpoint(task.iterations, Estimate::Policy(&policy))
    }

    fn target(&self) -> Option<Target> {
        Some(Target::Policy)
    }

    fn meets_theorem(&self, iterations: u64) -> Option<bool> {
        let has_enough_steps = self.actor_steps(iterations) >= ceil_log2(iterations).into();
        Some(has_enough_steps && self.critic.meets_theorem(iterations)?)
    }

    fn fixed_sizes(&self) -> FixedSizes {
        FixedSizes { actor_steps: self.actor_steps, ..self.critic.fixed_sizes() }
    }

    fn convergence(&self) -> Convergence {
        let keeps_improving = self.fixed_sizes() == FixedSizes::default();
        if keeps_improving { Convergence::LastIterate } else { Convergence::Unknown }
    }

    fn is_anytime(&self) -> bool {
        false
    }

    fn estimates(&self, iterations: u64) -> u64 {
        self.critic_calls(iterations) * self.critic.estimates(iterations)
    }

    fn discounted_estimates(&self, iterations: u64) -> u64 {
        self.critic_calls(iterations) * self.critic.discounted_estimates(iterations)
    }

    fn log_factor(&self, iterations: u64) -> f64 {
        self.actor_steps(iterations) as f64
    }

    fn parameters(&self, task: &Task) -> Parameters {
        let (first, growth) = self.schedule.resolve(task);
        let mut parameters = self.critic.parameters(task);
        parameters.insert("actor_steps".into(), self.actor_steps(task.iterations).into());
        parameters.insert("actor_step".into(), first.into());
        parameters.insert("actor_growth".into(), growth.into());
        parameters.insert("exact_critic".into(), self.is_exact.into());
        parameters
    }
}

/// One actor step in every state and lane.
fn ascend(task: &Task, policy: &mut [Lanes], q: &[Lanes], zeta: f64) {
    let mut point = Vec::new();
    let mut scratch = Vec::new();
    for rows in task.layout.by_state() {
        let policy = &mut policy[rows.clone()];
        let q = &q[rows];
        for lane in 0..LANES {
            // A constant does not move the projection, and anything 2 below the best gets nothing.
            // So however large ζ grows, the point stays small and π keeps its digits.
            let best = extremes(q.iter().map(|q| &q[lane])).1;
            let push = |q: &Lanes| (zeta / 2.0 * (q[lane] - best)).clamp(-2.0, 0.0);
            point.clear();
            point.extend(policy.iter().zip(q).map(|(share, q)| share[lane] + push(q)));
            project_onto_simplex(&mut point, &mut scratch);
            policy.iter_mut().zip(&point).for_each(|(share, &projected)| share[lane] = projected);
        }
    }
}

/// Replaces `point` by the nearest probability vector: max(point − τ, 0), with τ set to make it
/// sum to 1. A NaN, the mark of a diverged critic, stays.
pub fn project_onto_simplex(point: &mut [f64], scratch: &mut Vec<f64>) {
    point[..].clone_into(scratch);
    scratch.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut sum = 0.0;
    let mut level = f64::NEG_INFINITY;
    let mut kept = 0.0;
    for &entry in scratch.iter().take_while(|entry| !entry.is_nan()) {
        if entry > level {
            (sum, kept) = (sum + entry, kept + 1.0);
            level = (sum - 1.0) / kept;
        }
    }
    for entry in point {
        *entry = match *entry - level {
            share if share <= 0.0 => 0.0,
            share if share > 0.0 && kept == 1.0 => 1.0,
            share => share,
        };
    }
}

impl ActorCritic {
    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            critic: Critic::new(settings)?,
            is_exact: settings.optional("exact_critic", Value::flag)?.unwrap_or(false),
            actor_steps: settings.count_or_auto("actor_steps", MAX_ACTOR_STEPS)?,
            schedule: settings
                .optional("actor_step", Schedule::new)?
                .unwrap_or(Schedule::Geometric),
        })
    }

    fn critic_calls(&self, iterations: u64) -> u64 {
        if self.is_exact { 0 } else { self.actor_steps(iterations) }
    }

    fn actor_steps(&self, iterations: u64) -> u64 {
        self.actor_steps.unwrap_or(u64::from(ceil_log2(iterations)) + 2)
    }
}

impl Schedule {
    fn new(value: &Value) -> Result<Self> {
        match &value.data {
            Data::Text(_) => {
                Ok([Self::Geometric, Self::Fixed][value.choice(&["geometric", "fixed"])?])
            }
            Data::Settings(both) => {
                both.allow(&["first", "growth"])?;
                let growth =
                    both.require("growth", "2")?.number_where("1 or more", |g| g >= 1.0)?;
                Ok(Self::Given { first: both.require("first", "1")?.positive()?, growth })
            }
            _ => Ok(Self::Given { first: value.positive()?, growth: 1.0 }),
        }
    }

    /// The first ζ and its growth. ζ multiplies Q, so the named schedules measure it in the power
    /// of two that the best rewards span: the same model in other units then learns alike.
    fn resolve(self, task: &Task) -> (f64, f64) {
        let span = reward_unit(task.layout, task.rewards);
        let unit = if span.is_normal() { libm::scalbn(1.0, -libm::ilogb(span)) } else { 1.0 };
        match self {
            Self::Geometric => (unit, 2.0),
            Self::Fixed => (unit * (task.iterations as f64).sqrt(), 1.0),
            Self::Given { first, growth } => (first, growth),
        }
    }
}
