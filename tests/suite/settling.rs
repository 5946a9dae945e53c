//! How often a verdict is false, over seeded families of curves.

use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use slopewise::stats::Verdict::{self, Consistent, Faster, Slower, Unsettled};
use slopewise::stats::{Criterion, Curves};

use crate::statistics::analyse;
use crate::support::{Desk, THREE_SETS, fit_sweep, sweep};

/// Checkpoints run from 2⁰ to 2¹⁶, two to a doubling, so the window is from 2¹⁰ on.
const CHECKPOINTS: usize = 33;
const CURVES: u64 = 200;

/// The sizes of the noise and of the fixed part of the error after 2^x samples.
type Shape = fn(x: f64, [f64; 2]) -> (f64, f64);

/// Each replica's noise is a running mean, as a learner's is. The shape's two numbers are uniform
/// on [0, 1).
fn curves(shape: Shape, replicas: usize, seed: u64) -> Curves {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let dials = rng.random();
    let budgets: Vec<_> = (0..CHECKPOINTS).map(|at| (at as f64 / 2.0).exp2()).collect();
    let sizes: Vec<_> = budgets.iter().map(|budget| shape(budget.log2(), dials)).collect();
    let mut noise = 0.0;
    let errors = Array2::from_shape_fn((replicas, CHECKPOINTS), |(_, at)| {
        let kept = if at == 0 { 0.0 } else { 0.5f64.sqrt() };
        let fresh: f64 = StandardNormal.sample(&mut rng);
        noise = kept.sqrt() * noise + (1.0 - kept).sqrt() * fresh;
        (sizes[at].0 * noise + sizes[at].1).abs()
    });
    let samples = Array2::from_shape_fn(errors.dim(), |(_, at)| budgets[at]);
    Curves { budgets, logarithms: None, unsolved: Vec::new(), samples, errors }
}

/// The share of a family's curves that get one of `verdicts`, from their errors alone.
fn share(shape: Shape, verdicts: &[Verdict]) -> f64 {
    let verdict =
        |seed| analyse(&curves(shape, 1024, seed), Criterion::RootMeanSquare, &[1.0]).verdict;
    (0..CURVES).into_par_iter().map(verdict).filter(|own| verdicts.contains(own)).count() as f64
        / CURVES as f64
}

fn root(x: f64) -> f64 {
    (-x / 2.0).exp2()
}

/// A start that falls as N^−1 to N^−1.5, and that noise overtakes at 2¹¹ to 2¹⁷.
fn two_terms(x: f64, [a, b]: [f64; 2]) -> (f64, f64) {
    (root(x), root(x) * ((0.5 + b / 2.0) * (11.0 + 6.0 * a - x)).exp2())
}

/// N ε² rises three- to thirtyfold, to a peak within the window, and falls back.
fn hump(x: f64, [a, b]: [f64; 2]) -> (f64, f64) {
    let bell = (-((x - 10.5 - 5.0 * a) / 2.5).powi(2)).exp();
    (root(x), root(x) * (2.0 + 27.0 * b).sqrt() * bell)
}

/// A bias that equals the noise somewhere from 2¹² to 2¹⁶.
fn slow_floor(x: f64, [a, _]: [f64; 2]) -> (f64, f64) {
    (root(x), root(12.0 + 4.0 * a))
}

/// N ε² moves three- to tenfold, up or down, over about two doublings within the window.
fn crossover(x: f64, [a, b]: [f64; 2]) -> (f64, f64) {
    let factor = (3.0 + 14.0 * (b % 0.5)).powf(if b < 0.5 { 0.5 } else { -0.5 });
    (root(x) * factor.powf(1.0 / (1.0 + (2.0 * (11.0 + 4.0 * a - x)).exp())), 0.0)
}

