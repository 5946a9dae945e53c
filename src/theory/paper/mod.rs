//! What Xu, Ganesh and Aggarwal prove: which problems their theorems cover, and their bounds.

mod assumptions;

pub use assumptions::{Assumptions, Overlap};

use crate::exact::Problem;
use crate::learn::ceil_log2;
use crate::sample::MAX_LEVEL;
use crate::sets::Structure;

/// A set that the paper has theorems for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PaperSet {
    Contamination,
    TotalVariation { radius: f64 },
    Wasserstein { least_distance: f64 },
}

impl PaperSet {
    /// The set of `problem`, or why the paper does not speak of it.
    pub fn of(problem: Problem) -> Result<Self, &'static str> {
        if !problem.model.objective().has_gain() {
            return Err("the paper's theorems are about average reward");
        }
        if problem.model.next_rewards().is_some() {
            return Err("the paper's rewards do not depend on the next state");
        }
        let known = match problem.ball.structure() {
            Structure::Linear(_) => Some(Self::Contamination),
            Structure::Transport(own) if own.moves_all_to_lowest() => {
                Some(Self::TotalVariation { radius: own.budget() })
            }
            Structure::Transport(own) => {
                own.least_distance().map(|least_distance| Self::Wasserstein { least_distance })
            }
            _ => None,
        };
        known.ok_or("the paper has no theorem for this set")
    }

    /// The radius that stays within total variation 1, which scales the radius limits. `None` where
    /// there is no limit.
    pub fn limit_scale(self) -> Option<f64> {
        match self {
            Self::Contamination => None,
            Self::TotalVariation { .. } => Some(1.0),
            Self::Wasserstein { least_distance } => Some(least_distance),
        }
    }

    /// Lemma C.4's bounds on the bias and the variance of MLMC, where V has this `span`.
    pub fn mlmc_bounds(self, span: f64, max_level: u32) -> Option<[f64; 2]> {
        let factor = match self {
            Self::TotalVariation { radius } => (1.0 + 1.0 / radius) * span,
            _ => span,
        };
        let bias = 6.0 * factor * libm::exp2(-f64::from(max_level) / 2.0);
        let variance = 3.0 * span.powi(2) + 144.0 * factor.powi(2) * f64::from(max_level);
        factor.is_finite().then_some([bias, variance])
    }
}

/// At this level the truncation bias, of order 2^(−level/2), matches the noise, of order T^−½.
pub fn level_for(iterations: u64) -> u32 {
    ceil_log2(iterations).min(MAX_LEVEL)
}
