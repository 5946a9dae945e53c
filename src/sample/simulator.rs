//! Turns 32 random bits into a next state.
//!
//! Each probability is rounded to a multiple of 2^−32, once. The thresholds and the alias table
//! are then built in integers, so both give exactly that law.

use crate::model::{Model, Row};

/// The number of distinct draws.
pub(super) const DRAWS: u64 = 1 << 32;

/// A successor, which owns the draws from its `floor` up to the next successor's.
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
    states: usize,
    bounds: Vec<usize>,
    successors: Vec<Successor>,
    columns: Vec<Column>,
}

impl Simulator {
    /// Builds the tables, in time and memory linear in the number of transitions.
    pub fn new(model: &Model) -> Self {
        let entries = model.transitions().entries();
        let mut simulator = Self {
            states: model.layout().states(),
            bounds: vec![0],
            successors: Vec::with_capacity(entries),
            columns: Vec::with_capacity(entries),
        };
        let mut scratch = AliasScratch::default();
        for row in model.transitions().iter() {
            let first = simulator.successors.len();
            simulator.successors.extend(thresholds(row));
            scratch.build(&simulator.successors[first..], &mut simulator.columns);
            simulator.bounds.push(simulator.successors.len());
        }
        simulator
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

    #[inline(always)]
    pub(super) fn alias(&self, row: usize) -> Alias<'_> {
        Alias(&self.columns[self.bounds[row]..self.bounds[row + 1]])
    }
}

/// One row's alias table.
#[derive(Clone, Copy)]
pub(super) struct Alias<'a>(&'a [Column]);

impl Alias<'_> {
    /// The next state for one draw, without a branch.
    #[inline(always)]
    pub fn pick(self, draw: u32) -> usize {
        let column = &self.0[((u64::from(draw) * self.0.len() as u64) >> 32) as usize];
        column.states[usize::from(draw >= column.cut)] as usize
    }
}

/// The successors that own at least one draw.
fn thresholds(row: Row<'_>) -> impl Iterator<Item = Successor> {
    let (mut mass, mut taken) = (0.0, 0);
    row.entries().enumerate().filter_map(move |(slot, (state, probability))| {
        mass += probability;
        let is_last = slot + 1 == row.next.len();
        let ceiling = if is_last { DRAWS } else { ((mass * DRAWS as f64 + 0.5) as u64).min(DRAWS) };
        let floor = std::mem::replace(&mut taken, ceiling);
        (floor < ceiling).then_some(Successor { state: state as u32, floor: floor as u32 })
    })
}

/// How many draws each successor owns.
pub(super) fn weights(successors: &[Successor]) -> impl Iterator<Item = u64> {
    let ceilings = successors[1..].iter().map(|next| next.floor.into()).chain([DRAWS]);
    successors.iter().zip(ceilings).map(|(own, ceiling)| ceiling - u64::from(own.floor))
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
    fn build(&mut self, successors: &[Successor], columns: &mut Vec<Column>) {
        let Self { surplus, short, tall } = self;
        let first = columns.len();
        let start =
            |column: usize| (column as u64 * DRAWS).div_ceil(successors.len() as u64) as i64;
        columns.extend(successors.iter().map(|own| Column { cut: 0, states: [own.state; 2] }));
        surplus.clear();
        surplus.extend(
            weights(successors).enumerate().map(|(at, w)| w as i64 - (start(at + 1) - start(at))),
        );
        short.extend((0..surplus.len()).filter(|&at| surplus[at] < 0));
        tall.extend((0..surplus.len()).filter(|&at| surplus[at] > 0));
        while let (Some(taker), Some(giver)) = (short.pop(), tall.pop()) {
            columns[first + taker].cut = (start(taker + 1) + surplus[taker]) as u32;
            columns[first + taker].states[1] = successors[giver].state;
            surplus[giver] += surplus[taker];
            match surplus[giver].signum() {
                -1 => short.push(giver),
                1 => tall.push(giver),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts the draws that reach each state, column by column rather than one by one.
    fn alias_weights(simulator: &Simulator, row: usize) -> Vec<u64> {
        let (alias, mut counts) = (simulator.alias(row), vec![0; simulator.states()]);
        let start = |column: usize| (column as u64 * DRAWS).div_ceil(alias.0.len() as u64);
        for (at, column) in alias.0.iter().enumerate() {
            let cut = u64::from(column.cut).max(start(at));
            for (low, high) in [(start(at), cut), (cut, start(at + 1))] {
                if low < high {
                    assert_eq!(alias.pick(low as u32), alias.pick((high - 1) as u32));
                    counts[alias.pick(low as u32)] += high - low;
                }
            }
        }
        counts
    }

    #[test]
    fn both_tables_give_each_probability_to_32_bits() {
        for branching in [1, 2, 3, 7, 30, 257] {
            let name = format!("garnet:states=257,actions=1,branching={branching}");
            let model = Model::load(&name).unwrap();
            let simulator = Simulator::new(&model);
            for (row, nominal) in model.transitions().iter().enumerate() {
                let by_alias = alias_weights(&simulator, row);
                let successors = simulator.successors(row);
                for (successor, weight) in successors.iter().zip(weights(successors)) {
                    assert_eq!(by_alias[successor.state as usize], weight);
                }
                for (state, probability) in nominal.entries() {
                    assert!((by_alias[state] as f64 - probability * DRAWS as f64).abs() < 1.001);
                }
            }
        }
    }
}
