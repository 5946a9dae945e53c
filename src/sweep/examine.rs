//! Puts a cell's questions to [theory](crate::theory): its step, and what to expect of it.

use std::sync::Arc;

use super::Cell;
use super::limit::Limit;
use super::method::{Method, StepRule};
use crate::Result;
use crate::exact::{Approximation, Solution};
use crate::learn::{Convergence, Estimate, Metric, Step, Target};
use crate::model::ROUNDING;
use crate::sample::{Rule, splat};
use crate::sets::Adversary;
use crate::simd::Lanes;
use crate::stats::{self, Expectation, Transient};
use crate::store::{Diagnostics, Theory};
use crate::theory::{self, Excess, Instance, Judge, Rehearsal, Truth, Variances, level_for};

/// A bias of order 1 / √T is within a third of its limit once √T is this many times 1 / gap.
const RELAXATIONS: f64 = 6.0;

pub(super) struct Examiner<'a> {
    pub cell: &'a Cell,
    pub method: &'a Method,
    /// The problem that the learner solves, and its answer. They are the cell's own unless the
    /// learner ignores the set.
    pub solved: Arc<Instance>,
    pub answer: Arc<Truth>,
}

impl<'a> Examiner<'a> {
    pub fn new(cell: &'a Cell) -> Result<Self> {
        let own = Self {
            cell,
            method: &cell.method,
            solved: cell.instance.clone(),
            answer: cell.truth.clone(),
        };
        if cell.method.is_robust {
            return Ok(own);
        }
        let solved = cell.instance.nominal()?;
        let answer = match cell.truth.is_optimum {
            true => solved.optimum(),
            false => solved.evaluation(Some(&cell.truth.solution.policy)),
        };
        let answer = answer.map_err(|error| error.within("with robust = false"))?;
        Ok(Self { solved, answer, ..own })
    }

    /// As much of the theory as a run needs: the step.
    pub fn step(&self) -> Result<Theory> {
        let step = match self.method.step {
            StepRule::Unused => None,
            StepRule::Given(step) => Some(step),
            StepRule::Auto => Some(self.tuned_step()?),
        };
        Ok(Theory {
            step_tuned: self.method.step == StepRule::Auto,
            diagnostics: Diagnostics {
                step: step.map(|step| (step.scale, step.offset)),
                ..Diagnostics::default()
            },
            ..Theory::default()
        })
    }

    pub fn theory(&self) -> Result<Theory> {
        let limit = self.limit();
        // The transient matters from the start of the window, and beyond its middle it is a line.
        let expectations = self.expectations(limit.as_ref(), self.method.iterations / 8)?;
        Ok(Theory {
            within_theorem: self.within_theorem()?,
            expectations,
            hardness: self.cell.instance.hardness(self.is_thorough()),
            diagnostics: self.diagnostics(limit.as_ref())?,
            ..self.cell.record.theory.clone()
        })
    }

    /// Whether dense matrices of the states cost little beside what the cell does anyway.
    fn is_thorough(&self) -> bool {
        let layout = self.solved.model.layout();
        let estimates = self.method.iterations as f64 * layout.rows() as f64;
        self.method.step == StepRule::Auto
            || self.method.auto_iterations
            || self.method.learner.is_model_based()
            || estimates >= 2.0 * (layout.states() as f64).powi(3)
    }

    /// The values that the learner evaluates or seeks. An actor's critic meets every policy from
    /// the uniform one to the best.
    fn answers(&self) -> Result<Vec<Arc<Truth>>> {
        let uniform = (self.method.target == Target::Policy)
            .then(|| self.solved.evaluation(None))
            .transpose()?;
        Ok(std::iter::once(self.answer.clone()).chain(uniform).collect())
    }

    fn tuned_step(&self) -> Result<Step> {
        let mut largest = Step { scale: 0.0, offset: 0.0 };
        for answer in self.answers()? {
            let step = self.solved.tuning(&answer, self.cell.cpu)?.step;
            largest = if step.scale > largest.scale { step } else { largest };
        }
        Ok(largest)
    }

    pub fn gap(&self) -> Result<Approximation> {
        let is_tuned = self.method.step == StepRule::Auto;
        let gaps = self.answers()?.into_iter().map(|answer| self.solved.gap(&answer, is_tuned));
        Ok(gaps.fold(Approximation { value: f64::INFINITY, is_exact: true }, |a, b| {
            if b.value < a.value { b } else { a }
        }))
    }

    /// The start fades as t^−(scale × gap), and noise as t^−½. Actions not taken have a gap of 1.
    pub fn is_step_too_small(&self) -> Result<bool> {
        let is_too_small = |gap: Approximation| {
            gap.is_exact && self.cell.task(1).step.scale * gap.value.min(1.0) <= 0.5
        };
        if self.method.learner.convergence() != Convergence::LastIterate || self.is_noiseless() {
            return Ok(false);
        }
        // A rough gap is a lower bound, so only a step that it does not clear needs a better one.
        let rough = self.gap()?;
        Ok(is_too_small(Approximation { is_exact: true, ..rough })
            && self.answers()?.iter().any(|answer| is_too_small(self.solved.gap(answer, true))))
    }

