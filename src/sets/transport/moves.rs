//! What nature can do to each state's probability, at given values.

use crate::sets::Values;

/// Carries a state's probability one stage further downhill.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Move {
    /// The value lost per unit of budget.
    pub rate: f64,
    /// The budget it takes per unit of probability.
    pub cost: f64,
    /// The state whose probability moves.
    pub from: u32,
    /// Where that probability then lies.
    pub to: u32,
}

/// Each state's moves, steepest first. A move starts where the one before it ended.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    list: Vec<Move>,
    /// Per state, where its moves begin in `list` and where its probability goes at no cost.
    states: Vec<(usize, u32)>,
    /// Working memory that a set keeps from one listing to the next.
    pub(in crate::sets) scratch: Vec<[u32; 2]>,
}

impl Moves {
    /// Room for this many states and moves, so that listing allocates nothing.
    pub fn with_capacity(states: usize, moves: usize) -> Self {
        let list = Vec::with_capacity(moves);
        let scratch = Vec::with_capacity(states);
        Self { list, states: Vec::with_capacity(states), scratch }
    }

    /// Forgets every state.
    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.states.clear();
    }

    /// Lists one move per state: to the state of least value, at unit cost.
    #[inline]
    pub fn all_to_lowest(&mut self, v: &[f64]) {
        let to = Values::new(v).lowest();
        self.clear();
        self.states.extend((0..v.len()).map(|state| (state, state as u32)));
        self.list.extend(v.iter().enumerate().map(|(from, value)| Move {
            rate: value - v[to],
            cost: 1.0,
            from: from as u32,
            to: to as u32,
        }));
    }

    /// Adds the moves of `from`: the lower convex hull of (cost, value) over `targets`, which
    /// are `(state, cost)` pairs of rising cost and falling value, all below the state's own.
    #[inline]
    pub fn push_hull(
        &mut self,
        from: usize,
        value: impl Fn(usize) -> f64,
        targets: impl Iterator<Item = (usize, f64)>,
    ) {
        let from = from as u32;
        let first = self.list.len();
        let mut start = from;
        // While the hull grows, a move's `cost` counts from the state, not from the move before.
        for (to, cost) in targets {
            if cost == 0.0 {
                start = to as u32;
                continue;
            }
            let rate = loop {
                let Some(last) = self.list[first..].last() else {
                    break (value(start as usize) - value(to)) / cost;
                };
                let rate = (value(last.to as usize) - value(to)) / (cost - last.cost);
                if rate < last.rate {
                    break rate;
                }
                self.list.pop();
            };
            self.list.push(Move { rate, cost, from, to: to as u32 });
        }
        for at in (first + 1..self.list.len()).rev() {
            self.list[at].cost -= self.list[at - 1].cost;
        }
        self.states.push((first, start));
    }

    /// Every move, state by state.
    #[inline]
    pub fn all(&self) -> &[Move] {
        &self.list
    }

    /// The moves of one state.
    #[inline]
    pub fn of(&self, state: usize) -> &[Move] {
        let end = self.states.get(state + 1).map_or(self.list.len(), |&(first, _)| first);
        &self.list[self.states[state].0..end]
    }

    /// Where a state's moves start: itself, unless a lower state is no distance away.
    #[inline]
    pub fn start(&self, state: usize) -> usize {
        self.states[state].1 as usize
    }

    /// σ(V) when all probability lies on `state`.
    #[inline]
    pub fn support_alone(&self, v: &[f64], state: usize, budget: f64) -> f64 {
        v[self.start(state)]
            - fill(budget, self.of(state).iter().map(|&step| (step, 1.0)), |_, _| ())
    }
}

/// Spends `budget` on `offers` in turn, each a move with the probability open to it. Tells `made`
/// of each move and the probability moved, and returns the value lost.
#[inline(always)]
pub(super) fn fill(
    budget: f64,
    offers: impl Iterator<Item = (Move, f64)>,
    mut made: impl FnMut(Move, f64),
) -> f64 {
    let mut left = budget;
    let mut loss = 0.0;
    for (step, probability) in offers {
        let whole = probability * step.cost;
        made(step, if whole > left { (left / step.cost).min(probability) } else { probability });
        if whole >= left {
            return loss + left * step.rate;
        }
        loss += whole * step.rate;
        left -= whole;
    }
    loss
}
