//! The limit law of a small recursion, exactly: N(0, C), where M C + C Mᵀ + S = 0.

use super::recursion::{Normals, Recursion};
use crate::matrix::{Matrix, SMALL_NORM, TAYLOR_TERMS, norm, product, small_exponential};
use crate::simd::Lanes;

/// The most rows for which this is the faster way: its work is cubic in them.
pub(super) const MOST_ROWS: usize = 128;

/// Shows `see` this many draws of eight from the limit law. `None` if there is no such law.
pub(super) fn draw(
    recursion: &Recursion,
    scale: f64,
    draws: usize,
    mut see: impl FnMut(&[Lanes]),
) -> Option<()> {
    let root = cholesky(&covariance(recursion, scale)?);
    let mut source = Normals::new(0);
    let mut normals = vec![Lanes::ZERO; root.nrows()];
    let mut z = vec![Lanes::ZERO; recursion.size()];
    let first = recursion.size() - root.nrows();
    for _ in 0..draws {
        normals.fill_with(|| source.next());
        for (known, (z, weights)) in (1..).zip(z[first..].iter_mut().zip(root.rows())) {
            let terms = weights.iter().zip(&normals[..known]);
            *z = terms.fold(Lanes::ZERO, |sum, (&weight, &normal)| sum + weight * normal);
        }
        see(&z);
    }
    Some(())
}

/// An anchor's own error is always 0, so its row and column are left out.
fn covariance(recursion: &Recursion, scale: f64) -> Option<Matrix> {
    let first = usize::from(recursion.is_anchored());
    let size = recursion.size() - first;
    let mut drift = Matrix::zeros((size, size));
    let mut unit = vec![Lanes::ZERO; recursion.size()];
    let mut image = unit.clone();
    let mut values = Vec::new();
    for (column, mut entries) in (first..).zip(drift.columns_mut()) {
        unit[column] = Lanes::splat(1.0);
        recursion.drift(scale, None, &unit, &mut values, &mut image);
        entries.iter_mut().zip(&image[first..]).for_each(|(entry, image)| *entry = image[0]);
        unit[column] = Lanes::ZERO;
    }
    // How much of a row's noise each entry of Z gets.
    let load = |(entry, row): (usize, usize)| {
        let share = match recursion.gain_row.filter(|_| first + entry == recursion.rows()) {
            Some(own) => f64::from(row == own),
            None => f64::from(row == first + entry) - f64::from(row < first),
        };
        share * recursion.deviations[row]
    };
    let loads = Matrix::from_shape_fn((size, recursion.rows()), load);
    lyapunov(&drift, &(product(&loads, &loads.t().to_owned()) * scale))
}

/// C = ∫ e^(tM) S e^(tMᵀ) dt from 0 to ∞: a Taylor series over a short time, then doubled.
fn lyapunov(drift: &Matrix, noise: &Matrix) -> Option<Matrix> {
    let time = SMALL_NORM / 2.0 / norm(drift);
    let horner = |tail: Matrix, term: u32| {
        let half = product(drift, &tail);
        (&half + &half.t()) * (time / f64::from(term + 1)) + noise
    };
    let mut covariance = (1..=TAYLOR_TERMS).rev().fold(noise.clone(), horner) * time;
    let mut flow = small_exponential(&(drift * time));
    // Forty doublings cannot tell a drift that is barely stable from one that is not.
    for _ in 0..40 {
        covariance += &product(&product(&flow, &covariance), &flow.t().to_owned());
        flow = product(&flow, &flow);
        match norm(&flow) {
            ..1e-9 => return Some(covariance),
            1e-9..1e100 => {}
            _ => break,
        }
    }
    None
}

/// The lower triangular L with L Lᵀ = C, where C may be singular.
fn cholesky(covariance: &Matrix) -> Matrix {
    let mut root = Matrix::zeros(covariance.dim());
    for column in 0..root.ncols() {
        let done = root.row(column).to_owned();
        let pivot = covariance[[column, column]] - done.dot(&done);
        if pivot > 1e-12 * covariance[[column, column]] {
            for row in column..root.nrows() {
                let explained = root.row(row).dot(&done);
                root[[row, column]] = (covariance[[row, column]] - explained) / pivot.sqrt();
            }
        }
    }
    root
}
