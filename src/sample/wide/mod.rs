//! Estimators that work one replica at a time, for rows too wide to take in step.
//!
//! All rows of a replica face the same moves, so those are sorted once. The sweep's samples go
//! into a [`Batch`], and each move in turn is offered to the rows that reached its state. No row
//! sorts anything.

mod dense;
mod minibatch;
mod mlmc;
mod sparse;

use super::{Counts, Estimator, Rule, Sampling, Seeds, Source, Stream, copy_lane};
use crate::sets::{Move, Moves, Transport};
use crate::simd::prelude::*;
use crate::simd::{LANES, Lanes};

/// The balls that these estimators take.
#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    /// Contamination, by this share.
    Linear(f64),
    Transport(&'a dyn Transport),
}

impl Shape<'_> {
    fn budget(self) -> f64 {
        match self {
            Self::Linear(share) => share,
            Self::Transport(transport) => transport.budget(),
        }
    }

    /// On a single sample, contamination does what total variation does.
    fn list_moves(self, v: &[f64], moves: &mut Moves) {
        match self {
            Self::Linear(_) => moves.all_to_lowest(v),
            Self::Transport(transport) => transport.list_moves(v, moves),
        }
    }
}

/// The estimator for any rule and any source.
pub(super) fn estimator<'a>(
    sampling: Sampling<'a>,
    shape: Shape<'a>,
    seeds: Seeds,
) -> Box<dyn Estimator + 'a> {
    fn with<'a, B: Batch + 'a>(
        sampling: Sampling<'a>,
        replicas: Replicas<'a>,
    ) -> Box<dyn Estimator + 'a> {
        match sampling.rule {
            Rule::Batch(size) => Box::new(minibatch::Minibatch::<B>::new(sampling, size, replicas)),
            Rule::Mlmc(levels) => Box::new(mlmc::WideMlmc::<B>::new(sampling, levels, replicas)),
        }
    }
    let replicas = Replicas::new(sampling, shape, seeds);
    match sampling.source.states() {
        ..=dense::Dense::MOST_STATES => with::<dense::Dense>(sampling, replicas),
        _ => with::<sparse::Sparse>(sampling, replicas),
    }
}

/// One replica's samples for one sweep.
trait Batch {
    fn new(source: Source) -> Self;

    /// Notes samples of `row` that reached `state`.
    fn add(&mut self, row: u32, state: usize, counts: Counts);

    /// Fills every row's knapsacks, steepest move first, and empties the batch.
    fn settle<S: Simd>(&mut self, simd: S, replica: &Replica, totals: &mut Totals);
}

/// Per row, padded to a multiple of eight.
struct Totals {
    /// The budget of one half of the samples.
    budgets: Vec<f64>,
    /// What nature takes from the sum of the samples' values: from the halves apart, and together.
    apart: Vec<f64>,
    together: Vec<f64>,
}

impl Totals {
    fn new(rows: usize, budget: f64) -> Self {
        let [budgets, apart, together] =
            [budget, 0.0, 0.0].map(|fill| vec![fill; rows.next_multiple_of(LANES)]);
        Self { budgets, apart, together }
    }
}

/// One replica's stream, and nature's moves at its current values.
struct Replica {
    stream: Stream,
    steepest_first: Vec<Move>,
    /// Per state, σ of a single sample there, and the sample's value before nature spends.
    outcomes: Vec<f64>,
    starts: Vec<f64>,
}

/// The replicas of an estimator.
struct Replicas<'a> {
    all: Vec<Replica>,
    shape: Shape<'a>,
    values: Vec<f64>,
    moves: Moves,
    keys: Vec<u64>,
}

impl<'a> Replicas<'a> {
    fn new(Sampling { source, ball, .. }: Sampling<'a>, shape: Shape<'a>, seeds: Seeds) -> Self {
        let states = source.states();
        let room = source.states() * ball.structure().most_moves().min(8);
        let replica = |lane| Replica {
            stream: seeds.alone(lane),
            steepest_first: Vec::with_capacity(room),
            outcomes: vec![0.0; states],
            starts: vec![0.0; states],
        };
        let all = (0..seeds.replicas).map(replica).collect();
        let moves = Moves::with_capacity(states, room);
        Self {
            all,
            shape,
            values: Vec::with_capacity(states),
            moves,
            keys: Vec::with_capacity(room),
        }
    }

    fn set_values(&mut self, v: &[Lanes]) {
        let budget = self.shape.budget();
        let Self { all, shape, values, moves, keys } = self;
        for (lane, replica) in all.iter_mut().enumerate() {
            copy_lane(v, lane, values);
            shape.list_moves(values, moves);
            for (state, (outcome, start)) in
                replica.outcomes.iter_mut().zip(&mut replica.starts).enumerate()
            {
                (*outcome, *start) =
                    (moves.support_alone(values, state, budget), values[moves.start(state)]);
            }
            // Rates are not negative, so they order as their bits do. Plain words sort fastest, so
            // a move's position replaces the last bits: rates that close are as good as equal.
            let position = moves.all().len().next_power_of_two() as u64 - 1;
            keys.clear();
            keys.extend(
                moves
                    .all()
                    .iter()
                    .zip(0..)
                    .map(|(step, at)| !(step.rate.to_bits() | position) | at),
            );
            keys.sort_unstable();
            replica.steepest_first.clear();
            replica
                .steepest_first
                .extend(keys.iter().map(|key| moves.all()[(key & position) as usize]));
        }
    }
}
