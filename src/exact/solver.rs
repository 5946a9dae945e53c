//! Policy iteration for the game between the agent and nature.
//!
//! Value iteration cycles on periodic chains and crawls on slow ones, and plain policy iteration
//! breaks when a policy on the way has several closed classes. So each stage here solves
//!
//! ```text
//! H V − V − λ (V − V₀) = g        (V₀ is where the stage began)
//! ```
//!
//! which is a discounted game: Hoffman and Karp's iteration ends on it for any model. With λ tiny,
//! one stage does the work of 1/λ sweeps of damped value iteration. Only the undiscounted
//! certificate, the span of H V − V, decides when to stop.

use super::chain::Chain;
use super::linear::LinearSolver;
use super::{Problem, Solution, graph, parallel};
use crate::model::{Policy, extremes, span};
use crate::sets::Adversary;
use crate::{Error, Result};

/// λ for each stage. The later ones are for chains that take longer than 1/λ steps to mix.
const DISCOUNTS: [f64; 10] = [1e-9, 1e-9, 1e-12, 1e-12, 1e-14, 1e-14, 1e-15, 1e-15, 1e-15, 1e-15];
/// The certificate aimed for, relative to the rewards.
const TOLERANCE: f64 = 1e-13;
/// The loosest one accepted, where V is so large that rounding allows no better.
const LOOSEST: f64 = 1e-7;
/// The rounds of a stage in which improvements are passed along chains of states. Most models
/// are done before them, and plain rounds after them keep the guarantee that it ends.
const LEAPING: std::ops::Range<usize> = 7..60;
/// Transitions visited before giving up: a few minutes' work.
const MOST_WORK: usize = 20_000_000_000;

/// Solves one [`Problem`] for any number of policies, reusing its memory.
#[derive(Debug)]
pub struct Solver<'a> {
    problem: Problem<'a>,
    nature: Adversary<'a>,
    /// Taken off every reward, so that a large common part costs no digits.
    centre: f64,
    /// Keeps the tolerance above 0 when every reward collected is the centre.
    least_scale: f64,
    /// The largest reward that the policy collects, measured from the centre.
    scale: f64,
    policy: Policy,
    chain: Chain,
    linear: LinearSolver,
    v: Vec<f64>,
    stage_start: Vec<f64>,
    /// Per row, r + σ(V) − V(s).
    advantage: Vec<f64>,
    /// Per state, H V − V.
    residual: Vec<f64>,
    correction: Vec<f64>,
    work: usize,
}

impl<'a> Solver<'a> {
    /// A solver for `problem`.
    pub fn new(problem: Problem<'a>) -> Self {
        let layout = problem.model.layout();
        let zeros = vec![0.0; layout.states()];
        Self {
            problem,
            nature: Adversary::new(problem.ball, &zeros),
            centre: extremes(&problem.model.rewards()[layout.rows_of(0)]).1,
            least_scale: 0.0,
            scale: 0.0,
            policy: Policy(vec![0.0; layout.rows()]),
            chain: Chain::default(),
            linear: LinearSolver::default(),
            v: zeros.clone(),
            stage_start: zeros.clone(),
            advantage: vec![0.0; layout.rows()],
            residual: zeros.clone(),
            correction: zeros,
            work: 0,
        }
    }

    /// Evaluates `policy`, or with `None` finds the optimum, searching from the values `start`.
    pub fn solve(&mut self, policy: Option<&Policy>, start: &[f64]) -> Result<Solution> {
        if !self.converge(policy, start)? {
            return Err(self.several_gains());
        }
        let (layout, (low, high)) = (self.problem.model.layout(), extremes(&self.residual));
        let gain = low.midpoint(high);
        let mut q = self.advantage.clone();
        for (rows, value) in layout.by_state().zip(&self.v) {
            q[rows].iter_mut().for_each(|q| *q += value - gain);
        }
        let policy = policy.cloned().unwrap_or_else(|| self.first_best_actions());
        Ok(Solution {
            gain: gain + self.centre,
            v: self.v.clone(),
            q,
            policy,
            residual: high - low,
        })
    }

    /// The robust gain of `policy` from its worst start state, and a bound on that figure's error.
    pub fn least_gain(&mut self, policy: &Policy, start: &[f64]) -> Result<(f64, f64)> {
        let is_constant = self.converge(Some(policy), start)?;
        let (low, high) = extremes(&self.residual);
        let error = if is_constant { high - low } else { self.noise() };
        Ok((low + self.centre, error + self.tolerance()))
    }

