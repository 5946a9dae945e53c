//! Turns 32 random bits into a next state, with the model's own law.
//!
//! Each successor owns a whole number of the 2^32 draws, never more than its probability earns.
//! The thresholds and the alias table are built from those in integers. The few draws left are spare:
//! one of them is drawn again from what the rounding left over, so the law is exact and the kernels
//! pay one comparison for it.

use rand::{Rng, RngExt};

use super::kernel::Sizes;
use super::paid::ByTransition;
use crate::model::{Model, Row, SparseRows};

/// The number of distinct draws.
const DRAWS: u64 = 1 << 32;

/// What an alias table gives for a spare draw. It is no state, and the bitwise or of any states
/// differs from it, so one test serves many lookups.
pub(super) const SPARE: u32 = u32::MAX;

/// A successor, which owns the draws from its `floor` up to the next successor's. Those too
/// rare to own any come last, and their floors are spare draws.
#[derive(Clone, Copy, Debug)]
pub(super) struct Successor {
    pub state: u32,
    pub floor: u32,
}

/// A column of Walker's alias table: draws below `cut` give the first state, others the second.
#[derive(Clone, Copy, Debug)]
pub(super) struct Column {
    cut: u32,
    states: [u32; 2],
}

/// The model's transitions, in the form that samplers read.
#[derive(Clone, Debug)]
pub struct Simulator {
    pub(super) sizes: Sizes,
    /// The same draws by transition, where rewards depend on the next state.
    pub(super) by_transition: Option<Box<ByTransition>>,
    states: usize,
    bounds: Vec<usize>,
    successors: Vec<Successor>,
    probabilities: Vec<f64>,
    columns: Vec<Column>,
    first_spare: u32,
}

impl Simulator {
    /// Builds the tables, in time and memory linear in the number of transitions.
    pub fn new(model: &Model) -> Self {
        Self::with_spare_draws(model, 0)
    }

    /// The same law with at least `spare` spare draws. Many of them make the rare path common
    /// enough to test.
    pub fn with_spare_draws(model: &Model, spare: u32) -> Self {
        let by_transition = ByTransition::of(model, spare).map(Box::new);
        Self { by_transition, ..Self::of_rows(model.outcomes(), model.layout().states(), spare) }
    }

    pub(super) fn of_rows(rows: &SparseRows, states: usize, spare: u32) -> Self {
        // Rounding down costs each successor less than one draw.
        let widest = rows.iter().map(|row| row.next.len()).max().unwrap_or(0);
        let spare = spare.max(widest as u32 + 1);
        let mut simulator = Self {
            sizes: Sizes::of(rows),
            by_transition: None,
            states,
            bounds: vec![0],
            successors: Vec::with_capacity(rows.entries()),
            probabilities: Vec::with_capacity(rows.entries()),
            columns: Vec::with_capacity(rows.entries() + rows.rows()),
            first_spare: spare.wrapping_neg(),
        };
        let mut weights = Vec::new();
        let mut alias = AliasScratch::default();
        for row in rows.iter() {
            round_down(row, simulator.first_spare, &mut weights);
            alias.build(row.next, &weights, spare, &mut simulator.columns);
            simulator.push_thresholds(row, &weights);
        }
        simulator
    }

    fn push_thresholds(&mut self, row: Row, weights: &[u32]) {
        let all = row.entries().zip(weights);
        let owners = all.clone().filter(|(_, weight)| **weight > 0);
        let others = all.filter(|(_, weight)| **weight == 0);
        let mut floor = 0;
        for ((state, probability), &weight) in owners.chain(others) {
            self.successors.push(Successor { state: state as u32, floor });
            self.probabilities.push(probability);
            floor += weight.max(1);
        }
        self.bounds.push(self.successors.len());
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    /// How many successors each row has.
    pub(super) fn widths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.bounds.windows(2).map(|pair| pair[1] - pair[0])
    }

    #[inline(always)]
    pub(super) fn successors(&self, row: usize) -> &[Successor] {
        &self.successors[self.bounds[row]..self.bounds[row + 1]]
    }

    /// The probability of each of [`Self::successors`].
    pub(super) fn probabilities(&self, row: usize) -> &[f64] {
        &self.probabilities[self.bounds[row]..self.bounds[row + 1]]
    }

    #[inline(always)]
    pub(super) fn alias(&self, row: usize) -> Alias<'_> {
        // Each row has one column more than it has successors, for its spare draws.
        let columns = &self.columns[self.bounds[row] + row..self.bounds[row + 1] + row + 1];
        Alias { simulator: self, row, columns }
    }

    /// For the thresholds, the draws from this one up are the spare ones.
    #[inline(always)]
    pub(super) fn first_spare(&self) -> u32 {
        self.first_spare
    }

    /// The successor that a spare draw stands for: each in proportion to what it is still owed.
    #[cold]
    fn redraw(&self, row: usize, rng: &mut impl Rng) -> Successor {
        let successors = self.successors(row);
        let ceilings = successors[1..].iter().map(|next| next.floor).chain([u32::MAX]);
        let mut chosen = successors[0];
        let mut total = 0.0;
        for ((own, ceiling), p) in successors.iter().zip(ceilings).zip(self.probabilities(row)) {
            let weight = ceiling.min(self.first_spare).saturating_sub(own.floor);
            let owed = p * DRAWS as f64 - f64::from(weight);
            total += owed;
            if owed > 0.0 && rng.random_bool(owed / total) {
                chosen = *own;
            }
        }
        chosen
    }

    /// Replaces each spare half of `word` by the floor of the successor that it stands for, which
    /// the thresholds then read like any other draw.
    #[cold]
    pub(super) fn settle_spares(&self, row: usize, word: &mut u64, rng: &mut impl Rng) {
        let [low, high] = [*word as u32, (*word >> 32) as u32]
            .map(|draw| if draw < self.first_spare { draw } else { self.redraw(row, rng).floor });
        *word = u64::from(low) | (u64::from(high) << 32);
    }
}

