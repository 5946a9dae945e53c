//! State reduction after Grassmann, Taksar and Heyman.
//!
//! Removing a state reroutes its visitors to its exits and credits them with its reward and its
//! time. Probabilities are only ever added, so even the tiniest keep their relative accuracy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::{Add, Div, Mul, Sub};

use crate::exact::chain::Chain;
use crate::model::SparseRows;

/// The most states that are left to the dense phase.
const DENSE: usize = 300;
/// How much dearer an entry in a tree is than an entry in an array.
const TREE_COST: usize = 30;

/// A chain reduced to one state, and the record of how.
#[derive(Debug, Default)]
pub(super) struct Reduction {
    /// Per state, the mean time from arriving there to reaching a state that outlasted it.
    time: Vec<f64>,
    /// The states in order of removal, each with the weight of x there in its own equation.
    removed: Vec<(usize, f64)>,
    /// Per removed state: where it led, and the share of its reward that each visitor took on.
    exits: SparseRows,
    visitors: SparseRows,
    root: usize,
}

impl Reduction {
    /// Reduces `chain`, and returns the work done. `None` if it fills in too much.
    pub fn reduce(&mut self, chain: &Chain, discount: f64) -> Option<usize> {
        self.time.clear();
        self.time.resize(chain.states(), 1.0);
        self.removed.clear();
        self.exits.clear();
        self.visitors.clear();
        if chain.states() <= DENSE {
            let states: Vec<_> = (0..chain.states()).collect();
            self.finish_dense(&states, chain.generator().as_slice_mut()?, discount);
            return Some(chain.states().pow(3) / 8);
        }
        let mut sparse = Sparse::new(chain);
        let allowance = 30 * chain.entries().min(10 * chain.states()) + 30_000_000;
        let (core, work) = sparse.thin_out(self, discount, allowance)?;
        let exit = |from: usize, to: usize| sparse.exits[from].get(&to).copied().unwrap_or(0.0);
        let mut exits: Vec<_> =
            core.iter().flat_map(|&a| core.iter().map(move |&b| exit(a, b))).collect();
        self.finish_dense(&core, &mut exits, discount);
        Some(TREE_COST * (work + chain.entries()))
    }

    /// Replaces b by x, for one right-hand side or for one in each lane.
    pub fn solve<T>(&self, b: &mut [T])
    where
        T: Copy + Default + Add<Output = T> + Sub<Output = T> + Div<f64, Output = T>,
        f64: Mul<T, Output = T>,
    {
        // Credits each visitor with the rewards of the removed states, and returns the gain.
        let pass_rewards_on = |rewards: &mut [T]| {
            for (&(state, _), visitors) in self.removed.iter().zip(self.visitors.iter()) {
                for (visitor, share) in visitors.entries() {
                    rewards[visitor] = rewards[visitor] + share * rewards[state];
                }
            }
            rewards[self.root] / self.time[self.root]
        };
        // x is found from b − g, where g can cancel nearly all of b at a state that is rarely
        // left. So a first pass finds g, and the second works with what is left over.
        let gain = pass_rewards_on(&mut b.to_vec());
        b.iter_mut().for_each(|reward| *reward = *reward - gain);
        let gain = pass_rewards_on(b);
        b[self.root] = T::default();
        for (at, &(state, pivot)) in self.removed.iter().enumerate().rev() {
            let onward =
                self.exits.row(at).entries().fold(T::default(), |sum, (next, p)| sum + p * b[next]);
            b[state] = (b[state] - self.time[state] * gain + onward) / pivot;
        }
    }

    /// The entries that [`Self::solve`] visits.
    pub fn size(&self) -> usize {
        self.exits.entries() + 2 * self.visitors.entries()
    }

