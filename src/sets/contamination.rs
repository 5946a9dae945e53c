//! Contamination: with probability δ, nature picks the next state.

use std::sync::Arc;

use super::{Ball, Kind, Structure, Values};
use crate::model::Row;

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
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        row.entries().for_each(|(next, p)| put(next, (1.0 - self.radius) * p));
        put(values.lowest(), self.radius);
    }

    fn is_point(&self) -> bool {
        self.radius == 0.0
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Linear(self.radius)
    }
}
