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
//!
//! A discount γ only adds the term −κ V to H V − V, with κ = (1 − γ) / γ. The V here is then γ times
//! the discounted values, less their common part g / κ, so no digits are lost as γ nears 1.
//!
//! One tolerance serves every state of most models. Where it turns out loose against the rewards
//! that are really collected, the [`careful`] stages take over.

mod careful;
mod multichain;

use super::chain::Chain;
use super::linear::LinearSolver;
use super::{Problem, Solution, graph, parallel};
use crate::model::{Policy, ROUNDING, RowRewards, best_rewards, extremes, span};
use crate::sets::{Adversary, Support};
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
    /// κ, which is 0 at average reward.
    drag: f64,
    /// The state whose value is held at 0.
    anchor: usize,
    /// In the careful stages, how much rounding can move each state's residual. Otherwise empty.
    rounding: Vec<f64>,
    /// Once it has converged, the gain less the centre, between the ends of its certificate.
    certificate: [f64; 3],
    /// Taken off every reward, so that a large common part costs no digits.
    centre: f64,
    /// The span of the states' best rewards, which no penalty on another action reaches.
    reward_span: f64,
    /// Keeps the tolerance above 0 when every reward collected is the centre.
    least_scale: f64,
    /// The largest reward that the policy collects, measured from the centre.
    scale: f64,
    policy: Policy,
    chain: Chain,
    linear: LinearSolver,
    v: Vec<f64>,
    /// Per state, what nature's reply adds to the mean reward, if rewards depend on the next state.
    extras: Vec<f64>,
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
        let best = best_rewards(layout, problem.model.rewards());
        let drag = problem.model.objective().drag();
        Self {
            problem,
            drag,
            nature: Adversary::new(problem.ball, &zeros),
            anchor: 0,
            rounding: Vec::new(),
            certificate: [0.0; 3],
            centre: best.iter().copied().min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0),
            reward_span: span(&best),
            least_scale: 0.0,
            scale: 0.0,
            policy: Policy(vec![0.0; layout.rows()]),
            chain: Chain::default(),
            linear: LinearSolver::new(drag),
            v: zeros.clone(),
            extras: zeros.clone(),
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
        let [low, gain, high] = self.certificate;
        let v: Vec<_> = (0..self.v.len()).map(|state| self.value(state, gain)).collect();
        let mut q = self.advantage.clone();
        for (rows, value) in self.problem.model.layout().by_state().zip(&v) {
            q[rows].iter_mut().for_each(|q| *q += value - gain);
        }
        if q.iter().any(|own| own.is_nan()) {
            return Err(Error::Failure("the set gave a worst case that is not a number".into()));
        }
        let policy = match policy {
            None if self.rounding.is_empty() => self.first_best_actions(),
            _ => self.policy.clone(),
        };
        Ok(match self.problem.model.objective().discount() {
            None => Solution { gain: gain + self.centre, v, q, policy, residual: high - low },
            Some(discount) => {
                Solution { gain: 0.0, v, q, policy, residual: (high - low) / (1.0 - discount) }
            }
        })
    }

    /// A state's value as the objective defines it, if g is `gain` above the centre.
    fn value(&self, state: usize, gain: f64) -> f64 {
        match self.problem.model.objective().discount() {
            None => self.v[state] - self.v[0],
            Some(discount) => self.v[state] / discount + (gain + self.centre) / (1.0 - discount),
        }
    }

    /// The robust gain of `policy` from its worst start state, and a bound on that figure's error.
    pub fn least_gain(&mut self, policy: &Policy, start: &[f64]) -> Result<(f64, f64)> {
        if self.converge(Some(policy), start)? {
            let [low, gain, high] = self.certificate;
            return Ok((gain + self.centre, high - low + self.tolerance()));
        }
        let recurrent = graph::recurrent_states(&self.chain);
        let poorest =
            recurrent.into_iter().min_by(|&a, &b| self.residual[a].total_cmp(&self.residual[b]));
        let poorest = poorest.unwrap_or(0);
        Ok((self.residual[poorest] + self.centre, self.noise_at(poorest) + self.tolerance()))
    }

    /// What `policy` loses against `optimum` from its worst start: in gain, or under a discount in
    /// value. It is 0 if the certificates cannot tell the two apart.
    pub fn shortfall(&mut self, policy: &Policy, optimum: &Solution) -> Result<f64> {
        let beyond = |gap: f64, error: f64| if gap > error + optimum.residual { gap } else { 0.0 };
        if self.problem.model.objective().has_gain() {
            let (gain, error) = self.least_gain(policy, &optimum.v)?;
            return Ok(beyond(optimum.gain - gain, error + f64::EPSILON * gain.abs()));
        }
        let own = self.solve(Some(policy), &optimum.v)?;
        let gap = |(best, value): (&f64, &f64)| {
            beyond(best - value, own.residual + ROUNDING * value.abs())
        };
        Ok(optimum.v.iter().zip(&own.v).map(gap).fold(0.0, f64::max))
    }

    /// Runs the stages. False if the gain turns out to differ between start states.
    fn converge(&mut self, given: Option<&Policy>, start: &[f64]) -> Result<bool> {
        let weight = self.problem.model.objective().weight();
        self.v.iter_mut().zip(start).for_each(|(v, value)| *v = weight * (value - start[0]));
        self.nature.set_values(&self.v);
        match given {
            Some(policy) => self.policy.clone_from(policy),
            None => self.policy.0.fill(0.0),
        }
        self.least_scale = 1e-6 * (self.reward_span + span(start));
        (self.work, self.anchor, self.linear.is_hard) = (0, 0, false);
        self.rounding.clear();
        self.extras.fill(0.0);
        self.back_up(given.is_none(), 0.0);
        for (stage, discount) in DISCOUNTS.into_iter().enumerate() {
            self.solve_stage(given.is_none(), discount);
            let rounding = if stage > 0 { self.noise().min(LOOSEST * self.scale) } else { 0.0 };
            let (low, high) = extremes(&self.residual);
            if high - low <= self.tolerance() + rounding {
                self.certificate = [low, low.midpoint(high), high];
                if self.is_tight() {
                    return Ok(true);
                }
                break;
            }
            if stage > 0 && self.gains_differ(given) {
                return Ok(false);
            }
        }
        self.converge_carefully(given)
    }

    /// Hoffman–Karp: nature settles its reply to the policy, then the agent improves on it.
    fn solve_stage(&mut self, optimising: bool, discount: f64) {
        self.stage_start.copy_from_slice(&self.v);
        let rounds = 100 + 10 * self.v.len();
        // Early policies are evaluated roughly, later ones ever more exactly.
        let mut precision = if optimising { 1e-2 } else { 0.0 };
        for round in 0..rounds {
            let distance = self.stage_distance(discount);
            let floor = if round == 0 { 0.0 } else { self.noise() };
            let is_done = self.spread(&self.residual) <= self.tolerance();
            if is_done || distance <= self.tolerance() / 4.0 + floor || self.work > MOST_WORK {
                return;
            }
            self.evaluate(discount, precision * distance);
            let gain = self.residual[self.anchor];
            let has_switched = self.back_up(optimising, self.noise());
            if has_switched && LEAPING.contains(&round) && self.rounding.is_empty() {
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
            self.drop_rounding();
            self.work += self.linear.solve(&self.chain, discount, &mut self.correction, goal / 2.0);
            let anchor = self.correction[self.anchor];
            self.v.iter_mut().zip(&self.correction).for_each(|(v, more)| *v += more - anchor);
            self.nature.set_values(&self.v);
            self.respond(!self.problem.ball.is_point());
            if self.stage_distance(discount) <= goal + self.noise() || self.work > MOST_WORK {
                break;
            }
        }
    }

    /// Sets the residual to the current policy's, after rebuilding the chain if it `is_stale`.
    fn respond(&mut self, is_stale: bool) {
        let Self {
            problem: Problem { model, ball },
            chain,
            policy,
            centre,
            drag,
            v,
            nature,
            extras,
            ..
        } = self;
        if is_stale {
            chain.follow(model, policy, nature);
        }
        if is_stale && model.next_rewards().is_some() {
            parallel::fill(extras, |state| {
                let taken = model.layout().rows_of(state).filter(|&row| policy.0[row] > 0.0);
                taken.map(|row| policy.0[row] * nature.of(model, row).extra()).sum()
            });
        }
        parallel::fill(&mut self.residual, |state| {
            let rewards = model
                .layout()
                .rows_of(state)
                .map(|row| policy.0[row] * (model.rewards()[row] - *centre));
            rewards.sum::<f64>() + extras[state] + chain.drift(v, state) - *drag * v[state]
        });
        self.work += 4 * chain.entries() + v.len() * ball.structure().most_moves();
        self.measure_rounding();
    }

    /// On a long line of states, an improvement reaches one more state each round. Sweeping up and
    /// down the states, each settling its own equation in turn, takes it the whole way at once.
    fn leap(&mut self, discount: f64, gain: f64) {
        let model = self.problem.model;
        let margin = self.noise();
        let rows = self.nature.worst_rows(model);
        let extras: Vec<_> = self.nature.rows(model).map(Support::extra).collect();
        let mut v = self.v.clone();
        let states = 0..self.v.len();
        for state in states.clone().chain(states.clone().rev()).chain(states) {
            for row in model.layout().rows_of(state) {
                let drag = discount * (v[state] - self.stage_start[state]) + self.drag * v[state];
                let excess = model.rewards()[row] - self.centre
                    + extras[row]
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
                    v[state] += excess / (discount + self.drag + leaving);
                    self.policy.0[model.layout().rows_of(state)].fill(0.0);
                    self.policy.0[row] = 1.0;
                }
            }
        }
    }

    /// Computes every advantage and the residual. When optimising, each state switches to its
    /// best action if that gains more than `margin`; the result says whether any did.
    fn back_up(&mut self, optimising: bool, margin: f64) -> bool {
        let model = self.problem.model;
        let mut has_switched = false;
        parallel::pieces(&mut self.advantage, parallel::PIECE, |first, advantages| {
            let mut state = model.layout().locate(first).0;
            for (advantage, row) in advantages.iter_mut().zip(first..) {
                state += usize::from(row == model.layout().rows_of(state).end);
                let change = self.nature.of(model, row).value_above(self.v[state]);
                *advantage =
                    model.rewards()[row] - self.centre + change - self.drag * self.v[state];
            }
        });
        for (state, rows) in model.layout().by_state().enumerate() {
            let advantages = &self.advantage[rows.clone()];
            let shares = self.policy.0[rows.clone()].iter();
            let current: f64 = shares.zip(advantages).map(|(p, a)| p * a).sum();
            let best = extremes(advantages).1;
            self.residual[state] = if optimising { best } else { current };
            let is_undecided = !self.policy.0[rows.clone()].contains(&1.0);
            if optimising && (best > current + margin || is_undecided) {
                let choice = match is_undecided || self.rounding.is_empty() {
                    true => {
                        Some(rows.start + advantages.iter().position(|&a| a == best).unwrap_or(0))
                    }
                    false => self.clearly_better(state, current),
                };
                self.residual[state] = choice.map_or(current, |row| self.advantage[row]);
                if let Some(row) = choice {
                    self.policy.0[rows].fill(0.0);
                    self.policy.0[row] = 1.0;
                    has_switched = true;
                }
            }
        }
        self.work += model.transitions().entries();
        if !self.rounding.is_empty() {
            self.measure_rounding();
            return has_switched;
        }
        let size = |(row, share): (usize, &f64)| {
            share * ((model.rewards()[row] - self.centre).abs() + self.scatter(row))
        };
        let collected = self
            .policy
            .0
            .iter()
            .enumerate()
            .map(size)
            .chain(self.extras.iter().map(|own| own.abs()));
        self.scale =
            collected.fold(self.least_scale, |most, own| if own > most { own } else { most });
        has_switched
    }

    /// How far a row's rewards typically lie from their mean.
    fn scatter(&self, row: usize) -> f64 {
        self.problem.model.rewards_of(row).map_or(0.0, RowRewards::scatter)
    }

    /// Writes the residual of the stage's equation to `correction`, and returns its spread.
    fn stage_distance(&mut self, discount: f64) -> f64 {
        for (state, entry) in self.correction.iter_mut().enumerate() {
            let moved = self.v[state] - self.stage_start[state];
            *entry = self.residual[state] - self.residual[self.anchor] - discount * moved;
        }
        self.spread(&self.correction)
    }

    fn tolerance(&self) -> f64 {
        TOLERANCE * self.scale
    }

    /// How much the rounding of V can move a residual, unless each state has a figure of its own.
    fn noise(&self) -> f64 {
        let leaving = extremes(&self.chain.leaving).1.max(0.0) + self.drag;
        if self.rounding.is_empty() {
            8.0 * f64::EPSILON * (self.scale + leaving * span(&self.v))
        } else {
            0.0
        }
    }

    fn noise_at(&self, state: usize) -> f64 {
        self.rounding.get(state).copied().unwrap_or_else(|| self.noise())
    }

    /// Of the actions that are best up to the certificate, the first in each state.
    fn first_best_actions(&self) -> Policy {
        let layout = self.problem.model.layout();
        let slack = self.noise();
        let mut is_best = self.advantage.clone();
        for (rows, best) in layout.by_state().zip(&self.residual) {
            is_best[rows].iter_mut().for_each(|a| *a = f64::from(*a >= best - slack));
        }
        Policy::greedy(layout, &is_best)
    }
}
