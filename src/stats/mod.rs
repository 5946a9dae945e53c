//! From errors to N(ε), slopes and verdicts. Plain arrays in and out.
//!
//! The budget is varied and the error measured; only then is the relation inverted. Intervals
//! come from resampling whole replicas, because one replica's checkpoints are correlated.

mod bootstrap;
mod complexity;
mod diagnosis;
mod line;
mod predict;
mod verdict;

use ndarray::Array2;

pub use bootstrap::{Criterion, Interval, LEAST_REPLICAS};
pub use complexity::Complexity;
pub use diagnosis::{Clues, Diagnosis, diagnose};
pub use line::{Line, PowerLaw};
pub use predict::{MAX_PREDICTED_ROWS, predicted_square_error};
pub use verdict::{BAND, THEORY, Verdict};

use bootstrap::{Bootstrap, Curve};

/// How far above the worst early error a last error must be to count as diverged.
const BLOW_UP: f64 = 1e6;

/// One metric of every replica at every checkpoint.
#[derive(Clone, Debug)]
pub struct Curves {
    /// Per checkpoint, its budget: iterations if they are known, else mean samples. Rising.
    pub budgets: Vec<f64>,
    /// Per checkpoint, the factor in its samples that is declared logarithmic, if any is.
    pub logarithms: Option<Vec<f64>>,
    /// Per checkpoint, the replicas whose empirical model had no exact answer. It may be empty.
    pub unsolved: Vec<usize>,
    /// The samples used, replicas by checkpoints.
    pub samples: Array2<f64>,
    /// The errors, replicas by checkpoints. A diverged replica's are infinite.
    pub errors: Array2<f64>,
}

/// The replicas taken together at one checkpoint.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Its budget.
    pub budget: f64,
    /// The mean samples used.
    pub samples: f64,
    /// The error across replicas.
    pub error: Interval,
    /// The slope over the checkpoints within a factor of two of this one.
    pub local_slope: Interval,
    /// Whether the fit uses it.
    pub in_window: bool,
}

/// Everything that is measured from one set of [`Curves`].
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The number of replicas.
    pub replicas: usize,
    /// How many of them blew up. They count in every figure.
    pub diverged: usize,
    /// How many empirical models, over all replicas and checkpoints, had no exact answer.
    pub unsolved: usize,
    /// The curve itself.
    pub points: Vec<Point>,
    /// d log N / d log ε with logarithmic factors divided out. −∞ if the error does not fall.
    pub slope: Interval,
    /// d log N / d log ε.
    pub raw_slope: Interval,
    /// The geometric mean of N ε² over the window.
    pub constant: Interval,
    /// What the slope says about the claim.
    pub verdict: Verdict,
    /// N(ε) at each ε asked for.
    pub complexity: Vec<Complexity>,
    /// N(ε) over the whole range that was reached, for drawing.
    pub frontier: Vec<Complexity>,
}

/// Analyses `curves`. If `epsilons` is empty, N(ε) is tabulated along 1, 2, 5, 10, ….
pub fn analyse(curves: &Curves, criterion: Criterion, epsilons: &[f64]) -> Analysis {
    let (bootstrap, budgets) = (Bootstrap::new(curves, criterion), &curves.budgets);
    let window = window(budgets);
    let logarithms = &curves.logarithms;
    let slope_over = |span: std::ops::Range<usize>, logarithms: &Option<Vec<f64>>| {
        let descent = |curve: &Curve| {
            // With nothing sampled there is no cost to speak of, so the budget stands in.
            let cost = |at: usize| match curve.samples[at] > 0.0 {
                true => {
                    curve.log_samples[at]
                        - logarithms.as_ref().map_or(0.0, |own| libm::log(own[at]))
                }
                false => libm::log(budgets[at]),
            };
            let costs: Vec<_> = span.clone().map(cost).collect();
            Line::through(&costs, &curve.log_errors[span.clone()]).slope
        };
        // The noise is in the errors, so they are regressed on cost and the result inverted.
        bootstrap
            .interval(descent)
            .map_falling(|b| if b >= 0.0 { f64::NEG_INFINITY } else { 1.0 / b })
    };
    let point = |(at, &budget): (usize, &f64)| Point {
        budget,
        samples: bootstrap.observed.samples[at],
        error: bootstrap.interval(|curve| curve.errors[at]).map_rising(|error| error.max(0.0)),
        local_slope: slope_over(neighbours(budgets, at), logarithms),
        in_window: window.contains(&at),
    };
    let log_constant = |curve: &Curve| {
        let terms = window.clone().map(|at| curve.log_samples[at] + 2.0 * curve.log_errors[at]);
        terms.sum::<f64>() / window.len() as f64
    };
    let slope = slope_over(window.clone(), logarithms);
    let diverged = count_diverged(&curves.errors);
    let evidence =
        verdict::Evidence { curves, bootstrap: &bootstrap, window: window.len(), slope, diverged };
    Analysis {
        replicas: curves.errors.nrows(),
        diverged,
        unsolved: curves.unsolved.iter().sum(),
        points: budgets.iter().enumerate().map(point).collect(),
        slope,
        raw_slope: slope_over(window.clone(), &None),
        constant: bootstrap.interval(log_constant).map_rising(libm::exp),
        verdict: evidence.verdict(),
        frontier: complexity::frontier(&bootstrap),
        complexity: complexity::tabulate(&bootstrap, epsilons),
    }
}

/// The upper half of the budgets on a log scale. The rule never looks at the errors.
fn window(budgets: &[f64]) -> std::ops::Range<usize> {
    let middle = (budgets[0] * budgets[budgets.len() - 1]).sqrt();
    budgets.partition_point(|&budget| budget < middle * (1.0 - 1e-12))..budgets.len()
}

/// The checkpoints within a factor of two of the one at `at`, and always the two beside it.
fn neighbours(budgets: &[f64], at: usize) -> std::ops::Range<usize> {
    let first = budgets.partition_point(|&budget| budget < budgets[at] / 2.1);
    let end = budgets.partition_point(|&budget| budget <= budgets[at] * 2.1);
    first.min(at.saturating_sub(1))..end.max(at + 2).min(budgets.len())
}

fn count_diverged(errors: &Array2<f64>) -> usize {
    // The very first error can be 0 by luck of the model, so the start is the first three.
    let early = errors.columns().into_iter().take(3).flatten();
    let start = early.copied().filter(|error| error.is_finite()).fold(0.0, f64::max);
    let has_blown_up = |curve: &ndarray::ArrayView1<f64>| {
        curve.iter().any(|error| !error.is_finite())
            || (start > 0.0 && curve[curve.len() - 1] > BLOW_UP * start)
    };
    errors.rows().into_iter().filter(has_blown_up).count()
}
