//! Algorithm 4 on wide rows. Rows draw their samples level by level, so that no branch depends on
//! a row's level.

use super::Replica;
use super::batch::{Batch, Hit};
use crate::sample::{Estimator, Levels, Sampling, Seeds, Source, Stream};
use crate::simd::prelude::*;
use crate::simd::{LANES, Lanes, Words, vectorize};

/// The pairs of a row that are listed one by one. Any more are tallied.
const LISTED: usize = 8;

pub struct WideMlmc<'a> {
    sampling: Sampling<'a>,
    levels: Levels,
    replicas: Vec<Replica>,
    samples: [u64; LANES],
    draws: Draws<'a>,
    /// Per row, each lane's 2^level and loss(odd) + loss(even) − loss(all).
    pairs: Vec<Lanes>,
    excess: Vec<Lanes>,
}

/// One replica's levels and samples for one sweep.
struct Draws<'a> {
    source: Source<'a>,
    batch: Batch<'a>,
    /// Per row, 2^level.
    pairs: Vec<u64>,
    words: Vec<u64>,
    /// The rows that need more samples.
    unfinished: Vec<u32>,
}

impl<'a> WideMlmc<'a> {
    pub fn new(sampling: Sampling<'a>, levels: Levels, seeds: Seeds) -> Self {
        let (source, rows) = (sampling.source, sampling.source.rows());
        let padded = rows.next_multiple_of(LANES);
        let draws = Draws {
            source,
            batch: Batch::new(sampling, 2 * LISTED),
            pairs: vec![0; padded],
            words: vec![0; padded * LISTED / 2],
            unfinished: Vec::with_capacity(rows),
        };
        let (pairs, excess) = (vec![Lanes::splat(1.0); rows], vec![Lanes::ZERO; rows]);
        Self {
            sampling,
            levels,
            replicas: Replica::all(sampling, seeds),
            samples: [0; LANES],
            draws,
            pairs,
            excess,
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let (draws, budget) = (&mut self.draws, self.sampling.ball.budget());
        for (lane, replica) in self.replicas.iter_mut().enumerate() {
            draws.draw(simd, self.levels, &mut replica.stream);
            let Draws { batch, pairs, .. } = draws;
            batch.fill(simd, replica, pairs.iter().map(|&pairs| f64::from(pairs as u32) * budget));
            for (row, knapsacks) in batch.knapsacks.iter().enumerate() {
                let [odd, even, all, _] = knapsacks.loss;
                // Each row's first pair is listed first, in the rows' order.
                sigma[row][lane] = replica.outcomes[batch.hits[2 * row].state as usize];
                self.excess[row][lane] = odd + even - all;
                self.pairs[row][lane] = f64::from(pairs[row] as u32);
            }
            self.samples[lane] += 2 * pairs[..sigma.len()].iter().sum::<u64>();
        }
        for (estimate, (excess, pairs)) in sigma.iter_mut().zip(self.excess.iter().zip(&self.pairs))
        {
            let first = estimate.load(simd);
            estimate.store(self.levels.estimate(first, excess.load(simd), pairs.load(simd)));
        }
    }
}

impl Draws<'_> {
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, levels: Levels, stream: &mut Stream) {
        let rows = self.source.rows();
        stream.bulk.fill(simd, &mut self.pairs, rows);
        for coins in self.pairs.as_chunks_mut().0 {
            levels.pairs(Words::load_array_ref(simd, coins)).store_array(coins);
        }
        self.batch.hits.clear();
        self.unfinished.clear();
        self.unfinished.extend(0..rows as u32);
        self.list::<S, 1>(simd, stream, 1);
        self.list::<S, 1>(simd, stream, 2);
        self.list::<S, 2>(simd, stream, 4);
        self.list::<S, 4>(simd, stream, LISTED as u64);
        for &row in &self.unfinished {
            self.batch.tally(row, self.pairs[row as usize] - LISTED as u64, stream);
        }
    }

    /// Gives each unfinished row `MORE` pairs, which makes `total`; rows that wanted that finish.
    #[inline(always)]
    fn list<S: Simd, const MORE: usize>(&mut self, simd: S, stream: &mut Stream, total: u64) {
        let rows = self.unfinished.len();
        let words = stream.bulk.fill(simd, &mut self.words, rows * MORE);
        let mut kept = 0;
        for (at, words) in words.as_chunks::<MORE>().0[..rows].iter().enumerate() {
            let row = self.unfinished[at];
            for &word in words {
                let [odd, even] = match self.source {
                    Source::Table(table) => {
                        [word, word >> 32].map(|draw| table.alias(row as usize).pick(draw as u32))
                    }
                    custom => [(); 2].map(|()| custom.pick(row as usize, stream)),
                };
                self.batch.hits.extend([
                    Hit { state: odd as u32, row, odd: 1, even: 0 },
                    Hit { state: even as u32, row, odd: 0, even: 1 },
                ]);
            }
            self.unfinished[kept] = row;
            kept += usize::from(self.pairs[row as usize] > total);
        }
        self.unfinished.truncate(kept);
    }
}

impl Estimator for WideMlmc<'_> {
    fn aim(&mut self, v: &[Lanes]) {
        self.replicas
            .iter_mut()
            .enumerate()
            .for_each(|(lane, own)| own.aim(self.sampling.ball, v, lane));
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.sampling.cpu, simd => self.sweep(simd, sigma));
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
