//! Contamination: with probability δ, nature picks the next state.

use std::sync::Arc;

use super::{Ball, Kind, Moves};

pub(super) const KIND: Kind = Kind {
    name: "contamination",
    keys: &[],
    largest_radius: 1.0,
    build: |request| Ok(Arc::new(Contamination { radius: request.radius })),
};

/// The rows (1 − δ) p + δ q for any q, so σ(V) = (1 − δ) p·V + δ min V.
#[derive(Clone, Copy, Debug)]
pub struct Contamination {
    /// δ, from 0 to 1.
    pub radius: f64,
}

impl Ball for Contamination {
    fn budget(&self) -> f64 {
        self.radius
    }

    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        moves.all_to_lowest(v);
    }

    fn contamination(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn contraction(&self) -> f64 {
        self.radius
    }

    fn limit_scale(&self) -> Option<f64> {
        None
    }
}
