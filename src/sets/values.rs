//! What each next state is worth to one row.

/// The values that nature faces in one row.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    pub(super) v: &'a [f64],
    pub(super) lowest: usize,
}

impl<'a> Values<'a> {
    /// The values `v`, one per state.
    pub fn new(v: &'a [f64]) -> Self {
        let lower = |best: (usize, f64), (state, &value): (usize, &f64)| {
            if value < best.1 { (state, value) } else { best }
        };
        Self { v, lowest: v.iter().enumerate().fold((0, f64::INFINITY), lower).0 }
    }

    /// What it is worth to arrive at `state`.
    #[inline]
    pub fn of(self, state: usize) -> f64 {
        self.v[state]
    }

    /// A state that is worth least, whether or not the row reaches it.
    #[inline]
    pub fn lowest(self) -> usize {
        self.lowest
    }

    /// The number of states.
    pub fn states(self) -> usize {
        self.v.len()
    }
}
