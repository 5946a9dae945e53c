//! Counts how many of a batch of samples reach each successor.
//!
//! The counts are multinomial whichever way they are drawn; the batch's size and the row's width
//! choose the cheapest way.

use rand_distr::{Binomial, Distribution, Poisson};

use super::simulator::Successor;
use super::{Simulator, Source, Stream};
use crate::simd::prelude::*;
use crate::simd::{Cpu, Halves, LANES, Words, vectorize};

/// The most pairs whose random bits are held at once.
const CHUNK: usize = 2048;
/// The widest row on which comparing with every threshold beats the alias table.
const WIDEST_COMPARED: usize = 32;
/// Below this chance, Poisson's law is nearer the binomial than a sampler that rounds 1 − chance.
const POISSON_CHANCE: f64 = 1e-8;

/// The counts of one successor in both halves of a batch, packed so that they add as one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts(pub(super) u64);

impl Counts {
    pub(super) const ODD: Self = Self(1);
    pub(super) const EVEN: Self = Self(1 << 32);

    /// The count among the odd samples.
    #[inline(always)]
    pub fn odd(self) -> u32 {
        self.0 as u32
    }

    /// The count among the even samples.
    #[inline(always)]
    pub fn even(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// The count among all samples.
    #[inline(always)]
    pub(super) fn all(self) -> f64 {
        f64::from(self.odd()) + f64::from(self.even())
    }
}

/// One sample in each half, in the packing of [`Counts`].
const PAIR: u64 = Counts::ODD.0 | Counts::EVEN.0;

/// Draws tallies from a source.
pub struct Tallier<'a> {
    source: Source<'a>,
    cpu: Cpu,
    words: Vec<u64>,
    by_state: Vec<u64>,
    tally: Vec<Counts>,
    /// For a custom source, the states that the last tally reached.
    reached: Vec<Successor>,
}

impl<'a> Tallier<'a> {
    /// Allocates all that a table will need.
    pub fn new(source: Source<'a>, cpu: Cpu) -> Self {
        let widest = if let Source::Table(table) = source { table.widths().max() } else { None };
        let tally = vec![Counts(0); widest.unwrap_or(0)];
        let by_state = vec![0; source.states()];
        Self { source, cpu, words: vec![0; CHUNK], by_state, tally, reached: Vec::new() }
    }

    /// Draws two independent batches of `pairs` samples from a row, at most 2^31, and gives each
    /// successor with its counts. From a table, the time stops growing after a few thousand.
    pub fn draw(
        &mut self,
        row: usize,
        pairs: u64,
        stream: &mut Stream,
    ) -> impl Iterator<Item = (usize, Counts)> {
        let successors = match self.source {
            Source::Table(table) => {
                vectorize!(self.cpu, simd => { self.tally(simd, table, row, pairs, stream); });
                table.successors(row)
            }
            Source::Custom(_) => {
                self.one_by_one(row, pairs, stream);
                &self.reached
            }
        };
        successors.iter().map(|successor| successor.state as usize).zip(self.tally.iter().copied())
    }

    fn one_by_one(&mut self, row: usize, pairs: u64, stream: &mut Stream) {
        self.reached.clear();
        for one in (0..pairs).flat_map(|_| [Counts::ODD.0, Counts::EVEN.0]) {
            let state = self.source.pick(row, stream);
            self.reached.extend(
                (self.by_state[state] == 0).then_some(Successor { state: state as u32, floor: 0 }),
            );
            self.by_state[state] += one;
        }
        self.tally.resize(self.reached.len(), Counts(0));
        collect(&self.reached, &mut self.by_state, &mut self.tally);
    }

