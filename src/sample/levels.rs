//! Algorithm 4's random level, and the estimate that it weights.
//!
//! Level n draws 2^n pairs of samples: an odd half and an even half. With
//! Δ = σ(all) − ½ (σ(odd) + σ(even)), the estimate is σ(first sample) + Δ / P(level = n).
//!
//! σ is a mean minus nature's loss, and the means cancel in Δ. The fast kernels measure loss on raw
//! counts with the budget scaled to match, which multiplies it by the number of samples. Since
//! 1 / P(level = n) = 2^(n+1) is that number too, Δ / P = loss(odd) + loss(even) − loss(all),
//! halved at the top level, which is twice as likely.

use rand::Rng;

use super::Stream;
use crate::simd::prelude::*;
use crate::simd::{Cpu, Floats, LANES, Words, vectorize};

/// The deepest level: 2^31 samples in one estimate.
pub const MAX_LEVEL: u32 = 30;

/// The law of the level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Levels {
    top: u32,
    /// The level of every estimate, if it is not random.
    given: Option<u32>,
    is_correction_alone: bool,
}

impl Levels {
    /// Level n with probability 2^−(n+1), and `max_level` with the rest.
    pub fn up_to(max_level: u32) -> Self {
        Self { top: max_level.min(MAX_LEVEL), given: None, is_correction_alone: false }
    }

    /// The same estimator when its level comes out as `level`: one stratum of it.
    #[must_use]
    pub fn given(self, level: u32) -> Self {
        Self { given: Some(level.min(self.top)), ..self }
    }

    /// Always `level`, and the estimator writes the correction Δ alone.
    pub fn correction_at(level: u32) -> Self {
        Self { is_correction_alone: true, ..Self::up_to(level).given(level) }
    }

    /// The highest level.
    pub fn top(self) -> u32 {
        self.top
    }

    /// The probability of `level`, which is at most [`Self::top`].
    pub fn probability(self, level: u32) -> f64 {
        1.0 / (1u64 << (level + 1).min(self.top)) as f64
    }

    /// The samples that eight estimates are charged, without drawing those samples.
    pub fn draw_costs(self, cpu: Cpu, stream: &mut Stream) -> [u64; LANES] {
        vectorize!(cpu, simd => {
            let mut coins = [0; LANES];
            stream.bulk.fill(simd, &mut coins, LANES);
            (self.pairs(Words::load_array(simd, coins)) << 1).to_array()
        })
    }

    pub(super) fn is_correction_alone(self) -> bool {
        self.is_correction_alone
    }

    /// One level.
    pub(super) fn draw(self, stream: &mut Stream) -> u32 {
        self.given.unwrap_or_else(|| stream.single.next_u64().trailing_zeros().min(self.top))
    }

    /// The estimate from σ(first sample) and the `correction` Δ at `level`.
    pub(super) fn weigh(self, first: f64, correction: f64, level: u32) -> f64 {
        if self.is_correction_alone {
            correction
        } else {
            first + correction / self.probability(level)
        }
    }

    /// 2^level from each word: its lowest set bit.
    #[inline(always)]
    pub(super) fn pairs<S: Simd>(self, coins: Words<S>) -> Words<S> {
        let random = if self.given.is_some() { 0 } else { u64::MAX };
        let coins = (coins & random) | (1 << self.given.unwrap_or(self.top));
        coins & (!coins + 1)
    }

    /// The estimate from σ(first sample) and `excess` = loss(odd) + loss(even) − loss(all).
    #[inline(always)]
    pub(super) fn estimate<S: Simd>(
        self,
        first: Floats<S>,
        excess: Floats<S>,
        pairs: Floats<S>,
    ) -> Floats<S> {
        if self.is_correction_alone {
            return excess / (pairs + pairs);
        }
        first + pairs.simd_eq((1u64 << self.top) as f64).select(excess * 0.5, excess)
    }
}
