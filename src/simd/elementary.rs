//! The exponential and the logarithm, from operations that every instruction set rounds alike.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::prelude::*;
use super::{Floats, Words, small_words_to_floats};

const ONE: u64 = 1f64.to_bits();
/// Adding this rounds a number to a whole one, which is left in the last bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// e^x for x ≤ 0, to 3 parts in 10¹³. It stops at e^−200, so that no product is subnormal.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.max(-200.0);
    let doublings = x * LOG2_E + ROUNDER;
    let r = x - (doublings - ROUNDER) * LN_2;
    // Taylor's series, as its even and odd terms so that two chains run at once.
    let square = r * r;
    let even =
        horner(square, [1.0, 1.0 / 2.0, 1.0 / 24.0, 1.0 / 720.0, 1.0 / 40320.0, 1.0 / 3628800.0]);
    let odd = horner(square, [1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362880.0]);
    (even + r * odd) * ((doublings.bitcast::<Words<S>>() << 52) + ONE).bitcast::<Floats<S>>()
}

/// log x for a normal x above 0, to 2 parts in 10¹⁴.
#[inline(always)]
pub(crate) fn log<S: Simd>(x: Floats<S>) -> Floats<S> {
    // x = m 2^e with m from √½ to √2, and log m = 2 artanh((m − 1) / (m + 1)).
    let bits: Words<S> = x.bitcast();
    let biased = (bits + (ONE - FRAC_1_SQRT_2.to_bits())) >> 52;
    let m: Floats<S> = (bits + ONE - (biased << 52)).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let series =
        horner(s * s, [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0, 17.0].map(|odd| 2.0 / odd));
    (small_words_to_floats(biased) - 1023.0) * LN_2 + s * series
}

/// The polynomial with these coefficients, the constant one first.
#[inline(always)]
fn horner<S: Simd, const N: usize>(x: Floats<S>, coefficients: [f64; N]) -> Floats<S> {
    let mut sum = x * coefficients[N - 1];
    for &coefficient in coefficients[1..N - 1].iter().rev() {
        sum = (sum + coefficient) * x;
    }
    sum + coefficients[0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Cpu, vectorize};

    #[test]
    fn both_agree_with_libm_on_every_instruction_set() {
        for cpu in Cpu::all() {
            for x in (0..20_000).map(|step| -200.0 * (f64::from(step) / 20_000.0).powi(4)) {
                let y = libm::exp(x);
                let found = vectorize!(cpu, simd => exp(Floats::splat(simd, x)).to_array()[3]);
                assert!((found / y - 1.0).abs() < 4e-13, "exp {x} on {}", cpu.name());
                let found = vectorize!(cpu, simd => log(Floats::splat(simd, y)).to_array()[3]);
                assert!((found - libm::log(y)).abs() <= 2e-14 * -libm::log(y), "log {y}");
            }
        }
    }
}
