//! The exact worst case of any row at given values.

use smallvec::SmallVec;

use super::{Ball, Move, Moves};
use crate::model::Row;

/// Up to this many successors, a row's knapsack lives on the stack and is searched, not sorted.
const NARROW: usize = 32;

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
    budget: f64,
    reply: Reply,
    v: Vec<f64>,
    moves: Moves,
    has_later_moves: bool,
    heads: Vec<Head>,
}

/// All that most rows need of a state, in one place: on a large model each fetch is a cache miss.
#[derive(Clone, Copy, Debug)]
struct Head {
    /// Where the state's moves start, and the value there.
    start: u32,
    value: f64,
    /// Its first move, which has rate 0 if there is none.
    rate: f64,
    cost: f64,
    to: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reply {
    None,
    /// This share of every successor goes to the lowest state.
    Share(f64),
    Knapsack,
}

impl<'a> Adversary<'a> {
    /// Nature within `ball`, at the values `v`.
    pub fn new(ball: &'a dyn Ball, v: &[f64]) -> Self {
        let reply = if ball.is_point() {
            Reply::None
        } else {
            ball.contamination().map_or(Reply::Knapsack, Reply::Share)
        };
        let (values, moves, heads) = Default::default();
        let mut adversary = Self {
            ball,
            budget: ball.budget(),
            reply,
            v: values,
            moves,
            has_later_moves: ball.most_moves() > 1,
            heads,
        };
        adversary.set_values(v);
        adversary
    }

    /// Turns to other values.
    pub fn set_values(&mut self, v: &[f64]) {
        v.clone_into(&mut self.v);
        self.ball.list_moves(v, &mut self.moves);
        let head = |state| {
            let start = self.moves.start(state);
            let first = self.moves.of(state).first();
            let Move { rate, cost, to, .. } = first.copied().unwrap_or_default();
            Head { start: start as u32, value: v[start], rate, cost, to }
        };
        self.heads.clear();
        self.heads.extend((0..v.len()).map(head));
    }

    pub(super) fn ball(&self) -> &'a dyn Ball {
        self.ball
    }

    /// The moves open to it.
    pub fn moves(&self) -> &Moves {
        &self.moves
    }

    /// σ(V): the least mean of V over the ball around `row`.
    pub fn support(&self, row: Row) -> f64 {
        self.support_above(row, 0.0)
    }

    /// σ(V − origin). With an origin near the row's values, huge values lose no digits.
    #[inline]
    pub fn support_above(&self, row: Row, origin: f64) -> f64 {
        let mean_less = |share: f64| {
            row.entries()
                .map(|(next, p)| {
                    p * (self.heads[next].value - origin - share * self.heads[next].rate)
                })
                .sum()
        };
        match self.reply {
            Reply::None => row.mean_above(&self.v, origin),
            Reply::Share(share) => mean_less(share),
            Reply::Knapsack => mean_less(0.0) - self.fill(row, |_, _, _| ()),
        }
    }

    /// Calls `put(state, probability)` for each piece of a distribution that attains σ(V).
    #[inline]
    pub fn worst_row(&self, row: Row, mut put: impl FnMut(usize, f64)) {
        match self.reply {
            Reply::None => row.entries().for_each(|(next, p)| put(next, p)),
            Reply::Share(share) => {
                row.entries().for_each(|(next, p)| put(next, (1.0 - share) * p));
                put(self.heads[0].to as usize, share);
            }
            Reply::Knapsack => {
                let mut pieces: SmallVec<[_; NARROW]> =
                    row.entries().map(|(next, p)| (self.heads[next].start as usize, p)).collect();
                self.fill(row, |slot, to, moved| match pieces[slot].1 - moved {
                    0.0 => pieces[slot].0 = to,
                    rest => {
                        pieces[slot].1 = rest;
                        put(to, moved);
                    }
                });
                pieces.into_iter().for_each(|(state, probability)| put(state, probability));
            }
        }
    }

    /// The fractional knapsack: the steepest open move, again and again, until the budget is spent.
    /// Calls `made(slot in the row, new state, probability moved)` for each. Returns the loss.
    #[inline]
    fn fill(&self, row: Row, mut made: impl FnMut(usize, usize, f64)) -> f64 {
        // Each successor's next move: its rate's bits, which order as the rate does, the
        // successor's slot, and the move's place among that successor's.
        let head = |(&next, slot): (&u32, u32)| (self.heads[next as usize].rate.to_bits(), slot, 0);
        let mut open: SmallVec<[(u64, u32, u32); NARROW]> =
            row.next.iter().zip(0..).map(head).collect();
        let is_sorted = open.len() > NARROW;
        if is_sorted {
            open.sort_unstable();
        }
        let mut left = self.budget;
        let mut loss = 0.0;
        while left > 0.0 {
            let steepest = if is_sorted {
                open.len().checked_sub(1)
            } else {
                (0..open.len()).max_by_key(|&at| open[at].0)
            };
            let Some((1.., slot, place)) = steepest.map(|at| open.swap_remove(at)) else { break };
            let state = row.next[slot as usize] as usize;
            let probability = row.probability[slot as usize];
            let own = if self.has_later_moves { self.moves.of(state) } else { &[] };
            let Head { rate, cost, to, .. } = self.heads[state];
            let (rate, cost, to) = own
                .get(place as usize)
                .map_or((rate, cost, to), |step| (step.rate, step.cost, step.to));
            let whole = probability * cost;
            made(
                slot as usize,
                to as usize,
                if whole > left { (left / cost).min(probability) } else { probability },
            );
            loss += whole.min(left) * rate;
            left -= whole;
            if let Some(next) =
                own.get(place as usize + 1).map(|next| (next.rate.to_bits(), slot, place + 1))
            {
                let at = if is_sorted {
                    open.partition_point(|&other| other < next)
                } else {
                    open.len()
                };
                open.insert(at, next);
            }
        }
        loss
    }
}