    /// The counts of [`Self::draw`], for use inside a kernel.
    #[inline(always)]
    pub(super) fn tally<S: Simd>(
        &mut self,
        simd: S,
        table: &Simulator,
        row: usize,
        pairs: u64,
        stream: &mut Stream,
    ) -> &[Counts] {
        let successors = table.successors(row);
        let width = successors.len();
        let tally = &mut self.tally[..successors.len()];
        if width <= WIDEST_COMPARED && (width as u64..=CHUNK as u64).contains(&pairs) {
            let words = stream.bulk.fill(simd, &mut self.words, pairs as usize);
            if has_spare(simd, words.as_chunks().0, table) {
                words
                    .iter_mut()
                    .for_each(|word| table.settle_spares(row, word, &mut stream.single));
            }
            compare(simd, successors, words, pairs, tally);
        } else if pairs > 64 * width as u64 {
            split(table.probabilities(row), pairs, stream, tally);
        } else {
            let alias = table.alias(row);
            for done in (0..pairs as usize).step_by(CHUNK) {
                let count = CHUNK.min(pairs as usize - done);
                for &word in &stream.bulk.fill(simd, &mut self.words, count)[..count] {
                    let mut pick = |draw: u64| alias.pick(draw as u32, &mut stream.single);
                    self.by_state[pick(word)] += Counts::ODD.0;
                    self.by_state[pick(word >> 32)] += Counts::EVEN.0;
                }
            }
            collect(successors, &mut self.by_state, tally);
        }
        tally
    }
}

/// Moves the counts of `successors` out of `by_state`, which is left all zeros.
#[inline(always)]
fn collect(successors: &[Successor], by_state: &mut [u64], tally: &mut [Counts]) {
    for (counts, successor) in tally.iter_mut().zip(successors) {
        *counts = Counts(std::mem::take(&mut by_state[successor.state as usize]));
    }
}

/// Per lane, how many draws in `words` are at or above `floor`, packed as [`Counts`]. Each word
/// holds a pair of draws, and a word of zeros counts for nothing.
#[inline(always)]
pub(super) fn at_or_above<S: Simd>(simd: S, words: &[[u64; LANES]], floor: u32) -> Words<S> {
    let mut counts = Halves::splat(simd, 0);
    for words in words {
        let draws: Halves<S> = Words::load_array_ref(simd, words).bitcast();
        counts = draws.simd_ge(floor).select(counts + 1, counts);
    }
    counts.bitcast()
}

/// Whether either half of any of `words` is a spare draw.
#[inline(always)]
pub(super) fn has_spare<S: Simd>(simd: S, words: &[[u64; LANES]], table: &Simulator) -> bool {
    let mut highest = Halves::splat(simd, 0);
    for words in words {
        highest = highest.max(Words::load_array_ref(simd, words).bitcast::<Halves<S>>());
    }
    highest.simd_ge(table.first_spare()).any_true()
}

/// Compares every draw with every threshold.
#[inline(always)]
fn compare<S: Simd>(simd: S, row: &[Successor], words: &[u64], pairs: u64, tally: &mut [Counts]) {
    let mut above = 0;
    for (counts, successor) in tally.iter_mut().zip(row).skip(1).rev() {
        let from_here = at_or_above(simd, words.as_chunks().0, successor.floor).reduce_sum();
        *counts = Counts(from_here - above);
        above = from_here;
    }
    tally[0] = Counts(pairs * PAIR - above);
}

/// Gives each successor a binomial share of the samples that the later ones left. The rarest are
/// last, so their chances keep every digit.
#[inline(never)]
fn split(probabilities: &[f64], pairs: u64, stream: &mut Stream, tally: &mut [Counts]) {
    let mut left = [pairs; 2];
    let mut mass = 1.0;
    for (counts, &probability) in tally.iter_mut().zip(probabilities).skip(1).rev() {
        let chance = (probability / mass).min(1.0);
        let [odd, even] = left.map(|left| successes(left, chance, stream));
        left = [left[0] - odd, left[1] - even];
        mass -= probability;
        *counts = Counts(odd | (even << 32));
    }
    tally[0] = Counts(left[0] | (left[1] << 32));
}

fn successes(trials: u64, chance: f64, stream: &mut Stream) -> u64 {
    if chance < POISSON_CHANCE {
        let law = Poisson::new(trials as f64 * chance);
        return law.map_or(0, |law| trials.min(law.sample(&mut stream.single) as u64));
    }
    Binomial::new(trials, chance).expect("a chance is at most 1").sample(&mut stream.single)
}
