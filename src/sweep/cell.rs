//! One model, one set and one algorithm, ready to run.

use std::sync::Arc;

use super::examine::Examiner;
use super::method::Method;
use crate::digest::Digest;
use crate::learn::{Convergence, Metric, Step, Target, Task};
use crate::model::Policy;
use crate::sample::Needs;
use crate::sets::Ball;
use crate::simd::Cpu;
use crate::store::{Allotment, CellRecord, Theory};
use crate::theory::{Instance, Truth};
use crate::{Parameters, Result};

/// The parts of a cell that the sweep chooses.
#[derive(Clone)]
pub(super) struct Choices {
    pub instance: Arc<Instance>,
    pub method: Arc<Method>,
    /// The policy in the method's file, if it names one.
    pub policy: Option<Arc<Policy>>,
    /// See [`CellRecord::problem`].
    pub problem: Parameters,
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
    pub(super) seed: u64,
    /// A fingerprint of the seed, the model, the set, the algorithm's kind and any policy file.
    pub(super) identity: Digest,
}

impl Cell {
    /// Solves what the cell is measured against, and tunes its step. It has no replicas yet, and
    /// has not been [examined](Self::examined).
    pub(super) fn new(
        choices: Choices,
        model_digest: Digest,
        uniform: &Arc<Policy>,
    ) -> Result<Self> {
        let Choices { instance, method, policy, problem, settings, seed, cpu } = choices;
        let solve = |instance: &Instance| match method.target {
            Target::Evaluation => instance.evaluation(policy.as_deref()),
            Target::Optimum | Target::Policy => instance.optimum(),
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
        let discount = method.objective.discount();
        let identity =
            discount.map_or(identity, |own| identity.with("discount").with_numbers(&[own]));
        let mut notes = instance.model.notes.clone();
        // Other learners that keep a penalty show it as a transient.
        let keeps_penalty = method.learner.convergence() == Convergence::BiasLikeNoise
            && method.metrics.contains(&Metric::QError)
            && !method.forgets_penalties()
            && instance.softened(&truth).is_some();
        notes.extend(keeps_penalty.then(|| {
            format!(
                "{}'s q_error is that of a penalised action; write -inf to leave the action out",
                method.algorithm.name
            )
        }));
        let record = CellRecord {
            id: String::new(),
            key: String::new(),
            model: instance.model.name.clone(),
            set: instance.set.kind.to_owned(),
            radius: instance.set.radius,
            discount,
            algorithm: method.algorithm.name.to_owned(),
            policy: method.policy.clone().filter(|_| method.target == Target::Evaluation),
            problem,
            settings,
            notes,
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
            true => Needs::of_solving(&instance.model, method.ball(ball)),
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

    pub(super) fn task(&self, iterations: u64) -> Task<'_> {
        let step = self
            .record
            .theory
            .diagnostics
            .step
            .map_or(Step::UNUSED, |(scale, offset)| Step { scale, offset });
        let layout = self.instance.model.layout();
        let rewards = self.instance.model.rewards();
        Task {
            layout,
            rewards,
            objective: self.method.objective,
            policy: &self.policy.0,
            step,
            iterations,
        }
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &[u64]> {
        self.method.runs(self.ball(), &self.record.budgets)
    }

    pub(super) fn ball(&self) -> &dyn Ball {
        &*self.instance.set.ball
    }
}
