//! Loops over states that use every thread on large models, and give the same bits on any number.

use rayon::prelude::*;

/// The states in one piece of work. A model with no more is done on the calling thread.
pub(super) const PIECE: usize = 4096;

/// Sets each entry to `value` of its position.
pub(super) fn fill(entries: &mut [f64], value: impl Fn(usize) -> f64 + Sync) {
    pieces(entries, PIECE, |first, piece| {
        piece.iter_mut().zip(first..).for_each(|(entry, at)| *entry = value(at))
    });
}

/// Calls `work` with the position and the entries of each piece of this `size`.
pub(super) fn pieces<T: Send>(
    entries: &mut [T],
    size: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    if entries.len() <= size {
        return work(0, entries);
    }
    entries.par_chunks_mut(size).enumerate().for_each(|(at, piece)| work(at * size, piece));
}
