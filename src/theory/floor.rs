//! Errors that no number of iterations removes.

use super::bias::rough_biases;
use super::recursion::{Normals, largest_square};
use super::{Instance, Truth, Variances};
use crate::Result;
use crate::exact::{Problem, Solution, Solver};
use crate::simd::{Cpu, LANES};

/// Where a learner ends when its estimates have the mean of σ around an empirical row of `size`
/// samples, as a minibatch and truncated MLMC do. `None` if that is the truth. Each row's bias is
/// taken at the true values, and paid to it as a reward.
pub fn biased_limit(
    instance: &Instance,
    truth: &Truth,
    size: u64,
    cpu: Cpu,
) -> Result<Option<Solution>> {
    let ball = &*instance.set.ball;
    let biases = rough_biases(instance.problem(), &truth.next_values, size, cpu);
    if biases.iter().all(|&bias| bias <= truth.solution.residual) {
        return Ok(None);
    }
    let model = instance.model.with_rewards(
        biases.iter().zip(instance.model.rewards()).map(|(bias, reward)| reward + bias).collect(),
    );
    let policy = (!truth.is_optimum).then_some(&truth.solution.policy);
    Solver::new(Problem { model: &model, ball }).solve(policy, &truth.solution.v).map(Some)
}

/// The root-mean-square sup norm of the noise in a mean of `batch` estimates of each row.
pub fn batch_floor(variances: &Variances, batch: u64) -> f64 {
    let draws = ((1 << 16) / variances.0.len()).clamp(1, 256);
    let mut normals = Normals::new(0);
    let draw = |_| largest_square(variances.0.iter().map(|own| own.sqrt() * normals.next()));
    ((0..draws).map(draw).sum::<f64>() / (draws * LANES) as f64 / batch as f64).sqrt()
}
