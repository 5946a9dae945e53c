//! Total variation: nature moves probability δ from the best successors to the worst state.

use std::sync::Arc;

use super::{
    Ball, Divergence, Kind, Moves, Request, Structure, Transport, Values, transport_worst,
};
use crate::Result;
use crate::model::Row;

pub(super) const KIND: Kind = Kind { name: "tv", keys: &["support"], largest_radius: 1.0, build };

fn build(request: &mut Request) -> Result<Arc<dyn Ball>> {
    let radius = request.radius;
    let support = request.settings.optional("support", |own| own.choice(&["all", "nominal"]))?;
    let is_nominal = support == Some(1);
    request.record("support", is_nominal.then_some("nominal"));
    Ok(if is_nominal {
        Arc::new(NominalTotalVariation { radius })
    } else {
        Arc::new(TotalVariation { radius })
    })
}

/// The rows q with ½‖q − p‖₁ ≤ δ: transport in which every move costs 1.
#[derive(Clone, Copy, Debug)]
pub struct TotalVariation {
    /// δ, from 0 to 1.
    pub radius: f64,
}

impl Ball for TotalVariation {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        transport_worst(self, row, values, put);
    }

    fn is_point(&self) -> bool {
        self.radius == 0.0
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Transport(self)
    }
}

impl Transport for TotalVariation {
    fn budget(&self) -> f64 {
        self.radius
    }

    fn push_moves(&self, from: usize, values: Values, moves: &mut Moves) {
        moves.push_hull(from, |state| values.of(state), std::iter::once((values.lowest(), 1.0)));
    }

    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        moves.all_to_lowest(v);
    }

    fn moves_all_to_lowest(&self) -> bool {
        true
    }

    fn most_moves(&self) -> usize {
        1
    }
}

/// Those of the same rows that stay on the states that p reaches.
#[derive(Clone, Copy, Debug)]
pub struct NominalTotalVariation {
    /// δ, from 0 to 1.
    pub radius: f64,
}

impl Ball for NominalTotalVariation {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        TotalVariation { radius: self.radius }.worst(row, values.within(row), put);
    }

    fn is_point(&self) -> bool {
        self.radius == 0.0
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Divergence(Divergence::TotalVariation(self.radius))
    }
}
