//! How a solution moves when the rewards do, to first order.

use super::elimination::Reduction;
use super::krylov::{self, Krylov};
use crate::exact::chain::Chain;
use crate::model::Objective;
use crate::simd::{LANES, Lanes};

/// Keeps a chain with transient states regular, and changes nothing else that shows.
const LEAST_DRAG: f64 = 1e-13;

/// The linear equations of one chain, ready to be solved many times.
pub struct Response {
    chain: Chain,
    objective: Objective,
    drag: f64,
    method: Method,
    /// The entries visited so far, counting eight lanes as one where they move together.
    pub work: usize,
}

enum Method {
    Elimination(Reduction),
    Krylov(Krylov),
}

impl Response {
    pub(in crate::exact) fn new(chain: Chain, objective: Objective) -> Self {
        let drag = objective.drag().max(LEAST_DRAG);
        let mut reduction = Reduction::default();
        let method = match reduction.reduce(&chain, drag) {
            Some(_) => Method::Elimination(reduction),
            None => Method::Krylov(Krylov::new(objective.drag())),
        };
        Self { chain, objective, drag, method, work: 0 }
    }

    /// Replaces a change in each state's reward by the change in its value, and returns that in the
    /// gain. `None` if the equations cannot be solved.
    pub fn solve(&mut self, b: &mut [Lanes]) -> Option<Lanes> {
        let first_reward = b[0];
        match &mut self.method {
            Method::Elimination(reduction) => {
                reduction.solve(b);
                self.work += reduction.size();
            }
            Method::Krylov(krylov) => {
                for lane in 0..LANES {
                    let own: Vec<_> = b.iter().map(|all| all[lane]).collect();
                    let attempt = krylov.run(&self.chain, self.drag, &own, 0.0, krylov::LONG);
                    self.work += attempt.is_converged.then_some(attempt.work)?;
                    b.iter_mut().zip(krylov.solution()).for_each(|(all, &x)| all[lane] = x);
                }
            }
        }
        let origin = b[0];
        b.iter_mut().for_each(|value| *value -= origin);
        let gain =
            self.chain.exits(0).entries().fold(first_reward, |sum, (next, p)| sum + p * b[next]);
        let Some(discount) = self.objective.discount() else { return Some(gain) };
        b.iter_mut().for_each(|value| *value = *value / discount + gain / (1.0 - discount));
        Some(Lanes::ZERO)
    }
}