    /// Whether it draws no samples, as an actor with an exact critic does not.
    fn is_noiseless(&self) -> bool {
        self.method.estimates(self.method.iterations) == 0
    }

    pub fn rule(&self) -> Rule {
        self.method.rule(self.cell.ball(), self.method.iterations)
    }

    fn within_theorem(&self) -> Result<Option<bool>> {
        let iterations = self.method.iterations;
        let is_unaltered = self.method.is_robust && self.method.minibatch.is_none();
        let Some(is_met) = self.method.learner.meets_theorem(iterations).filter(|_| is_unaltered)
        else {
            return Ok(None);
        };
        let step = self.cell.task(1).step;
        let level = self.method.level(self.cell.ball(), iterations);
        let is_broken = !is_met
            || self.is_step_too_small()?
            || step.scale > step.offset
            || level.is_some_and(|level| level < level_for(iterations));
        Ok(if is_broken { Some(false) } else { self.cell.instance.within_theorem() })
    }

    /// The variances of an estimate if σ were linear in the row.
    pub fn one_estimate(&self) -> Variances {
        let mut variances =
            Variances::of_one_sample(self.solved.problem(), &self.answer.next_values);
        let size = if self.is_noiseless() { f64::INFINITY } else { self.batch_size() };
        variances.0.iter_mut().for_each(|variance| *variance /= size);
        variances
    }

    fn batch_size(&self) -> f64 {
        self.method.minibatch.unwrap_or(1) as f64
    }

    /// What to expect of each metric, with the transient followed for at least `horizon` iterations.
    pub fn expectations(&self, limit: Option<&Limit>, horizon: u64) -> Result<Vec<Expectation>> {
        let metrics = &self.method.metrics;
        let noises = self.noises(limit);
        let rare = theory::rare_event(&self.solved, &self.answer.next_values)
            .filter(|_| !self.is_noiseless());
        let floors = self.floors()?;
        let onset = self.onset();
        let is_step_too_small = self.is_step_too_small()?;
        let expectation = |(at, transient): (usize, Transient)| Expectation {
            constant: limit.and_then(|limit| self.constant(limit, metrics[at])),
            best: self.best_constant(metrics[at]),
            noise: noises[at].1,
            converges: self.method.learner.convergence() != Convergence::Unknown,
            is_step_too_small,
            floor: floors[at],
            is_misdirected: !self.method.is_robust && floors[at] > 0.0,
            transient,
            onset,
            rare_wait: rare
                .map_or(0.0, |own| (1.0 / own.probability / self.batch_size()).min(f64::MAX)),
            is_capped: false,
        };
        let rehearsal = Rehearsal {
            instance: &self.solved,
            truth: &self.answer,
            learner: &*self.method.learner,
            task: self.cell.task(horizon),
            cpu: self.cell.cpu,
        };
        let transients = match self.method.learner.convergence() {
            Convergence::BiasLikeNoise => vec![Transient::default(); metrics.len()],
            _ => rehearsal.transients(&noises),
        };
        Ok(transients.into_iter().enumerate().map(expectation).collect())
    }

    /// See [`Expectation::onset`].
    fn onset(&self) -> f64 {
        let relaxation = || (1.0 / self.solved.gap(&self.answer, true).value).clamp(1.0, 1e15);
        match self.method.learner.convergence() {
            Convergence::BiasLikeNoise => (RELAXATIONS * relaxation()).powi(2),
            Convergence::Averaged { exponent } => {
                Excess::of_averaging(exponent, 1.0 / relaxation()).onset()
            }
            _ => 0.0,
        }
    }

    /// Each metric with its rough T E[error²]: the limit's, or else a tuned step's if that is known
    /// or needed to choose the budget, or else the noise of one row alone.
    fn noises(&self, limit: Option<&Limit>) -> Vec<(Metric, f64)> {
        let least = self.one_estimate().largest();
        let has_use = self.method.step == StepRule::Auto || self.method.auto_iterations;
        let tuned = || self.solved.tuning(&self.answer, self.cell.cpu).ok()?.noise;
        let noise = |metric| match limit {
            Some(limit) => limit.noise.of(metric),
            None if has_use && least > 0.0 => {
                tuned().map_or(least, |own| own.of(metric) / self.batch_size())
            }
            None => least,
        };
        self.method.metrics.iter().map(|&metric| (metric, noise(metric))).collect()
    }

