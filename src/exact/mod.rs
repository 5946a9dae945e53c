//! Ground truth: the exact robust solution, and how its worst-case chain mixes.
//!
//! Nothing here depends on threads or on the instruction set, because stored errors are measured
//! from these values.

mod chain;
pub(crate) mod graph;
mod linear;
mod mixing;
mod parallel;
mod solver;

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub(crate) use linear::Response;
pub(crate) use mixing::Approximation;
#[doc(hidden)]
pub use solver::Solver;

use crate::Result;
use crate::model::{Model, Policy, Row, RowRewards, SparseRows, span};
use crate::sets::{Adversary, Ball};

/// A solution of the robust Bellman equation V = H V − g, with its certificate.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The worst-case reward per step, g. It is 0 under a discount.
    pub gain: f64,
    /// The value of each state. At average reward it is relative, with `v[0] = 0`.
    pub v: Vec<f64>,
    /// r − g + σ(γ V), for each row.
    pub q: Vec<f64>,
    /// The policy that was given, or an optimal one.
    pub policy: Policy,
    /// The span of H V − V, over the recurrent states if the others have too few digits. The true
    /// gain lies within it from `gain`, up to rounding. Under a discount it is over 1 − γ, and
    /// bounds the error of V.
    pub residual: f64,
}

/// A model and the ball around its rows.
///
/// ```
/// use slopewise::{exact::Problem, model::Model, sets::TotalVariation};
///
/// let model = Model::load("control-loop")?;
/// let solution = Problem { model: &model, ball: &TotalVariation { radius: 0.1 } }.solve(None)?;
/// assert!((solution.gain - 49.0 / 65.0).abs() < 1e-12);
/// # Ok::<(), slopewise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// The centre of each ball.
    pub model: &'a Model,
    /// What nature may do.
    pub ball: &'a dyn Ball,
}

impl<'a> Problem<'a> {
    /// Evaluates `policy`, or with `None` finds the optimum.
    pub fn solve(self, policy: Option<&Policy>) -> Result<Solution> {
        Solver::new(self).solve(policy, &vec![0.0; self.model.layout().states()])
    }

