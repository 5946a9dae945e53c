//! Random bits that depend on a key and a replica's index, and on nothing else.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::digest::Digest;
use crate::simd::prelude::*;
use crate::simd::{Cpu, LANES, Words, vectorize};

/// Names the streams of up to [`LANES`] consecutive replicas.
#[derive(Clone, Copy, Debug)]
pub struct Seeds {
    /// A fingerprint of the user's seed and of whatever is being run.
    pub key: Digest,
    /// The replica in lane 0.
    pub first_replica: u64,
    /// How many lanes hold replicas. An estimator may write anything to the others.
    pub replicas: usize,
}

impl Seeds {
    /// A replica's stream number `index`. The state is a SHA-256, so streams are unrelated.
    fn generator(self, lane: usize, index: usize) -> Xoshiro256PlusPlus {
        let replica = self.first_replica + lane as u64;
        Xoshiro256PlusPlus::from_seed(self.key.with_words([replica, index as u64]).0)
    }

    /// One generator per replica, for draws that every lane makes in step.
    pub(super) fn in_step(self) -> Generators {
        Generators::new(|lane| self.generator(lane, 0))
    }

    /// A replica's generator for draws that it makes alone and one at a time.
    pub(super) fn single(self, lane: usize) -> Xoshiro256PlusPlus {
        self.generator(lane, 1)
    }

    /// The stream for draws that one replica makes alone.
    pub fn alone(self, lane: usize) -> Stream {
        let bulk = Generators::new(|index| self.generator(lane, 2 + index));
        Stream { single: self.single(lane), bulk }
    }
}

/// One replica's own random bits.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(super) single: Xoshiro256PlusPlus,
    pub(super) bulk: Generators,
}

impl Stream {
    /// Fills `words` with random bits, as fast as any estimator gets them.
    pub fn fill(&mut self, cpu: Cpu, words: &mut [[u64; LANES]]) {
        let count = LANES * words.len();
        let words = words.as_flattened_mut();
        vectorize!(cpu, simd => { self.bulk.fill(simd, words, count); });
    }
}

/// Eight xoshiro256++ generators side by side.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct Generators([[u64; LANES]; 4]);

impl Generators {
    fn new(generator: impl Fn(usize) -> Xoshiro256PlusPlus) -> Self {
        let mut state = [[0; LANES]; 4];
        for lane in 0..LANES {
            let bytes = generator(lane).state();
            for (words, &word) in state.iter_mut().zip(bytes.as_chunks().0) {
                words[lane] = u64::from_le_bytes(word);
            }
        }
        Self(state)
    }

    /// Brings the state into registers. Hand it back with [`Self::save`].
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Running<S> {
        let [a, b, c, d] = &self.0;
        let load = Words::load_array_ref;
        Running([load(simd, a), load(simd, b), load(simd, c), load(simd, d)])
    }

    #[inline(always)]
    pub fn save<S: Simd>(&mut self, Running([a, b, c, d]): Running<S>) {
        self.0 = [a.to_array(), b.to_array(), c.to_array(), d.to_array()];
    }

    /// Writes `count` words to the front of `buffer`, and zeros up to the next multiple of eight.
    #[inline(always)]
    pub fn fill<'b, S: Simd>(
        &mut self,
        simd: S,
        buffer: &'b mut [u64],
        count: usize,
    ) -> &'b mut [u64] {
        let filled = &mut buffer[..count.next_multiple_of(LANES)];
        let mut running = self.load(simd);
        for words in filled.as_chunks_mut().0 {
            running.next().store_array(words);
        }
        self.save(running);
        if count < filled.len() {
            filled[count..].fill(0);
        }
        filled
    }
}

/// [`Generators`] in registers.
pub(super) struct Running<S: Simd>([Words<S>; 4]);

impl<S: Simd> Running<S> {
    /// The next word of each generator.
    #[inline(always)]
    pub fn next(&mut self) -> Words<S> {
        let [a, b, c, d] = self.0;
        let output = rotate_left(a + d, 23) + a;
        let c = c ^ a;
        let d = d ^ b;
        self.0 = [a ^ d, b ^ c, c ^ (b << 17), rotate_left(d, 45)];
        output
    }
}

#[inline(always)]
fn rotate_left<S: Simd>(words: Words<S>, bits: u32) -> Words<S> {
    (words << bits) | (words >> (64 - bits))
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn every_lane_is_the_reference_generator() {
        let seeds = Seeds { key: Digest::default(), first_replica: 40, replicas: LANES };
        for cpu in Cpu::all() {
            let mut generators = seeds.in_step();
            let mut words = [0; 100 * LANES];
            vectorize!(cpu, simd => generators.fill(simd, &mut words, 100 * LANES));
            for lane in 0..LANES {
                let mut reference = seeds.generator(lane, 0);
                for word in words.iter().skip(lane).step_by(LANES) {
                    assert_eq!(*word, reference.next_u64(), "{}", cpu.name());
                }
            }
        }
    }
}
