//! One entry of `[[algorithms]]`, checked: the learner and the keys that all learners share.

use std::slice::Chunks;
use std::sync::Arc;

use crate::input::{Data, Settings, Value};
use crate::learn::Target;
use crate::learn::{Algorithm, Convergence, Learner, MAX_ITERATIONS, Metric, Run, Step};
use crate::model::Objective;
use crate::sample::{MAX_LEVEL, MAX_MINIBATCH, Rule, Sampling, Source};
use crate::sets::{Ball, Contamination};
use crate::simd::Cpu;
use crate::theory::level_for;
use crate::{Error, Result};

const SHARED_KEYS: [&str; 5] = ["iterations", "max_level", "minibatch", "robust", "metrics"];

/// The highest MLMC level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MaxLevel {
    /// ⌈log₂ T⌉ for the largest budget T.
    Auto,
    Fixed(u32),
    /// ⌈log₂ T⌉ for each budget T, which needs a fresh run per budget.
    Growing,
}

/// How the step is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StepRule {
    /// The algorithm has no `step` key.
    Unused,
    /// Tuned on the true model.
    Auto,
    Given(Step),
}

#[derive(Clone, Debug)]
pub(super) struct Method {
    pub algorithm: Algorithm,
    pub learner: Arc<dyn Learner>,
    pub target: Target,
    pub objective: Objective,
    pub settings: Settings,
    /// The largest budget. If it is automatic, this is 1 until it has been chosen.
    pub iterations: u64,
    pub auto_iterations: bool,
    pub step: StepRule,
    pub max_level: MaxLevel,
    pub minibatch: Option<u64>,
    /// If not, the learner is given no uncertainty at all, and is still scored against the set.
    pub is_robust: bool,
    pub metrics: Vec<Metric>,
    /// "uniform" or a file's name, if the algorithm takes a policy.
    pub policy: Option<String>,
}

impl Method {
    pub fn new(
        settings: &Settings,
        algorithms: &[Algorithm],
        objective: Objective,
    ) -> Result<Self> {
        let kinds: Vec<_> =
            algorithms.iter().map(|algorithm| (algorithm.name, algorithm.keys)).collect();
        let algorithm = algorithms[settings.kind(&SHARED_KEYS, &kinds)?];
        let iterations = settings.count_or_auto("iterations", MAX_ITERATIONS)?;
        let max_level = |value: &Value| match value.data {
            Data::Text(_) => {
                Ok([MaxLevel::Auto, MaxLevel::Growing][value.choice(&["auto", "growing"])?])
            }
            _ => Ok(MaxLevel::Fixed(value.integer(0..=MAX_LEVEL.into())? as u32)),
        };
        let takes = |key| algorithm.keys.contains(&key);
        let default_step = if takes("step") { StepRule::Auto } else { StepRule::Unused };
        let policy = settings.optional("policy", Value::text)?.unwrap_or("uniform");
        let metrics = metrics(settings, &algorithm, objective)?;
        let learner = (algorithm.build)(settings)?;
        check_log_factor(&*learner).map_err(|error| error.within(algorithm.name))?;
        if !objective.has_gain() && !learner.takes_discount() {
            let problem =
                format!("{} is for average reward alone; leave out the discount", algorithm.name);
            return Err(Error::input(settings.place(), problem));
        }
        if let Some(minibatch) = settings.get("minibatch").filter(|_| learner.is_model_based()) {
            return Err(
                minibatch.refuse(format!("does not apply to {}; remove it", algorithm.name))
            );
        }
        Ok(Self {
            algorithm,
            target: learner.target().unwrap_or(algorithm.implied_target()),
            objective,
            learner: learner.into(),
            minibatch: settings.optional("minibatch", |size| size.integer(1..=MAX_MINIBATCH))?,
            is_robust: settings.optional("robust", Value::flag)?.unwrap_or(true),
            settings: settings.clone(),
            iterations: iterations.unwrap_or(1),
            auto_iterations: iterations.is_none(),
            step: settings.optional("step", step_rule)?.unwrap_or(default_step),
            max_level: settings.optional("max_level", max_level)?.unwrap_or(MaxLevel::Auto),
            metrics,
            policy: takes("policy").then(|| policy.to_owned()),
        })
    }

