//! One replica's samples for one sweep, and nature's knapsacks on them.

use super::Replica;
use crate::sample::{Sampling, Source, Stream, Tallier};
use crate::simd::Quad;
use crate::simd::prelude::*;

/// Samples of one row that reached one state.
#[derive(Clone, Copy, Default)]
pub(super) struct Hit {
    pub state: u32,
    pub row: u32,
    pub odd: u32,
    pub even: u32,
}

/// A row's three knapsacks: for the odd half, the even half and all samples. The fourth is unused.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Knapsacks {
    left: [f64; 4],
    /// What nature takes from the sum of the samples' values.
    pub loss: [f64; 4],
}

pub(super) struct Batch<'a> {
    pub hits: Vec<Hit>,
    pub knapsacks: Vec<Knapsacks>,
    tallier: Tallier<'a>,
    /// The hits on state s are `grouped[bounds[s]..bounds[s + 1]]`, as counts and then the row.
    grouped: Vec<[u32; 4]>,
    bounds: Vec<usize>,
}

impl<'a> Batch<'a> {
    /// Makes room for `listed` single samples and one tally in every row.
    pub fn new(Sampling { source, cpu, .. }: Sampling<'a>, listed: usize) -> Self {
        let tallied = if let Source::Table(table) = source { table.widths().sum() } else { 0 };
        let room = listed * source.rows() + tallied;
        Self {
            hits: Vec::with_capacity(room),
            knapsacks: vec![Knapsacks::default(); source.rows()],
            tallier: Tallier::new(source, cpu),
            grouped: Vec::with_capacity(room),
            bounds: vec![0; source.states() + 2],
        }
    }

    /// Draws `pairs` more pairs of samples from `row`.
    #[inline(always)]
    pub fn tally(&mut self, row: u32, pairs: u64, stream: &mut Stream) {
        let tally = self.tallier.draw(row as usize, pairs, stream);
        self.hits.extend(tally.map(|(state, counts)| Hit {
            state: state as u32,
            row,
            odd: counts.odd(),
            even: counts.even(),
        }));
    }

    /// Fills every row's knapsacks, steepest move first. `budgets` has each row's for one half.
    #[inline(always)]
    pub fn fill<S: Simd>(
        &mut self,
        simd: S,
        replica: &Replica,
        budgets: impl Iterator<Item = f64>,
    ) {
        self.group();
        for (knapsacks, half) in self.knapsacks.iter_mut().zip(budgets) {
            *knapsacks = Knapsacks { left: [half, half, half + half, 0.0], loss: [0.0; 4] };
        }
        for &(rate, at) in &replica.order {
            let step = replica.moves.all()[at as usize];
            let state = step.from as usize;
            for hit in &self.grouped[self.bounds[state]..self.bounds[state + 1]] {
                let Knapsacks { left, loss } = &mut self.knapsacks[hit[3] as usize];
                let wanted = Quad::load_array(simd, hit.map(f64::from)) * step.cost;
                let spent = wanted.min(Quad::load_array_ref(simd, left));
                (Quad::load_array_ref(simd, left) - spent).store_array(left);
                (Quad::load_array_ref(simd, loss) + spent * rate).store_array(loss);
            }
        }
    }

    /// A counting sort of the hits by state.
    #[inline(always)]
    fn group(&mut self) {
        self.grouped.resize(self.grouped.len().max(self.hits.len()), [0; 4]);
        self.bounds.fill(0);
        for hit in &self.hits {
            self.bounds[hit.state as usize + 2] += 1;
        }
        let mut total = 0;
        for bound in &mut self.bounds {
            total += *bound;
            *bound = total;
        }
        for &Hit { state, row, odd, even } in &self.hits {
            let free = &mut self.bounds[state as usize + 1];
            self.grouped[*free] = [odd, even, odd + even, row];
            *free += 1;
        }
    }
}
