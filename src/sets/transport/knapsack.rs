//! One row's fractional knapsack.

use smallvec::SmallVec;

use super::moves::fill;
use super::{Move, Moves, Transport};
use crate::model::Row;
use crate::sets::Values;

/// Up to this many successors, a row's knapsack lives on the stack and is searched, not sorted.
const NARROW: usize = 32;

/// Nature's budget and moves: those of every state, or of one row's successors.
#[derive(Clone, Debug, Default)]
pub struct Knapsack {
    pub(super) budget: f64,
    moves: Moves,
    heads: Vec<Head>,
    has_later_moves: bool,
    is_of_one_row: bool,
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

impl Knapsack {
    /// Becomes the knapsack of any row at the values `v`.
    pub fn list(&mut self, transport: &dyn Transport, v: &[f64]) {
        transport.list_moves(v, &mut self.moves);
        self.index(transport, v.len(), |state| v[state]);
    }

    /// The knapsack of `row` alone.
    pub fn of_row(transport: &dyn Transport, row: Row, values: Values) -> Self {
        let width = row.next.len();
        let moves = Moves::with_capacity(width, 2 * width);
        let mut knapsack = Self { moves, is_of_one_row: true, ..Self::default() };
        row.entries().for_each(|(from, _)| transport.push_moves(from, values, &mut knapsack.moves));
        knapsack.index(transport, width, |state| values.of(state));
        knapsack
    }

    fn index(&mut self, transport: &dyn Transport, listed: usize, value: impl Fn(usize) -> f64) {
        let head = |at| {
            let start = self.moves.start(at);
            let Move { rate, cost, to, .. } =
                self.moves.of(at).first().copied().unwrap_or_default();
            Head { start: start as u32, value: value(start), rate, cost, to }
        };
        self.heads.clear();
        self.heads.extend((0..listed).map(head));
        self.budget = transport.budget();
        self.has_later_moves = transport.most_moves() > 1;
    }

    /// Where the moves of the successor in `slot` are listed.
    #[inline]
    fn place(&self, row: Row, slot: usize) -> usize {
        if self.is_of_one_row { slot } else { row.next[slot] as usize }
    }

    /// Each successor's head and probability.
    #[inline]
    fn successors(&self, row: Row) -> impl Iterator<Item = (&Head, f64)> {
        row.probability
            .iter()
            .enumerate()
            .map(move |(slot, &p)| (&self.heads[self.place(row, slot)], p))
    }

    #[inline]
    pub fn value_above(&self, row: Row, origin: f64) -> f64 {
        let mean: f64 = self.successors(row).map(|(head, p)| p * (head.value - origin)).sum();
        mean - fill(self.budget, self.steepest_first(row), |_, _| ())
    }

    #[inline]
    pub fn worst(&self, row: Row, mut put: impl FnMut(usize, f64)) {
        let mut pieces: SmallVec<[_; NARROW]> =
            self.successors(row).map(|(head, p)| (head.start as usize, p)).collect();
        fill(self.budget, self.steepest_first(row), |step, moved| {
            let (state, probability) = &mut pieces[step.from as usize];
            if moved == *probability {
                *state = step.to as usize;
            } else {
                *probability -= moved;
                put(step.to as usize, moved);
            }
        });
        pieces.into_iter().for_each(|(state, probability)| put(state, probability));
    }

    /// The knapsack's dual at each successor, with the budget priced at the rate where it runs out.
    pub fn tangent(&self, row: Row) -> Vec<f64> {
        let runs_out = self.corners(row).into_iter().find(|own| own.mean >= self.budget);
        let price = runs_out.map_or(0.0, |own| own.rate);
        let profit = |step: &Move| step.cost * (step.rate - price).max(0.0);
        let dual = |at: usize| {
            self.heads[at].value
                - self.moves.of(at).iter().map(profit).sum::<f64>()
                - price * self.budget
        };
        (0..row.next.len()).map(|slot| dual(self.place(row, slot))).collect()
    }

    /// The moves that lose any value, each with its successor's probability. `from` is that
    /// successor's slot in the row.
    #[inline(always)]
    pub(super) fn steepest_first<'a>(&'a self, row: Row<'a>) -> SteepestFirst<'a> {
        let first = |((head, _), slot): ((&Head, f64), u32)| (head.rate.to_bits(), slot, 0);
        let is_sorted = row.next.len() > NARROW;
        let mut moves = SteepestFirst { knapsack: self, row, open: SmallVec::new(), is_sorted };
        moves.open.extend(self.successors(row).zip(0..).map(first));
        if is_sorted {
            moves.open.sort_unstable();
        }
        moves
    }
}

/// See [`Knapsack::steepest_first`].
pub(super) struct SteepestFirst<'a> {
    knapsack: &'a Knapsack,
    row: Row<'a>,
    /// Each successor's next move: its rate's bits, which order as the rate does, the successor's
    /// slot, and the move's rank among that successor's.
    open: SmallVec<[(u64, u32, u32); NARROW]>,
    is_sorted: bool,
}

impl Iterator for SteepestFirst<'_> {
    type Item = (Move, f64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Self { knapsack, row, ref mut open, is_sorted } = *self;
        let steepest = match is_sorted {
            true => open.len().checked_sub(1)?,
            false => (0..open.len()).max_by_key(|&at| open[at].0)?,
        };
        let (1.., from, rank) = open.swap_remove(steepest) else { return None };
        let place = knapsack.place(row, from as usize);
        let own = if knapsack.has_later_moves { knapsack.moves.of(place) } else { &[] };
        if let Some(later) = own.get(rank as usize + 1) {
            let later = (later.rate.to_bits(), from, rank + 1);
            let at =
                if is_sorted { open.partition_point(|&other| other < later) } else { open.len() };
            open.insert(at, later);
        }
        let Head { rate, cost, to, .. } = knapsack.heads[place];
        let step = own.get(rank as usize).copied().unwrap_or(Move { rate, cost, from, to });
        Some((Move { from, ..step }, row.probability[from as usize]))
    }
}
