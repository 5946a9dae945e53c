//! Solves λ x − (P x − x) = b − g for x, up to a constant, where g is whatever makes that possible.
//!
//! Chains that mix fast yield to a few Krylov steps, and chains that mix slowly are nearly always
//! thin enough to eliminate. The few that are neither get a long Krylov run.

mod elimination;
mod krylov;
mod response;

pub use response::Response;

use super::chain::Chain;

/// Up to this many states, dense elimination is faster than anything else.
const SMALL: usize = 48;

#[derive(Debug, Default)]
pub(super) struct LinearSolver {
    /// Set once a few Krylov steps have proved too weak for this problem.
    pub is_hard: bool,
    is_too_dense: bool,
    /// The part of λ that comes from the objective's discount.
    drag: f64,
    krylov: krylov::Krylov,
    reduction: elimination::Reduction,
}

impl LinearSolver {
    pub fn new(drag: f64) -> Self {
        Self { drag, krylov: krylov::Krylov::new(drag), ..Self::default() }
    }

    /// Replaces b by x, to within a residual of `goal`. Returns the work done, in entries visited.
    pub fn solve(&mut self, chain: &Chain, discount: f64, b: &mut [f64], goal: f64) -> usize {
        let discount = discount + self.drag;
        let mut work = 0;
        self.is_too_dense &= self.is_hard;
        if chain.states() > SMALL && !self.is_hard {
            let attempt = self.krylov.run(chain, discount, b, goal, krylov::BRIEF);
            work += attempt.work;
            if attempt.is_converged {
                b.copy_from_slice(self.krylov.solution());
                return work;
            }
            self.is_hard = true;
        }
        if !self.is_too_dense {
            if let Some(more) = self.reduction.reduce(chain, discount) {
                self.reduction.solve(b);
                return work + more;
            }
            self.is_too_dense = true;
        }
        work += self.krylov.run(chain, discount, b, goal, krylov::LONG).work;
        b.copy_from_slice(self.krylov.solution());
        work
    }
}
