//! One model, one set and one algorithm, ready to run.

use std::ops::Range;
use std::sync::Arc;

use super::examine::Examiner;
use super::method::Method;
use super::score::Scorer;
use crate::digest::Digest;
use crate::learn::{Metric, Observer, Run, Step, Task};
use crate::model::Policy;
use crate::sample::{Needs, Seeds, Simulator, Source};
use crate::sets::Ball;
use crate::simd::Cpu;
use crate::store::{Allotment, CellRecord, Measurements, Theory};
use crate::theory::{Instance, Progress, Truth};
use crate::{Parameters, Result};

/// Part of every cell's key. Change it when the same seed would give other bits, so that a resumed
/// sweep never mixes rows from the two.
const ENGINE: &str = "slopewise streams 2";

/// The parts of a cell that the sweep chooses.
#[derive(Clone)]
pub(super) struct Choices {
    pub instance: Arc<Instance>,
    pub method: Arc<Method>,
    /// The policy in the method's file, if it names one.
    pub policy: Option<Arc<Policy>>,
    /// See [`CellRecord::settings`].
    pub settings: Parameters,
    pub seed: u64,
    pub cpu: Cpu,
}

/// A cell of a planned sweep.
#[derive(Clone, Debug)]
pub struct Cell {
    /// What the results folder records about it.
    pub record: CellRecord,
    pub(super) instance: Arc<Instance>,
    pub(super) method: Arc<Method>,
    pub(super) truth: Arc<Truth>,
    pub(super) needs: Needs,
    pub(super) cpu: Cpu,
    policy: Arc<Policy>,
    seed: u64,
    /// A fingerprint of the seed, the model, the set, the algorithm's kind and any policy file.
    identity: Digest,
}

impl Cell {
    /// Solves what the cell is measured against, and tunes its step. It has no replicas yet, and
    /// has not been [examined](Self::examined).
    pub(super) fn new(
        choices: Choices,
        model_digest: Digest,
        uniform: &Arc<Policy>,
    ) -> Result<Self> {
        let Choices { instance, method, policy, settings, seed, cpu } = choices;
        let solve = |instance: &Instance| match method.policy {
            Some(_) => instance.evaluation(policy.as_deref()),
            None => instance.optimum(),
        };
        let truth = solve(&instance)?;
        let (truth, instance) =
            match method.forgets_penalties().then(|| instance.softened(&truth)).flatten() {
                Some(softened) => (solve(&softened)?, Arc::new(softened)),
                None => (truth, instance),
            };
        if method.metrics.iter().any(|metric| matches!(metric, Metric::QError | Metric::VError)) {
            instance.require_unique(&truth)?;
        }
        let identity =
            model_digest.with(instance.set.digest.0).with(method.algorithm.name).with_words([seed]);
        let identity = identity.with_numbers(policy.as_ref().map_or(&[], |policy| &policy.0));
        let record = CellRecord {
            id: String::new(),
            key: String::new(),
            model: instance.model.name.clone(),
            set: instance.set.kind.to_owned(),
            radius: instance.set.radius,
            algorithm: method.algorithm.name.to_owned(),
            policy: method.policy.clone(),
            settings,
            notes: instance.model.notes.clone(),
            metrics: method.metrics.clone(),
            replicas: 0,
            allotment: Allotment::default(),
            budgets: Vec::new(),
            logarithms: Vec::new(),
            theory: Theory::default(),
        };
        let policy = policy.unwrap_or_else(|| uniform.clone());
        let ball = &*instance.set.ball;
        let needs = match method.learner.is_model_based() {
            true => Needs::of_solving(&instance.model),
            false => {
                Needs::new(&instance.model, method.ball(ball), method.rule(ball, method.iterations))
            }
        };
        let mut cell = Self { record, instance, method, truth, needs, cpu, policy, seed, identity };
        cell.record.theory = Examiner::new(&cell)?.step()?;
        Ok(cell.lasting(cell.method.iterations))
    }

    /// The same cell with another largest budget.
    pub(super) fn lasting(&self, iterations: u64) -> Self {
        let mut cell = Self { method: Arc::new(self.method.lasting(iterations)), ..self.clone() };
        cell.record.budgets = cell.method.budgets();
        let logarithm = |&budget: &u64| cell.method.logarithm(self.ball(), budget);
        cell.record.logarithms = cell.record.budgets.iter().map(logarithm).collect();
        cell.named()
    }

    /// The same cell with all that the true model says about it.
    pub(super) fn examined(mut self) -> Result<Self> {
        self.record.theory = Examiner::new(&self)?.theory()?;
        Ok(self)
    }

    /// The same cell on other seeds, and only as far as this many iterations.
    pub(super) fn pilot(&self, iterations: u64) -> Self {
        let mut pilot = Self { identity: self.identity.with("pilot"), ..self.clone() };
        pilot.record.budgets.retain(|&budget| budget <= iterations);
        pilot.record.logarithms.truncate(pilot.record.budgets.len());
        pilot
    }

