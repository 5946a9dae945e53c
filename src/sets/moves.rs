//! What nature can do to each state's probability, at given values.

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
    pub(super) scratch: Vec<[u32; 2]>,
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
        let to = lowest(v);
        self.clear();
        self.states.extend((0..v.len()).map(|state| (state, state as u32)));
        self.list.extend(v.iter().enumerate().map(|(from, value)| Move {
            rate: value - v[to],
            cost: 1.0,
            from: from as u32,
            to: to as u32,
        }));
    }

    /// Lists the next state's moves: the lower convex hull of (cost, value) over `targets`, which
    /// are `(state, cost)` pairs of rising cost and falling value, all below the state's own.
    #[inline]
    pub fn push_hull(&mut self, v: &[f64], targets: impl Iterator<Item = (usize, f64)>) {
        let from = self.states.len() as u32;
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
                    break (v[start as usize] - v[to]) / cost;
                };
                let rate = (v[last.to as usize] - v[to]) / (cost - last.cost);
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
        v[self.start(state)] - self.loss_alone(state, budget)
    }

    /// The least of V(y) + `price` × the cost of carrying probability from `state` to y.
    pub fn support_at_price(&self, v: &[f64], state: usize, price: f64) -> f64 {
        let profits = self.of(state).iter().map(|step| step.cost * (step.rate - price).max(0.0));
        v[self.start(state)] - profits.sum::<f64>()
    }

    /// What nature takes from the value at [`Self::start`] when all probability lies on `state`.
    #[inline]
    pub fn loss_alone(&self, state: usize, budget: f64) -> f64 {
        let mut left = budget;
        let mut loss = 0.0;
        for step in self.of(state) {
            let spent = if step.cost < left { step.cost } else { left };
            loss += spent * step.rate;
            left -= spent;
        }
        loss
    }
}

/// The first state of least value.
#[inline]
pub(super) fn lowest(v: &[f64]) -> usize {
    let lower = |best: (usize, f64), (state, &value): (usize, &f64)| {
        if value < best.1 { (state, value) } else { best }
    };
    v.iter().enumerate().fold((0, f64::INFINITY), lower).0
}
