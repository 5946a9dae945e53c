//! Stationary policies.

use super::Layout;

/// The probability of each row's action in its state.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy(pub Vec<f64>);

impl Policy {
    /// Every action of a state equally likely.
    pub fn uniform(layout: &Layout) -> Self {
        let share = |rows: std::ops::Range<usize>| vec![1.0 / rows.len() as f64; rows.len()];
        Self(layout.by_state().flat_map(share).collect())
    }

    /// Always the action with the greatest `q`, the first of any that tie.
    pub fn greedy(layout: &Layout, q: &[f64]) -> Self {
        let mut policy = vec![0.0; layout.rows()];
        for rows in layout.by_state() {
            let first = rows.start;
            policy[rows.fold(first, |best, row| if q[row] > q[best] { row } else { best })] = 1.0;
        }
        Self(policy)
    }

    /// The position of each state's first action that is ever taken.
    pub fn actions(&self, layout: &Layout) -> Vec<usize> {
        layout
            .by_state()
            .map(|rows| self.0[rows].iter().position(|&p| p > 0.0).unwrap_or(0))
            .collect()
    }
}
