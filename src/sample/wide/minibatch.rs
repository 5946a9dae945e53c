//! σ around the empirical row of a fixed number of samples. Unless σ is linear in the row, this
//! has a bias that no averaging removes.

use super::{Batch, Replicas, Shape, Totals};
use crate::sample::{Counts, Estimator, Sampling, Tallier};
use crate::simd::{LANES, Lanes, vectorize};

pub(super) struct Minibatch<'a, B> {
    sampling: Sampling<'a>,
    size: u64,
    replicas: Replicas<'a>,
    tallier: Tallier<'a>,
    batch: B,
    totals: Totals,
    samples: u64,
}

impl<'a, B: Batch> Minibatch<'a, B> {
    pub fn new(sampling: Sampling<'a>, size: u64, replicas: Replicas<'a>) -> Self {
        let Sampling { source, cpu, .. } = sampling;
        let tallier = Tallier::new(source, cpu);
        let totals = Totals::new(source.rows(), size as f64 / 2.0 * replicas.shape.budget());
        Self { sampling, size, replicas, tallier, batch: B::new(source), totals, samples: 0 }
    }
}

impl<B: Batch> Estimator for Minibatch<'_, B> {
    fn set_values(&mut self, v: &[Lanes]) {
        self.replicas.set_values(v);
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        let Sampling { source, cpu, .. } = self.sampling;
        let is_linear = matches!(self.replicas.shape, Shape::Linear(_));
        for (lane, replica) in self.replicas.all.iter_mut().enumerate() {
            let values = if is_linear { &replica.outcomes } else { &replica.starts };
            for (row, sum) in sigma.iter_mut().enumerate() {
                let unpaired = (self.size % 2 == 1)
                    .then(|| (source.pick(row, &mut replica.stream), Counts::ODD));
                let paired = (self.size > 1)
                    .then(|| self.tallier.draw(row, self.size / 2, &mut replica.stream));
                sum[lane] = 0.0;
                for (state, counts) in paired.into_iter().flatten().chain(unpaired) {
                    sum[lane] += f64::from(counts.odd() + counts.even()) * values[state];
                    if !is_linear {
                        self.batch.add(row as u32, state, counts);
                    }
                }
            }
            if !is_linear {
                vectorize!(cpu, simd => self.batch.settle(simd, replica, &mut self.totals));
            }
            for (sum, loss) in sigma.iter_mut().zip(&self.totals.together) {
                sum[lane] = (sum[lane] - loss) / self.size as f64;
            }
        }
        self.samples += self.size * sigma.len() as u64;
    }

    fn samples(&self) -> [u64; LANES] {
        [self.samples; LANES]
    }
}
