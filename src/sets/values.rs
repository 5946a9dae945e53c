//! What each next state is worth to one row.

use crate::model::{Row, RowRewards, extremes};

/// The values that nature faces in one row: V, discounted, plus any part of the reward that
/// depends on the next state.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    pub(super) v: &'a [f64],
    pub(super) rewards: Option<RowRewards<'a>>,
    pub(super) lowest: usize,
}

impl<'a> Values<'a> {
    /// The values `v`, one per state.
    pub fn new(v: &'a [f64]) -> Self {
        let lower = |best: (usize, f64), (state, &value): (usize, &f64)| {
            if value < best.1 { (state, value) } else { best }
        };
        Self { v, rewards: None, lowest: v.iter().enumerate().fold((0, f64::INFINITY), lower).0 }
    }

    /// What it is worth to arrive at `state`.
    #[inline]
    pub fn of(self, state: usize) -> f64 {
        let Some(rewards) = self.rewards else { return self.v[state] };
        let (lands, extra) = rewards.arrival(state);
        self.v[lands] + extra
    }

    /// A state that is worth least, whether or not the row reaches it.
    #[inline]
    pub fn lowest(self) -> usize {
        self.lowest
    }

    /// The values of `row`'s successors, scaled to run from 0 to 1, and the span that they had.
    pub fn scaled(self, row: Row) -> (Vec<f64>, f64) {
        let mut own: Vec<_> = row.entries().map(|(next, _)| self.of(next)).collect();
        let (low, high) = extremes(&own);
        own.iter_mut().for_each(|value| {
            *value = if high > low { (*value - low) / (high - low) } else { 0.0 }
        });
        (own, high - low)
    }

    /// The same values, for a ball that cannot leave `row`'s successors.
    pub(super) fn within(self, row: Row) -> Self {
        let successors = row.entries().map(|(next, _)| next);
        let lowest = successors.min_by(|&a, &b| self.of(a).total_cmp(&self.of(b)));
        Self { lowest: lowest.unwrap_or(self.lowest), ..self }
    }

    /// The number of states.
    pub fn states(self) -> usize {
        self.v.len()
    }
}