    /// Records the removal of `state`, given the probabilities of its exits and of each visitor's
    /// step to it. Returns its pivot: a visitor takes on its own probability over that.
    fn remove(
        &mut self,
        state: usize,
        discount: f64,
        exits: impl Iterator<Item = (usize, f64)>,
        visitors: impl Iterator<Item = (usize, f64)>,
    ) -> f64 {
        let mut pivot = discount * self.time[state];
        for (next, probability) in exits {
            self.exits.push(next, probability);
            pivot += probability;
        }
        for (visitor, probability) in visitors {
            self.visitors.push(visitor, probability / pivot);
            self.time[visitor] += probability / pivot * self.time[state];
        }
        self.exits.end_row();
        self.visitors.end_row();
        self.removed.push((state, pivot));
        pivot
    }

    /// Removes all of `states` but the first. The diagonal of their matrix is never read.
    fn finish_dense(&mut self, states: &[usize], matrix: &mut [f64], discount: f64) {
        for last in (1..states.len()).rev() {
            let (earlier, own) = matrix.split_at_mut(last * states.len());
            let own = &own[..last];
            let names = states.iter().copied();
            let arrivals = earlier.chunks_exact(states.len()).map(|row| row[last]);
            let exits = names.clone().zip(own.iter().copied());
            let pivot = self.remove(states[last], discount, exits, names.zip(arrivals));
            for row in earlier.chunks_exact_mut(states.len()).filter(|row| row[last] > 0.0) {
                let share = row[last] / pivot;
                row.iter_mut().zip(own).for_each(|(p, onward)| *p += share * onward);
            }
        }
        self.root = states[0];
    }
}

struct Sparse {
    exits: Vec<BTreeMap<usize, f64>>,
    visitors: Vec<BTreeSet<usize>>,
}

impl Sparse {
    fn new(chain: &Chain) -> Self {
        let states = chain.states();
        let mut sparse =
            Self { exits: vec![BTreeMap::new(); states], visitors: vec![BTreeSet::new(); states] };
        for state in 0..states {
            chain.exits(state).entries().for_each(|(next, p)| sparse.add(state, next, p));
        }
        sparse
    }

    fn add(&mut self, from: usize, to: usize, probability: f64) {
        if from != to {
            *self.exits[from].entry(to).or_insert_with(|| {
                self.visitors[to].insert(from);
                0.0
            }) += probability;
        }
    }

    /// The entries that removing a state would touch.
    fn fill(&self, state: usize) -> usize {
        self.exits[state].len() * self.visitors[state].len()
    }

    /// Removes the cheapest state until [`DENSE`] are left. Returns those, and the work done.
    fn thin_out(
        &mut self,
        reduction: &mut Reduction,
        discount: f64,
        allowance: usize,
    ) -> Option<(Vec<usize>, usize)> {
        let mut queue: BinaryHeap<_> =
            (0..self.exits.len()).map(|s| Reverse((self.fill(s), s))).collect();
        let mut work = 0;
        while queue.len() > DENSE {
            let Reverse((listed, state)) = queue.pop()?;
            if self.fill(state) > listed {
                queue.push(Reverse((self.fill(state), state)));
                continue;
            }
            work += self.fill(state);
            // Fill tends to grow, so the cheapest state foretells the cost of the rest.
            if work + listed * (queue.len() - DENSE) > allowance {
                return None;
            }
            self.bypass(state, reduction, discount);
        }
        Some((queue.into_iter().map(|Reverse((_, state))| state).collect(), work))
    }

    fn bypass(&mut self, state: usize, reduction: &mut Reduction, discount: f64) {
        let exits: Vec<_> = std::mem::take(&mut self.exits[state]).into_iter().collect();
        let visitors = std::mem::take(&mut self.visitors[state]).into_iter();
        let visitors: Vec<_> =
            visitors.filter_map(|from| Some((from, self.exits[from].remove(&state)?))).collect();
        let pivot =
            reduction.remove(state, discount, exits.iter().copied(), visitors.iter().copied());
        for (next, onward) in exits {
            self.visitors[next].remove(&state);
            visitors
                .iter()
                .for_each(|&(visitor, arrival)| self.add(visitor, next, arrival / pivot * onward));
        }
    }
}
