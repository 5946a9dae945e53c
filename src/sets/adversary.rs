//! The exact worst case of any row at given values.

use std::collections::BinaryHeap;

use super::{Ball, Moves};
use crate::model::Row;

/// Nature, facing one vector of values.
///
/// ```
/// use slopewise::model::Row;
/// use slopewise::sets::{Adversary, TotalVariation};
///
/// let mut nature = Adversary::new(&TotalVariation { radius: 0.1 }, &[0.0, 1.0, 2.0]);
/// let row = Row { next: &[1, 2], probability: &[0.5, 0.5] };
/// // The mean is 1.5, less 0.1 of probability carried from value 2 to value 0.
/// assert!((nature.support(row) - 1.3).abs() < 1e-15);
/// ```
#[derive(Clone, Debug)]
pub struct Adversary<'a> {
    ball: &'a dyn Ball,
    v: Vec<f64>,
    moves: Moves,
    /// The next move of each successor: its rate's bits, which order as the rate does, and the
    /// successor's position in the row.
    queue: Vec<(u64, u32)>,
    /// Per successor, how many of its moves are complete.
    made: Vec<u32>,
}

/// How a row's knapsack was filled.
struct Filled {
    loss: f64,
    /// The successor whose move used up the budget, and how much of its probability moved.
    partial: Option<(usize, f64)>,
}

impl<'a> Adversary<'a> {
    /// Nature within `ball`, at the values `v`.
    pub fn new(ball: &'a dyn Ball, v: &[f64]) -> Self {
        let (moves, queue, made) = Default::default();
        let mut adversary = Self { ball, v: Vec::new(), moves, queue, made };
        adversary.face(v);
        adversary
    }

    /// Turns to other values.
    pub fn face(&mut self, v: &[f64]) {
        v.clone_into(&mut self.v);
        self.ball.list_moves(v, &mut self.moves);
    }

    pub(super) fn ball(&self) -> &'a dyn Ball {
        self.ball
    }

    /// The moves open to it.
    pub fn moves(&self) -> &Moves {
        &self.moves
    }

    /// σ(V): the least mean of V over the ball around `row`.
    pub fn support(&mut self, row: Row) -> f64 {
        self.support_above(row, 0.0)
    }

    /// σ(V − origin). With an origin near the row's values, huge values lose no digits.
    pub fn support_above(&mut self, row: Row, origin: f64) -> f64 {
        if self.ball.is_point() {
            return row.mean_above(&self.v, origin);
        }
        let term = |(next, p): (usize, f64)| p * (self.v[self.moves.start(next)] - origin);
        row.entries().map(term).sum::<f64>() - self.loss(row)
    }

    /// What nature's budget takes from the row's mean: the only part of σ that is not linear.
    fn loss(&mut self, row: Row) -> f64 {
        match self.ball.contamination() {
            Some(share) => {
                row.entries().map(|(next, p)| p * self.moves.loss_alone(next, share)).sum()
            }
            None => self.fill(row).loss,
        }
    }

    /// Calls `put(state, probability)` for each piece of a distribution that attains σ(V).
    pub fn worst_row(&mut self, row: Row, mut put: impl FnMut(usize, f64)) {
        if self.ball.is_point() {
            return row.entries().for_each(|(next, p)| put(next, p));
        }
        if let Some(share) = self.ball.contamination() {
            row.entries().for_each(|(next, p)| put(next, (1.0 - share) * p));
            return put(self.moves.of(0)[0].to as usize, share);
        }
        let partial = self.fill(row).partial;
        for (slot, (next, p)) in row.entries().enumerate() {
            let (done, undone) = self.moves.of(next).split_at(self.made[slot] as usize);
            let moved = partial.filter(|&(at, _)| at == slot).map_or(0.0, |(_, moved)| moved);
            put(done.last().map_or(self.moves.start(next), |last| last.to as usize), p - moved);
            if moved > 0.0 {
                put(undone[0].to as usize, moved);
            }
        }
    }

    /// The fractional knapsack: the steepest open move, again and again, until the budget is spent.
    fn fill(&mut self, row: Row) -> Filled {
        let Self { moves, queue, made, .. } = self;
        let open = |slot: usize, made: u32| {
            let step = moves.of(row.next[slot] as usize).get(made as usize)?;
            (step.rate > 0.0).then_some((step.rate.to_bits(), slot as u32))
        };
        made.clear();
        made.resize(row.next.len(), 0);
        queue.clear();
        queue.extend((0..row.next.len()).filter_map(|slot| open(slot, 0)));
        let mut heap = BinaryHeap::from(std::mem::take(queue));
        let (mut left, mut filled) = (self.ball.budget(), Filled { loss: 0.0, partial: None });
        while let Some((_, slot)) = heap.pop() {
            let slot = slot as usize;
            let step = moves.of(row.next[slot] as usize)[made[slot] as usize];
            let whole = row.probability[slot] * step.cost;
            filled.loss += whole.min(left) * step.rate;
            if whole > left {
                filled.partial = Some((slot, (left / step.cost).min(row.probability[slot])));
                break;
            }
            left -= whole;
            made[slot] += 1;
            heap.extend(open(slot, made[slot]));
        }
        *queue = heap.into_vec();
        filled
    }
}
