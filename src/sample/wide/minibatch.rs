//! σ around the empirical row of a fixed number of samples. Unless σ is linear in the row, this
//! has a bias that no averaging removes.

use super::Replica;
use super::batch::{Batch, Hit};
use crate::sample::{Estimator, Sampling, Seeds};
use crate::simd::prelude::*;
use crate::simd::{LANES, Lanes, vectorize};

pub struct Minibatch<'a> {
    sampling: Sampling<'a>,
    size: u64,
    replicas: Vec<Replica>,
    batch: Batch<'a>,
    samples: u64,
}

impl<'a> Minibatch<'a> {
    pub fn new(sampling: Sampling<'a>, size: u64, seeds: Seeds) -> Self {
        Self {
            sampling,
            size,
            replicas: Replica::all(sampling, seeds),
            batch: Batch::new(sampling, 1),
            samples: 0,
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let (Sampling { source, ball, .. }, batch) = (self.sampling, &mut self.batch);
        let is_linear = ball.contamination().is_some();
        sigma.fill(Lanes::ZERO);
        for (lane, replica) in self.replicas.iter_mut().enumerate() {
            batch.hits.clear();
            for row in 0..sigma.len() as u32 {
                if self.size > 1 {
                    batch.tally(row, self.size / 2, &mut replica.stream);
                }
                if self.size % 2 == 1 {
                    let state = source.pick(row as usize, &mut replica.stream) as u32;
                    batch.hits.push(Hit { state, row, odd: 1, even: 0 });
                }
            }
            for &Hit { state, row, odd, even } in &batch.hits {
                let state = state as usize;
                let value = if is_linear {
                    replica.outcomes[state]
                } else {
                    replica.values[replica.moves.start(state)]
                };
                sigma[row as usize][lane] += f64::from(odd + even) * value;
            }
            if !is_linear {
                batch.fill(
                    simd,
                    replica,
                    std::iter::repeat(self.size as f64 / 2.0 * ball.budget()),
                );
                sigma
                    .iter_mut()
                    .zip(&batch.knapsacks)
                    .for_each(|(sum, own)| sum[lane] -= own.loss[2]);
            }
        }
        sigma.iter_mut().for_each(|sum| *sum = (1.0 / self.size as f64) * *sum);
    }
}

impl Estimator for Minibatch<'_> {
    fn aim(&mut self, v: &[Lanes]) {
        self.replicas
            .iter_mut()
            .enumerate()
            .for_each(|(lane, own)| own.aim(self.sampling.ball, v, lane));
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.sampling.cpu, simd => self.sweep(simd, sigma));
        self.samples += self.size * sigma.len() as u64;
    }

    fn samples(&self) -> [u64; LANES] {
        [self.samples; LANES]
    }
}
