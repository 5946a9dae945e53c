//! The stages for models whose values differ by many orders of magnitude: those with a state that
//! pays a huge penalty, or that take an age to be absorbed.
//!
//! Each state is held to the rounding of its own equation, so the result solves a model whose
//! rewards differ in their last digits. The gain is certified on the recurrent states alone, since
//! the others have no part in it.

use super::{LOOSEST, MOST_WORK, Solver};
use crate::exact::graph;
use crate::model::{Policy, ROUNDING, extremes, span};
use crate::{Error, Result};

/// λ for each stage. The last serve a chain that takes up to about 10¹⁰⁰ steps to be absorbed.
const DISCOUNTS: [f64; 12] =
    [1e-9, 1e-12, 1e-15, 1e-18, 1e-21, 1e-25, 1e-30, 1e-40, 1e-60, 1e-90, 1e-130, 1e-130];
/// A certificate that is this share of the gain, and of nearly every reward collected, needs no
/// second look. Both are measured from the centre.
const TIGHT: f64 = 1e-9;

/// A certificate beside the rewards of the recurrent states.
struct Check {
    is_sound: bool,
    /// The error that those rewards allow.
    allowed: f64,
    /// The recurrent state whose equation has the least rounding.
    home: usize,
}

impl Solver<'_> {
    pub(super) fn is_tight(&mut self) -> bool {
        let [low, gain, high] = self.certificate;
        // Under a discount the values are results too, and the equations can hold by luck.
        let high = if self.drag > 0.0 { high + self.noise() } else { high };
        low == high || high - low <= TIGHT * gain.abs().min(self.small_reward())
    }

    /// The first percentile of the sizes of what states collect, leaving out the centre itself.
    fn small_reward(&mut self) -> f64 {
        let mut sizes = std::mem::take(&mut self.correction);
        for (state, size) in sizes.iter_mut().enumerate() {
            *size = self.collected(state).abs();
        }
        let zeros = sizes.iter().filter(|&&size| size == 0.0).count();
        let place = (zeros + (sizes.len() - zeros) / 100).min(sizes.len() - 1);
        let small = *sizes.select_nth_unstable_by(place, f64::total_cmp).1;
        self.correction = sizes;
        small
    }

    /// Where every reward that lasts is the centre, no equation has any rounding, so the tolerance
    /// must be above 0. It comes from the nearest other reward, which a penalty cannot raise.
    fn least_reward(&self) -> f64 {
        let sizes = self.problem.model.rewards().iter().map(|own| (own - self.centre).abs());
        sizes.filter(|&size| size > 0.0).reduce(f64::min).unwrap_or(self.least_scale)
    }

    /// The policy's reward in a state, less the centre.
    fn collected(&self, state: usize) -> f64 {
        let model = self.problem.model;
        model
            .layout()
            .rows_of(state)
            .map(|row| self.policy.0[row] * (model.rewards()[row] - self.centre))
            .sum::<f64>()
            + self.extras[state]
    }

    /// Goes on from where the ordinary stages ended. False if the gain differs between states.
    pub(super) fn converge_carefully(&mut self, given: Option<&Policy>) -> Result<bool> {
        let optimising = given.is_none();
        self.rounding.resize(self.v.len(), 0.0);
        self.scale = self.least_reward();
        self.linear.is_hard = true;
        for discount in DISCOUNTS {
            self.respond(true);
            if self.solve_from(self.calmest_state(), optimising, discount)
                && self.confirm(optimising, discount)
            {
                return Ok(true);
            }
            if self.work > MOST_WORK || !self.residual.iter().all(|own| own.is_finite()) {
                break;
            }
            if self.gains_differ(given) {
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

    /// Of the states that are ever left, the one whose equation has the smallest terms. Its
    /// neighbours are where digits matter most.
    fn calmest_state(&self) -> usize {
        if self.drag > 0.0 {
            // Other values are found from the anchor's, so under a discount that must be small.
            let size = |&state: &usize| self.value(state, self.residual[self.anchor]).abs();
            return (0..self.v.len()).min_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(0);
        }
        let size = |&state: &usize| {
            let exits = self.chain.exits(state).entries();
            let change: f64 = exits.map(|(next, p)| p * (self.v[next] - self.v[state]).abs()).sum();
            self.collected(state).abs() + change
        };
        let states = (0..self.v.len()).filter(|&state| self.chain.leaving[state] > 0.0);
        states.min_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(0)
    }

    /// Solves a stage with V held at 0 in `anchor`, and says whether every equation then holds.
    fn solve_from(&mut self, anchor: usize, optimising: bool, discount: f64) -> bool {
        let origin = self.v[anchor];
        self.anchor = anchor;
        self.v.iter_mut().for_each(|value| *value -= origin);
        self.nature.set_values(&self.v);
        self.measure_rounding();
        self.back_up(optimising, 0.0);
        self.solve_stage(optimising, discount);
        self.spread(&self.residual) <= self.tolerance()
    }

    /// Whether a solution's gain stands. Seen from far away, a closed class has no digits left for
    /// its gain or for its choice of actions, so it is then solved again from within.
    fn confirm(&mut self, optimising: bool, discount: f64) -> bool {
        if self.drag > 0.0 {
            // Under a discount every state counts, and each equation holds.
            self.back_up(optimising, 0.0);
            let gain = self.residual[self.anchor];
            let reach = self.spread(&self.residual) + self.rounding[self.anchor];
            self.certificate = [gain - reach, gain, gain + reach];
            return true;
        }
        let from_afar = self.certify(optimising);
        if from_afar.is_sound && ROUNDING * self.v[from_afar.home].abs() <= from_afar.allowed {
            return true;
        }
        let v = self.v.clone();
        let policy = self.policy.clone();
        let certificate = self.certificate;
        if !self.solve_from(from_afar.home, optimising, discount)
            || !self.certify(optimising).is_sound
        {
            return false;
        }
        // The first solution has more digits everywhere else.
        if from_afar.is_sound && (self.certificate[1] - certificate[1]).abs() <= from_afar.allowed {
            (self.v, self.policy) = (v, policy);
            self.nature.set_values(&self.v);
            self.certify(optimising);
        }
        true
    }

    /// Sets the certificate, and holds it against the rewards that are collected for ever.
    fn certify(&mut self, optimising: bool) -> Check {
        self.respond(true);
        self.back_up(optimising, 0.0);
        let recurrent = graph::recurrent_states(&self.chain);
        let (low, high) = extremes(recurrent.iter().map(|&state| &self.residual[state]));
        let by_rounding = |a: &usize, b: &usize| self.rounding[*a].total_cmp(&self.rounding[*b]);
        let home = recurrent.iter().copied().min_by(by_rounding).unwrap_or(0);
        let gain = self.residual[home];
        let ends = |&state: &usize| {
            let rows = self.problem.model.layout().rows_of(state);
            let scatter: f64 = rows.map(|row| self.policy.0[row] * self.scatter(row)).sum();
            [self.collected(state) - scatter, self.collected(state) + scatter]
        };
        let rewards: Vec<_> = recurrent.iter().flat_map(ends).collect();
        let (poorest, richest) = extremes(&rewards);
        self.certificate = [low, gain.max(poorest).min(richest), high];
        let allowed = LOOSEST * (richest - poorest) + ROUNDING * poorest.abs() + self.tolerance();
        let is_sound =
            high - low <= allowed && (poorest - allowed..=richest + allowed).contains(&gain);
        Check { is_sound, allowed, home }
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

    /// The row that most surely gains on the `current` advantage, if any gains more than rounding
    /// explains.
    pub(super) fn clearly_better(&self, state: usize, current: f64) -> Option<usize> {
        let rows = self.problem.model.layout().rows_of(state);
        let assured = rows.map(|row| (row, self.advantage[row] - self.row_rounding(state, row)));
        let (row, advantage) = assured.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (advantage > current + self.rounding[state]).then_some(row)
    }

    fn row_rounding(&self, state: usize, row: usize) -> f64 {
        let model = self.problem.model;
        let mut size = (model.rewards()[row] - self.centre).abs() + self.drag * self.v[state].abs();
        let mut add = |next: usize, p: f64| {
            let arrival = model.rewards_of(row).map(|rewards| rewards.arrival(next));
            let (lands, extra) = arrival.unwrap_or((next, 0.0));
            if arrival.is_some() || next != state {
                size += p * (self.v[lands].abs() + self.v[state].abs() + extra.abs());
            }
        };
        let support = self.nature.of(model, row);
        support.row.entries().for_each(|(next, p)| add(next, p));
        support.worst_outcomes(add);
        ROUNDING * size
    }
}
