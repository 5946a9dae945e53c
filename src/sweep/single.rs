//! One replica, for its policy rather than its errors.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::Cell;
use super::cell::Choices;
use super::method::{Method, StepRule};
use super::score::Scorer;
use crate::digest::Digest;
use crate::exact::Solver;
use crate::input::Settings;
use crate::learn::{ALGORITHMS, Account, Algorithm, Estimate, Metric, Observer, Run, Step, Task};
use crate::model::{ActionName, Layout, Model, Policy, extremes};
use crate::sample::{Seeds, Simulate, Simulator, Source, copy_lane};
use crate::sets::{Ball, UncertaintySet};
use crate::simd::{Cpu, Lanes};
use crate::theory::{Instance, policy_of};
use crate::{Error, Parameters, Result, Watcher};

/// What one replica learned, scored exactly. It is replica 0 of a sweep with the same settings.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Learned {
    /// Per state, the probability of each action, with 0 for one that it lacks.
    pub policy: Vec<Vec<f64>>,
    /// The action that each of those is for.
    pub actions: Vec<Vec<Option<ActionName>>>,
    /// The probability of each row.
    #[serde(skip)]
    pub shares: Vec<f64>,
    /// The transitions that it was charged.
    pub samples: u64,
    /// The policy's exact robust gain, from its worst start state. A discounted problem has none.
    pub gain: Option<f64>,
    /// The best robust gain.
    pub optimal_gain: Option<f64>,
    /// Under a discount, the policy's exact robust value in each state.
    pub v: Option<Vec<f64>>,
    /// What the policy loses against the best, in gain or in its worst state's value.
    pub policy_gap: f64,
    /// The learner's own estimate of the gain, if it makes one.
    pub estimated_gain: Option<f64>,
    /// The run's parameters, with every `auto` resolved.
    pub parameters: Parameters,
    /// What a reader should know about how the model was read.
    pub notes: Vec<String>,
}

/// What one replica ended with, before any scoring.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// The policy that it learned, or the one that it evaluated.
    pub policy: Policy,
    /// Its Q for each row; empty if it learns a policy alone.
    pub q: Vec<f64>,
    /// Its estimate of the gain of the policy that it evaluated, if it evaluated one.
    pub gain: Option<f64>,
    /// Its estimate of the optimal gain, if it makes one.
    pub optimal_gain: Option<f64>,
    /// The transitions that it was charged.
    pub samples: u64,
}

impl Learned {
    /// Runs the one of `algorithms` that `settings` describes, in the keys of a sweep.
    pub fn new(
        model: Arc<Model>,
        set: UncertaintySet,
        algorithms: &[Algorithm],
        settings: &Settings,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let mut method = Method::new(settings, algorithms, model.objective())?;
        method.require_iterations()?;
        method.check_size(model.layout().rows())?;
        // The policy is scored below, which means something even where V is not unique.
        method.metrics.clear();
        let file = method.policy_file();
        let policy =
            file.map(|name| Policy::read(Path::new(name), &model).map(Arc::new)).transpose()?;
        let instance = Arc::new(Instance::new(model.clone(), set));
        let method = Arc::new(method);
        let choices = Choices {
            instance,
            method,
            policy,
            problem: Parameters::new(),
            settings: Parameters::new(),
            seed,
            cpu: Cpu::detect()?,
        };
        let cell = Cell::new(choices, model.digest(), &Arc::new(Policy::uniform(model.layout())))?;

        let iterations = cell.method.iterations;
        let simulator = Simulator::new(&model);
        let scorer = Scorer::new(&cell, 0..1, &|_| Ok(()));
        let keeper = Keeper {
            layout: model.layout(),
            given: &cell.truth.solution.policy,
            has_gain: model.objective().has_gain(),
            scorer: Some(scorer),
            watcher,
            found: None,
        };
        let found = keeper
            .watch(&cell.method, |keeper| cell.run(&simulator, 0..1, &[iterations], keeper))?;
        let optimum = &cell.instance.optimum()?.solution;
        let mut solver = Solver::new(cell.instance.problem());
        let policy_gap = if found.policy == optimum.policy {
            0.0
        } else {
            solver.shortfall(&found.policy, optimum)?
        };
        let has_gain = model.objective().has_gain();
        let values = (!has_gain).then(|| solver.solve(Some(&found.policy), &optimum.v));
        let fill_holes =
            |list: Vec<Option<f64>>| list.into_iter().map(Option::unwrap_or_default).collect();
        Ok(Self {
            gain: has_gain.then_some(optimum.gain - policy_gap),
            v: values.transpose()?.map(|own| own.v),
            policy_gap,
            policy: model
                .by_action(|row| found.policy.0[row])
                .into_iter()
                .map(fill_holes)
                .collect(),
            actions: model.action_names(),
            shares: found.policy.0,
            notes: model.notes.clone(),
            samples: found.samples,
            optimal_gain: has_gain.then_some(optimum.gain),
            estimated_gain: found.gain.or(found.optimal_gain),
            parameters: cell.parameters(iterations),
        })
    }
}

