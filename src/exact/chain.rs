//! The Markov chain that a policy and nature's reply make together.

use crate::matrix::Matrix;
use crate::model::{Model, Policy, SparseRows};
use crate::sets::Adversary;

/// A chain, as each state's probabilities of going elsewhere. Staying put is left implicit:
/// 1 − 1e-12 has lost the digits that decide a slow chain's values.
#[derive(Debug, Default)]
pub(super) struct Chain {
    /// A row may name a state more than once.
    pub exits: SparseRows,
    /// The sum of each row of `exits`.
    pub leaving: Vec<f64>,
}

impl Chain {
    /// Becomes the chain of `policy` against `nature`.
    pub fn follow(&mut self, model: &Model, policy: &Policy, nature: &mut Adversary) {
        self.exits.clear();
        self.leaving.clear();
        for (state, rows) in model.layout().by_state().enumerate() {
            let mut leaving = 0.0;
            for row in rows.filter(|&row| policy.0[row] > 0.0) {
                nature.worst_row(model.transitions().row(row), |next, probability| {
                    if next != state && probability > 0.0 {
                        self.exits.push(next, policy.0[row] * probability);
                        leaving += policy.0[row] * probability;
                    }
                });
            }
            self.exits.end_row();
            self.leaving.push(leaving);
        }
    }

    pub fn states(&self) -> usize {
        self.leaving.len()
    }

    /// (P x − x) at one state.
    #[inline]
    pub fn drift(&self, x: &[f64], state: usize) -> f64 {
        self.exits.row(state).mean_above(x, x[state])
    }

    /// P − I.
    pub fn generator(&self) -> Matrix {
        let mut generator = Matrix::zeros((self.states(), self.states()));
        for (state, exits) in self.exits.iter().enumerate() {
            exits.entries().for_each(|(next, p)| generator[[state, next]] += p);
            generator[[state, state]] = -self.leaving[state];
        }
        generator
    }
}
