//! Algorithm 4 on wide rows, one replica at a time, in time that follows the samples drawn and
//! not the rows' width.
//!
//! All rows of a replica face the same moves, so those are sorted once. The sweep's samples are
//! grouped by the state they reached, and each move in turn is offered to the rows that reached
//! its state. No row sorts anything, and no branch depends on a row's level.

use super::{Estimator, Sampling, Seeds, Stream, Tallier, copy_lane};
use crate::sets::Moves;
use crate::simd::prelude::*;
use crate::simd::{LANES, Lanes, Quad, Words, vectorize};

/// Up to this level samples are listed one by one; deeper ones are tallied.
const LISTED_LEVEL: u32 = 3;
const LISTED_PAIRS: u32 = 1 << LISTED_LEVEL;

/// Samples of one row that reached one state.
#[derive(Clone, Copy, Default)]
struct Hit {
    state: u32,
    row: u32,
    odd: u32,
    even: u32,
}

/// A row's three knapsacks: for the odd half, the even half and all samples. The fourth is unused.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Knapsacks {
    left: [f64; 4],
    loss: [f64; 4],
}

/// One replica's stream, and its moves at the current values.
struct Replica {
    stream: Stream,
    moves: Moves,
    /// Each move's rate and position, steepest first.
    order: Vec<(f64, u32)>,
    /// Per state, σ of a single sample there.
    outcomes: Vec<f64>,
}

pub(super) struct WideMlmc<'a> {
    sampling: Sampling<'a>,
    budget: f64,
    replicas: Vec<Replica>,
    samples: [u64; LANES],
    values: Vec<f64>,
    batch: Batch<'a>,
    /// Per row, each lane's 2^level and loss(odd) + loss(even) − loss(all).
    pairs: Vec<Lanes>,
    excess: Vec<Lanes>,
}

/// One replica's samples for one sweep.
struct Batch<'a> {
    tallier: Tallier<'a>,
    /// Per row, 2^level and the state that its first sample reached.
    pairs: Vec<u64>,
    first: Vec<u32>,
    words: Vec<u64>,
    /// The rows that need more samples.
    unfinished: Vec<u32>,
    hits: Vec<Hit>,
    /// The hits on state s are `grouped[bounds[s]..bounds[s + 1]]`, as counts and then the row.
    grouped: Vec<[u32; 4]>,
    bounds: Vec<usize>,
    knapsacks: Vec<Knapsacks>,
}

