//! The estimator for contamination: (1 − δ) V(s′) + δ min V, from one sample s′.

use rand_xoshiro::Xoshiro256PlusPlus;

use super::simulator::Successor;
use super::streams::Generators;
use super::{Estimator, Seeds, Simulator};
use crate::simd::prelude::*;
use crate::simd::{Cpu, Floats, LANES, Lanes, Words, small_words_below, vectorize};

/// The widest row on which comparing with every threshold beats the alias table.
const WIDEST_COMPARED: usize = 10;

pub(super) struct OneSample<'a> {
    simulator: &'a Simulator,
    cpu: Cpu,
    share: f64,
    generators: Generators,
    /// Per lane, for its spare draws.
    singles: [Xoshiro256PlusPlus; LANES],
    /// Per state, the estimate if the sample lands there.
    outcomes: Vec<Lanes>,
    samples: u64,
}

impl<'a> OneSample<'a> {
    pub fn new(simulator: &'a Simulator, share: f64, cpu: Cpu, seeds: Seeds) -> Self {
        let outcomes = vec![Lanes::ZERO; simulator.states()];
        let singles = std::array::from_fn(|lane| seeds.single(lane));
        Self { simulator, cpu, share, generators: seeds.in_step(), singles, outcomes, samples: 0 }
    }

    /// Per state, the estimate if the sample lands there.
    pub fn outcomes(&self) -> &[Lanes] {
        &self.outcomes
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let mut running = self.generators.load(simd);
        let mut words = Words::splat(simd, 0);
        let last_owned = Words::splat(simd, u64::from(self.simulator.first_spare() - 1));
        for (row, estimate) in sigma.iter_mut().enumerate() {
            // One word serves two rows.
            words = if row % 2 == 0 { running.next() } else { words >> 32 };
            let draws = words & u64::from(u32::MAX);
            let successors = self.simulator.successors(row);
            if successors.len() > WIDEST_COMPARED {
                let alias = self.simulator.alias(row);
                for (lane, draw) in draws.to_array().into_iter().enumerate() {
                    let found = alias.look_up(draw as u32);
                    // The check on the index is the check for a spare draw.
                    estimate[lane] = match self.outcomes.get(found as usize) {
                        Some(outcome) => outcome[lane],
                        None => self.outcomes[alias.resolve(found, &mut self.singles[lane])][lane],
                    };
                }
                continue;
            }
            let draws = match small_words_below(last_owned, draws).any_true() {
                true => Words::load_array(simd, self.settle_spares(row, draws.to_array())),
                false => draws,
            };
            estimate.store(outcome_of(simd, successors, &self.outcomes, draws));
        }
        self.generators.save(running);
    }

    #[cold]
    fn settle_spares(&mut self, row: usize, mut draws: [u64; LANES]) -> [u64; LANES] {
        for (draw, rng) in draws.iter_mut().zip(&mut self.singles) {
            self.simulator.settle_spares(row, draw, rng);
        }
        draws
    }
}

/// The outcome at the successor that owns each lane's draw: a chain of selects, with no gather.
#[inline(always)]
pub(super) fn outcome_of<S: Simd>(
    simd: S,
    successors: &[Successor],
    outcomes: &[Lanes],
    draws: Words<S>,
) -> Floats<S> {
    let mut outcome = outcomes[successors[0].state as usize].load(simd);
    for successor in &successors[1..] {
        let short = small_words_below(draws, Words::splat(simd, successor.floor.into()));
        outcome = short.select(outcome, outcomes[successor.state as usize].load(simd));
    }
    outcome
}

impl Estimator for OneSample<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        self.cpu.run(
            #[inline(always)]
            || {
                let lowest = v.iter().fold(v[0], |low, &value| low.min(value));
                for (outcome, &value) in self.outcomes.iter_mut().zip(v) {
                    *outcome = (1.0 - self.share) * value + self.share * lowest;
                }
            },
        );
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.cpu, simd => self.sweep(simd, sigma));
        self.samples += sigma.len() as u64;
    }

    fn samples(&self) -> [u64; LANES] {
        [self.samples; LANES]
    }
}
