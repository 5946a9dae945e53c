//! Algorithm 4 on narrow rows, with the eight replicas in step.
//!
//! Every lane draws the first eight pairs at once and ignores those beyond its level; the one
//! lane in sixteen that goes deeper finishes alone. Lanes order their moves differently, so the
//! knapsack is filled without sorting: a move gets what all steeper moves leave of the budget.

use super::one_sample::outcome_of;
use super::simulator::Successor;
use super::streams::{Generators, Running};
use super::tally::{at_or_above, has_spare};
use super::{Estimator, Levels, Seeds, Simulator, Source, Stream, Tallier, copy_lane};
use crate::sets::{Moves, Transport};
use crate::simd::prelude::*;
use crate::simd::{Cpu, Floats, LANES, Lanes, Words};
use crate::simd::{small_words_below, small_words_to_floats, vectorize};

/// The pairs that all lanes draw in step.
const IN_STEP: usize = 8;
/// The knapsack here is quadratic in a row's moves. Beyond this many, sorting them is faster.
const MOST_MOVES: f64 = 12.0;

/// Whether this estimator is the faster one for rows whose widths have this mean square.
pub(super) fn suits(square_width: f64, transport: &dyn Transport) -> bool {
    // A hull over a few states has two or three moves, but one over many can have as many.
    let most = transport.most_moves();
    let per_state = if most > 8 { most } else { most.min(2) } as f64;
    square_width * per_state.powi(2) <= MOST_MOVES.powi(2)
}

/// A state's move in each lane. Lanes that have fewer moves are padded with zeros.
#[derive(Clone, Copy, Default)]
struct LaneMove {
    rate: Lanes,
    cost: Lanes,
}

/// A move open to one row, and the budget that it could absorb in each half.
#[derive(Clone, Copy, Default)]
struct Item {
    rate: Lanes,
    odd: Lanes,
    even: Lanes,
}

pub(super) struct NarrowMlmc<'a> {
    transport: &'a dyn Transport,
    cpu: Cpu,
    simulator: &'a Simulator,
    levels: Levels,
    budget: f64,
    generators: Generators,
    streams: Vec<Stream>,
    tallier: Tallier<'a>,
    samples: [u64; LANES],
    /// Per state, σ of a single sample there.
    outcomes: Vec<Lanes>,
    /// Per state, room for `most_moves` steps, of which `depths[state]` are in use.
    steps: Vec<LaneMove>,
    depths: Vec<usize>,
    most_moves: usize,
    // Scratch space.
    values: Vec<f64>,
    moves: Moves,
    counts: Vec<[u64; LANES]>,
    items: Vec<Item>,
}

