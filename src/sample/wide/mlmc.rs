//! Algorithm 4 on wide rows. Rows draw their samples level by level, so that no branch depends on
//! a row's level.

use super::{Batch, Replicas, Totals};
use crate::sample::simulator::SPARE;
use crate::sample::{Counts, Estimator, Levels, Sampling, Source, Stream, Tallier};
use crate::simd::prelude::*;
use crate::simd::{
    Cpu, Floats, LANES, Lanes, Words, small_words_below, small_words_to_floats, vectorize,
};

/// The pairs of a row that are drawn one by one. Any more are tallied.
const LISTED: usize = 8;

pub(super) struct WideMlmc<'a, B> {
    cpu: Cpu,
    levels: Levels,
    replicas: Replicas<'a>,
    samples: [u64; LANES],
    draws: Draws<'a, B>,
    totals: Totals,
}

/// One replica's levels and samples for one sweep.
struct Draws<'a, B> {
    source: Source<'a>,
    tallier: Tallier<'a>,
    batch: B,
    /// Per row, padded to a multiple of eight: 2^level, and the state of the first sample.
    pairs: Vec<u64>,
    first: Vec<u32>,
    words: Vec<u64>,
    /// The rows that need more samples.
    unfinished: Vec<u32>,
}

impl<'a, B: Batch> WideMlmc<'a, B> {
    pub fn new(sampling: Sampling<'a>, levels: Levels, replicas: Replicas<'a>) -> Self {
        let Sampling { source, cpu, .. } = sampling;
        let rows = sampling.source.rows();
        let padded = rows.next_multiple_of(LANES);
        let draws = Draws {
            source,
            tallier: Tallier::new(source, cpu),
            batch: B::new(source),
            pairs: vec![0; padded],
            first: vec![0; padded],
            words: vec![0; padded * LISTED / 2],
            unfinished: Vec::with_capacity(rows),
        };
        let totals = Totals::new(rows, 0.0);
        Self { cpu, levels, replicas, samples: [0; LANES], draws, totals }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let Self { draws, totals, levels, replicas, .. } = self;
        let budget = replicas.shape.budget();
        for (lane, replica) in replicas.all.iter_mut().enumerate() {
            draws.draw(simd, *levels, &mut replica.stream);
            let pairs = draws
                .pairs
                .as_chunks()
                .0
                .iter()
                .map(|own| small_words_to_floats(Words::load_array_ref(simd, own)));
            for (budgets, pairs) in totals.budgets.as_chunks_mut().0.iter_mut().zip(pairs.clone()) {
                (pairs * budget).store_array(budgets);
            }
            draws.batch.settle(simd, replica, totals);
            let losses = totals.apart.as_chunks().0.iter().zip(totals.together.as_chunks().0);
            let inputs = losses.zip(draws.first.as_chunks::<LANES>().0).zip(pairs);
            for (rows, (((apart, together), first), pairs)) in sigma.chunks_mut(LANES).zip(inputs) {
                let first = Floats::from_fn(simd, |row| replica.outcomes[first[row] as usize]);
                let excess =
                    Floats::load_array_ref(simd, apart) - Floats::load_array_ref(simd, together);
                let estimates = levels.estimate(first, excess, pairs).to_array();
                rows.iter_mut().zip(estimates).for_each(|(row, estimate)| row[lane] = estimate);
            }
            self.samples[lane] += 2 * draws.pairs[..sigma.len()].iter().sum::<u64>();
        }
    }
}

impl<B: Batch> Draws<'_, B> {
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, levels: Levels, stream: &mut Stream) {
        let rows = self.source.rows();
        stream.bulk.fill(simd, &mut self.pairs, rows);
        for coins in self.pairs.as_chunks_mut().0 {
            levels.pairs(Words::load_array_ref(simd, coins)).store_array(coins);
        }
        self.pairs[rows..].fill(1);
        self.unfinished.clear();
        self.unfinished.extend(0..rows as u32);
        self.list::<S, 1>(simd, stream);
        self.first
            .iter_mut()
            .zip(&self.words[..rows])
            .for_each(|(first, &pair)| *first = pair as u32);
        self.keep_beyond(simd, 1);
        self.list::<S, 1>(simd, stream);
        self.keep_beyond(simd, 2);
        self.list::<S, 2>(simd, stream);
        self.keep_beyond(simd, 4);
        self.list::<S, 4>(simd, stream);
        self.keep_beyond(simd, LISTED as u64);
        for &row in &self.unfinished {
            let rest = self.pairs[row as usize] - LISTED as u64;
            for (state, counts) in self.tallier.draw(row as usize, rest, stream) {
                self.batch.add(row, state, counts);
            }
        }
    }

    /// Leaves unfinished only the rows that want more than `drawn` pairs.
    #[inline(always)]
    fn keep_beyond<S: Simd>(&mut self, simd: S, drawn: u64) {
        self.unfinished.clear();
        for (first, block) in (0..).step_by(64).zip(self.pairs.as_chunks().0.chunks(64 / LANES)) {
            let mut wanting = 0;
            for pairs in block.iter().rev() {
                let wants = small_words_below(
                    Words::splat(simd, drawn),
                    Words::load_array_ref(simd, pairs),
                );
                wanting = (wanting << LANES) | wants.to_bitmask();
            }
            self.unfinished.extend((0..wanting.count_ones()).map(|_| {
                let row = first + wanting.trailing_zeros();
                wanting &= wanting - 1;
                row
            }));
        }
    }

    /// Gives each unfinished row `MORE` pairs, whose states are left in `words`.
    #[inline(always)]
    fn list<S: Simd, const MORE: usize>(&mut self, simd: S, stream: &mut Stream) {
        stream.bulk.fill(simd, &mut self.words, self.unfinished.len() * MORE);
        let words = self.words.as_chunks_mut::<MORE>().0;
        let pack = |odd: usize, even: usize| odd as u64 | ((even as u64) << 32);
        let halves = |word: u64| [word as u32, (word >> 32) as u32];
        let mut found = 0;
        // Looking up and counting are separate passes, so that no lookup waits for a count.
        for (&row, words) in self.unfinished.iter().zip(&mut *words) {
            if let Source::Table(table) = self.source {
                let alias = table.alias(row as usize);
                for word in words {
                    let [odd, even] = halves(*word).map(|draw| alias.look_up(draw));
                    found |= odd | even;
                    *word = pack(odd as usize, even as usize);
                }
            } else {
                let mut pick = || self.source.pick(row as usize, stream);
                words.fill_with(|| pack(pick(), pick()));
            }
        }
        if let (SPARE, Source::Table(table)) = (found, self.source) {
            for (&row, words) in self.unfinished.iter().zip(&mut *words) {
                let mut resolve = |own| table.alias(row as usize).resolve(own, &mut stream.single);
                for word in words {
                    let [odd, even] = halves(*word).map(&mut resolve);
                    *word = pack(odd, even);
                }
            }
        }
        for (&row, &mut words) in self.unfinished.iter().zip(words) {
            for pair in words {
                self.batch.add(row, pair as u32 as usize, Counts::ODD);
                self.batch.add(row, (pair >> 32) as usize, Counts::EVEN);
            }
        }
    }
}

impl<B: Batch> Estimator for WideMlmc<'_, B> {
    fn set_values(&mut self, v: &[Lanes]) {
        self.replicas.set_values(v);
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.cpu, simd => self.sweep(simd, sigma));
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