    /// The same method with another largest budget.
    pub fn lasting(&self, iterations: u64) -> Self {
        Self { iterations, ..self.clone() }
    }

    /// Refuses an automatic budget where one replica is wanted, since there is no curve to settle.
    pub fn require_iterations(&self) -> Result<()> {
        if !self.auto_iterations {
            return Ok(());
        }
        let problem =
            "only a sweep chooses its own iterations; give them, as in iterations = 65536";
        Err(Error::input(self.settings.place(), problem))
    }

    /// The file of the policy that it evaluates, unless that is the uniform one.
    pub fn policy_file(&self) -> Option<&str> {
        self.policy.as_deref().filter(|&name| name != "uniform")
    }

    /// Whether its errors, in exact arithmetic, are the same however large the penalty on an action
    /// that is never taken. A first step of 1 moves that row's Q all the way there.
    pub fn forgets_penalties(&self) -> bool {
        let starts_slowly = matches!(self.step, StepRule::Given(step) if step.scale != step.offset);
        let is_known = match self.learner.convergence() {
            Convergence::Unknown => false,
            Convergence::BiasLikeNoise => self.learner.is_model_based(),
            _ => self.target != Target::Policy,
        };
        is_known && (self.target == Target::Evaluation || !starts_slowly)
    }

    /// The ball that the learner is given, when the cell's is `ball`.
    pub fn ball<'a>(&self, ball: &'a dyn Ball) -> &'a dyn Ball {
        if self.is_robust { ball } else { &Contamination { radius: 0.0 } }
    }

    /// How an estimate is made in a run of this many iterations.
    pub fn rule(&self, ball: &dyn Ball, iterations: u64) -> Rule {
        let level = match self.max_level {
            MaxLevel::Auto => level_for(self.iterations),
            MaxLevel::Fixed(level) => level,
            MaxLevel::Growing => level_for(iterations),
        };
        let batch = self.minibatch.or(self.learner.is_model_based().then_some(1));
        batch.map_or(Rule::for_ball(self.ball(ball), level), Rule::Batch)
    }

    /// The highest MLMC level in such a run, if it uses MLMC.
    pub fn level(&self, ball: &dyn Ball, iterations: u64) -> Option<u32> {
        match self.rule(ball, iterations) {
            Rule::Mlmc(levels) => Some(levels.top()),
            Rule::Batch(_) => None,
        }
    }

    /// The factor in the cost of such a run that is declared logarithmic: the learner's own, and
    /// the mean cost of an MLMC estimate.
    pub fn logarithm(&self, ball: &dyn Ball, iterations: u64) -> f64 {
        let per_estimate = self.level(ball, iterations).map_or(1, |level| level + 2);
        self.learner.log_factor(iterations) * f64::from(per_estimate)
    }

    pub fn sampling<'a>(
        &self,
        source: Source<'a>,
        ball: &'a dyn Ball,
        iterations: u64,
        cpu: Cpu,
    ) -> Sampling<'a> {
        Sampling { source, ball: self.ball(ball), rule: self.rule(ball, iterations), cpu }
    }

    /// Whether one run gives every checkpoint.
    pub fn is_one_run(&self, ball: &dyn Ball) -> bool {
        let level_grows = self.max_level == MaxLevel::Growing && self.level(ball, 1).is_some();
        self.learner.is_anytime() && !level_grows
    }

    /// The checkpoints of each run that a replica makes.
    pub fn runs<'a>(&self, ball: &dyn Ball, budgets: &'a [u64]) -> Chunks<'a, u64> {
        budgets.chunks(if self.is_one_run(ball) { budgets.len() } else { 1 })
    }

    /// 1, 2, 3, 4, 6, 8, 11, 16, …: two to each doubling, ending at the largest.
    pub fn budgets(&self) -> Vec<u64> {
        let budget = |half_doublings: u32| (((1u128 << half_doublings) as f64).sqrt() + 0.5) as u64;
        // A checkpoint just short of the last would add cost and no information.
        let is_early = |&budget: &u64| budget as f64 * 1.15 < self.iterations as f64;
        let mut budgets: Vec<_> =
            (0..).map(budget).take_while(is_early).chain([self.iterations]).collect();
        budgets.dedup();
        budgets
    }

    /// The estimates per row in a run of this length.
    pub fn estimates(&self, iterations: u64) -> u64 {
        match self.objective {
            Objective::AverageReward => self.learner.estimates(iterations),
            Objective::Discounted(_) => self.learner.discounted_estimates(iterations),
        }
    }

    /// The progress, in sweeps, that a run with these checkpoints will report.
    pub fn work(&self, checkpoints: &[u64]) -> u64 {
        match self.learner.is_model_based() {
            true => Run::SWEEPS_PER_SOLUTION * checkpoints.len() as u64,
            false => self.estimates(checkpoints[checkpoints.len() - 1]),
        }
    }

    /// Refuses a run whose sample count would not fit its 64-bit column.
    pub fn check_size(&self, rows: usize) -> Result<()> {
        let estimates = self.estimates(self.iterations) as f64 * rows as f64;
        if estimates * self.minibatch.unwrap_or(1) as f64 <= 1e17 {
            return Ok(());
        }
        let problem =
            format!("one replica's {estimates:.0e} estimates are too many samples to count");
        Err(Error::input(self.settings.place(), format!("{problem}; lower iterations")))
    }
}