impl<'a> NarrowMlmc<'a> {
    pub fn new(
        simulator: &'a Simulator,
        transport: &'a dyn Transport,
        levels: Levels,
        cpu: Cpu,
        seeds: Seeds,
    ) -> Self {
        let states = simulator.states();
        let most_moves = transport.most_moves();
        let widest = simulator.widths().max().unwrap_or(0);
        Self {
            transport,
            cpu,
            simulator,
            levels,
            budget: transport.budget(),
            generators: seeds.in_step(),
            streams: (0..seeds.replicas).map(|lane| seeds.alone(lane)).collect(),
            tallier: Tallier::new(Source::Table(simulator), cpu),
            samples: [0; LANES],
            outcomes: vec![Lanes::ZERO; states],
            steps: vec![LaneMove::default(); states * most_moves],
            depths: vec![1; states],
            most_moves,
            values: Vec::with_capacity(states),
            moves: Moves::with_capacity(states, states * most_moves),
            counts: vec![[0; LANES]; widest],
            items: vec![Item::default(); widest * most_moves],
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let simulator = self.simulator;
        let levels = self.levels;
        let mut running = self.generators.load(simd);
        let mut samples = Words::load_array(simd, self.samples);
        for (row, estimate) in sigma.iter_mut().enumerate() {
            let successors = simulator.successors(row);
            let pairs = levels.pairs(running.next());
            let first = self.count(simd, row, pairs, &mut running);
            let first = outcome_of(simd, successors, &self.outcomes, first);
            samples += pairs + pairs;

            let pairs = small_words_to_floats(pairs);
            let items = self.list_items(simd, successors);
            let excess = unrolled_excess_loss(simd, &self.items[..items], pairs * self.budget);
            estimate.store(levels.estimate(first, excess, pairs));
        }
        self.generators.save(running);
        self.samples = samples.to_array();
    }

    /// Tallies each lane's `pairs` into `counts`, and returns the draw of its first sample.
    #[inline(always)]
    fn count<S: Simd>(
        &mut self,
        simd: S,
        row: usize,
        pairs: Words<S>,
        running: &mut Running<S>,
    ) -> Words<S> {
        let successors = self.simulator.successors(row);
        let zero = Words::splat(simd, 0);
        let mut words = [[0; LANES]; IN_STEP];
        for (pair, words) in words.iter_mut().enumerate() {
            let wanted = small_words_below(Words::splat(simd, pair as u64), pairs);
            wanted.select(running.next(), zero).store_array(words);
        }
        if has_spare(simd, &words, self.simulator) {
            for words in &mut words {
                for (word, stream) in words.iter_mut().zip(&mut self.streams) {
                    self.simulator.settle_spares(row, word, &mut stream.single);
                }
            }
        }
        let mut above = zero;
        for (counts, successor) in self.counts.iter_mut().zip(successors).skip(1).rev() {
            let from_here = at_or_above(simd, &words, successor.floor);
            (from_here - above).store_array(counts);
            above = from_here;
        }
        let in_step = Words::splat(simd, IN_STEP as u64);
        let deep = small_words_below(in_step, pairs);
        let drawn = deep.select(in_step, pairs);
        ((drawn | (drawn << 32)) - above).store_array(&mut self.counts[0]);

        let mut deep = deep.to_bitmask() & ((1 << self.streams.len()) - 1);
        while deep != 0 {
            let lane = deep.trailing_zeros() as usize;
            let rest = pairs.to_array()[lane] - IN_STEP as u64;
            let tally =
                self.tallier.tally(simd, self.simulator, row, rest, &mut self.streams[lane]);
            self.counts.iter_mut().zip(tally).for_each(|(counts, more)| counts[lane] += more.0);
            deep &= deep - 1;
        }
        Words::load_array(simd, words[0]) & u64::from(u32::MAX)
    }

    /// Writes the row's moves to `items`, and returns how many there are.
    #[inline(always)]
    fn list_items<S: Simd>(&mut self, simd: S, successors: &[Successor]) -> usize {
        let mut items = 0;
        for (successor, counts) in successors.iter().zip(&self.counts) {
            let state = successor.state as usize;
            let counts = Words::load_array_ref(simd, counts);
            let odd = small_words_to_floats(counts & u64::from(u32::MAX));
            let even = small_words_to_floats(counts >> 32);
            for step in &self.steps[state * self.most_moves..][..self.depths[state]] {
                let item = &mut self.items[items];
                item.rate = step.rate;
                item.odd.store(odd * step.cost.load(simd));
                item.even.store(even * step.cost.load(simd));
                items += 1;
            }
        }
        items
    }
}

/// [`excess_loss`], compiled apart for each small count so that its short loops unroll.
#[inline(always)]
fn unrolled_excess_loss<S: Simd>(simd: S, items: &[Item], budget: Floats<S>) -> Floats<S> {
    macro_rules! by_count {
        ($($count:literal)*) => {
            match items.len() {
                $($count => excess_loss(simd, &items[..$count], budget),)*
                _ => excess_loss(simd, items, budget),
            }
        };
    }
    by_count!(2 3 4 5 6 7 8 9 10)
}

/// loss(odd) + loss(even) − loss(all), when each half has `budget`.
#[inline(always)]
fn excess_loss<S: Simd>(simd: S, items: &[Item], budget: Floats<S>) -> Floats<S> {
    let mut excess = Floats::splat(simd, 0.0);
    for (at, item) in items.iter().enumerate() {
        let rate = item.rate.load(simd);
        let mut odd_left = budget;
        let mut even_left = budget;
        // Of two equally steep moves, the earlier is made first.
        for earlier in &items[..at] {
            let ahead = earlier.rate.load(simd).simd_ge(rate);
            odd_left = ahead.select(odd_left - earlier.odd.load(simd), odd_left);
            even_left = ahead.select(even_left - earlier.even.load(simd), even_left);
        }
        for later in &items[at + 1..] {
            let ahead = later.rate.load(simd).simd_gt(rate);
            odd_left = ahead.select(odd_left - later.odd.load(simd), odd_left);
            even_left = ahead.select(even_left - later.even.load(simd), even_left);
        }
        let odd = item.odd.load(simd);
        let even = item.even.load(simd);
        let apart = odd_left.max(0.0).min(odd) + even_left.max(0.0).min(even);
        let together = (odd_left + even_left).max(0.0).min(odd + even);
        excess += rate * (apart - together);
    }
    excess
}

impl NarrowMlmc<'_> {
    #[inline(always)]
    fn set_values_in_step(&mut self, v: &[Lanes]) {
        let lowest = v.iter().fold(v[0], |low, &value| low.min(value));
        for ((step, outcome), &value) in self.steps.iter_mut().zip(&mut self.outcomes).zip(v) {
            *step = LaneMove { rate: value - lowest, cost: Lanes::splat(1.0) };
            *outcome = value - self.budget * step.rate;
        }
    }

    fn set_values_lane_by_lane(&mut self, v: &[Lanes]) {
        self.depths.fill(0);
        for lane in 0..self.streams.len() {
            copy_lane(v, lane, &mut self.values);
            self.transport.list_moves(&self.values, &mut self.moves);
            for (state, steps) in self.steps.chunks_exact_mut(self.most_moves).enumerate() {
                let own = self.moves.of(state);
                let depth = &mut self.depths[state];
                while *depth < own.len() {
                    steps[*depth] = LaneMove::default();
                    *depth += 1;
                }
                for (step, own) in steps.iter_mut().zip(own) {
                    (step.rate[lane], step.cost[lane]) = (own.rate, own.cost);
                }
                self.outcomes[state][lane] =
                    self.moves.support_alone(&self.values, state, self.budget);
            }
        }
    }
}

impl Estimator for NarrowMlmc<'_> {
    fn set_values(&mut self, v: &[Lanes]) {
        match self.transport.moves_all_to_lowest() {
            true => vectorize!(self.cpu, _ => self.set_values_in_step(v)),
            false => self.set_values_lane_by_lane(v),
        }
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.cpu, simd => self.sweep(simd, sigma));
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
