//! From errors to N(ε), slopes and verdicts. Plain arrays in and out.
//!
//! The budget is varied and the error measured; only then is the relation inverted. Intervals
//! come from resampling whole replicas, because one replica's checkpoints are correlated.

mod bend;
mod bootstrap;
mod complexity;
mod expectation;
mod line;
mod verdict;

use std::ops::Range;

use ndarray::Array2;
use smallvec::SmallVec;

pub(crate) use bend::Bend;
pub(crate) use bootstrap::LEAST_REPLICAS;
pub use bootstrap::{Criterion, Interval};
pub use complexity::Complexity;
#[doc(hidden)]
pub use expectation::Expectation;
pub(crate) use expectation::{Transient, WINDOW};
pub(crate) use line::Line;
pub use line::PowerLaw;
pub use verdict::Verdict;
pub(crate) use verdict::{BAND, LEAST_WINDOW, THEORY, Unsettled, VISIBLE_FLOOR};

use bootstrap::{Bootstrap, Curve};

/// How far above the worst early error a last error must be to count as diverged.
const BLOW_UP: f64 = 1e6;

/// One metric of every replica at every checkpoint.
#[derive(Clone, Debug)]
#[doc(hidden)]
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

/// Everything that is measured from one metric of every replica.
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
    /// How the slope changes within the window.
    pub bend: Bend,
    /// What the slope says about the claim.
    pub verdict: Verdict,
    /// Why the verdict is `unsettled`, if it is.
    pub unsettled: Option<Unsettled>,
    /// N(ε) at each ε asked for.
    pub complexity: Vec<Complexity>,
    /// N(ε) over the whole range that was reached, for drawing.
    pub frontier: Vec<Complexity>,
}

/// Analyses `curves`. If `epsilons` is empty, N(ε) is tabulated along 1, 2, 5, 10, ….
#[doc(hidden)]
pub fn analyse(
    curves: &Curves,
    expected: &Expectation,
    criterion: Criterion,
    epsilons: &[f64],
) -> Analysis {
    let bootstrap = Bootstrap::new(curves, criterion);
    let budgets = &curves.budgets;
    let window = window(budgets);
    let raw_costs = Costs::new(budgets, None);
    let costs = Costs::new(budgets, curves.logarithms.as_deref());
    let point = |(at, &budget): (usize, &f64)| Point {
        budget,
        samples: bootstrap.observed.samples[at],
        error: bootstrap.interval(|curve| curve.errors[at]).map_rising(|error| error.max(0.0)),
        local_slope: costs.slope(&bootstrap, neighbours(budgets, at)),
        in_window: window.contains(&at),
    };
    let measured = constant(&bootstrap, &window);
    let evidence = verdict::Evidence {
        curves,
        expected,
        bootstrap: &bootstrap,
        window: window.clone(),
        slope: costs.slope(&bootstrap, window.clone()),
        bend: Bend::new(&bootstrap, budgets, &window, |curve, span| costs.descent(curve, span)),
        constant: match criterion == Criterion::RootMeanSquare || expected.constant.is_none() {
            true => measured,
            false => constant(&Bootstrap::new(curves, Criterion::RootMeanSquare), &window),
        },
        diverged: count_diverged(&curves.errors),
    };
    let (verdict, unsettled) = evidence.verdict();
    Analysis {
        replicas: curves.errors.nrows(),
        diverged: evidence.diverged,
        unsolved: curves.unsolved.iter().sum(),
        points: budgets.iter().enumerate().map(point).collect(),
        slope: evidence.slope,
        raw_slope: raw_costs.slope(&bootstrap, window.clone()),
        constant: measured,
        bend: evidence.bend,
        verdict,
        unsettled,
        frontier: complexity::frontier(&bootstrap),
        complexity: complexity::tabulate(&bootstrap, epsilons),
    }
}

impl Analysis {
    /// The checkpoints that the fit uses.
    pub fn window(&self) -> &[Point] {
        &self.points[self.points.partition_point(|point| !point.in_window)..]
    }

    /// N(ε), with its interval if ε is in the table or beyond the first that was not reached.
    pub fn samples_needed(&self, epsilon: f64) -> Complexity {
        let tabulated = self.complexity.iter().find(|own| own.epsilon == epsilon);
        let bound = || self.complexity.iter().find(|own| !own.reached && own.epsilon > epsilon);
        match tabulated.or_else(bound) {
            Some(&own) => Complexity { epsilon, ..own },
            None => complexity::without_interval(&self.points, epsilon),
        }
    }

    /// The last checkpoint.
    pub fn last(&self) -> &Point {
        &self.points[self.points.len() - 1]
    }
}

/// What errors are regressed on: the samples measured, with any declared logarithms divided out.
struct Costs {
    log_budgets: Vec<f64>,
    log_divisors: Vec<f64>,
}

impl Costs {
    fn new(budgets: &[f64], logarithms: Option<&[f64]>) -> Self {
        let logs = |all: &[f64]| all.iter().copied().map(libm::log).collect();
        Self {
            log_budgets: logs(budgets),
            log_divisors: logarithms.map_or(vec![0.0; budgets.len()], logs),
        }
    }

    /// d log error / d log cost.
    fn descent(&self, curve: &Curve, span: Range<usize>) -> f64 {
        // With nothing sampled there is no cost to speak of, so the budget stands in.
        let cost = |at: usize| match curve.samples[at] > 0.0 {
            true => curve.log_samples[at] - self.log_divisors[at],
            false => self.log_budgets[at],
        };
        let costs: SmallVec<[f64; 16]> = span.clone().map(cost).collect();
        Line::through(&costs, &curve.log_errors[span]).slope
    }

    /// The noise is in the errors, so they are regressed on cost and the result inverted.
    fn slope(&self, bootstrap: &Bootstrap, span: Range<usize>) -> Interval {
        let descent = bootstrap.interval(|curve| self.descent(curve, span.clone()));
        descent.map_falling(|b| if b >= 0.0 { f64::NEG_INFINITY } else { 1.0 / b })
    }
}

fn constant(bootstrap: &Bootstrap, window: &Range<usize>) -> Interval {
    let log_constant = |curve: &Curve| {
        let terms = window.clone().map(|at| curve.log_samples[at] + 2.0 * curve.log_errors[at]);
        terms.sum::<f64>() / window.len() as f64
    };
    bootstrap.interval(log_constant).map_rising(libm::exp)
}

/// The last 64-fold of the budgets, or their upper half on a log scale if that is shorter. Where
/// checkpoints are far apart, as many of that half as a line needs. It never looks at the errors.
pub(crate) fn window(budgets: &[f64]) -> Range<usize> {
    let last = budgets[budgets.len() - 1];
    let first_from = |least: f64| budgets.partition_point(|&budget| budget < least * (1.0 - 1e-12));
    let fold = first_from(last / WINDOW).min(budgets.len().saturating_sub(LEAST_WINDOW));
    fold.max(first_from((budgets[0] * last).sqrt()))..budgets.len()
}

/// The checkpoints within a factor of two of the one at `at`, and always the two beside it.
fn neighbours(budgets: &[f64], at: usize) -> Range<usize> {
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