    /// Runs the stages. False if the gain turns out to differ between start states.
    fn converge(&mut self, given: Option<&Policy>, start: &[f64]) -> Result<bool> {
        self.v.iter_mut().zip(start).for_each(|(v, value)| *v = value - start[0]);
        self.nature.face(&self.v);
        match given {
            Some(policy) => self.policy.clone_from(policy),
            None => self.policy.0.fill(0.0),
        }
        self.least_scale = 1e-6 * (span(self.problem.model.rewards()) + span(start));
        (self.work, self.linear.is_hard) = (0, false);
        self.back_up(given.is_none(), 0.0);
        for (stage, discount) in DISCOUNTS.into_iter().enumerate() {
            self.stage_start.copy_from_slice(&self.v);
            self.solve_stage(given.is_none(), discount);
            let rounding = if stage > 0 { self.noise().min(LOOSEST * self.scale) } else { 0.0 };
            if span(&self.residual) <= self.tolerance() + rounding {
                return Ok(true);
            }
            if stage > 0 && self.gains_differ(given) {
                return Ok(false);
            }
        }
        Err(Error::Failure(format!(
            "the exact solver could only place the gain within {:.1e}, so it gives no answer; the \
             model mixes too slowly, or not at all. A contamination or tv radius above 0 makes \
             any model mix",
            span(&self.residual)
        )))
    }

    /// Hoffman–Karp: nature settles its reply to the policy, then the agent improves on it.
    fn solve_stage(&mut self, optimising: bool, discount: f64) {
        let rounds = 100 + 10 * self.v.len();
        // Early policies are evaluated roughly, later ones ever more exactly.
        let mut precision = if optimising { 1e-2 } else { 0.0 };
        for round in 0..rounds {
            let distance = self.stage_distance(discount);
            let floor = if round == 0 { 0.0 } else { self.noise() };
            let is_done = span(&self.residual) <= self.tolerance();
            if is_done || distance <= self.tolerance() / 4.0 + floor || self.work > MOST_WORK {
                return;
            }
            self.evaluate(discount, precision * distance);
            let gain = self.residual[0];
            let has_switched = self.back_up(optimising, self.noise());
            if has_switched && LEAPING.contains(&round) {
                self.leap(discount, gain);
            }
            if !has_switched && precision == 0.0 {
                return;
            }
            precision = if has_switched && round < 12 { precision / 3.0 } else { 0.0 };
        }
    }

    /// Newton's method on the current policy's equation, to within `goal`.
    fn evaluate(&mut self, discount: f64, goal: f64) {
        let goal = goal.max(self.tolerance() / 4.0);
        self.respond(true);
        self.stage_distance(discount);
        for step in 0..30 + self.v.len() {
            self.linear.is_hard |= step > 12;
            self.work += self.linear.solve(&self.chain, discount, &mut self.correction, goal / 2.0);
            let anchor = self.correction[0];
            self.v.iter_mut().zip(&self.correction).for_each(|(v, more)| *v += more - anchor);
            self.nature.face(&self.v);
            self.respond(!self.problem.ball.is_point());
            if self.stage_distance(discount) <= goal + self.noise() || self.work > MOST_WORK {
                break;
            }
        }
    }

    /// Sets the residual to the current policy's, after rebuilding the chain if it `is_stale`.
    fn respond(&mut self, is_stale: bool) {
        let Self { problem: Problem { model, ball }, chain, policy, centre, v, .. } = self;
        if is_stale {
            chain.follow(model, policy, &self.nature);
        }
        parallel::fill(&mut self.residual, |state| {
            let rewards = model
                .layout()
                .rows_of(state)
                .map(|row| policy.0[row] * (model.rewards()[row] - *centre));
            rewards.sum::<f64>() + chain.drift(v, state)
        });
        self.work += 4 * chain.entries() + v.len() * ball.most_moves();
    }

    /// On a long line of states, an improvement reaches one more state each round. Sweeping up and
    /// down the states, each settling its own equation in turn, takes it the whole way at once.
    fn leap(&mut self, discount: f64, gain: f64) {
        let (model, margin) = (self.problem.model, self.noise());
        let (rows, mut v, states) =
            (self.problem.worst_rows(&self.v), self.v.clone(), 0..self.v.len());
        for state in states.clone().chain(states.clone().rev()).chain(states) {
            for row in model.layout().rows_of(state) {
                let drag = discount * (v[state] - self.stage_start[state]);
                let excess = model.rewards()[row] - self.centre
                    + rows.row(row).mean_above(&v, v[state])
                    - drag
                    - gain;
                let leaving: f64 = rows
                    .row(row)
                    .entries()
                    .filter(|&(next, _)| next != state)
                    .map(|(_, p)| p)
                    .sum();
                if excess > margin {
                    v[state] += excess / (discount + leaving);
                    self.policy.0[model.layout().rows_of(state)].fill(0.0);
                    self.policy.0[row] = 1.0;
                }
            }
        }
    }

