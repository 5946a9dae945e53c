//! The exact worst case of any row at given values, by the shortest way that the ball allows.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::transport::Knapsack;
use super::{Ball, Corner, Divergence, Margin, Structure, TotalVariation, Values};
use crate::model::{Model, Row, RowRewards, SparseRows};

/// Nature, facing one vector of values.
///
/// ```
/// use slopewise::model::Row;
/// use slopewise::sets::{Adversary, TotalVariation};
///
/// let nature = Adversary::new(&TotalVariation { radius: 0.1 }, &[0.0, 1.0, 2.0]);
/// let row = Row { next: &[1, 2], probability: &[0.5, 0.5] };
/// // The mean is 1.5, less 0.1 of probability carried from value 2 to value 0.
/// assert!((nature.support(row) - 1.3).abs() < 1e-15);
/// ```
#[derive(Clone, Debug)]
pub struct Adversary<'a> {
    ball: &'a dyn Ball,
    structure: Structure<'a>,
    is_point: bool,
    v: Vec<f64>,
    lowest: usize,
    /// The states by rising value, once a row with rewards of its own has needed that.
    ranking: OnceLock<Vec<usize>>,
    /// Under transport, the moves that all rows share.
    knapsack: Knapsack,
}

impl<'a> Adversary<'a> {
    /// Nature within `ball`, at the values `v`.
    pub fn new(ball: &'a dyn Ball, v: &[f64]) -> Self {
        let mut adversary = Self {
            ball,
            structure: ball.structure(),
            is_point: ball.is_point(),
            v: Vec::new(),
            lowest: 0,
            ranking: OnceLock::new(),
            knapsack: Knapsack::default(),
        };
        adversary.set_values(v);
        adversary
    }

    /// Turns to other values.
    pub fn set_values(&mut self, v: &[f64]) {
        v.clone_into(&mut self.v);
        self.lowest = Values::new(v).lowest();
        self.ranking.take();
        if let Structure::Transport(transport) = self.structure {
            self.knapsack.list(transport, v);
        }
    }

    /// σ(V): the least mean of V over the ball around `row`.
    pub fn support(&self, row: Row) -> f64 {
        self.around(row).value()
    }

    /// The support function of the ball around `row`.
    #[inline]
    pub fn around<'b>(&'b self, row: Row<'b>) -> Support<'b> {
        self.paying(row, None)
    }

    /// The support function of one of `model`'s rows.
    #[inline(always)]
    pub fn of<'b>(&'b self, model: &'b Model, row: usize) -> Support<'b> {
        self.paying(model.outcomes().row(row), model.rewards_of(row))
    }

    /// The support function around `row`, whose transitions pay these extras.
    #[inline]
    pub(crate) fn paying<'b>(
        &'b self,
        row: Row<'b>,
        rewards: Option<RowRewards<'b>>,
    ) -> Support<'b> {
        let lowest = rewards.map_or(self.lowest, |rewards| self.lowest_with(rewards));
        Support { nature: self, row, values: Values { v: &self.v, rewards, lowest } }
    }

    fn lowest_with(&self, rewards: RowRewards) -> usize {
        let is_unlisted = |state: &usize| rewards.next.binary_search(&(*state as u32)).is_err();
        let ranking = || {
            let mut states = Vec::from_iter(0..self.v.len());
            states.sort_by(|&a, &b| self.v[a].total_cmp(&self.v[b]));
            states
        };
        let unlisted = Some(self.lowest)
            .filter(is_unlisted)
            .or_else(|| self.ranking.get_or_init(ranking).iter().copied().find(is_unlisted));
        let listed = rewards.listed().map(|(next, lands, extra)| (next, self.v[lands] + extra));
        let unlisted = unlisted.map(|state| (state, self.v[state] + rewards.unlisted()));
        listed.chain(unlisted).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(state, _)| state)
    }

    /// That of each row in turn.
    pub fn rows<'b>(&'b self, model: &'b Model) -> impl Iterator<Item = Support<'b>> {
        (0..model.layout().rows()).map(|row| self.of(model, row))
    }

    /// The worst-case distribution of each of `model`'s rows.
    pub fn worst_rows(&self, model: &Model) -> SparseRows {
        let mut rows = SparseRows::default();
        for support in self.rows(model) {
            support.worst(|next, probability| rows.push(next, probability));
            rows.end_row();
        }
        rows
    }
}

