//! A batch for few states: every row has a count for every state, and eight rows fill their
//! knapsacks at once.

use super::{Batch, Replica, Totals};
use crate::sample::{Counts, Source};
use crate::simd::prelude::*;
use crate::simd::{Floats, LANES, Words, small_words_to_floats};

pub struct Dense {
    states: usize,
    /// For each eight rows, for each state, those rows' counts.
    counts: Vec<[u64; LANES]>,
}

impl Dense {
    /// Beyond this many states, listing the few that were reached is faster.
    pub const MOST_STATES: usize = 64;
}

impl Batch for Dense {
    fn new(source: Source) -> Self {
        let states = source.states();
        Self { states, counts: vec![[0; LANES]; source.rows().div_ceil(LANES) * states] }
    }

    #[inline(always)]
    fn add(&mut self, row: u32, state: usize, counts: Counts) {
        let row = row as usize;
        self.counts[row / LANES * self.states + state][row % LANES] += counts.0;
    }

    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, replica: &Replica, totals: &mut Totals) {
        let outputs =
            totals.apart.as_chunks_mut().0.iter_mut().zip(totals.together.as_chunks_mut().0);
        let inputs = self.counts.chunks_exact_mut(self.states).zip(totals.budgets.as_chunks().0);
        for ((counts, budget), (apart, together)) in inputs.zip(outputs) {
            let budget = Floats::load_array_ref(simd, budget);
            let mut odd_left = budget;
            let mut even_left = budget;
            let mut all_left = budget + budget;
            let mut halves_loss = Floats::splat(simd, 0.0);
            let mut all_loss = Floats::splat(simd, 0.0);
            for step in &replica.steepest_first {
                let counts = Words::load_array_ref(simd, &counts[step.from as usize]);
                let odd = small_words_to_floats(counts & u64::from(u32::MAX)) * step.cost;
                let even = small_words_to_floats(counts >> 32) * step.cost;
                let all = (odd + even).min(all_left);
                let odd = odd.min(odd_left);
                let even = even.min(even_left);
                (odd_left, even_left, all_left) =
                    (odd_left - odd, even_left - even, all_left - all);
                halves_loss += (odd + even) * step.rate;
                all_loss += all * step.rate;
            }
            halves_loss.store_array(apart);
            all_loss.store_array(together);
            counts.fill([0; LANES]);
        }
    }
}
