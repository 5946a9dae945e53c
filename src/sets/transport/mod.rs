//! Balls that are a budget for carrying probability between states.
//!
//! Given the values, nature has [`Moves`]: it may carry probability from a state to a lower one,
//! and pays for that. σ is then a fractional knapsack, which makes the steepest moves first.

mod corners;
mod knapsack;
mod moves;

use std::fmt::Debug;

pub use corners::{Corner, Margin};
pub(super) use knapsack::Knapsack;
pub use moves::{Move, Moves};

use super::Values;
use crate::model::Row;

/// A ball that is a transport budget. Naming it in [`Ball::structure`](super::Ball::structure)
/// gives it the fast kernels.
pub trait Transport: Debug + Send + Sync {
    /// What nature may spend on one row.
    fn budget(&self) -> f64;

    /// Adds the moves worth making from the state `from`.
    fn push_moves(&self, from: usize, values: Values, moves: &mut Moves);

    /// Lists every state's moves.
    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        let values = Values::new(v);
        moves.clear();
        (0..v.len()).for_each(|from| self.push_moves(from, values, moves));
    }

    /// The most moves that any one state can have.
    fn most_moves(&self) -> usize;

    /// Whether each state's only move is to the lowest state, at unit cost. That is total variation.
    fn moves_all_to_lowest(&self) -> bool {
        false
    }

    /// The least distance between two states, if the ball is a Wasserstein one.
    fn least_distance(&self) -> Option<f64> {
        None
    }
}

/// [`Ball::worst`](super::Ball::worst) for any [`Transport`].
pub fn transport_worst(
    transport: &dyn Transport,
    row: Row,
    values: Values,
    put: &mut dyn FnMut(usize, f64),
) {
    Knapsack::of_row(transport, row, values).worst(row, put);
}
