//! Algorithm 4 for balls that reweight a row's own successors.
//!
//! Half of all estimates are of level 0, which has a closed form, so the replicas make those in step.
//! The others are sorted by level, and any eight of one level then share a vector, whichever rows
//! and replicas they belong to.

mod forms;
mod reweighting;

use std::ops::Range;

use rand::Rng;

use super::one_sample::OneSample;
use super::streams::Generators;
use super::{Estimator, Levels, Seeds, Simulator, Source, Stream, Tallier};
use crate::simd::prelude::*;
use crate::simd::{Cpu, Floats, LANES, Lanes, Words};
use crate::simd::{small_words_below, small_words_to_floats, vectorize};
use forms::Point;
use reweighting::Outcome;
pub(super) use reweighting::Reweighting;

/// Levels up to this one list their samples. Deeper ones tally them.
const LISTED: usize = 3;

/// An estimate above level 0.
#[derive(Clone, Copy)]
struct Deeper {
    row: u32,
    lane: u8,
    level: u8,
}

pub(super) struct DivergenceMlmc<'a> {
    simulator: &'a Simulator,
    ball: Reweighting,
    levels: Levels,
    cpu: Cpu,
    coins: Generators,
    /// Draws the first sample of each half, as its value.
    first_sampler: OneSample<'a>,
    streams: Vec<Stream>,
    tallier: Tallier<'a>,
    samples: [u64; LANES],
    // Scratch space.
    firsts: [Vec<Lanes>; 2],
    /// By level from 1, with all that are tallied in the last.
    deeper: [Vec<Deeper>; LISTED + 1],
    outcomes: Vec<Outcome>,
    points: Vec<Point>,
}

