//! Lanes and CPU dispatch. Nothing outside this folder names an instruction set.
//!
//! There are always [`LANES`] logical lanes, whatever the hardware's width, and no fused
//! multiply-add, so every instruction set computes the same bits.

mod cpu;
mod elementary;
mod lanes;

pub use cpu::Cpu;
pub(crate) use elementary::{exp, log};
pub use lanes::{LANES, Lanes};

pub(crate) use fearless_simd::prelude;
use fearless_simd::prelude::*;

/// One number per lane, in registers. Kernels use it; learners use [`Lanes`].
pub(crate) type Floats<S> = fearless_simd::f64x8<S>;
/// One 64-bit word per lane.
pub(crate) type Words<S> = fearless_simd::u64x8<S>;
/// The same words as pairs of 32-bit halves.
pub(crate) type Halves<S> = fearless_simd::u32x16<S>;
/// Four numbers in one register.
pub(crate) type Quad<S> = fearless_simd::f64x4<S>;

/// Evaluates an expression compiled for a [`Cpu`]: `vectorize!(cpu, simd => kernel(simd))`.
/// Whatever the kernel calls must be `#[inline(always)]` to be compiled along with it.
macro_rules! vectorize {
    ($cpu:expr, $simd:pat => $kernel:expr) => {
        fearless_simd::dispatch!($cpu.level(), $simd => $kernel)
    };
}
pub(crate) use vectorize;

/// Words below 2^52 as numbers: written into the mantissa of 2^52, which is then taken away.
#[inline(always)]
pub(crate) fn small_words_to_floats<S: Simd>(words: Words<S>) -> Floats<S> {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    (words | TWO_TO_52.to_bits()).bitcast::<Floats<S>>() - TWO_TO_52
}

/// Where `a < b`, for words below 2^63. Signed comparison is one instruction on every CPU.
#[inline(always)]
pub(crate) fn small_words_below<S: Simd>(a: Words<S>, b: Words<S>) -> fearless_simd::mask64x8<S> {
    a.cast_signed().simd_lt(b.cast_signed())
}
