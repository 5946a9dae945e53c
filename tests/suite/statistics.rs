//! The fit on synthetic curves whose exponent is known.

use ndarray::Array2;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use slopewise::stats::{Analysis, Criterion, Curves, Expectation, Verdict};

use crate::support::{Desk, assert_close, number};

const CHECKPOINTS: usize = 17;

/// The fit of curves about which nothing else is known.
pub fn analyse(curves: &Curves, criterion: Criterion, epsilons: &[f64]) -> Analysis {
    slopewise::stats::analyse(curves, &Expectation::default(), criterion, epsilons)
}

fn from_errors(errors: Array2<f64>) -> Curves {
    let budgets: Vec<_> = (0..errors.ncols()).map(|at| 2f64.powi(at as i32)).collect();
    let samples = Array2::from_shape_fn(errors.dim(), |(_, at)| 10.0 * budgets[at]);
    Curves { budgets, logarithms: None, unsolved: Vec::new(), samples, errors }
}

/// Errors of size N^(−1/exponent). Each replica's noise is a running mean, as a learner's is, so
/// neighbouring checkpoints have correlation 0.7.
fn synthetic(exponent: f64, replicas: usize, seed: u64) -> Curves {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut noise = 0.0;
    from_errors(Array2::from_shape_fn((replicas, CHECKPOINTS), |(_, at)| {
        let fresh: f64 = StandardNormal.sample(&mut rng);
        noise = if at == 0 { fresh } else { (noise + fresh) / 2f64.sqrt() };
        noise.abs() * 2f64.powf(-(at as f64) / exponent)
    }))
}

/// With true coverage of 94%, one of the six counts falls below 90% about once in 500 seeds.
#[test]
fn intervals_cover_the_truth_and_wrong_exponents_are_never_consistent() {
    for (exponent, replicas) in
        [1.5, 2.0, 3.0].into_iter().flat_map(|exponent| [(exponent, 30), (exponent, 200)])
    {
        let fit =
            |seed| analyse(&synthetic(exponent, replicas, seed), Criterion::RootMeanSquare, &[1.0]);
        let first = (exponent * 1e4) as u64 + 1000 * replicas as u64;
        let trials: Vec<_> = (first..first + 400).into_par_iter().map(fit).collect();
        let covered = trials
            .iter()
            .filter(|fit| (fit.slope.low..=fit.slope.high).contains(&-exponent))
            .count();
        assert!(
            (360..396).contains(&covered),
            "exponent {exponent}, {replicas} replicas: {covered} of 400"
        );
        assert!(exponent == 2.0 || trials.iter().all(|fit| fit.verdict != Verdict::Consistent));
    }
}

#[test]
fn enough_replicas_give_each_exponent_its_verdict_under_every_criterion() {
    for criterion in [Criterion::RootMeanSquare, Criterion::Mean, Criterion::Quantile(0.9)] {
        let verdicts = [1.5, 2.0, 3.0]
            .map(|exponent| analyse(&synthetic(exponent, 5000, 1), criterion, &[]).verdict);
        assert_eq!(verdicts, [Verdict::Faster, Verdict::Consistent, Verdict::Slower]);
    }
}

#[test]
fn an_exact_power_law_gives_exact_figures() {
    // Replica r has error (r + 1) / √budget, and uses ten samples per unit of budget.
    let curves = from_errors(Array2::from_shape_fn((10, CHECKPOINTS), |(r, at)| {
        (r + 1) as f64 / 2f64.powf(at as f64 / 2.0)
    }));
    for (criterion, size) in [
        (Criterion::RootMeanSquare, 38.5f64.sqrt()),
        (Criterion::Mean, 5.5),
        (Criterion::Quantile(0.9), 9.0),
    ] {
        let fit = analyse(&curves, criterion, &[0.3, 1e-9, 100.0]);
        assert_close(
            &[fit.slope.value, fit.slope.low, fit.points[5].local_slope.value],
            &[-2.0; 3],
            1e-9,
        );
        assert_close(&[fit.constant.value], &[10.0 * size * size], 1e-8);
        let [met, unmet, trivial] = fit.complexity[..] else { panic!("three were asked for") };
        assert_close(&[met.samples.value], &[10.0 * (size / 0.3).powi(2)], 1e-6);
        assert_eq!(
            (unmet.reached, unmet.samples.value, unmet.samples.high),
            (false, 655_360.0, f64::INFINITY)
        );
        assert_eq!((trivial.reached, trivial.samples.value), (true, 10.0));
        assert_eq!(fit.points.iter().position(|point| point.in_window), Some(10));
    }
}

