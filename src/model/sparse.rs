//! Distributions over states, stored one after another.

use crate::digest::Digest;

/// A distribution over states.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The states it reaches.
    pub next: &'a [u32],
    /// The probability of each.
    pub probability: &'a [f64],
}

impl Row<'_> {
    /// Each state it reaches, with its probability.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.next.iter().zip(self.probability).map(|(&next, &p)| (next as usize, p))
    }

    /// The mean of `v − origin`. With an origin near the values, huge values lose no digits.
    #[inline]
    pub fn mean_above(self, v: &[f64], origin: f64) -> f64 {
        self.entries().map(|(next, p)| p * (v[next] - origin)).sum()
    }
}

/// A matrix in compressed sparse rows.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseRows {
    bounds: Vec<usize>,
    next: Vec<u32>,
    probability: Vec<f64>,
}

impl Default for SparseRows {
    fn default() -> Self {
        Self { bounds: vec![0], next: Vec::new(), probability: Vec::new() }
    }
}

impl SparseRows {
    /// Adds an entry to the row being written.
    #[inline]
    pub fn push(&mut self, next: usize, probability: f64) {
        self.next.push(next as u32);
        self.probability.push(probability);
    }

    /// Closes the row being written.
    #[inline]
    pub fn end_row(&mut self) {
        self.bounds.push(self.next.len());
    }

    /// Removes every row and keeps the memory.
    pub fn clear(&mut self) {
        self.bounds.truncate(1);
        self.next.clear();
        self.probability.clear();
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of entries in all rows.
    pub fn entries(&self) -> usize {
        self.next.len()
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> Row<'_> {
        let entries = self.bounds[row]..self.bounds[row + 1];
        Row { next: &self.next[entries.clone()], probability: &self.probability[entries] }
    }

    /// Every row in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.rows()).map(|row| self.row(row))
    }

    pub(super) fn digest(&self) -> Digest {
        Digest::default()
            .with_words(self.bounds.iter().map(|&bound| bound as u64))
            .with_words(self.next.iter().map(|&next| next.into()))
            .with_numbers(&self.probability)
    }
}