/// One row's alias table.
#[derive(Clone, Copy)]
pub(super) struct Alias<'a> {
    simulator: &'a Simulator,
    row: usize,
    columns: &'a [Column],
}

impl Alias<'_> {
    /// The next state for one draw. Only a spare one needs `rng`.
    #[inline(always)]
    pub fn pick(self, draw: u32, rng: &mut impl Rng) -> usize {
        self.resolve(self.look_up(draw), rng)
    }

    /// The next state for what [`Self::look_up`] gave.
    #[inline(always)]
    pub fn resolve(self, found: u32, rng: &mut impl Rng) -> usize {
        if found == SPARE {
            self.simulator.redraw(self.row, rng).state as usize
        } else {
            found as usize
        }
    }

    /// The next state or [`SPARE`], without a branch.
    #[inline(always)]
    pub fn look_up(self, draw: u32) -> u32 {
        let column = &self.columns[((u64::from(draw) * self.columns.len() as u64) >> 32) as usize];
        column.states[usize::from(draw >= column.cut)]
    }
}

/// Deals exactly `draws` draws among a row's successors, giving none more than its share of all.
fn round_down(row: Row, draws: u32, weights: &mut Vec<u32>) {
    let mut left = draws;
    weights.clear();
    weights.extend(row.probability.iter().map(|p| {
        let weight = ((p * DRAWS as f64) as u32).min(left);
        left -= weight;
        weight
    }));
}

#[derive(Default)]
struct AliasScratch {
    /// Per column, its successor's weight minus the column's size.
    surplus: Vec<i64>,
    short: Vec<usize>,
    tall: Vec<usize>,
}

impl AliasScratch {
    /// Vose's method: each short column is topped up from a tall one.
    fn build(&mut self, states: &[u32], weights: &[u32], spare: u32, columns: &mut Vec<Column>) {
        let Self { surplus, short, tall } = self;
        let first = columns.len();
        let start = |column: usize| column_start(column, states.len() + 1);
        let whole = |&state: &u32| Column { cut: 0, states: [state; 2] };
        columns.extend(states.iter().chain(&[SPARE]).map(whole));
        surplus.clear();
        let excess = |(at, &weight): (usize, &u32)| i64::from(weight) - (start(at + 1) - start(at));
        surplus.extend(weights.iter().chain(&[spare]).enumerate().map(excess));
        short.extend((0..surplus.len()).filter(|&at| surplus[at] < 0));
        tall.extend((0..surplus.len()).filter(|&at| surplus[at] > 0));
        while let (Some(taker), Some(giver)) = (short.pop(), tall.pop()) {
            columns[first + taker].cut = (start(taker + 1) + surplus[taker]) as u32;
            columns[first + taker].states[1] = columns[first + giver].states[0];
            surplus[giver] += surplus[taker];
            match surplus[giver].signum() {
                -1 => short.push(giver),
                1 => tall.push(giver),
                _ => {}
            }
        }
    }
}

/// The first draw of one of `width` columns.
fn column_start(column: usize, width: usize) -> i64 {
    (column as u64 * DRAWS).div_ceil(width as u64) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the draws that reach each state, column by column rather than one by one.
    fn alias_weights(simulator: &Simulator, row: usize) -> Vec<i64> {
        let alias = simulator.alias(row);
        let mut counts = vec![0; simulator.states()];
        let start = |column: usize| column_start(column, alias.columns.len());
        for (at, column) in alias.columns.iter().enumerate() {
            let cut = i64::from(column.cut).max(start(at));
            for (low, high) in [(start(at), cut), (cut, start(at + 1))] {
                if low < high && alias.look_up(low as u32) != SPARE {
                    assert_eq!(alias.look_up(low as u32), alias.look_up((high - 1) as u32));
                    counts[alias.look_up(low as u32) as usize] += high - low;
                }
            }
        }
        counts
    }

    #[test]
    fn both_tables_agree_and_give_no_successor_more_than_its_probability() {
        for (branching, spare) in [(1, 0), (2, 0), (3, 1 << 31), (7, 0), (30, 1 << 30), (257, 0)] {
            let name = format!("garnet:states=257,actions=1,branching={branching}");
            let model = Model::load(&name).unwrap();
            let simulator = Simulator::with_spare_draws(&model, spare);
            for (row, nominal) in model.transitions().iter().enumerate() {
                let by_alias = alias_weights(&simulator, row);
                let mut floor = 0;
                for successor in simulator.successors(row) {
                    assert_eq!(i64::from(successor.floor.min(simulator.first_spare)), floor);
                    floor += by_alias[successor.state as usize];
                }
                assert_eq!(floor, i64::from(simulator.first_spare));
                assert!(nominal.entries().all(|(to, p)| by_alias[to] as f64 <= p * DRAWS as f64));
            }
        }
    }
}
