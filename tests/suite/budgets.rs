//! Automatic iterations and replicas.

use slopewise::learn::{Algorithm, Estimate, Learner, Metric, Run, Table};
use slopewise::stats::Verdict;

use crate::support::{Desk, fit_sweep, fit_with, number};
use crate::textbook::{desk, rare_loss};
use crate::verdicts::{assert_fit, over_predicted};

/// A sweep that gives only names, after the keys in `top`.
fn bare(top: &str, models: &str, kinds: &str) -> String {
    let sets = "sets = { kind = 'contamination', radius = 0.05 }";
    format!("{top}\nmodels = [{models}]\n{sets}\nalgorithms = {{ kind = [{kinds}] }}")
}

/// Each constant has a standard error under 4%: a false alarm about once in twenty seeds, nearly
/// all of it from the tests for a bend.
#[test]
fn names_alone_give_the_textbook_models_their_verdict() {
    for fit in desk().fits(&bare("", "'queue.csv', 'inventory.csv'", "'q-learning'")) {
        assert_fit(&fit, "consistent", "");
        assert!((over_predicted(&fit) - 1.0).abs() < 0.15, "{fit}");
        assert!(fit["auto_iterations"] == true && number(&fit["pilot_estimates"]) > 0.0);
    }
}

#[test]
fn every_learner_gets_a_budget_and_so_does_a_large_model() {
    let kinds = "'critic', 'averaged-q-learning', 'variance-reduced', 'plug-in', 'actor-critic'";
    let fits = Desk::new().fits(&bare("max_estimates = 2e9", "'control-loop'", kinds));
    let verdicts: Vec<_> = fits.iter().map(|fit| fit["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts, [&["consistent"; 6][..], &["solved"]].concat());
    let fit =
        &Desk::new().fits(&bare("", "'garnet:states=150,actions=2,branching=4'", "'q-learning'"))
            [0];
    assert_fit(fit, "consistent", "");
    assert!((over_predicted(fit) - 1.0).abs() < 0.1, "{fit}");
}

#[test]
fn the_choice_is_recorded_and_is_the_same_for_any_threads_and_shards() {
    let desk = Desk::new();
    desk.write(
        "s.toml",
        bare("max_estimates = 1e8", "'control-loop', 'ride-hailing'", "'q-learning'"),
    );
    assert!(desk.run("run s.toml --out whole --threads 1").err.contains("pilots"));
    assert!(desk.run("run s.toml --out split --threads 3 --shard 0/2").err.contains("pilots"));
    let second = desk.run("run split/record/sweep.toml --out split --shard 1/2").err;
    assert!(!second.contains("pilots"), "{second}");
    assert!(desk.rows("whole") == desk.rows("split"));
    assert_eq!(desk.json("fit whole"), desk.json("fit split"));

    // The result is an ordinary cell: writing its budget out gives the same rows.
    let fit = &desk.json("fit whole")[0];
    let text = bare(&format!("replicas = {}", fit["replicas"]), "'control-loop'", "'q-learning'");
    desk.write("t.toml", text.replace("] }", &format!("], iterations = {} }}", fit["iterations"])));
    desk.run("run t.toml --out given");
    let own: Vec<_> =
        desk.rows("whole").into_iter().filter(|row| row["model"] == "control-loop").collect();
    assert!(desk.rows("given") == own);
}

#[test]
fn the_cap_holds_and_a_cell_at_it_says_what_it_needs() {
    let desk = Desk::new();
    desk.write("rare.csv", rare_loss(1e-4));
    for cap in [1e3, 1e5, 1e8] {
        for fit in desk.fits(&bare(
            &format!("max_estimates = {cap}"),
            "'rare.csv', 'ride-hailing'",
            "'q-learning'",
        )) {
            let rows = if fit["model"] == "rare.csv" { 2.0 } else { 10.0 };
            let measured = rows * number(&fit["iterations"]) * number(&fit["replicas"]);
            assert!(measured + number(&fit["pilot_estimates"]) <= cap, "{fit}");
            if rows == 2.0 && cap > 1e3 {
                assert_fit(&fit, "unsettled", "It needs about 1e6 iterations");
                assert!(number(&fit["needed_estimates"]) > cap);
            }
        }
    }
}

#[test]
fn the_run_is_long_enough_for_the_epsilons_asked_for() {
    let fits =
        fit_sweep(&bare("replicas = 64\nepsilons = [0.0007]", "'control-loop'", "'q-learning'"));
    assert!(fits.fits[0].analysis.complexity[0].reached);
}

/// Q-learning with steps (t + 1)^−0.7, whose slope is −2 / 0.7.
#[derive(Debug)]
struct Restless;

impl Learner for Restless {
    fn learn(&self, run: &mut Run) -> slopewise::Result<()> {
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        for t in 1..=run.task.iterations {
            run.estimate(&table.v, &mut sigma)?;
            table.update(&run.task, (t as f64).powf(-0.7), &sigma);
            run.checkpoint(t, Estimate::Optimum(&table.q))?;
        }
        Ok(())
    }
}

#[test]
fn the_choice_does_not_wait_for_the_claimed_slope() {
    let restless = Algorithm {
        name: "restless",
        keys: &[],
        metrics: &[Metric::QError],
        default_metrics: &[Metric::QError],
        build: |_| Ok(Box::new(Restless)),
    };
    let fits =
        fit_with(&bare("", "'control-loop'", "'restless', 'q-learning'"), restless).unwrap().fits;
    assert_eq!([0, 1].map(|at| fits[at].analysis.verdict), [Verdict::Slower, Verdict::Consistent]);
    assert_eq!(fits[0].analysis.last().budget, fits[1].analysis.last().budget);
}

/// With a true coverage of 94.5%, the count leaves 92 to 98% about once in 200 seeds.
#[test]
fn with_automatic_budgets_the_intervals_keep_their_coverage() {
    let seeds: Vec<_> = (1..=600).map(|seed| seed.to_string()).collect();
    let models = format!("'garnet:states=2,actions=2,seed=[{}]'", seeds.join(","));
    let fits = fit_sweep(&bare("max_estimates = 1e8", &models, "'q-learning'")).fits;
    let decided: Vec<_> = fits
        .iter()
        .map(|fit| &fit.analysis)
        .filter(|own| own.verdict != Verdict::Unsettled)
        .collect();
    let covered =
        decided.iter().filter(|own| (own.slope.low..=own.slope.high).contains(&-2.0)).count();
    let coverage = covered as f64 / decided.len() as f64;
    assert!(
        decided.len() > 500 && (0.92..=0.98).contains(&coverage),
        "{covered} of {}",
        decided.len()
    );
}

#[test]
fn a_miswritten_budget_is_refused() {
    let desk = Desk::new();
    desk.write("s.toml", bare("replicas = 'many'", "'control-loop'", "'q-learning'"));
    desk.refuses("run s.toml", &["line 1", "replicas = \"many\"", "\"auto\" or a whole number"]);
    desk.write("s.toml", bare("max_estimates = -1", "'control-loop'", "'q-learning'"));
    desk.refuses("run s.toml", &["line 1", "max_estimates = -1"]);
}
