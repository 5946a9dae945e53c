//! The Markov chain that a policy and nature's reply make together.

use super::parallel::{self, PIECE};
use crate::matrix::Matrix;
use crate::model::{Model, Policy, Row, SparseRows};
use crate::sets::Adversary;

/// A chain, as each state's probabilities of going elsewhere. Staying put is left implicit:
/// 1 − 1e-12 has lost the digits that decide a slow chain's values.
#[derive(Debug, Default)]
pub(super) struct Chain {
    /// The exits of each [`PIECE`] of states. A row may name a state more than once.
    pieces: Vec<SparseRows>,
    /// The sum of each state's exits.
    pub leaving: Vec<f64>,
}

impl Chain {
    /// Becomes the chain of `policy` against `nature`.
    pub fn follow(&mut self, model: &Model, policy: &Policy, nature: &Adversary) {
        let layout = model.layout();
        self.pieces.resize_with(layout.states().div_ceil(PIECE), SparseRows::default);
        parallel::pieces(&mut self.pieces, 1, |piece, exits| {
            let exits = &mut exits[0];
            exits.clear();
            for state in piece * PIECE..layout.states().min((piece + 1) * PIECE) {
                for row in layout.rows_of(state).filter(|&row| policy.0[row] > 0.0) {
                    nature.of(model, row).worst(|next, probability| {
                        if next != state && probability > 0.0 {
                            exits.push(next, policy.0[row] * probability);
                        }
                    });
                }
                exits.end_row();
            }
        });
        self.leaving.clear();
        self.leaving.extend(
            self.pieces
                .iter()
                .flat_map(SparseRows::iter)
                .map(|row| row.probability.iter().sum::<f64>()),
        );
    }

    pub fn states(&self) -> usize {
        self.leaving.len()
    }

    /// The number of exits of all states.
    pub fn entries(&self) -> usize {
        self.pieces.iter().map(SparseRows::entries).sum()
    }

    #[inline]
    pub fn exits(&self, state: usize) -> Row<'_> {
        self.pieces[state / PIECE].row(state % PIECE)
    }

    /// (P x − x) at one state.
    #[inline]
    pub fn drift(&self, x: &[f64], state: usize) -> f64 {
        self.exits(state).mean_above(x, x[state])
    }

    /// P − I.
    pub fn generator(&self) -> Matrix {
        let mut generator = Matrix::zeros((self.states(), self.states()));
        for state in 0..self.states() {
            self.exits(state).entries().for_each(|(next, p)| generator[[state, next]] += p);
            generator[[state, state]] = -self.leaving[state];
        }
        generator
    }
}
