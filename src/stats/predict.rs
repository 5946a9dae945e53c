//! The constant that theory predicts, from the central limit theorem for stochastic approximation.

use ndarray::{Array1, Array2};
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::matrix::{Matrix, SMALL_NORM, TAYLOR_TERMS, norm, product, small_exponential};

/// The most rows for which a prediction is made: its work is cubic in them.
pub const MAX_PREDICTED_ROWS: usize = 200;
/// Gaussian draws in the mean of ‖Z‖∞², which they give to about 0.2%.
const DRAWS: usize = 1 << 14;

/// The limit of T · E‖Q_T − Q*‖∞² for anchored Q-learning with steps `scale` / t, given ∂H/∂Q at Q*
/// and the variance of each row's estimate. `None` if the error falls more slowly than T^−½.
///
/// With the anchoring Π = I − 1 e₀ᵀ and M = scale (Π ∂H/∂Q − I) + I/2, √T (Q_T − Q*) tends to
/// N(0, C), where M C + C Mᵀ + scale² Π diag(variances) Πᵀ = 0.
pub fn predicted_square_error(
    jacobian: &Array2<f64>,
    variances: &[f64],
    scale: f64,
) -> Option<f64> {
    // The anchor's own error is always 0, so its row and column are left out.
    let size = variances.len() - 1;
    let drift = Matrix::from_shape_fn((size, size), |(i, j)| {
        scale * (jacobian[[i + 1, j + 1]] - jacobian[[0, j + 1]])
            + f64::from(i == j) * (0.5 - scale)
    });
    let noise = Matrix::from_shape_fn((size, size), |(i, j)| {
        scale * scale * (variances[0] + f64::from(i == j) * variances[i + 1])
    });
    mean_square_maximum(&lyapunov(&drift, &noise)?)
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

/// E‖Z‖∞² for Z ~ N(0, C). E‖Z‖₂² is C's trace, so only the ratio of the two is sampled.
fn mean_square_maximum(covariance: &Matrix) -> Option<f64> {
    let (root, mut rng) = (cholesky(covariance), Xoshiro256PlusPlus::seed_from_u64(0));
    let (mut normals, mut maxima, mut lengths) = (Array1::zeros(root.nrows()), 0.0, 0.0);
    for _ in 0..DRAWS {
        normals.mapv_inplace(|_: f64| StandardNormal.sample(&mut rng));
        let squares = root.rows().into_iter().map(|row| row.dot(&normals).powi(2));
        let (maximum, length) = squares.fold((0.0, 0.0), |(max, sum), x| (x.max(max), sum + x));
        (maxima, lengths) = (maxima + maximum, lengths + length);
    }
    (lengths > 0.0).then(|| covariance.diag().sum() * maxima / lengths)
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