impl<'a> WideMlmc<'a> {
    pub fn new(sampling: Sampling<'a>, seeds: Seeds) -> Self {
        let Sampling { simulator, ball, cpu, .. } = sampling;
        let (states, rows) = (simulator.states(), simulator.rows());
        let room = states * ball.most_moves().min(8);
        let replica = |lane| Replica {
            stream: seeds.alone(lane),
            moves: Moves::with_capacity(states, room),
            order: Vec::with_capacity(room),
            outcomes: vec![0.0; states],
        };
        let most_hits = simulator.widths().map(|width| 2 * LISTED_PAIRS as usize + width).sum();
        let padded = rows.next_multiple_of(LANES);
        let batch = Batch {
            tallier: Tallier::new(simulator, cpu),
            pairs: vec![0; padded],
            first: vec![0; rows],
            words: vec![0; padded * LISTED_PAIRS as usize / 2],
            unfinished: Vec::with_capacity(rows),
            hits: Vec::with_capacity(most_hits),
            grouped: vec![[0; 4]; most_hits],
            bounds: vec![0; states + 2],
            knapsacks: vec![Knapsacks::default(); rows],
        };
        Self {
            sampling,
            budget: ball.budget(),
            replicas: (0..seeds.replicas).map(replica).collect(),
            samples: [0; LANES],
            values: Vec::with_capacity(states),
            batch,
            pairs: vec![Lanes::splat(1.0); rows],
            excess: vec![Lanes::ZERO; rows],
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, sigma: &mut [Lanes]) {
        let batch = &mut self.batch;
        for (lane, replica) in self.replicas.iter_mut().enumerate() {
            batch.draw(simd, self.sampling, &mut replica.stream);
            batch.group();
            batch.fill(simd, replica, self.budget);
            for (row, Knapsacks { loss: [odd, even, all, _], .. }) in
                batch.knapsacks.iter().enumerate()
            {
                sigma[row][lane] = replica.outcomes[batch.first[row] as usize];
                self.excess[row][lane] = odd + even - all;
                self.pairs[row][lane] = f64::from(batch.pairs[row] as u32);
            }
            self.samples[lane] += 2 * batch.pairs[..sigma.len()].iter().sum::<u64>();
        }
        for (estimate, (excess, pairs)) in sigma.iter_mut().zip(self.excess.iter().zip(&self.pairs))
        {
            let first = estimate.load(simd);
            estimate.store(self.sampling.levels.estimate(
                first,
                excess.load(simd),
                pairs.load(simd),
            ));
        }
    }
}

impl Batch<'_> {
    /// Draws each row's level and its samples.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, sampling: Sampling, stream: &mut Stream) {
        let rows = self.first.len();
        stream.bulk.fill(simd, &mut self.pairs, rows);
        for coins in self.pairs.as_chunks_mut().0 {
            sampling.levels.pairs(Words::load_array_ref(simd, coins)).store_array(coins);
        }
        self.hits.clear();
        self.unfinished.clear();
        self.unfinished.extend(0..rows as u32);
        self.list::<S, 1>(simd, sampling, stream, 1);
        for (first, pair) in self.first.iter_mut().zip(self.hits.chunks_exact(2)) {
            *first = pair[0].state;
        }
        self.list::<S, 1>(simd, sampling, stream, 2);
        self.list::<S, 2>(simd, sampling, stream, 4);
        self.list::<S, 4>(simd, sampling, stream, 8);
        for &row in &self.unfinished {
            let rest = self.pairs[row as usize] - u64::from(LISTED_PAIRS);
            let tally = self.tallier.tally(simd, row as usize, rest, stream);
            let successors = sampling.simulator.successors(row as usize);
            self.hits.extend(successors.iter().zip(tally).map(|(successor, counts)| Hit {
                state: successor.state,
                row,
                odd: counts.odd(),
                even: counts.even(),
            }));
        }
    }

    /// Gives each unfinished row `MORE` pairs, which makes `total`; rows that wanted that finish.
    #[inline(always)]
    fn list<S: Simd, const MORE: usize>(
        &mut self,
        simd: S,
        sampling: Sampling,
        stream: &mut Stream,
        total: u64,
    ) {
        let rows = self.unfinished.len();
        let words = stream.bulk.fill(simd, &mut self.words, rows * MORE);
        let mut kept = 0;
        for (at, words) in words.as_chunks::<MORE>().0[..rows].iter().enumerate() {
            let row = self.unfinished[at];
            let alias = sampling.simulator.alias(row as usize);
            for &word in words {
                self.hits.extend([
                    Hit { state: alias.pick(word as u32) as u32, row, odd: 1, even: 0 },
                    Hit { state: alias.pick((word >> 32) as u32) as u32, row, odd: 0, even: 1 },
                ]);
            }
            self.unfinished[kept] = row;
            kept += usize::from(self.pairs[row as usize] > total);
        }
        self.unfinished.truncate(kept);
    }

    /// A counting sort of the hits by state.
    #[inline(always)]
    fn group(&mut self) {
        self.bounds.fill(0);
        for hit in &self.hits {
            self.bounds[hit.state as usize + 2] += 1;
        }
        let mut total = 0;
        for bound in &mut self.bounds {
            total += *bound;
            *bound = total;
        }
        for &Hit { state, row, odd, even } in &self.hits {
            let free = &mut self.bounds[state as usize + 1];
            self.grouped[*free] = [odd, even, odd + even, row];
            *free += 1;
        }
    }

    /// Fills every row's knapsacks, steepest move first.
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, replica: &Replica, budget: f64) {
        for (knapsacks, &pairs) in self.knapsacks.iter_mut().zip(&self.pairs) {
            let half = f64::from(pairs as u32) * budget;
            *knapsacks = Knapsacks { left: [half, half, half + half, 0.0], loss: [0.0; 4] };
        }
        for &(rate, at) in &replica.order {
            let step = replica.moves.all()[at as usize];
            let state = step.from as usize;
            for hit in &self.grouped[self.bounds[state]..self.bounds[state + 1]] {
                let Knapsacks { left, loss } = &mut self.knapsacks[hit[3] as usize];
                let wanted = Quad::load_array(simd, hit.map(f64::from)) * step.cost;
                let spent = wanted.min(Quad::load_array_ref(simd, left));
                (Quad::load_array_ref(simd, left) - spent).store_array(left);
                (Quad::load_array_ref(simd, loss) + spent * rate).store_array(loss);
            }
        }
    }
}

impl Estimator for WideMlmc<'_> {
    fn aim(&mut self, v: &[Lanes]) {
        for (lane, Replica { moves, order, outcomes, .. }) in self.replicas.iter_mut().enumerate() {
            copy_lane(v, lane, &mut self.values);
            self.sampling.ball.list_moves(&self.values, moves);
            for (state, outcome) in outcomes.iter_mut().enumerate() {
                *outcome = moves.support_alone(&self.values, state, self.budget);
            }
            order.clear();
            order.extend(moves.all().iter().zip(0..).map(|(step, at)| (step.rate, at)));
            // Rates are not negative, so they order as their bits do.
            order.sort_unstable_by_key(|&(rate, at)| {
                u128::from(!rate.to_bits()) << 32 | u128::from(at)
            });
        }
    }

    fn draw(&mut self, sigma: &mut [Lanes]) {
        vectorize!(self.sampling.cpu, simd => self.sweep(simd, sigma));
    }

    fn samples(&self) -> [u64; LANES] {
        self.samples
    }
}
