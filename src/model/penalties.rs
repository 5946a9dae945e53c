//! A huge penalty marks a forbidden action, so no scale and no anchor may come from one.

use super::{Layout, ROUNDING, extremes};

/// A first row that pays this many units less than its state's best would cost the others digits.
const FAR_BELOW: f64 = 1e6;

/// The best reward of each state.
pub fn best_rewards(layout: &Layout, rewards: &[f64]) -> Vec<f64> {
    layout.by_state().map(|rows| extremes(&rewards[rows]).1).collect()
}

/// The span of the states' best rewards. If those are all alike, it is the least that another
/// action pays less, or 0.
pub fn reward_unit(layout: &Layout, rewards: &[f64]) -> f64 {
    let (low, high) = extremes(&best_rewards(layout, rewards));
    let is_gap = |gap: &f64| *gap > ROUNDING * high.abs();
    let least_gap = || rewards.iter().map(|reward| high - reward).filter(is_gap).reduce(f64::min);
    Some(high - low).filter(is_gap).or_else(least_gap).unwrap_or(0.0)
}

/// The first row, or its state's best paid if that one is forbidden.
pub(super) fn first_allowed_row(layout: &Layout, rewards: &[f64]) -> usize {
    let own = &rewards[layout.rows_of(0)];
    let best = extremes(own).1;
    if own[0] == best || best - own[0] <= FAR_BELOW * reward_unit(layout, rewards) {
        return 0;
    }
    own.iter().position(|&reward| reward == best).unwrap_or(0)
}
