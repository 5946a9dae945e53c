//! The one description that fits every uncertainty set.

use std::fmt::Debug;

use super::{Transport, Values};
use crate::model::Row;

/// A ball of distributions around each row of a model.
///
/// [`Self::worst`] is all that the solver, the estimators and the theory need.
/// `examples/likelihood_ratio.rs` is a whole program with a ball of its own.
pub trait Ball: Debug + Send + Sync {
    /// Calls `put(state, probability)` for each piece of a distribution in the ball around `row`
    /// whose mean of `values` is least. A state may come more than once.
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64));

    /// Per successor, the rate at which σ changes as the row moves toward it. That is the influence
    /// of one sample, and its mean over the row is 0. By default it is found by differences.
    fn influence(&self, row: Row, values: Values) -> Vec<f64> {
        let origin = values.of(row.next[0] as usize);
        let moved = |slot: usize, share: f64| {
            let mut probability: Vec<_> =
                row.probability.iter().map(|p| (1.0 - share) * p).collect();
            probability[slot] += share;
            let mut mean = 0.0;
            let add = &mut |state, mass| mean += mass * (values.of(state) - origin);
            self.worst(Row { probability: &probability, ..row }, values, add);
            mean
        };
        let rate = |(slot, p): (usize, &f64)| {
            let share = (1e-4 * p).max(1e-10);
            (moved(slot, share) - moved(slot, 0.0)) / share
        };
        row.probability.iter().enumerate().map(rate).collect()
    }

    /// Whether the ball holds nothing but its centre.
    fn is_point(&self) -> bool {
        false
    }

    /// What else is known of it. That chooses faster code for the same results.
    fn structure(&self) -> Structure<'_> {
        Structure::General
    }
}

/// A form of ball that has shortcuts.
#[derive(Clone, Copy, Debug)]
pub enum Structure<'a> {
    /// Nothing is known beyond [`Ball::worst`].
    General,
    /// Nature takes this share from every successor to the lowest state. σ is then linear in the
    /// row, and one sample estimates it without bias.
    Linear(f64),
    /// Nature carries probability between states, and pays from a budget.
    Transport(&'a dyn Transport),
    /// Nature reweights the row's own successors, within a divergence from it.
    Divergence(Divergence),
}

/// A divergence that has a fast kernel, with the radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Divergence {
    /// Σ q log(q / p).
    KullbackLeibler(f64),
    /// Σ (q − p)² / p.
    ChiSquare(f64),
    /// ½ ‖q − p‖₁.
    TotalVariation(f64),
}

impl Structure<'_> {
    pub(crate) fn is_linear(self) -> bool {
        matches!(self, Self::Linear(_))
    }

    /// Whether σ is piecewise linear in the row and in the values, with pieces that are known.
    pub(crate) fn is_polyhedral(self) -> bool {
        matches!(self, Self::Linear(_) | Self::Transport(_))
    }

    /// A share of the span that the Bellman operator removes on any model.
    pub(crate) fn contraction(self) -> f64 {
        match self {
            Self::Linear(share) => share,
            Self::Transport(transport) if transport.moves_all_to_lowest() => transport.budget(),
            _ => 0.0,
        }
    }

    /// The most moves that nature weighs for one state.
    pub(crate) fn most_moves(self) -> usize {
        if let Self::Transport(transport) = self { transport.most_moves() } else { 1 }
    }
}
