//! Algorithm 5: robust TD.

use super::{Metric, Run, Task};
use crate::Result;
use crate::simd::Lanes;

/// Estimates V and the gain of each lane's `policy`. Under a discount the gain is 0.
pub(super) fn evaluate(run: &mut Run, policy: &[Lanes]) -> Result<(Vec<Lanes>, Lanes)> {
    let Task { layout, rewards, objective, step, iterations, .. } = run.task;
    let backup = |rows: std::ops::Range<usize>, sigma: &[Lanes]| {
        rows.fold(Lanes::ZERO, |sum, row| sum + policy[row] * (rewards[row] + sigma[row]))
    };
    let mut sigma = run.per_row();
    let mut v = run.per_state();
    run.cpu.run(
        #[inline(always)]
        || {
            for t in 0..iterations {
                run.estimate(&v, &mut sigma)?;
                let step = step.at(t);
                for (value, rows) in v.iter_mut().zip(layout.by_state()) {
                    *value += step * (backup(rows, &sigma) - *value);
                }
                let anchor = objective.anchor_state().map_or(Lanes::ZERO, |state| v[state]);
                v.iter_mut().for_each(|value| *value -= anchor);
            }
            Ok(())
        },
    )?;
    run.close_account(Metric::VError);
    if !objective.has_gain() {
        return Ok((v, Lanes::ZERO));
    }

    // With steps of 1 / (t + 1) the gain is the mean of its TD errors, which are linear in σ̂.
    let sigma = run.average(&v, iterations)?;
    let errors = layout.by_state().zip(&v).map(|(rows, &value)| backup(rows, &sigma) - value);
    let gain = (1.0 / v.len() as f64) * errors.fold(Lanes::ZERO, |sum, error| sum + error);
    run.close_account(Metric::GainError);
    Ok((v, gain))
}