impl<'a> DivergenceMlmc<'a> {
    pub fn new(
        simulator: &'a Simulator,
        ball: Reweighting,
        levels: Levels,
        cpu: Cpu,
        seeds: Seeds,
    ) -> Self {
        let most_outcomes = (simulator.widths().max().unwrap_or(0) + 2).max(2 << LISTED);
        Self {
            simulator,
            ball,
            levels,
            cpu,
            coins: seeds.in_step(),
            first_sampler: OneSample::new(
                simulator,
                0.0,
                cpu,
                Seeds { key: seeds.key.with("first"), ..seeds },
            ),
            streams: (0..seeds.replicas).map(|lane| seeds.alone(lane)).collect(),
            tallier: Tallier::new(Source::Table(simulator), cpu),
            samples: [0; LANES],
            firsts: std::array::from_fn(|_| vec![Lanes::ZERO; simulator.rows()]),
            deeper: std::array::from_fn(|_| Vec::with_capacity(simulator.rows() * seeds.replicas)),
            outcomes: vec![Outcome::default(); most_outcomes],
            points: vec![Point::default(); most_outcomes],
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        self.draw_levels(simd, sigma);
        for class in 0..=LISTED {
            let mut deeper = std::mem::take(&mut self.deeper[class]);
            for group in deeper.chunks(LANES) {
                let halves =
                    if class < LISTED { self.list(group, 2 << class) } else { self.tally(group) };
                self.finish(simd, group, halves, sigma);
            }
            deeper.clear();
            self.deeper[class] = deeper;
        }
    }

    /// Writes every estimate as if it were of level 0, and notes those that are not.
    #[inline(always)]
    fn draw_levels<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let mut coins = self.coins.load(simd);
        let mut samples = Words::load_array(simd, self.samples);
        for (row, estimate) in sigma.iter_mut().enumerate() {
            let pairs = self.levels.pairs(coins.next());
            samples += pairs + pairs;
            let odd = self.firsts[0][row].load(simd);
            let even = self.firsts[1][row].load(simd);
            let excess = (odd - even).abs() * (2.0 * self.ball.of_pair - self.ball.kept);
            estimate.store(self.levels.estimate(
                odd * self.ball.kept,
                excess,
                small_words_to_floats(pairs),
            ));

            let is_deeper = small_words_below(Words::splat(simd, 1), pairs);
            let mut lanes = is_deeper.to_bitmask() & ((1 << self.streams.len()) - 1);
            let pairs = pairs.to_array();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                let level = pairs[lane].trailing_zeros() as usize;
                let own = Deeper { row: row as u32, lane: lane as u8, level: level as u8 };
                self.deeper[(level - 1).min(LISTED)].push(own);
                lanes &= lanes - 1;
            }
        }
        self.coins.save(coins);
        self.samples = samples.to_array();
    }

    /// Draws `pairs` samples for each half, as outcomes of their own. Returns where the halves lie.
    #[inline(always)]
    fn list(&mut self, group: &[Deeper], pairs: usize) -> [Range<usize>; 2] {
        let values = self.first_sampler.outcomes();
        let (odd, even) = self.outcomes[..2 * pairs].split_at_mut(pairs);
        odd.fill(Outcome { value: Lanes::ZERO, counts: [Lanes::splat(1.0), Lanes::ZERO] });
        even.fill(Outcome { value: Lanes::ZERO, counts: [Lanes::ZERO, Lanes::splat(1.0)] });
        for (slot, own) in group.iter().enumerate() {
            let row = own.row as usize;
            let lane = usize::from(own.lane) % LANES;
            let alias = self.simulator.alias(row);
            let rng = &mut self.streams[lane].single;
            odd[0].value[slot] = self.firsts[0][row][lane];
            even[0].value[slot] = self.firsts[1][row][lane];
            for (odd, even) in odd[1..].iter_mut().zip(&mut even[1..]) {
                let word = rng.next_u64();
                odd.value[slot] = values[alias.pick(word as u32, rng)][lane];
                even.value[slot] = values[alias.pick((word >> 32) as u32, rng)][lane];
            }
        }
        [0..pairs, pairs..2 * pairs]
    }

    /// The same with an outcome for each first sample, and one for each successor reached.
    #[inline(always)]
    fn tally(&mut self, group: &[Deeper]) -> [Range<usize>; 2] {
        let values = self.first_sampler.outcomes();
        let most =
            |own: &Deeper| self.simulator.successors(own.row as usize).len().min(2 << own.level);
        self.outcomes[..2 + group.iter().map(most).max().unwrap_or(0)].fill(Outcome::default());
        self.outcomes[0].counts[0] = Lanes::splat(1.0);
        self.outcomes[1].counts[1] = Lanes::splat(1.0);
        let mut widest = 0;
        for (slot, own) in group.iter().enumerate() {
            let row = own.row as usize;
            let lane = usize::from(own.lane) % LANES;
            self.outcomes[0].value[slot] = self.firsts[0][row][lane];
            self.outcomes[1].value[slot] = self.firsts[1][row][lane];
            let mut width = 2;
            for (state, counts) in
                self.tallier.draw(row, (1 << own.level) - 1, &mut self.streams[lane])
            {
                let outcome = &mut self.outcomes[width];
                outcome.value[slot] = values[state][lane];
                outcome.counts[0][slot] = counts.odd().into();
                outcome.counts[1][slot] = counts.even().into();
                width += usize::from(counts.0 != 0);
            }
            widest = widest.max(width);
        }
        [0..widest, 0..widest]
    }

    /// Writes the estimates of a group whose outcomes have been drawn.
    #[inline(always)]
    fn finish<S: Simd>(
        &mut self,
        simd: S,
        group: &[Deeper],
        halves: [Range<usize>; 2],
        sigma: &mut [Lanes],
    ) {
        let Self { ball, outcomes, points, .. } = self;
        let pairs = Floats::from_fn(simd, |slot| {
            f64::from(1u32 << group.get(slot).unwrap_or(&group[0]).level)
        });
        let zero = Floats::splat(simd, 0.0);
        let each = (zero + 1.0) / pairs;
        let [odd, even] = halves;
        let parts = [
            (0..even.end, [each * 0.5; 2], 1.0),
            (odd, [each, zero], -0.5),
            (even, [zero, each], -0.5),
        ];
        let mut correction = zero;
        for (range, share, weight) in parts {
            let support = match &outcomes[range] {
                [a, b] => ball.pair(a.value.load(simd), b.value.load(simd)),
                all => ball.support(simd, all, share, points),
            };
            correction += support * weight;
        }
        let first = outcomes[0].value.load(simd) * ball.kept;
        let estimates = self.levels.estimate(first, correction * (pairs + pairs), pairs).to_array();
        for (own, estimate) in group.iter().zip(estimates) {
            sigma[own.row as usize][usize::from(own.lane) % LANES] = estimate;
        }
    }
}

impl Estimator for DivergenceMlmc<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        self.first_sampler.set_values(v);
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        self.firsts.iter_mut().for_each(|half| self.first_sampler.draw(half));
        vectorize!(self.cpu, simd => self.sweep(simd, sigma));
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
