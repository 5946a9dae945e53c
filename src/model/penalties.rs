//! Rewards that lie so far below the rest that they mark a forbidden action. No scale and no
//! anchor may come from one.

use super::{Layout, extremes};

/// The span of the rewards, down to the first drop that is over a thousand times all above it.
pub fn ordinary_span(rewards: &[f64]) -> f64 {
    span_above_drop(rewards, 1024.0)
}

/// The row at which Q is held at 0: the first, unless that would cost all other rows their digits.
/// Then it is the best paid of the first state.
pub fn anchor_row(layout: &Layout, rewards: &[f64]) -> usize {
    let own = &rewards[layout.rows_of(0)];
    let best = extremes(own).1;
    if own[0] == best || best - own[0] <= span_above_drop(rewards, 1e6) {
        return 0;
    }
    own.iter().position(|&reward| reward == best).unwrap_or(0)
}

fn span_above_drop(rewards: &[f64], factor: f64) -> f64 {
    let mut falling = rewards.to_vec();
    falling.sort_unstable_by(|a, b| b.total_cmp(a));
    let top = falling[0];
    // Rewards that differ only by rounding set no scale.
    let is_drop = |pair: &&[f64]| {
        top - pair[0] > 1e-9 * top.abs() && pair[0] - pair[1] > factor * (top - pair[0])
    };
    top - falling.windows(2).find(is_drop).map_or(falling[falling.len() - 1], |pair| pair[0])
}
