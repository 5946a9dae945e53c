//! Which rows belong to which state.

use std::ops::Range;

/// The shape of a model: how many actions each state has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// State `s` owns rows `bounds[s]..bounds[s + 1]`.
    bounds: Vec<usize>,
}

impl Layout {
    /// A layout with the given number of actions in each state.
    pub fn new(actions: impl IntoIterator<Item = usize>) -> Self {
        let ends = actions.into_iter().scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        Self { bounds: std::iter::once(0).chain(ends).collect() }
    }

    /// The number of states.
    #[inline]
    pub fn states(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of rows: state-action pairs.
    #[inline]
    pub fn rows(&self) -> usize {
        self.bounds[self.states()]
    }

    /// The rows of one state.
    #[inline]
    pub fn rows_of(&self, state: usize) -> Range<usize> {
        self.bounds[state]..self.bounds[state + 1]
    }

    /// The rows of each state in turn.
    #[inline]
    pub fn by_state(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The state of a row, and the position of its action within that state.
    pub fn locate(&self, row: usize) -> (usize, usize) {
        let state = self.bounds.partition_point(|&bound| bound <= row) - 1;
        (state, row - self.bounds[state])
    }

    /// The most actions that any state has.
    pub fn most_actions(&self) -> usize {
        self.by_state().map(|rows| rows.len()).max().unwrap_or(0)
    }
}
