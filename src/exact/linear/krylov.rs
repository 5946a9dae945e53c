//! Generalised conjugate residuals, working modulo constants.

use crate::exact::chain::Chain;
use crate::exact::parallel;
use crate::model::span;

/// How long to try.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Directions kept before a restart.
    memory: usize,
    steps: usize,
}

pub(super) const BRIEF: Limits = Limits { memory: 2, steps: 150 };
pub(super) const LONG: Limits = Limits { memory: 40, steps: 4000 };

/// One run never aims to shrink the residual by more than this: Newton's next step refines it.
const DEEPEST_CUT: f64 = 1e-8;

pub(super) struct Attempt {
    pub is_converged: bool,
    pub work: usize,
}

#[derive(Debug, Default)]
pub(super) struct Krylov {
    /// The rate at which the objective's discount makes every state leave.
    drag: f64,
    x: Vec<f64>,
    residual: Vec<f64>,
    /// Search directions and their images, which are orthogonal, with each image's squared length.
    directions: Vec<(Vec<f64>, Vec<f64>, f64)>,
}

impl Krylov {
    pub fn new(drag: f64) -> Self {
        Self { drag, ..Self::default() }
    }

    pub fn solution(&self) -> &[f64] {
        &self.x
    }

    pub fn run(
        &mut self,
        chain: &Chain,
        discount: f64,
        b: &[f64],
        goal: f64,
        limits: Limits,
    ) -> Attempt {
        let states = b.len();
        self.x.clear();
        self.x.resize(states, 0.0);
        b.clone_into(&mut self.residual);
        centre(&mut self.residual);
        let goal = goal.max(DEEPEST_CUT * span(b));
        let mut work = 0;
        for step in 0..limits.steps {
            let kept = step % limits.memory;
            if self.directions.len() == kept {
                self.directions.push((vec![0.0; states], vec![0.0; states], 0.0));
            }
            let (earlier, newest) = self.directions.split_at_mut(kept);
            let (direction, image, length) = &mut newest[0];
            // A state that rarely leaves must move far to change its own equation.
            for ((z, r), &leaving) in direction.iter_mut().zip(&self.residual).zip(&chain.leaving) {
                let leaving = leaving + self.drag;
                *z = if leaving > 0.0 { r / leaving } else { *r };
            }
            parallel::fill(image, |state| {
                discount * direction[state] - chain.drift(direction, state)
            });
            centre(image);
            for (old_direction, old_image, old_length) in &*earlier {
                let overlap = dot(image, old_image) / old_length;
                add_scaled(image, -overlap, old_image);
                add_scaled(direction, -overlap, old_direction);
            }
            *length = dot(image, image);
            let distance = dot(&self.residual, image) / *length;
            if !distance.is_finite() {
                break;
            }
            add_scaled(&mut self.x, distance, direction);
            add_scaled(&mut self.residual, -distance, image);
            work += chain.entries() + (2 + kept) * states;
            if span(&self.residual) <= goal {
                return Attempt { is_converged: true, work };
            }
        }
        Attempt { is_converged: false, work }
    }
}

fn centre(x: &mut [f64]) {
    let mean = ndarray::aview1(x).sum() / x.len() as f64;
    x.iter_mut().for_each(|x| *x -= mean);
}

/// ndarray adds in eight fixed chains, which is fast and the same on every CPU.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}

fn add_scaled(sum: &mut [f64], weight: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += weight * term);
}