/// σ for one row, at an [`Adversary`]'s values.
#[derive(Clone, Copy, Debug)]
pub struct Support<'a> {
    /// The centre of the ball.
    pub row: Row<'a>,
    nature: &'a Adversary<'a>,
    values: Values<'a>,
}

impl<'a> Support<'a> {
    /// The same with another centre, such as the empirical row.
    #[must_use]
    pub fn centred_on(self, row: Row<'a>) -> Self {
        Self { row, ..self }
    }

    /// σ(V).
    pub fn value(self) -> f64 {
        self.value_above(0.0)
    }

    /// σ(V) around a single sample at `state`.
    pub(crate) fn alone(self, state: u32) -> f64 {
        self.centred_on(Row { next: &[state], probability: &[1.0] }).value()
    }

    /// σ(V − origin). With an origin near the row's values, huge values lose no digits.
    #[inline]
    pub fn value_above(self, origin: f64) -> f64 {
        let Self { row, values, nature } = self;
        match nature.structure {
            _ if nature.is_point => {
                row.entries().map(|(next, p)| p * (values.of(next) - origin)).sum()
            }
            Structure::Linear(share) => {
                let floor = values.of(values.lowest());
                let outcome = |value: f64| value - origin - share * (value - floor);
                row.entries().map(|(next, p)| p * outcome(values.of(next))).sum()
            }
            Structure::Transport(_) if values.rewards.is_none() => {
                nature.knapsack.value_above(row, origin)
            }
            _ => {
                let mut mean = 0.0;
                self.worst_outcomes(|state, probability| {
                    mean += probability * (values.of(state) - origin)
                });
                mean
            }
        }
    }

    /// Calls `put(state, probability)` for each piece of a distribution that attains σ(V).
    #[inline]
    pub fn worst(self, mut put: impl FnMut(usize, f64)) {
        let lands = |next| self.values.rewards.map_or(next, |rewards| rewards.arrival(next).0);
        self.worst_outcomes(|next, probability| put(lands(next), probability));
    }

    /// The same before any outcome has landed.
    #[inline]
    pub(crate) fn worst_outcomes(self, mut put: impl FnMut(usize, f64)) {
        let Self { row, values, nature } = self;
        match nature.structure {
            _ if nature.is_point => row.entries().for_each(|(next, p)| put(next, p)),
            Structure::Transport(_) if values.rewards.is_none() => nature.knapsack.worst(row, put),
            _ => nature.ball.worst(row, values, &mut put),
        }
    }

    /// The worst case's mean of the reward's extra.
    pub(crate) fn extra(self) -> f64 {
        let Some(rewards) = self.values.rewards else { return 0.0 };
        let mut mean = 0.0;
        self.worst_outcomes(|next, probability| mean += probability * rewards.arrival(next).1);
        mean
    }

    /// The corners of σ as a function of the row, steepest first. Only a knapsack has any.
    pub(crate) fn corners(self) -> Vec<Corner> {
        self.knapsack().map_or_else(Vec::new, |knapsack| knapsack.corners(self.row))
    }

    /// The distance from the row to the nearest kink.
    pub fn margin(self) -> Margin {
        Margin::of(&self.corners())
    }

    /// Per successor, σ's tangent at the row. Its mean is σ, and its variance is that of one
    /// sample's influence on σ.
    pub fn tangent(self) -> Vec<f64> {
        let Self { row, values, nature } = self;
        if let Some(knapsack) = self.knapsack() {
            return knapsack.tangent(row);
        }
        if nature.is_point || nature.structure.is_linear() {
            return row.next.iter().map(|&state| self.alone(state)).collect();
        }
        let value = self.value();
        nature.ball.influence(row, values).into_iter().map(|influence| value + influence).collect()
    }

    fn knapsack(self) -> Option<Cow<'a, Knapsack>> {
        let Self { row, values, nature } = self;
        match nature.structure {
            _ if nature.is_point => None,
            Structure::Transport(_) if values.rewards.is_none() => {
                Some(Cow::Borrowed(&nature.knapsack))
            }
            Structure::Transport(own) => Some(Cow::Owned(Knapsack::of_row(own, row, values))),
            Structure::Divergence(Divergence::TotalVariation(radius)) => Some(Cow::Owned(
                Knapsack::of_row(&TotalVariation { radius }, row, values.within(row)),
            )),
            _ => None,
        }
    }
}
