//! Estimators that work one replica at a time, in time that follows the samples drawn and not the
//! rows' width.
//!
//! All rows of a replica face the same moves, so those are sorted once. The sweep's samples are
//! grouped by the state they reached, and each move in turn is offered to the rows that reached
//! its state. No row sorts anything.

mod batch;
mod minibatch;
mod mlmc;

pub(super) use minibatch::Minibatch;
pub(super) use mlmc::WideMlmc;

use super::{Sampling, Seeds, Stream, copy_lane};
use crate::sets::{Ball, Moves};
use crate::simd::Lanes;

/// One replica's stream, and its moves at the current values.
struct Replica {
    stream: Stream,
    values: Vec<f64>,
    moves: Moves,
    /// Each move's rate and position, steepest first.
    order: Vec<(f64, u32)>,
    /// Per state, σ of a single sample there.
    outcomes: Vec<f64>,
}

impl Replica {
    fn all(sampling: Sampling, seeds: Seeds) -> Vec<Self> {
        let states = sampling.source.states();
        let room = states * sampling.ball.most_moves().min(8);
        let replica = |lane| Self {
            stream: seeds.alone(lane),
            values: Vec::with_capacity(states),
            moves: Moves::with_capacity(states, room),
            order: Vec::with_capacity(room),
            outcomes: vec![0.0; states],
        };
        (0..seeds.replicas).map(replica).collect()
    }

    fn aim(&mut self, ball: &dyn Ball, v: &[Lanes], lane: usize) {
        let (Self { values, moves, order, outcomes, .. }, budget) = (self, ball.budget());
        copy_lane(v, lane, values);
        ball.list_moves(values, moves);
        for (state, outcome) in outcomes.iter_mut().enumerate() {
            *outcome = moves.support_alone(values, state, budget);
        }
        order.clear();
        order.extend(moves.all().iter().zip(0..).map(|(step, at)| (step.rate, at)));
        // Rates are not negative, so they order as their bits do.
        order
            .sort_unstable_by_key(|&(rate, at)| u128::from(!rate.to_bits()) << 32 | u128::from(at));
    }
}
