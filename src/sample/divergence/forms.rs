//! σ for eight empirical rows at once, under each divergence.
//!
//! A lane that is done stays as it is while the others go on, so lanes never affect one another.

use crate::sets::Divergence;
use crate::simd::prelude::*;
use crate::simd::{Floats, Lanes, exp, log};

/// KL stops once Newton's step is this share of β. σ is then good to about its fourth power.
const LAST_STEP: f64 = 4e-3;
const MOST_STEPS: usize = 100;
/// Below this radius KL's logarithm has too few digits, and χ² of twice the radius agrees with it.
const LEAST_KL_RADIUS: f64 = 1e-10;

/// One outcome in each of eight rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    /// Its value, from 0 for the row's lowest to 1 for its highest, so that no power overflows or vanishes.
    pub z: Lanes,
    pub p: Lanes,
}

/// A divergence, with whatever follows from its radius alone.
#[derive(Clone, Copy)]
pub(super) enum Form {
    KullbackLeibler { radius: f64, enough_mass: f64 },
    ChiSquare(f64),
    TotalVariation(f64),
}

impl Form {
    pub fn new(divergence: Divergence) -> Self {
        match divergence {
            Divergence::KullbackLeibler(radius @ ..LEAST_KL_RADIUS) => {
                Self::ChiSquare(2.0 * radius)
            }
            Divergence::KullbackLeibler(radius) => {
                Self::KullbackLeibler { radius, enough_mass: libm::exp(-radius) }
            }
            Divergence::ChiSquare(radius) => Self::ChiSquare(radius),
            Divergence::TotalVariation(radius) => Self::TotalVariation(radius),
        }
    }

    #[inline(always)]
    pub fn support<S: Simd>(self, simd: S, points: &[Point]) -> Floats<S> {
        match self {
            Self::KullbackLeibler { radius, enough_mass } => {
                kullback_leibler(simd, points, radius, enough_mass)
            }
            Self::ChiSquare(radius) => chi_square(simd, points, radius),
            Self::TotalVariation(radius) => total_variation(simd, points, radius),
        }
    }
}

/// Sums of weights, and of the first three powers of z.
struct Sums<S: Simd> {
    mass: Floats<S>,
    first: Floats<S>,
    second: Floats<S>,
    third: Floats<S>,
}

impl<S: Simd> Sums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Floats::splat(simd, 0.0);
        Self { mass: zero, first: zero, second: zero, third: zero }
    }

    #[inline(always)]
    fn add(&mut self, z: Floats<S>, weight: Floats<S>) {
        self.mass += weight;
        self.first += weight * z;
        self.second += weight * z * z;
        self.third += weight * z * z * z;
    }

    /// The mean, the variance and the third central moment.
    #[inline(always)]
    fn cumulants(&self) -> [Floats<S>; 3] {
        let scale = Floats::splat(self.mass.simd, 1.0) / self.mass;
        let mean = self.first * scale;
        let variance = (self.second * scale - mean * mean).max(0.0);
        [mean, variance, self.third * scale - mean * (mean * mean + variance * 3.0)]
    }
}

/// Halley's method on the dual, −(log E e^(−β z) + δ) / β, inside a bracket. σ is 0 where the lowest
/// outcomes have `enough_mass`.
#[inline(always)]
fn kullback_leibler<S: Simd>(
    simd: S,
    points: &[Point],
    radius: f64,
    enough_mass: f64,
) -> Floats<S> {
    let zero = Floats::splat(simd, 0.0);
    let mut nominal = Sums::new(simd);
    let mut lowest_mass = zero;
    for Point { z, p } in points {
        nominal.add(z.load(simd), p.load(simd));
        lowest_mass += z.load(simd).simd_eq(0.0).select(p.load(simd), zero);
    }
    let mut is_open = lowest_mass.simd_lt(enough_mass);
    // β's series in √δ, to two terms.
    let [_, variance, third] = nominal.cumulants();
    let beta = ((zero + 2.0 * radius) / variance).sqrt();
    let beta = beta * (beta * third / (variance * 3.0) + 1.0).max(0.25).min(2.0);
    let mut beta = is_open.select(beta, zero + 1.0);
    let mut low = zero;
    let mut high = zero + f64::INFINITY;
    let mut support = zero;
    for _ in 0..MOST_STEPS {
        if !is_open.any_true() {
            break;
        }
        let mut tilted = Sums::new(simd);
        for Point { z, p } in points {
            tilted.add(z.load(simd), p.load(simd) * exp(-beta * z.load(simd)));
        }
        let [mean, variance, third] = tilted.cumulants();
        let bound = log(tilted.mass) + radius;
        let unspent = bound + beta * mean;
        let step = unspent / (beta * beta * variance);
        let bend = -beta * third / variance + 1.0;
        // The dual here, and to third order what the step would add to it.
        let rise = unspent * step * (step * (bend + 2.0) * (-1.0 / 6.0) + 0.5);
        support = is_open.select((rise - bound) / beta, support);
        is_open &= step.abs().simd_gt(LAST_STEP);

        let is_short = unspent.simd_gt(0.0);
        low = is_short.select(beta, low);
        high = is_short.select(high, beta);
        let halley = beta * ((step / (bend * step * 0.5 + 1.0).max(0.5)).min(2.0) + 1.0);
        let next = (low.simd_lt(halley) & halley.simd_lt(high)).select(halley, (low + high) * 0.5);
        beta = is_open.select(next, beta);
    }
    support
}

/// Solves as if all outcomes below η were kept, which lowers η, until it drops no more.
#[inline(always)]
fn chi_square<S: Simd>(simd: S, points: &[Point], radius: f64) -> Floats<S> {
    let zero = Floats::splat(simd, 0.0);
    let mut eta = zero + f64::INFINITY;
    loop {
        let mut kept = Sums::new(simd);
        let mut top = zero;
        for Point { z, p } in points {
            let is_kept = z.load(simd).simd_le(eta);
            kept.add(z.load(simd), is_kept.select(p.load(simd), zero));
            top = is_kept.select(top.max(z.load(simd)), top);
        }
        let [mean, variance, _] = kept.cumulants();
        let slack = (kept.mass * radius + (kept.mass - 1.0)).max(0.0);
        let loss = (variance * slack).sqrt();
        let lower = mean + variance / loss;
        let drops = lower.simd_lt(top);
        if !drops.any_true() {
            return mean - loss;
        }
        eta = drops.select(lower, eta);
    }
}

/// Takes probability from the highest outcomes, one value at a time.
#[inline(always)]
fn total_variation<S: Simd>(simd: S, points: &[Point], radius: f64) -> Floats<S> {
    let zero = Floats::splat(simd, 0.0);
    let mut support = zero;
    let mut top = zero;
    for Point { z, p } in points {
        support += p.load(simd) * z.load(simd);
        top = top.max(z.load(simd));
    }
    let mut left = zero + radius;
    while (left.simd_gt(0.0) & top.simd_gt(0.0)).any_true() {
        let mut mass = zero;
        let mut below = zero;
        for Point { z, p } in points {
            mass += z.load(simd).simd_eq(top).select(p.load(simd), zero);
            below = z.load(simd).simd_lt(top).select(below.max(z.load(simd)), below);
        }
        let moved = mass.min(left);
        support -= moved * top;
        left -= moved;
        top = below;
    }
    support
}