    /// Names the cell by everything that goes into its rows, and by nothing else.
    fn named(mut self) -> Self {
        let CellRecord { model, set, radius, algorithm, metrics, budgets, .. } = &self.record;
        let key = metrics
            .iter()
            .fold(self.identity.with(ENGINE).with(model), |key, m| key.with(m.name()));
        let key = budgets.iter().fold(key, |key, &budget| key.with(json(self.parameters(budget))));
        let id = format!("{model}/{set}-{radius}/{algorithm}/{}", key.short());
        (self.record.id, self.record.key) = (id, key.short());
        self
    }

    /// The columns of the rows at this budget, with every `auto` resolved.
    pub(super) fn parameters(&self, budget: u64) -> Parameters {
        let layout = self.instance.model.layout();
        let theory = &self.record.theory;
        let mut all = self.dynamics(budget);
        all.extend(self.instance.set.parameters.clone());
        all.extend(self.method.policy.as_deref().map(|name| ("policy".into(), name.into())));
        all.extend(
            theory.diagnostics.step.map(|_| ("step_tuned".into(), theory.step_tuned.into())),
        );
        all.insert("seed".into(), self.seed.into());
        all.insert("states".into(), layout.states().into());
        all.insert("actions".into(), layout.most_actions().into());
        all.insert("max_iterations".into(), self.method.iterations.into());
        let of_family = self
            .record
            .settings
            .iter()
            .filter(|(key, _)| *key == "family" || key.starts_with("model."));
        all.extend(of_family.map(|(key, value)| (key.clone(), value.clone())));
        all
    }

    /// The parameters that shape a run of this budget.
    fn dynamics(&self, budget: u64) -> Parameters {
        let mut all = Parameters::new();
        if let Some((scale, offset)) = self.record.theory.diagnostics.step {
            all.extend([
                ("step_scale".into(), scale.into()),
                ("step_offset".into(), offset.into()),
            ]);
        }
        all.extend(
            self.method.level(self.ball(), budget).map(|level| ("max_level".into(), level.into())),
        );
        all.extend(self.method.minibatch.map(|size| ("minibatch".into(), size.into())));
        all.insert("robust".into(), self.method.is_robust.into());
        all.extend(self.method.learner.parameters(&self.task(budget)));
        // A learner's own settings shape its run even if it does not report them.
        let own = self.method.algorithm.keys.iter().filter(|key| !["step", "policy"].contains(key));
        for value in own.filter_map(|key| self.method.settings.get(key)) {
            all.entry(&*value.key).or_insert_with(|| value.to_json());
        }
        all
    }

    pub(super) fn task(&self, iterations: u64) -> Task<'_> {
        let step = self
            .record
            .theory
            .diagnostics
            .step
            .map_or(Step::UNUSED, |(scale, offset)| Step { scale, offset });
        let layout = self.instance.model.layout();
        let rewards = self.instance.model.rewards();
        Task { layout, rewards, policy: &self.policy.0, step, iterations }
    }

    fn runs(&self) -> impl Iterator<Item = &[u64]> {
        self.method.runs(self.ball(), &self.record.budgets)
    }

    pub(super) fn ball(&self) -> &dyn Ball {
        &*self.instance.set.ball
    }

    /// The progress, in sweeps, that one replica will report.
    pub(super) fn work(&self) -> u64 {
        self.runs().map(|checkpoints| self.method.work(checkpoints)).sum()
    }

    /// The transitions that one replica is expected to be charged.
    pub fn expected_samples(&self) -> f64 {
        let per_row = |&budget: &u64| {
            let per_estimate = self.method.rule(self.ball(), budget).mean_samples();
            self.method.learner.estimates(budget) as f64 * per_estimate
        };
        self.runs().filter_map(<[u64]>::last).map(per_row).sum::<f64>()
            * self.instance.model.layout().rows() as f64
    }

    /// Runs up to eight consecutive replicas and scores them at every checkpoint.
    pub(super) fn measure(
        &self,
        simulator: &Simulator,
        replicas: Range<u64>,
        progress: Progress,
    ) -> Result<Measurements> {
        let mut scorer = Scorer::new(self, replicas.clone(), progress);
        for checkpoints in self.runs() {
            self.run(simulator, replicas.clone(), checkpoints, &mut scorer)?;
        }
        scorer.finish()
    }

    /// One run of up to eight consecutive replicas, as long as the last of `checkpoints`.
    pub(super) fn run(
        &self,
        simulator: &Simulator,
        replicas: Range<u64>,
        checkpoints: &[u64],
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let iterations = checkpoints[checkpoints.len() - 1];
        // Fresh runs of one replica are independent of each other too.
        let mut seeded = self.dynamics(iterations);
        seeded.retain(|key, _| !self.method.learner.unseeded_parameters().contains(&key.as_str()));
        let key = self.identity.with(json(seeded));
        let key = key.with_words((!self.method.is_one_run(self.ball())).then_some(iterations));
        let seeds = Seeds { key, first_replica: replicas.start, replicas: replicas.count() };
        let sampling =
            self.method.sampling(Source::Table(simulator), self.ball(), iterations, self.cpu);
        self.method.learner.learn(&mut Run::new(
            self.task(iterations),
            sampling,
            seeds,
            checkpoints,
            observer,
        ))
    }
}

fn json(parameters: Parameters) -> String {
    serde_json::Value::from(parameters).to_string()
}