    /// Computes every advantage and the residual. When optimising, each state switches to its
    /// best action if that gains more than `margin`; the result says whether any did.
    fn back_up(&mut self, optimising: bool, margin: f64) -> bool {
        let (model, mut has_switched) = (self.problem.model, false);
        parallel::pieces(&mut self.advantage, parallel::PIECE, |first, advantages| {
            let mut state = model.layout().locate(first).0;
            for (advantage, row) in advantages.iter_mut().zip(first..) {
                state += usize::from(row == model.layout().rows_of(state).end);
                let change = self.nature.support_above(model.transitions().row(row), self.v[state]);
                *advantage = model.rewards()[row] - self.centre + change;
            }
        });
        for (state, rows) in model.layout().by_state().enumerate() {
            let (advantages, shares) = (&self.advantage[rows.clone()], &mut self.policy.0[rows]);
            let current: f64 = shares.iter().zip(advantages).map(|(p, a)| p * a).sum();
            let best = extremes(advantages).1;
            self.residual[state] = if optimising { best } else { current };
            if optimising && (best > current + margin || !shares.contains(&1.0)) {
                shares.fill(0.0);
                shares[advantages.iter().position(|&a| a == best).unwrap_or(0)] = 1.0;
                has_switched = true;
            }
        }
        let collected = self
            .policy
            .0
            .iter()
            .zip(model.rewards())
            .map(|(p, reward)| p * (reward - self.centre).abs());
        self.scale =
            collected.fold(self.least_scale, |most, own| if own > most { own } else { most });
        self.work += model.transitions().entries();
        has_switched
    }

    /// Writes the residual of the stage's equation to `correction`, and returns its span.
    fn stage_distance(&mut self, discount: f64) -> f64 {
        for (state, entry) in self.correction.iter_mut().enumerate() {
            let moved = self.v[state] - self.stage_start[state];
            *entry = self.residual[state] - self.residual[0] - discount * moved;
        }
        span(&self.correction)
    }

    fn tolerance(&self) -> f64 {
        TOLERANCE * self.scale
    }

    /// How much the rounding of V can move a residual.
    fn noise(&self) -> f64 {
        8.0 * f64::EPSILON * (self.scale + extremes(&self.chain.leaving).1.max(0.0) * span(&self.v))
    }

    /// Of the actions that are best up to the certificate, the first in each state.
    fn first_best_actions(&self) -> Policy {
        let (layout, slack) = (self.problem.model.layout(), self.noise());
        let mut is_best = self.advantage.clone();
        for (rows, best) in layout.by_state().zip(&self.residual) {
            is_best[rows].iter_mut().for_each(|a| *a = f64::from(*a >= best - slack));
        }
        Policy::greedy(layout, &is_best)
    }

    /// Whether gains provably differ: the policy keeps one closed class above some level, and no
    /// action open to another lifts that one as high.
    fn gains_differ(&self, given: Option<&Policy>) -> bool {
        let ranges = |policy: Option<&Policy>| {
            let classes = graph::closed_classes(self.problem.model, policy).into_iter();
            classes.map(|class| extremes(class.iter().map(|&state| &self.residual[state])))
        };
        self.problem.ball.is_point() && {
            let richest = ranges(Some(&self.policy)).map(|(low, _)| low).fold(f64::MIN, f64::max);
            ranges(given).any(|(_, high)| high + self.tolerance() + self.noise() < richest)
        }
    }

    fn several_gains(&self) -> Error {
        let by_residual = |a: &usize, b: &usize| self.residual[*a].total_cmp(&self.residual[*b]);
        let states = 0..self.v.len();
        let [poor, rich] =
            [states.clone().min_by(by_residual), states.max_by(by_residual)].map(|state| {
                let state = state.unwrap_or(0);
                let gain = crate::text::significant(self.residual[state] + self.centre, 4);
                format!("{gain} from state {}", self.problem.model.state_name(state))
            });
        Error::Input(format!(
            "the gain depends on the start state (the model is multichain): about {poor}, but \
             {rich}. Use a radius above 0, or connect the states"
        ))
    }
}