impl Found {
    /// Runs the algorithm that `settings` describes, in the keys of a sweep, on a simulator that
    /// has no transition matrix. So `step` cannot be `auto`, and a critic's policy is uniform.
    pub fn by_simulating(
        simulator: &dyn Simulate,
        ball: &dyn Ball,
        settings: &Settings,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        Self::by_simulating_among(&ALGORITHMS, simulator, ball, settings, seed, watcher)
    }

    /// The same, where the `kind` is one of `algorithms`, such as your own.
    pub fn by_simulating_among(
        algorithms: &[Algorithm],
        simulator: &dyn Simulate,
        ball: &dyn Ball,
        settings: &Settings,
        seed: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let method = Method::new(settings, algorithms, simulator.objective())?;
        let layout = simulator.layout();
        method.require_iterations()?;
        let needs_model = |what: &str| {
            Error::input(
                settings.place(),
                format!("a simulator has no transition matrix, so {what}"),
            )
        };
        let step = match method.step {
            StepRule::Given(step) => step,
            StepRule::Unused => Step::UNUSED,
            StepRule::Auto => return Err(needs_model("give the step, as in step = { scale = 2 }")),
        };
        if method.policy_file().is_some() {
            return Err(needs_model("the critic's policy can only be \"uniform\""));
        }
        if layout.states() == 0 || layout.by_state().any(|rows| rows.is_empty()) {
            return Err(Error::input("the simulator's layout", "every state needs an action"));
        }
        let reward = |row| simulator.reward(layout.locate(row).0, layout.locate(row).1);
        let rewards = (0..layout.rows()).map(reward).collect::<Vec<_>>();
        let uniform = Policy::uniform(layout);
        let task = Task {
            layout,
            rewards: &rewards,
            objective: method.objective,
            policy: &uniform.0,
            step,
            iterations: method.iterations,
        };
        let sampling =
            method.sampling(Source::Custom(simulator), ball, task.iterations, Cpu::detect()?);
        let seeds =
            Seeds { key: Digest::default().with_words([seed]), first_replica: 0, replicas: 1 };
        let keeper = Keeper {
            layout,
            given: &uniform,
            has_gain: method.objective.has_gain(),
            scorer: None,
            watcher,
            found: None,
        };
        keeper.watch(&method, |keeper| {
            method.learner.learn(&mut Run::new(task, sampling, seeds, &[task.iterations], keeper))
        })
    }
}

/// Keeps lane 0 of the estimate instead of scoring it.
struct Keeper<'a> {
    layout: &'a Layout,
    given: &'a Policy,
    has_gain: bool,
    /// Knows the true model, if there is one.
    scorer: Option<Scorer<'a>>,
    watcher: &'a dyn Watcher,
    found: Option<Found>,
}

impl Keeper<'_> {
    fn watch(
        mut self,
        method: &Method,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Found> {
        self.watcher.begin(method.work(&[method.iterations]));
        let ran = run(&mut self);
        self.watcher.end();
        ran?;
        self.found.ok_or_else(|| Error::Failure("the learner diverged; use smaller steps".into()))
    }
}

impl Observer for Keeper<'_> {
    fn progress(&mut self, estimates: u64) -> Result<()> {
        self.watcher.advance(estimates);
        if self.watcher.should_stop() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn checkpoint(&mut self, estimate: Estimate, account: &Account) -> Result<()> {
        if account.is_unsolved[0] {
            let problem = "the empirical model has no exact answer; raise iterations";
            return Err(Error::Failure(problem.into()));
        }
        let samples = account.samples(Metric::QError)[0];
        let (least, most) = extremes(estimate.gains().iter().map(|own| &own[0]));
        let gain = (self.has_gain && least <= most).then(|| least.midpoint(most));
        let mut q = Vec::new();
        copy_lane(estimate.q().unwrap_or_default(), 0, &mut q);
        let is_evaluated = estimate.is_evaluation() && q.iter().all(|own| own.is_finite());
        let given = || is_evaluated.then(|| self.given.clone());
        let policy = policy_of(self.layout, estimate, 0).or_else(given);
        self.found = policy.map(|policy| Found {
            policy,
            q,
            gain: gain.filter(|_| is_evaluated),
            optimal_gain: gain.filter(|_| !is_evaluated),
            samples,
        });
        Ok(())
    }

    fn exact_q(&mut self, policy: &[Lanes], q: &mut [Lanes]) -> Result<()> {
        let impossible =
            || Error::Input("exact_critic needs a transition matrix; leave it out".into());
        self.scorer.as_mut().ok_or_else(impossible)?.exact_q(policy, q)
    }
}
