//! The stages for models whose values differ by many orders of magnitude: those with a state that
//! pays a huge penalty, or that take an age to be absorbed.
//!
//! Each state is held to the rounding of its own equation, so the result solves a model whose
//! rewards differ in their last digits. The gain is certified on the recurrent states alone, since
//! the others have no part in it.

use super::{LOOSEST, MOST_WORK, Solver};
use crate::exact::graph;
use crate::model::{Policy, extremes, span};
use crate::{Error, Result};

/// λ for each stage. The last serve a chain that takes up to about 10¹⁰⁰ steps to be absorbed.
const DISCOUNTS: [f64; 12] =
    [1e-9, 1e-12, 1e-15, 1e-18, 1e-21, 1e-25, 1e-30, 1e-40, 1e-60, 1e-90, 1e-130, 1e-130];
/// The share of the terms in a state's equation that counts as rounding.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
/// A certificate that is this share of nearly every reward collected needs no second look.
const TIGHT: f64 = 1e-9;

impl Solver<'_> {
    pub(super) fn is_tight(&mut self) -> bool {
        let [low, gain, high] = self.certificate;
        high - low <= TIGHT * self.small_reward(gain)
    }

    /// The first percentile of the distances from `origin` to what each state collects.
    fn small_reward(&mut self, origin: f64) -> f64 {
        let mut distances = std::mem::take(&mut self.correction);
        for (state, distance) in distances.iter_mut().enumerate() {
            *distance = (self.collected(state) - origin).abs();
        }
        let small = *distances.select_nth_unstable_by(self.v.len() / 100, f64::total_cmp).1;
        self.correction = distances;
        small
    }

    /// The policy's reward in a state, less the centre.
    fn collected(&self, state: usize) -> f64 {
        let model = self.problem.model;
        model
            .layout()
            .rows_of(state)
            .map(|row| self.policy.0[row] * (model.rewards()[row] - self.centre))
            .sum()
    }

    /// Goes on from where the ordinary stages ended. False if the gain differs between states.
    pub(super) fn converge_carefully(&mut self, given: Option<&Policy>) -> Result<bool> {
        let optimising = given.is_none();
        self.rounding.resize(self.v.len(), 0.0);
        self.scale = self.small_reward(0.0);
        self.linear.is_hard = true;
        for discount in DISCOUNTS {
            self.respond(true);
            self.anchor_at(self.calmest_state(), optimising);
            self.solve_stage(optimising, discount);
            if self.spread(&self.residual) <= self.tolerance() {
                let Some(lost) = self.certify(optimising) else { return Ok(true) };
                // Seen from far away, a closed class has no digits left for its own gain.
                self.anchor_at(lost, optimising);
                self.solve_stage(optimising, discount);
                if self.spread(&self.residual) <= self.tolerance()
                    && self.certify(optimising).is_none()
                {
                    return Ok(true);
                }
            }
            if self.gains_differ(given) {
                return Ok(false);
            }
            if self.work > MOST_WORK {
                break;
            }
        }
        Err(Error::Failure(format!(
            "the exact solver could only place the gain within {:.1e}, so it gives no answer; the \
             model mixes too slowly, or not at all. A contamination or tv radius above 0 makes \
             any model mix",
            span(&self.residual)
        )))
    }

    /// Of the states that are ever left, the one whose equation has the smallest terms. Its
    /// neighbours are where digits matter most.
    fn calmest_state(&self) -> usize {
        let size = |&state: &usize| {
            let exits = self.chain.exits(state).entries();
            let change: f64 = exits.map(|(next, p)| p * (self.v[next] - self.v[state]).abs()).sum();
            self.collected(state).abs() + change
        };
        let states = (0..self.v.len()).filter(|&state| self.chain.leaving[state] > 0.0);
        states.min_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(0)
    }

    fn anchor_at(&mut self, state: usize, optimising: bool) {
        let origin = self.v[state];
        self.anchor = state;
        self.v.iter_mut().for_each(|value| *value -= origin);
        self.nature.face(&self.v);
        self.back_up(optimising, 0.0);
    }

    /// Sets the certificate. If it is loose against the rewards that are collected for ever, returns
    /// a state that collects them.
    fn certify(&mut self, optimising: bool) -> Option<usize> {
        self.respond(true);
        self.back_up(optimising, 0.0);
        let recurrent = graph::recurrent_states(&self.chain);
        let (low, high) = extremes(recurrent.iter().map(|&state| &self.residual[state]));
        let surest = recurrent
            .iter()
            .copied()
            .min_by(|&a, &b| self.rounding[a].total_cmp(&self.rounding[b]))?;
        let gain = self.residual[surest];
        self.certificate = [low, gain, high];
        let rewards: Vec<_> = recurrent.iter().map(|&state| self.collected(state)).collect();
        let (poorest, richest) = extremes(&rewards);
        let allowed = LOOSEST * (richest - poorest) + ROUNDING * poorest.abs() + self.tolerance();
        let is_sound =
            high - low <= allowed && (poorest - allowed..=richest + allowed).contains(&gain);
        (!is_sound).then_some(surest)
    }

    /// The span of one number per state, less what each state's rounding explains.
    pub(super) fn spread(&self, numbers: &[f64]) -> f64 {
        if self.rounding.is_empty() {
            return span(numbers);
        }
        let narrow = |(top, bottom): (f64, f64), (number, own): (&f64, &f64)| {
            (top.min(number + own), bottom.max(number - own))
        };
        let (top, bottom) =
            numbers.iter().zip(&self.rounding).fold((f64::INFINITY, f64::NEG_INFINITY), narrow);
        (bottom - top).max(0.0)
    }

    /// Leaves alone the equations that already hold. The rounding in a huge one would drown the rest.
    pub(super) fn drop_rounding(&mut self) {
        for (entry, own) in self.correction.iter_mut().zip(&self.rounding) {
            *entry = if entry.abs() <= own / 4.0 { 0.0 } else { *entry };
        }
    }

    pub(super) fn measure_rounding(&mut self) {
        for (state, rows) in
            self.problem.model.layout().by_state().enumerate().take(self.rounding.len())
        {
            let taken = rows.filter(|&row| self.policy.0[row] > 0.0);
            self.rounding[state] =
                taken.map(|row| self.policy.0[row] * self.row_rounding(state, row)).sum();
        }
    }

    /// Whether switching to `row` gains more than rounding explains.
    pub(super) fn is_clearly_better(&self, state: usize, row: usize, improvement: f64) -> bool {
        self.rounding.get(state).is_none_or(|own| improvement > own + self.row_rounding(state, row))
    }

    fn row_rounding(&self, state: usize, row: usize) -> f64 {
        let model = self.problem.model;
        let mut size = (model.rewards()[row] - self.centre).abs();
        let mut add = |next: usize, p: f64| {
            size +=
                if next == state { 0.0 } else { p * (self.v[next].abs() + self.v[state].abs()) };
        };
        model.transitions().row(row).entries().for_each(|(next, p)| add(next, p));
        self.nature.worst_row(model.transitions().row(row), add);
        ROUNDING * size
    }
}
