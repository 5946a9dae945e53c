//! Every figure rests on the samples that it really took.

use std::sync::Arc;

use slopewise::learn::{Algorithm, Estimate, Learner, Metric, Run, Table};
use slopewise::model::Row;
use slopewise::sets::{Ball, Kind, Values};
use slopewise::stats::Verdict;
use slopewise::sweep::Catalog;

use crate::extending::fit_in;
use crate::support::{Desk, assert_close, fit_with, number, sweep};
use crate::textbook::HEADER;
use crate::verdicts::assert_fit;

const LIGHT: &str = r#"{ kind = "contamination", radius = 0.1 }"#;

#[test]
fn each_of_the_critics_metrics_is_charged_what_it_used() {
    let desk = Desk::new();
    let method = r#"{ kind = "critic", iterations = 1024, batch = [1, 20000] }"#;
    let fits = desk.fits(&sweep(128, r#""ride-hailing""#, LIGHT, method));
    let samples: Vec<_> = fits.iter().map(|fit| number(&fit["window_last"]) / 10.0).collect();
    assert_eq!(samples, [2049.0, 1024.0, 2048.0, 22048.0, 1024.0, 2048.0]);
    for (few, many) in [(1, 4), (2, 5)] {
        assert_eq!(
            [&fits[few]["slope"], &fits[few]["constant"]],
            [&fits[many]["slope"], &fits[many]["constant"]]
        );
    }
    assert_fit(&fits[1], "consistent", "");
}

/// Q-learning that draws √t estimates at step t, uses one, and states a cost of one.
#[derive(Debug)]
struct Wasteful {
    calls_waste_a_logarithm: bool,
}

impl Learner for Wasteful {
    fn learn(&self, run: &mut Run) -> slopewise::Result<()> {
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        for t in 1..=run.task.iterations {
            (0..t.isqrt()).try_for_each(|_| run.estimate(&table.v, &mut sigma))?;
            table.update(&run.task, 1.0 / t as f64, &sigma);
            run.checkpoint(t, Estimate::Optimum(&table.q))?;
        }
        Ok(())
    }

    fn log_factor(&self, iterations: u64) -> f64 {
        if self.calls_waste_a_logarithm { (iterations as f64).sqrt() } else { 1.0 }
    }
}

/// The slope is −3, with a standard error of 0.04.
#[test]
fn a_learner_that_misstates_its_cost_cannot_pass() {
    let mut wasteful = Algorithm {
        name: "wasteful",
        keys: &[],
        metrics: &[Metric::QError],
        default_metrics: &[Metric::QError],
        build: |_| Ok(Box::new(Wasteful { calls_waste_a_logarithm: false })),
    };
    let text =
        sweep(512, r#""control-loop""#, LIGHT, r#"{ kind = "wasteful", iterations = 4096 }"#);
    let found = &fit_with(&text, wasteful).unwrap().fits[0].analysis;
    assert_eq!(found.verdict, Verdict::Slower);
    assert_close(&[found.slope.value], &[-3.0], 0.2);
    wasteful.build = |_| Ok(Box::new(Wasteful { calls_waste_a_logarithm: true }));
    assert!(fit_with(&text, wasteful).unwrap_err().to_string().contains("log_factor"));
}

/// Two states that each stay put with probability 0.99, and the plug-in on them under `set`.
fn sticky_plug_in(desk: &Desk, set: &str) -> serde_json::Value {
    desk.write(
        "m.csv",
        format!("{HEADER}0,0,0,0.99,1\n0,0,1,0.01,1\n1,0,0,0.01,0\n1,0,1,0.99,0\n"),
    );
    desk.fits(&sweep(512, r#""m.csv""#, set, r#"{ kind = "plug-in", iterations = 4096 }"#))
        .remove(0)
}

/// The count is binomial, and is allowed five standard errors.
#[test]
fn empirical_models_with_several_gains_are_counted() {
    let desk = Desk::new();
    let fit = sticky_plug_in(&desk, r#"{ kind = "tv", radius = 0 }"#);
    assert_fit(&fit, "unsettled", "had no exact answer");
    let unsolved: Vec<_> =
        desk.rows("out").into_iter().filter(|row| row["unsolved"] == "true").collect();
    assert_eq!(fit["unsolved"], unsolved.len());
    let chance = 0.99f64.powi(2 * 32);
    let count = unsolved.iter().filter(|row| row["iterations"] == "32").count();
    assert_close(
        &[count as f64],
        &[512.0 * chance],
        5.0 * (512.0 * chance * (1.0 - chance)).sqrt(),
    );
}

/// The ordinary MDP, except that it fails on a row in which 3 of 64 samples went one way.
#[derive(Debug)]
struct Faulty;

impl Ball for Faulty {
    fn worst(&self, row: Row, _: Values, put: &mut dyn FnMut(usize, f64)) {
        row.entries().for_each(|(next, p)| put(next, if p == 3.0 / 64.0 { f64::NAN } else { p }));
    }
}

#[test]
fn a_solve_that_does_not_converge_is_never_scored_with_an_earlier_answer() {
    let desk = Desk::new();
    let mut catalog = Catalog::default();
    catalog.sets.push(Kind {
        name: "faulty",
        keys: &[],
        largest_radius: 1.0,
        build: |_| Ok(Arc::new(Faulty)),
    });
    let method = r#"{ kind = "plug-in", iterations = 64 }"#;
    let text = sweep(32, r#""control-loop""#, r#"{ kind = "faulty", radius = 0 }"#, method);
    let fit = &fit_in(&desk, &catalog, &text).unwrap().fits[0];
    assert!(fit.diagnosis.as_ref().unwrap().cause.contains("did not converge"));
    let rows = desk.rows("out");
    let last: Vec<_> = rows.iter().filter(|row| row["iterations"] == "64").collect();
    assert!(last.iter().all(|row| (row["unsolved"] == "true") == (row["error"] == "inf")));
    assert!(last.iter().any(|row| row["error"] == "inf"));
}
