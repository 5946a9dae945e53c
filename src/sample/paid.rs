//! Lets the fast kernels serve rewards that depend on the next state.
//!
//! Each transition stands in for a state, whose value is its extra plus V where it leads. Every row
//! is measured from its own lowest value, so one more state of value 0 is the lowest for them all.

use std::ops::Range;
use std::sync::Arc;

use super::{Estimator, Rule, Sampling, Simulator};
use crate::model::{Model, NextRewards, SparseRows};
use crate::simd::{Cpu, LANES, Lanes};

/// A model's transitions, each as a state of its own.
#[derive(Clone, Debug)]
pub(super) struct ByTransition {
    pub simulator: Simulator,
    pub rewards: Arc<NextRewards>,
    /// Row after row, the state that each leads to and its extra.
    arrivals: Vec<(usize, f64)>,
}

impl ByTransition {
    pub fn of(model: &Model, spare: u32) -> Option<Self> {
        let rewards = model.next_rewards()?.clone();
        let mut rows = SparseRows::default();
        let mut arrivals = Vec::with_capacity(model.outcomes().entries());
        for (row, nominal) in model.outcomes().iter().enumerate() {
            for (next, probability) in nominal.entries() {
                rows.push(arrivals.len(), probability);
                arrivals.push(rewards.of(row).map_or((next, 0.0), |own| own.arrival(next)));
            }
            rows.end_row();
        }
        Some(Self {
            simulator: Simulator::of_rows(&rows, arrivals.len() + 1, spare),
            rewards,
            arrivals,
        })
    }
}

pub(super) struct Paid<'a> {
    model: &'a ByTransition,
    /// Draws from the model's transitions.
    inner: Box<dyn Estimator + 'a>,
    cpu: Cpu,
    /// Whether nature can reach states that a row does not.
    leaves_support: bool,
    /// Whether estimates are differences, in which a row's origin cancels.
    is_relative: bool,
    values: Vec<Lanes>,
    origins: Vec<Lanes>,
    minima: RangeMinima,
}

impl<'a> Paid<'a> {
    pub fn new(
        model: &'a ByTransition,
        inner: Box<dyn Estimator + 'a>,
        sampling: Sampling,
    ) -> Self {
        Self {
            model,
            inner,
            cpu: sampling.cpu,
            leaves_support: sampling.ball.structure().contraction() > 0.0,
            is_relative: matches!(sampling.rule, Rule::Mlmc(levels) if levels.is_correction_alone()),
            values: vec![Lanes::ZERO; model.simulator.states()],
            origins: vec![Lanes::ZERO; model.simulator.rows()],
            minima: RangeMinima::default(),
        }
    }

    #[inline(always)]
    fn value_transitions(&mut self, v: &[Lanes]) {
        if self.leaves_support {
            self.minima.build(v);
            for row in 0..self.origins.len() {
                self.origins[row] = self.lowest(row, v);
            }
        }
        let mut transitions = self.values.iter_mut().zip(&self.model.arrivals);
        for (width, &origin) in self.model.simulator.widths().zip(&self.origins) {
            for (value, &(next, extra)) in transitions.by_ref().take(width) {
                *value = extra + v[next] - origin;
            }
        }
    }

    /// The least that any state is worth to `row`.
    #[inline(always)]
    fn lowest(&self, row: usize, v: &[Lanes]) -> Lanes {
        let Some(rewards) = self.model.rewards.of(row) else { return self.minima.all() };
        let mut listed = Lanes::splat(f64::INFINITY);
        let mut unlisted = listed;
        let mut from = 0;
        for (next, lands, extra) in rewards.listed() {
            listed = listed.min(extra + v[lands]);
            unlisted = self.minima.lower(unlisted, from..next);
            from = next + 1;
        }
        listed.min(rewards.unlisted() + self.minima.lower(unlisted, from..v.len()))
    }
}

impl Estimator for Paid<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        self.cpu.run(
            #[inline(always)]
            || self.value_transitions(v),
        );
        self.inner.set_values(&self.values);
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        self.inner.draw(sigma);
        if self.leaves_support && !self.is_relative {
            sigma.iter_mut().zip(&self.origins).for_each(|(sigma, &origin)| *sigma += origin);
        }
    }

    fn samples(&self) -> [u64; LANES] {
        self.inner.samples()
    }
}

/// A binary tree whose second half is some values, and whose node i is the least of 2i and 2i + 1.
#[derive(Default)]
struct RangeMinima(Vec<Lanes>);

impl RangeMinima {
    #[inline(always)]
    fn build(&mut self, v: &[Lanes]) {
        self.0.resize(2 * v.len(), Lanes::ZERO);
        self.0[v.len()..].copy_from_slice(v);
        for node in (1..v.len()).rev() {
            self.0[node] = self.0[2 * node].min(self.0[2 * node + 1]);
        }
    }

    #[inline(always)]
    fn all(&self) -> Lanes {
        self.0[1]
    }

    /// The least of `least` and the values in `range`.
    #[inline(always)]
    fn lower(&self, mut least: Lanes, range: Range<usize>) -> Lanes {
        let mut start = range.start + self.0.len() / 2;
        let mut end = range.end + self.0.len() / 2;
        while start < end {
            least = least.min(self.0[start]).min(self.0[end - 1]);
            start = start.div_ceil(2);
            end /= 2;
        }
        least
    }
}
