//! Algorithm 4 as the paper writes it, for any ball and any source.
//!
//! It serves whatever has no faster kernel, and every faster kernel is tested to have its law.

use super::{Counts, Estimator, Levels, Rule, Sampling, Seeds, Source, Stream, Tallier, copy_lane};
use crate::model::{NextRewards, Row};
use crate::sets::Adversary;
use crate::simd::{LANES, Lanes};

/// The distribution of some samples.
#[derive(Debug, Default)]
pub(crate) struct EmpiricalRow {
    next: Vec<u32>,
    probability: Vec<f64>,
}

impl EmpiricalRow {
    /// Becomes that of the samples in `tally` that `count` counts.
    pub fn of(&mut self, tally: &[(usize, Counts)], count: impl Fn(Counts) -> f64) -> Row<'_> {
        let total: f64 = tally.iter().map(|&(_, counts)| count(counts)).sum();
        self.next.clear();
        self.probability.clear();
        for &(state, counts) in tally.iter().filter(|&&(_, counts)| count(counts) > 0.0) {
            self.next.push(state as u32);
            self.probability.push(count(counts) / total);
        }
        Row { next: &self.next, probability: &self.probability }
    }
}

pub(super) struct Literal<'a> {
    rule: Rule,
    replicas: Vec<(Adversary<'a>, Stream)>,
    samples: [u64; LANES],
    batch: Batch<'a>,
    values: Vec<f64>,
}

/// The samples of one estimate.
struct Batch<'a> {
    source: Source<'a>,
    rewards: Option<&'a NextRewards>,
    tallier: Tallier<'a>,
    tally: Vec<(usize, Counts)>,
    empirical: EmpiricalRow,
}

impl<'a> Literal<'a> {
    pub fn new(sampling: Sampling<'a>, seeds: Seeds) -> Self {
        let values = vec![0.0; sampling.source.states()];
        let replica = |lane| (Adversary::new(sampling.ball, &values), seeds.alone(lane));
        let tallier = Tallier::new(sampling.source, sampling.cpu);
        Self {
            rule: sampling.rule,
            replicas: (0..seeds.replicas).map(replica).collect(),
            samples: [0; LANES],
            batch: Batch {
                source: sampling.source,
                rewards: sampling.source.next_rewards().map(|own| &**own),
                tallier,
                tally: Vec::new(),
                empirical: EmpiricalRow::default(),
            },
            values,
        }
    }
}

impl Batch<'_> {
    /// One MLMC estimate, and the samples that it took.
    fn mlmc(
        &mut self,
        nature: &Adversary,
        row: usize,
        levels: Levels,
        stream: &mut Stream,
    ) -> (f64, u64) {
        let level = levels.draw(stream);
        self.start(row, (1 << level) - 1, stream);
        let first = self.add_one(row, Counts::ODD, stream);
        self.add_one(row, Counts::EVEN, stream);

        let all = self.support(nature, row, Counts::all);
        let odd = self.support(nature, row, |counts| counts.odd().into());
        let even = self.support(nature, row, |counts| counts.even().into());
        let correction = all - (odd + even) / 2.0;
        self.tally.clear();
        self.tally.push((first, Counts::ODD));
        let first = self.support(nature, row, Counts::all);
        (levels.weigh(first, correction, level), 2 << level)
    }

    /// σ around the empirical row of `size` samples.
    fn minibatch(&mut self, nature: &Adversary, row: usize, size: u64, stream: &mut Stream) -> f64 {
        self.start(row, size / 2, stream);
        if size % 2 == 1 {
            self.add_one(row, Counts::ODD, stream);
        }
        self.support(nature, row, Counts::all)
    }

    fn start(&mut self, row: usize, pairs: u64, stream: &mut Stream) {
        self.tally.clear();
        if pairs > 0 {
            self.tally.extend(self.tallier.draw(row, pairs, stream));
        }
    }

    /// Draws one more sample for `half`, and returns its state.
    fn add_one(&mut self, row: usize, half: Counts, stream: &mut Stream) -> usize {
        let state = self.source.pick(row, stream);
        match self.tally.iter_mut().find(|(own, _)| *own == state) {
            Some((_, counts)) => counts.0 += half.0,
            None => self.tally.push((state, half)),
        }
        state
    }

    fn support(&mut self, nature: &Adversary, row: usize, count: impl Fn(Counts) -> f64) -> f64 {
        let rewards = self.rewards.and_then(|all| all.of(row));
        nature.paying(self.empirical.of(&self.tally, count), rewards).value()
    }
}

impl Estimator for Literal<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        for (lane, (nature, _)) in self.replicas.iter_mut().enumerate() {
            copy_lane(v, lane, &mut self.values);
            nature.set_values(&self.values);
        }
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        for (lane, (nature, stream)) in self.replicas.iter_mut().enumerate() {
            for (row, sigma) in sigma.iter_mut().enumerate() {
                let (estimate, samples) = match self.rule {
                    Rule::Mlmc(levels) => self.batch.mlmc(nature, row, levels, stream),
                    Rule::Batch(size) => (self.batch.minibatch(nature, row, size, stream), size),
                };
                sigma[lane] = estimate;
                self.samples[lane] += samples;
            }
        }
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
