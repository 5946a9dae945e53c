//! What the true model says about a learner, before any replica runs.
//!
//! A learner's error has four parts: a start that fades, noise that tends to a Gaussian, a floor
//! that stays, and the effect of events and action gaps that the noise has yet to resolve. Each is
//! worked out here by itself. Nothing depends on threads or on the instruction set.

mod action_gaps;
mod audit;
mod bias;
mod diffusion;
mod efficiency;
mod floor;
mod formula;
mod hardness;
mod judge;
mod lyapunov;
mod noiseless;
mod paper;
mod recursion;
mod truth;
mod tuning;
mod variance;

pub use action_gaps::Excess;
pub use audit::{Audit, Kink};
pub use bias::{BatchErrors, exact_bias, sample_batches};
pub use efficiency::efficient_noise;
pub use floor::{batch_floor, biased_limit};
pub use formula::{Formula, Variables, variables};
pub use hardness::Hardness;
pub use judge::{Judge, Progress, policy_of};
pub use noiseless::Rehearsal;
pub use paper::{Assumptions, Overlap, PaperSet, level_for};
pub use recursion::{Noise, Precision, Recursion};
pub use truth::{Instance, Truth};
pub use tuning::Tuning;
pub use variance::{Variances, rare_event};
