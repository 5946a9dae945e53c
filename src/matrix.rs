//! Small dense matrices whose arithmetic has a fixed order.
//!
//! Tuned libraries pick their kernels by CPU, and their last bits differ with them. Step sizes
//! come from these results, so they must not.

use ndarray::Array2;

pub(crate) type Matrix = Array2<f64>;

/// With ‖h A‖ ≤ [`SMALL_NORM`], this many terms of a Taylor series are exact to rounding.
pub(crate) const TAYLOR_TERMS: u32 = 10;
pub(crate) const SMALL_NORM: f64 = 1.0 / 16.0;

pub(crate) fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let mut result = Matrix::zeros((a.nrows(), b.ncols()));
    let b = b.as_standard_layout();
    for (mut sum, weights) in result.rows_mut().into_iter().zip(a.rows()) {
        for (&weight, row) in weights.iter().zip(b.rows()) {
            // Products of smaller weights would be subnormal, which is slow and changes nothing.
            if weight.abs() > 1e-150 {
                sum.scaled_add(weight, &row);
            }
        }
    }
    result
}

/// The greatest sum of magnitudes in a row.
pub(crate) fn norm(a: &Matrix) -> f64 {
    a.rows().into_iter().map(|row| row.iter().map(|x| x.abs()).sum()).fold(0.0, f64::max)
}

/// e^A, for ‖A‖ ≤ [`SMALL_NORM`].
pub(crate) fn small_exponential(a: &Matrix) -> Matrix {
    let identity = Matrix::eye(a.nrows());
    let horner = |tail: Matrix, term: u32| product(a, &tail) / f64::from(term) + &identity;
    (1..=TAYLOR_TERMS).rev().fold(identity.clone(), horner)
}

/// −max Re λ over the eigenvalues of A: the rate at which e^(tA) dies away, found by squaring it.
pub(crate) fn decay_rate(a: &Matrix) -> f64 {
    if norm(a) == 0.0 {
        return 0.0;
    }
    let mut time = SMALL_NORM / norm(a);
    let mut flow = small_exponential(&(a * time));
    // e^(time A) is `flow` times e^`log_size`.
    let mut log_size = 0.0;
    let mut rate = f64::NAN;
    for _ in 0..60 {
        flow = product(&flow, &flow);
        let size = norm(&flow);
        if size < 1e-100 {
            break;
        }
        flow /= size;
        let fall = -log_size - libm::log(size);
        let earlier = std::mem::replace(&mut rate, fall / time);
        (log_size, time) = (log_size - fall, 2.0 * time);
        if fall > 1e8 || (fall > 30.0 && (rate - earlier).abs() < 1e-12 * rate) {
            break;
        }
    }
    rate
}