    /// Whether `solution`, found for `policy`, has the only V that solves its equation, up to a
    /// constant. If not, distance from it is no measure of error.
    pub fn is_unique(self, policy: Option<&Policy>, solution: &Solution) -> Result<bool> {
        if !self.model.objective().has_gain() || self.ball.structure().contraction() > 0.0 {
            return Ok(true);
        }
        // If there are other solutions, a start far to one side or the other ends at one of them.
        let size = self.size(solution);
        let mut solver = Solver::new(self);
        for push in [size, -size] {
            let other = solver.solve(policy, &nudged(&solution.v, push))?;
            if other.v.iter().zip(&solution.v).any(|(a, b)| (a - b).abs() > 1e-6 * size) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The values that nature faces when the states are worth `v`: those times any discount.
    pub(crate) fn next_values(self, v: &[f64]) -> Vec<f64> {
        v.iter().map(|value| self.model.objective().weight() * value).collect()
    }

    /// The worst-case distribution of every row when the states are worth `v`.
    pub fn worst_rows(self, v: &[f64]) -> SparseRows {
        Adversary::new(self.ball, &self.next_values(v)).worst_rows(self.model)
    }

    /// Whether the Bellman operator has a corner at the optimum: two best actions in a state, or
    /// two worst cases for a row.
    pub fn has_tie(self, optimum: &Solution) -> bool {
        let nudge = 1e-8 * self.size(optimum);
        let has_best_actions = |(rows, value): (Range<usize>, &f64)| {
            let best = rows.filter(|&row| value - optimum.q[row] <= nudge + optimum.residual);
            let mut best = best.map(|row| self.model.transitions().row(row).next);
            // Actions that surely lead to one state, as in a terminal state, have one error.
            best.next().is_some_and(|first| best.any(|other| other.len() > 1 || other != first))
        };
        self.model.layout().by_state().zip(&optimum.v).any(has_best_actions)
            || self.has_tied_replies(optimum)
    }

    /// Whether some row has two worst cases at `solution`.
    pub fn has_tied_replies(self, solution: &Solution) -> bool {
        let nudge = 1e-8 * self.size(solution);
        // Two different worst cases give a random direction two different means.
        let direction = nudged(&vec![0.0; solution.v.len()], 1.0);
        let jump = |nudge: f64| {
            let [up, down] =
                [nudge, -nudge].map(|push| self.worst_rows(&nudged(&solution.v, push)));
            let apart = |(a, b): (Row, Row)| {
                (a.mean_above(&direction, 0.0) - b.mean_above(&direction, 0.0)).abs()
            };
            up.iter().zip(down.iter()).map(apart).fold(0.0, f64::max)
        };
        // A worst case that is merely smooth moves in proportion to the nudge.
        let near = jump(nudge);
        near > 1e-9 && (self.ball.structure().is_polyhedral() || near > jump(4.0 * nudge) / 2.0)
    }

    /// Per state, how far the second best action's Q lies below the best, if it has two.
    pub fn action_gaps(self, solution: &Solution) -> Vec<Option<f64>> {
        let gap = |rows: Range<usize>| {
            let top_two =
                |(best, second): (f64, f64), &q: &f64| (best.max(q), second.max(best.min(q)));
            let lowest = (f64::NEG_INFINITY, f64::NEG_INFINITY);
            let (best, second) = solution.q[rows].iter().fold(lowest, top_two);
            let gap = if best - second <= solution.residual { 0.0 } else { best - second };
            gap.is_finite().then_some(gap)
        };
        self.model.layout().by_state().map(gap).collect()
    }

    /// The spectral gap of the worst-case chain under `solution`'s policy: 1 − max Re λ over its
    /// eigenvalues other than one that is 1. Exact up to `dense_states` states.
    #[doc(hidden)]
    pub fn spectral_gap(self, solution: &Solution, dense_states: usize) -> Approximation {
        let gap = mixing::spectral_gap(&self.chain(solution), dense_states);
        Approximation { value: gap.value.max(self.ball.structure().contraction()), ..gap }
    }

    /// That chain's steps to come within total variation ¼ of its stationary law, given its `gap`.
    /// Above `dense_states` states it is a lower bound.
    pub(crate) fn mixing_time(
        self,
        solution: &Solution,
        gap: f64,
        dense_states: usize,
    ) -> Option<f64> {
        let is_exact = self.model.layout().states() <= dense_states;
        mixing::mixing_time(&self.chain(solution), Approximation { value: gap, is_exact })
            .map(|time| time.value)
    }

    /// The number of closed classes in that chain.
    pub(crate) fn closed_classes(self, solution: &Solution) -> usize {
        graph::closed_classes(
            self.model.layout(),
            &self.worst_rows(&solution.v),
            Some(&solution.policy),
        )
        .len()
    }

    /// How `solution` moves with the rewards, while its policy and nature's reply stay as they are.
    pub(crate) fn response(self, solution: &Solution) -> Response {
        Response::new(self.chain(solution), self.model.objective())
    }

    fn chain(self, solution: &Solution) -> chain::Chain {
        let mut chain = chain::Chain::default();
        chain.follow(
            self.model,
            &solution.policy,
            &Adversary::new(self.ball, &self.next_values(&solution.v)),
        );
        chain
    }

    /// A positive scale for differences between values.
    pub fn size(self, solution: &Solution) -> f64 {
        let layout = self.model.layout();
        let rewards = self.model.rewards();
        let taken = (0..layout.rows()).filter(|&row| solution.policy.0[row] > 0.0);
        let scatter =
            taken.clone().filter_map(|row| self.model.rewards_of(row)).map(RowRewards::scatter);
        let size =
            span(&solution.v) + span(taken.map(|row| &rewards[row])) + scatter.fold(0.0, f64::max);
        if size > 0.0 { size } else { 1.0 }
    }
}

/// `v` moved by up to `push` in one fixed, generic direction.
fn nudged(v: &[f64], push: f64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    v.iter().map(|value| value + push * rng.random::<f64>()).collect()
}
