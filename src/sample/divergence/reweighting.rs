//! σ around the samples of eight estimates at once.

use super::forms::{Form, Point};
use crate::model::Row;
use crate::sets::{Adversary, Ball, Divergence};
use crate::simd::prelude::*;
use crate::simd::{Floats, Lanes};

/// An outcome in each of eight estimates, with its count in each half.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub value: Lanes,
    pub counts: [Lanes; 2],
}

/// σ of a ball, as this kernel needs it.
#[derive(Clone, Copy)]
pub struct Reweighting {
    form: Form,
    /// σ around two equally likely values, 0 and 1.
    pub(super) of_pair: f64,
    /// What is left of the lowest outcome's value: all, unless nature can reach a state worth 0.
    pub(super) kept: f64,
}

impl Reweighting {
    /// For `ball`, which is within `divergence`. Any probability that it can carry off the row goes to
    /// a state worth 0.
    pub fn new(ball: &dyn Ball, divergence: Divergence) -> Self {
        let of_pair = Adversary::new(ball, &[0.0, 1.0])
            .support(Row { next: &[0, 1], probability: &[0.5; 2] });
        Self { form: Form::new(divergence), of_pair, kept: 1.0 - ball.structure().contraction() }
    }

    #[inline(always)]
    pub(super) fn pair<S: Simd>(self, a: Floats<S>, b: Floats<S>) -> Floats<S> {
        a.min(b) * self.kept + (a - b).abs() * self.of_pair
    }

    /// σ around `outcomes`, whose probabilities are `share` of their counts in each half.
    #[inline(always)]
    pub(super) fn support<S: Simd>(
        self,
        simd: S,
        outcomes: &[Outcome],
        share: [Floats<S>; 2],
        points: &mut [Point],
    ) -> Floats<S> {
        let points = &mut points[..outcomes.len()];
        let mut low = Floats::splat(simd, f64::INFINITY);
        let mut high = -low;
        for (Outcome { value, counts }, point) in outcomes.iter().zip(&mut *points) {
            let p = counts[0].load(simd) * share[0] + counts[1].load(simd) * share[1];
            low = p.simd_gt(0.0).select(low.min(value.load(simd)), low);
            high = p.simd_gt(0.0).select(high.max(value.load(simd)), high);
            point.p.store(p);
        }
        let zero = Floats::splat(simd, 0.0);
        let span = (high - low).max(f64::MIN_POSITIVE);
        let scale = (zero + 1.0) / span;
        for (outcome, point) in outcomes.iter().zip(&mut *points) {
            let is_seen = point.p.load(simd).simd_gt(0.0);
            point.z.store(is_seen.select((outcome.value.load(simd) - low) * scale, zero));
        }
        low * self.kept + self.form.support(simd, points) * span
    }
}
