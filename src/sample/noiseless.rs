//! σ(V) itself in place of an estimate, which shows what a learner does apart from noise.

use super::{Estimator, copy_lane};
use crate::exact::Problem;
use crate::sets::{Adversary, Support};
use crate::simd::{LANES, Lanes};

/// Serves the replica in lane 0, and gives the other lanes the same.
pub(crate) struct Noiseless<'a> {
    problem: Problem<'a>,
    nature: Adversary<'a>,
    values: Vec<f64>,
    sigma: Vec<f64>,
}

impl<'a> Noiseless<'a> {
    pub fn new(problem: Problem<'a>) -> Self {
        let values = vec![0.0; problem.model.layout().states()];
        Self { problem, nature: Adversary::new(problem.ball, &values), values, sigma: Vec::new() }
    }
}

impl Estimator for Noiseless<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        copy_lane(v, 0, &mut self.values);
        self.nature.set_values(&self.values);
        self.sigma.clear();
        self.sigma.extend(self.nature.rows(self.problem.model).map(Support::value));
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        sigma.iter_mut().zip(&self.sigma).for_each(|(sigma, &exact)| *sigma = Lanes::splat(exact));
    }

    fn samples(&self) -> [u64; LANES] {
        [0; LANES]
    }
}
