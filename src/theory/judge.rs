//! How far a learner's estimate is from the truth.

use std::collections::HashMap;

use super::{Instance, Truth};
use crate::exact::{Problem, Solver};
use crate::learn::{Estimate, Metric, best_per_state};
use crate::model::{Layout, Policy, ROUNDING};
use crate::sample::copy_lane;
use crate::sets::Ball;
use crate::simd::Lanes;
use crate::{Error, Result};

/// Told of each few estimates of every row that a group makes. An error from it ends the run.
pub type Progress<'a> = &'a dyn Fn(u64) -> Result<()>;

/// Scores the first few lanes.
pub struct Judge<'a> {
    pub lanes: usize,
    pub progress: Progress<'a>,
    instance: &'a Instance,
    truth: &'a Truth,
    solver: Option<Solver<'a>>,
    /// The gaps of the deterministic policies met so far: learners return to the same few.
    known_gaps: HashMap<Vec<usize>, f64>,
}

impl<'a> Judge<'a> {
    pub fn new(
        instance: &'a Instance,
        truth: &'a Truth,
        lanes: usize,
        progress: Progress<'a>,
    ) -> Self {
        Self { lanes, progress, instance, truth, solver: None, known_gaps: HashMap::new() }
    }

    /// The error of `estimate` in each lane.
    pub fn errors(&mut self, metric: Metric, estimate: Estimate) -> Result<Lanes> {
        let truth = &self.truth.solution;
        let model = &self.instance.model;
        if !estimate.is_evaluation() && !self.truth.is_optimum {
            return Err(Error::Failure(
                "the learner seeks the optimum but is taken to evaluate its policy; return \
                 Target::Optimum from Learner::target"
                    .into(),
            ));
        }
        Ok(match (metric, estimate, estimate.q()) {
            (Metric::QError, Estimate::Evaluation { q, .. }, _) => self.anchored(&truth.q, q, None),
            (Metric::VError, Estimate::Evaluation { v, .. }, _) => self.anchored(&truth.v, v, None),
            (Metric::QError, _, Some(q)) => self.anchored(&truth.q, q, self.truth.anchor),
            (Metric::VError, _, Some(q)) => {
                let v = best_per_state(model.layout(), q);
                self.anchored(&truth.v, &v, model.objective().anchor_state())
            }
            (Metric::GainError, ..) if !estimate.gains().is_empty() => {
                self.largest(estimate.gains().iter().map(|&own| (truth.gain, own)))
            }
            (Metric::PolicyGap, ..) if !estimate.is_evaluation() => {
                let mut gaps = Lanes::splat(f64::INFINITY);
                for lane in 0..self.lanes {
                    if let Some(policy) = policy_of(model.layout(), estimate, lane) {
                        gaps[lane] = self.gap(&policy)?;
                    }
                }
                gaps
            }
            _ => {
                return Err(Error::Failure(format!(
                    "the learner's estimate has no {}",
                    metric.name()
                )));
            }
        })
    }

    /// The largest difference once both sides are measured from their entry at `anchor`.
    fn anchored(&self, exact: &[f64], own: &[Lanes], anchor: Option<usize>) -> Lanes {
        let exact_origin = anchor.map_or(0.0, |at| exact[at]);
        let own_origin = anchor.map_or(Lanes::ZERO, |at| own[at]);
        self.largest(
            exact.iter().zip(own).map(|(exact, &own)| (exact - exact_origin, own - own_origin)),
        )
    }

    /// Per lane, the largest difference within any pair. It is infinite if any is NaN, and 0 if all
    /// are mere rounding.
    fn largest(&self, pairs: impl Iterator<Item = (f64, Lanes)>) -> Lanes {
        let difference = |(exact, own): (f64, Lanes)| {
            let rounding = self.truth.resolution + ROUNDING * exact.abs();
            Lanes((exact - own).0.map(|x| match x.abs() {
                small if small <= rounding => 0.0,
                size => {
                    if size.is_nan() {
                        f64::INFINITY
                    } else {
                        size
                    }
                }
            }))
        };
        pairs.map(difference).fold(Lanes::ZERO, Lanes::max)
    }

    /// The policy's `policy_gap`.
    fn gap(&mut self, policy: &Policy) -> Result<f64> {
        let optimum = &self.truth.solution;
        let layout = self.instance.model.layout();
        if *policy == optimum.policy {
            return Ok(0.0);
        }
        let is_deterministic = policy.0.iter().all(|&share| share == 0.0 || share == 1.0);
        let actions = is_deterministic.then(|| policy.actions(layout));
        if let Some(&gap) = actions.as_ref().and_then(|actions| self.known_gaps.get(actions)) {
            return Ok(gap);
        }
        (self.progress)(0)?;
        // Always starting from V* makes the result depend on the policy alone.
        let solver = self.solver.get_or_insert_with(|| Solver::new(self.instance.problem()));
        let gap = solver.shortfall(policy, optimum)?;
        self.known_gaps
            .extend(actions.filter(|actions| actions.len() < 10_000).map(|actions| (actions, gap)));
        Ok(gap)
    }

    /// Writes the true Q of each lane's policy, when nature is held to `ball`.
    pub fn exact_q(&self, ball: &dyn Ball, policy: &[Lanes], q: &mut [Lanes]) -> Result<()> {
        let mut solver = Solver::new(Problem { ball, ..self.instance.problem() });
        let start = &self.truth.solution.v;
        let mut own = Policy(Vec::new());
        for lane in 0..self.lanes {
            // Without noise, replicas keep the same policy.
            if lane > 0 && policy.iter().all(|share| share[lane] == share[0]) {
                q.iter_mut().for_each(|q| q[lane] = q[0]);
                continue;
            }
            copy_lane(policy, lane, &mut own.0);
            let exact = solver.solve(Some(&own), start)?.q;
            q.iter_mut().zip(exact).for_each(|(q, exact)| q[lane] = exact);
        }
        Ok(())
    }
}

/// The policy that one lane's estimate stands for, unless it has diverged or stands for none.
pub fn policy_of(layout: &Layout, estimate: Estimate, lane: usize) -> Option<Policy> {
    let (Estimate::Optimum(all) | Estimate::OptimumAndGain { q: all, .. } | Estimate::Policy(all)) =
        estimate
    else {
        return None;
    };
    let mut own = Vec::new();
    copy_lane(all, lane, &mut own);
    own.iter().all(|x| x.is_finite()).then(|| match estimate {
        Estimate::Policy(_) => Policy(own),
        _ => Policy::greedy(layout, &own),
    })
}
