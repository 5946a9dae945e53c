//! Total variation: nature moves probability δ from the best successors to the worst state.

use std::sync::Arc;

use super::{Ball, Kind, Moves};

pub(super) const KIND: Kind = Kind {
    name: "tv",
    keys: &[],
    largest_radius: 1.0,
    build: |request| Ok(Arc::new(TotalVariation { radius: request.radius })),
};

/// The rows q with ½‖q − p‖₁ ≤ δ: transport in which every move costs 1.
#[derive(Clone, Copy, Debug)]
pub struct TotalVariation {
    /// δ, from 0 to 1.
    pub radius: f64,
}

impl Ball for TotalVariation {
    fn budget(&self) -> f64 {
        self.radius
    }

    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        moves.all_to_lowest(v);
    }

    fn moves_all_to_lowest(&self) -> bool {
        true
    }

    fn contraction(&self) -> f64 {
        self.radius
    }

    fn limit_scale(&self) -> Option<f64> {
        Some(1.0)
    }

    fn mlmc_factor(&self) -> f64 {
        1.0 + 1.0 / self.radius
    }
}