#[test]
fn the_unit_of_the_errors_does_not_matter() {
    let curves = synthetic(2.0, 20, 1);
    let slope = |unit: f64| {
        analyse(&from_errors(&curves.errors * unit), Criterion::RootMeanSquare, &[]).slope.value
    };
    assert_close(&[slope(1e-170), slope(1e170)], &[slope(1.0); 2], 1e-9);
}

#[test]
fn accuracy_counts_only_once_it_lasts() {
    let errors = [1.0, 0.05, 0.4, 0.1, 0.01];
    let fit = analyse(
        &from_errors(Array2::from_shape_fn((1, 5), |(_, at)| errors[at])),
        Criterion::Mean,
        &[0.1],
    );
    assert_close(&[fit.complexity[0].samples.value], &[80.0], 1e-9);
}

#[test]
fn a_bias_is_a_floor_and_one_lost_replica_spoils_the_verdict() {
    let mut curves = synthetic(2.0, 500, 1);
    let biased = from_errors(curves.errors.mapv(|error| error + 0.2));
    assert_eq!(analyse(&biased, Criterion::RootMeanSquare, &[]).verdict, Verdict::Floor);
    curves.errors[[3, CHECKPOINTS - 1]] = f64::INFINITY;
    let fit = analyse(&curves, Criterion::RootMeanSquare, &[0.1]);
    assert_eq!(
        (fit.verdict, fit.diverged, fit.complexity[0].reached),
        (Verdict::Inconclusive, 1, false)
    );
}

#[test]
fn fit_reads_another_programs_table_however_it_is_saved() {
    let curves = synthetic(3.0, 300, 2);
    let records: Vec<_> = curves
        .errors
        .indexed_iter()
        .map(|(at, error)| (at.0, curves.samples[at], *error))
        .collect();
    let clean: String = records
        .iter()
        .map(|(replica, samples, error)| format!("{replica},{samples},{error}\n"))
        .collect();
    let messy: String = records
        .iter()
        .rev()
        .map(|(replica, samples, error)| format!("{error};x;{samples};{replica}\r\n\r\n"))
        .collect();
    let desk = Desk::new();
    desk.write("a/runs.csv", format!("replica,samples,error\n0,0,1\n{clean}"));
    desk.write(
        "b/runs.csv",
        format!("\u{feff}My runs\r\nError;Note;\"Samples\";REPLICA\r\n{}", messy.replace('.', ",")),
    );
    let fits = desk.json("fit a/runs.csv");
    let mut same = desk.json("fit b/runs.csv");
    assert!(same[0]["notes"].take().as_str().unwrap().contains("not used: `Note`"));
    assert_eq!(fits, same);
    let expected = analyse(&curves, Criterion::RootMeanSquare, &[]);
    assert_close(
        &[number(&fits[0]["slope"]), number(&fits[0]["slope_low"])],
        &[expected.slope.value, expected.slope.low],
        1e-12,
    );
    assert_eq!(fits[0]["verdict"], "slower");
    assert!(desk.run("fit b/runs.csv").err.contains("not used: `Note`"));
    assert_eq!(desk.json("fit a/runs.csv --quantile 0.9")[0]["criterion"], "quantile 0.9");

    desk.write("short.csv", "replica,samples,error\n0,1,1\n0,2,1\n1,1,1\n")
        .refuses("fit short.csv", &["line 4", "replica 1"]);
    desk.write("twice.csv", "replica,samples,error\n0,1,1\n0,1,2\n")
        .refuses("fit twice.csv", &["line 3", "`cell`"]);
    desk.write("minus.csv", "replica,samples,error\n0,1,-1\n")
        .refuses("fit minus.csv", &["line 2", "error = -1"]);
}
