//! A batch for many states: only the states that were reached are listed.

use super::{Batch, Replica, Totals};
use crate::sample::{Counts, Source};
use crate::simd::Quad;
use crate::simd::prelude::*;

/// Samples of one row that reached one state.
#[derive(Clone, Copy, Default)]
struct Hit {
    state: u32,
    row: u32,
    counts: Counts,
}

/// A row's three knapsacks: for the odd half, the even half and all samples. The fourth is unused.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Knapsacks {
    left: [f64; 4],
    loss: [f64; 4],
}

pub struct Sparse {
    hits: Vec<Hit>,
    used: usize,
    /// The hits on state s are `grouped[bounds[s]..bounds[s + 1]]`: the counts for the three
    /// knapsacks, and then the row.
    grouped: Vec<[f64; 4]>,
    bounds: Vec<usize>,
    knapsacks: Vec<Knapsacks>,
}

impl Batch for Sparse {
    fn new(source: Source) -> Self {
        // MLMC makes five or six hits a row, and the margin is far beyond chance.
        let widest = if let Source::Table(table) = source { table.widths().max() } else { None };
        let room = 8 * source.rows() + 32 * widest.unwrap_or(0) + 256;
        Self {
            hits: vec![Hit::default(); room],
            used: 0,
            grouped: vec![[0.0; 4]; room],
            bounds: vec![0; source.states() + 2],
            knapsacks: vec![Knapsacks::default(); source.rows()],
        }
    }

    #[inline(always)]
    fn add(&mut self, row: u32, state: usize, counts: Counts) {
        if self.used == self.hits.len() {
            self.grow();
        }
        self.hits[self.used] = Hit { state: state as u32, row, counts };
        self.used += usize::from(counts != Counts::default());
    }

    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, replica: &Replica, totals: &mut Totals) {
        self.group();
        for (knapsacks, &half) in self.knapsacks.iter_mut().zip(&totals.budgets) {
            *knapsacks = Knapsacks { left: [half, half, half + half, 0.0], loss: [0.0; 4] };
        }
        let grouped = &self.grouped[..];
        let knapsacks = &mut self.knapsacks[..];
        for step in &replica.steepest_first {
            let state = step.from as usize;
            for hit in &grouped[self.bounds[state]..self.bounds[state + 1]] {
                let Knapsacks { left, loss } = &mut knapsacks[hit[3].to_bits() as u32 as usize];
                let wanted = Quad::load_array_ref(simd, hit) * step.cost;
                let spent = wanted.min(Quad::load_array_ref(simd, left));
                (Quad::load_array_ref(simd, left) - spent).store_array(left);
                (Quad::load_array_ref(simd, loss) + spent * step.rate).store_array(loss);
            }
        }
        let outputs = totals.apart.iter_mut().zip(&mut totals.together);
        for ((apart, together), Knapsacks { loss, .. }) in outputs.zip(knapsacks) {
            (*apart, *together) = (loss[0] + loss[1], loss[2]);
        }
        self.used = 0;
        self.bounds.fill(0);
    }
}

impl Sparse {
    #[cold]
    fn grow(&mut self) {
        self.hits.resize(2 * self.used, Hit::default());
        self.grouped.resize(2 * self.used, [0.0; 4]);
    }

    /// A counting sort of the hits by state.
    #[inline(always)]
    fn group(&mut self) {
        let grouped = &mut self.grouped[..];
        let bounds = &mut self.bounds[..];
        let mut total = 0;
        self.hits[..self.used].iter().for_each(|hit| bounds[hit.state as usize + 2] += 1);
        for bound in &mut *bounds {
            total += *bound;
            *bound = total;
        }
        for &Hit { state, row, counts } in &self.hits[..self.used] {
            let free = bounds[state as usize + 1];
            bounds[state as usize + 1] = free + 1;
            let odd = f64::from(counts.odd());
            let even = f64::from(counts.even());
            // In the last bits of 1, the row is a harmless number and costs nothing to read back.
            grouped[free] =
                [odd, even, odd + even, f64::from_bits(1f64.to_bits() | u64::from(row))];
        }
    }
}