/// Every one of these curves ends at the slope −2, or at a floor, and none is there yet. With true
/// rates under 0.3%, a family passes 2% less than once in a thousand seeds.
#[test]
fn curves_that_have_not_settled_get_a_verdict_at_most_twice_in_a_hundred() {
    let families: [Shape; 4] = [two_terms, hump, slow_floor, crossover];
    let shares = families.map(|shape| share(shape, &[Consistent, Faster, Slower]));
    assert!(shares.iter().all(|&share| share <= 0.02), "{shares:?}");
}

/// The true shares are above 97%, so a false alarm is under once in 10,000.
#[test]
fn settled_curves_get_their_verdict_nine_times_in_ten() {
    let settled: [(Shape, Verdict); 4] = [
        (|x, _| (root(x), 0.0), Consistent),
        (|x, [a, _]| (root(x), root(x) * ((7.0 * a - x) / 2.0).exp2()), Consistent),
        (|x, [a, _]| ((-x / (1.0 + a / 2.0)).exp2(), 0.0), Faster),
        (|x, [a, _]| ((-x / (2.6 + a)).exp2(), 0.0), Slower),
    ];
    let shares = settled.map(|(shape, verdict)| share(shape, &[verdict]));
    assert!(shares.iter().all(|&share| share >= 0.9), "{shares:?}");
}

#[test]
fn another_programs_table_can_be_unsettled() {
    let curves = curves(hump, 200, 1);
    let line =
        |(at, error): ((usize, usize), &f64)| format!("{},{},{error}\n", at.0, curves.samples[at]);
    let table: String = curves.errors.indexed_iter().map(line).collect();
    let fit =
        &Desk::new().write("t.csv", format!("replica,samples,error\n{table}")).json("fit t.csv")[0];
    assert_eq!((&fit["verdict"], &fit["window_first"]), (&"unsettled".into(), &1024.0.into()));
    assert!(fit["cause"].as_str().unwrap().contains("still changing"));
}

/// Every step here is large enough for the rate, so `faster` and `slower` are false, and so is a
/// `consistent` whose constant is far from that of a much longer run.
#[test]
fn real_transients_get_a_verdict_at_most_twice_in_a_hundred() {
    let models = r#""sticky-ring:states=[4,6],stay=[0.8,0.9]", "garnet:states=5,actions=2,branching=2,seed=[1,2,3,4]""#;
    let method = r#"{ kind = ["q-learning", "variance-reduced"], iterations = [64, 256, 1024, 4096, 16384, 524288],
        step = { scale = 20, offset = [20, 400] } }"#;
    let fits =
        fit_sweep(&sweep(128, models, r#"{ kind = "contamination", radius = 0.03 }"#, method)).fits;
    let mut unsettled = 0;
    let mut false_verdicts = 0;
    for (at, fit) in fits.iter().enumerate() {
        let longest = &fits[at / 12 * 12 + 10 + at % 2].analysis;
        let limit = longest.last().samples * longest.last().error.value.powi(2);
        let is_far = !(0.5..2.0).contains(&(fit.analysis.constant.value / limit));
        let verdict = fit.analysis.verdict;
        unsettled += usize::from(verdict == Unsettled);
        false_verdicts +=
            usize::from(matches!(verdict, Faster | Slower) || (verdict == Consistent && is_far));
    }
    assert!(
        unsettled > 60 && 50 * false_verdicts <= fits.len(),
        "{false_verdicts} false, {unsettled} unsettled"
    );
}

/// With a true share of 97%, fewer than 44 of 48 come once in 70 seeds.
#[test]
fn real_settled_curves_are_consistent_nine_times_in_ten() {
    let models =
        r#""gap-ladder:states=2,seed=[1,2]", "garnet:states=3,actions=1,seed=[1,2,3,4,5,6]""#;
    let methods = r#"{ kind = ["q-learning", "plug-in"], iterations = 8192 }"#;
    let fits = fit_sweep(&sweep(1024, models, THREE_SETS, methods)).fits;
    let consistent = fits.iter().filter(|fit| fit.analysis.verdict == Consistent).count();
    assert!(fits.len() == 48 && consistent >= 44, "{consistent}");
}