/// Refuses a power of the budget that is declared as a logarithm, which would flatter the slope.
fn check_log_factor(learner: &dyn Learner) -> Result<()> {
    // Squaring the budget doubles its logarithm, so log³ grows eightfold.
    let growth = |budget: u64| learner.log_factor(budget * budget) / learner.log_factor(budget);
    let Some(budget) =
        (6..=20).map(|power| 1 << power).find(|&own| !(1.0..8.001).contains(&growth(own)))
    else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "its log_factor changes {:.3e}-fold from {budget} iterations to {}; declare only a factor \
         that rises no faster than log³",
        growth(budget),
        budget * budget
    )))
}

fn step_rule(value: &Value) -> Result<StepRule> {
    let Data::Settings(given) = &value.data else {
        let remedy = r#"write "auto", or { scale = 2, offset = 4 } for scale / (t + offset)"#;
        return value.choice(&["auto"]).map(|_| StepRule::Auto).map_err(|_| value.refuse(remedy));
    };
    given.allow(&["scale", "offset"])?;
    let scale = given.require("scale", "2")?.positive()?;
    let offset = given.optional("offset", Value::positive)?.unwrap_or(scale.max(1.0));
    Ok(StepRule::Given(Step { scale, offset }))
}

/// The metrics asked for, or else the algorithm's usual ones that mean something under `objective`.
fn metrics(
    settings: &Settings,
    algorithm: &Algorithm,
    objective: Objective,
) -> Result<Vec<Metric>> {
    const NO_GAIN: &str =
        "a discounted problem has no gain; use v_error, or leave out the discount";
    let has_meaning = |metric: &Metric| *metric != Metric::GainError || objective.has_gain();
    let offered = algorithm.offered_metrics();
    let names: Vec<_> = offered.iter().map(|metric| metric.name()).collect();
    let metric = |item: &Value| {
        let lacking = |_| item.refuse(format!("{} has {}", algorithm.name, names.join(", ")));
        let metric = offered[item.choice(&names).map_err(lacking)?];
        Some(metric).filter(has_meaning).ok_or_else(|| item.refuse(NO_GAIN))
    };
    let Some(list) = settings.get("metrics") else {
        let usual: Vec<_> = algorithm.default_metrics.iter().copied().filter(has_meaning).collect();
        return if usual.is_empty() {
            Err(Error::input(settings.place(), NO_GAIN))
        } else {
            Ok(usual)
        };
    };
    let mut metrics = list.items()?.iter().map(metric).collect::<Result<Vec<_>>>()?;
    metrics.sort();
    metrics.dedup();
    Ok(metrics)
}