    /// Per metric, the error at the point that the learner converges to.
    fn floors(&self) -> Result<Vec<f64>> {
        let averaged = match self.rule() {
            _ if self.is_noiseless() || self.method.learner.is_model_based() => None,
            Rule::Batch(size) => Some(size),
            Rule::Mlmc(levels) => Some(2 << levels.top()),
        };
        // A floor that cannot be solved for is left to show in the curve.
        let biased = averaged.and_then(|size| {
            theory::biased_limit(&self.solved, &self.answer, size, self.cell.cpu).ok()?
        });
        let end = biased.as_ref().or((!self.method.is_robust).then_some(&self.answer.solution));
        let batch = self
            .method
            .learner
            .fixed_sizes()
            .batch
            .map(|size| theory::batch_floor(&self.one_estimate(), size));
        let floor = |&metric: &Metric| {
            let bias = end.map_or(Ok(0.0), |end| self.error_of(end, metric))?;
            let hidden = |values| self.hidden(values).map_or(0.0, |(_, error)| error);
            let more = match metric {
                Metric::QError => hidden(&self.cell.truth.solution.q).max(batch.unwrap_or(0.0)),
                Metric::VError => hidden(&self.cell.truth.solution.v),
                Metric::GainError | Metric::PolicyGap => 0.0,
            };
            Ok(libm::hypot(bias, more))
        };
        self.method.metrics.iter().map(floor).collect()
    }

    /// The place of the largest of some true `values`, and the error that rounding hides there, if
    /// that is far more than it hides in any ordinary one.
    fn hidden(&self, values: &[f64]) -> Option<(usize, f64)> {
        let model = &self.cell.instance.model;
        let ordinary = model
            .rewards()
            .iter()
            .map(|own| own.abs())
            .filter(|&own| own > 0.0)
            .fold(f64::MAX, f64::min);
        let ordinary = 1e-15 * ordinary * model.objective().horizon().unwrap_or(1.0);
        let sizes = values.iter().map(|value| ROUNDING * value.abs()).enumerate();
        let largest = sizes.max_by(|a, b| a.1.total_cmp(&b.1));
        largest.filter(|&(_, hidden)| hidden > 1e4 * self.cell.truth.resolution.max(ordinary))
    }

    fn error_of(&self, solution: &Solution, metric: Metric) -> Result<f64> {
        let [q, v] = [&solution.q, &solution.v].map(|own| splat(own));
        let estimate = match self.cell.truth.is_optimum {
            true => Estimate::OptimumAndGain { q: &q, gains: &[Lanes::splat(solution.gain)] },
            false => Estimate::Evaluation { q: &q, v: &v, gain: Lanes::splat(solution.gain) },
        };
        Ok(Judge::new(&self.cell.instance, &self.cell.truth, 1, &|_| Ok(()))
            .errors(metric, estimate)?[0])
    }

    fn diagnostics(&self, limit: Option<&Limit>) -> Result<Diagnostics> {
        let model = &self.solved.model;
        let solution = &self.answer.solution;
        let nature = Adversary::new(&*self.solved.set.ball, &self.answer.next_values);
        let margins = nature.rows(model).map(|support| support.margin().deviations);
        let rare_event = theory::rare_event(&self.solved, &self.answer.next_values).map(|own| {
            (
                format!(
                    "{} leads to state {}",
                    model.row_name(own.row),
                    model.state_name(own.next)
                ),
                own.probability,
            )
        });
        let gaps = self.solved.problem().action_gaps(solution).into_iter().enumerate();
        let gaps = gaps.filter_map(|(state, gap)| Some((state, gap.filter(|&gap| gap > 0.0)?)));
        let least_gap = gaps.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| self.answer.is_optimum);
        let budgets: Vec<_> = self.cell.record.budgets.iter().map(|&own| own as f64).collect();
        let start = budgets[stats::window(&budgets).start];
        let work = (self.method.iterations as usize)
            .saturating_mul(model.layout().rows())
            .clamp(1 << 20, 1 << 25);
        Ok(Diagnostics {
            step: self.cell.record.theory.diagnostics.step,
            spectral_gap: Some(self.gap()?.value),
            max_level: self.method.level(self.cell.ball(), self.method.iterations),
            minibatch: self.method.minibatch,
            ignores_set: !self.method.is_robust,
            kink_distance: margins.reduce(f64::min).filter(|distance| distance.is_finite()),
            fixed_batch: self.method.learner.fixed_sizes().batch,
            fixed_actor_steps: self.method.learner.fixed_sizes().actor_steps,
            rare_event,
            rounded_row: self
                .hidden(&self.cell.truth.solution.q)
                .map(|(row, error)| (model.row_name(row), error)),
            action_gap: least_gap.map(|(state, gap)| (model.state_name(state), gap)),
            is_averaging: matches!(self.method.learner.convergence(), Convergence::Averaged { .. }),
            excess: limit
                .and_then(|limit| limit.excess(start, work))
                .map(|own| own.between(start, start)),
        })
    }
}
