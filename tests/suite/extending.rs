//! Sets, learners and simulators of a user's own.

use std::sync::Arc;

use slopewise::fit::Fits;
use slopewise::input::Settings;
use slopewise::learn::{Algorithm, Estimate, Learner, Metric, Run, Table};
use slopewise::model::{Layout, Objective, Row};
use slopewise::rand::{Rng, RngExt};
use slopewise::sample::Simulate;
use slopewise::sets::{Ball, ChiSquare, Kind, Values};
use slopewise::stats::Verdict;
use slopewise::store::{Folder, Shard};
use slopewise::sweep::{Catalog, Found, Plan, Sweep};
use slopewise::{Result, Silent};

use crate::support::{Desk, assert_close, fit_with, sweep};

/// With probability δ, nature picks the lowest of the row's successors.
#[derive(Debug)]
struct Pessimist(f64);

impl Ball for Pessimist {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        row.entries().for_each(|(next, p)| put(next, (1.0 - self.0) * p));
        let lowest = row.entries().min_by(|a, b| values.of(a.0).total_cmp(&values.of(b.0)));
        put(lowest.unwrap().0, self.0);
    }
}

const PESSIMIST: Kind = Kind {
    name: "pessimist",
    keys: &["scale"],
    largest_radius: 1.0,
    build: |request| {
        let scale = request.settings.optional("scale", |own| own.positive())?;
        Ok(Arc::new(Pessimist(request.radius * scale.unwrap_or(1.0))))
    },
};

pub fn fit_in(desk: &Desk, catalog: &Catalog, text: &str) -> Result<Fits> {
    let folder = Folder::new(desk.path("out"));
    let plan = Plan::with_catalog(&Sweep::parse(text, "s.toml".as_ref())?, catalog, &Silent)?;
    plan.run(&folder, Shard::WHOLE, &Silent)?;
    Fits::of_folder(&folder)
}

/// Each constant has a standard error near 4%: a false alarm about once in 5,000.
#[test]
fn a_set_of_one_function_gets_a_verdict_and_a_prediction() {
    let mut catalog = Catalog::default();
    catalog.sets.push(PESSIMIST);
    let set = r#"{ kind = "pessimist", radius = 0.1, scale = [1, 2] }"#;
    let text =
        sweep(256, r#""control-loop""#, set, r#"{ kind = "q-learning", iterations = 4096 }"#);
    let fits = fit_in(&Desk::new(), &catalog, &text).unwrap().fits;
    assert!(fits.len() == 2 && fits[0].cell != fits[1].cell);
    for fit in fits {
        assert_eq!(fit.analysis.verdict, Verdict::Consistent);
        assert_close(
            &[fit.analysis.constant.value / fit.predicted_constant().unwrap()],
            &[1.0],
            0.16,
        );
    }
    catalog.sets.push(Kind { name: "kl", ..PESSIMIST });
    assert!(
        fit_in(&Desk::new(), &catalog, &text)
            .unwrap_err()
            .to_string()
            .contains("two sets named \"kl\"")
    );
}

/// Value iteration with steps of 4 / (t + 4).
#[derive(Debug)]
struct Own;

impl Learner for Own {
    fn learn(&self, run: &mut Run) -> Result<()> {
        let mut table = Table::new(run);
        let mut sigma = run.per_row();
        for t in 1..=run.task.iterations {
            run.estimate(&table.v, &mut sigma)?;
            table.update(&run.task, 4.0 / (t + 3) as f64, &sigma);
            run.checkpoint(t, Estimate::Optimum(&table.q))?;
        }
        Ok(())
    }
}

const OWN: Algorithm = Algorithm {
    name: "own",
    keys: &["policy"],
    metrics: &[Metric::QError, Metric::PolicyGap],
    default_metrics: &[Metric::QError],
    build: |_| Ok(Box::new(Own)),
};

#[test]
fn a_learner_that_takes_a_policy_is_still_measured_from_the_optimum() {
    let text = sweep(
        8,
        r#""ride-hailing""#,
        r#"{ kind = "tv", radius = 0.1 }"#,
        r#"{ kind = "own", iterations = 16384 }"#,
    );
    assert!(fit_with(&text, OWN).unwrap().fits[0].analysis.last().error.value < 0.05);
    let error = fit_with(&text, Algorithm { name: "critic", ..OWN }).unwrap_err();
    assert!(error.to_string().contains("two algorithms named"));
}

/// The next state is a fair coin, and state 1 pays 1.
struct Coin(Layout);

impl Simulate for Coin {
    fn layout(&self) -> &Layout {
        &self.0
    }

    fn reward(&self, state: usize, _: usize) -> f64 {
        state as f64
    }

    fn objective(&self) -> Objective {
        Objective::Discounted(0.5)
    }

    fn next_state(&self, _: usize, _: usize, rng: &mut dyn Rng) -> usize {
        rng.random_bool(0.5).into()
    }
}

/// χ² of ¼ loads the coin to ¼, so V = r + ¼. The tolerance is over five standard errors.
#[test]
fn a_learner_of_ones_own_runs_on_a_simulator_of_ones_own() {
    let settings = Settings::parse("kind = 'own'\niterations = 65536", "test").unwrap();
    let coin = Coin(Layout::new([1, 1]));
    let found = Found::by_simulating_among(
        &[OWN],
        &coin,
        &ChiSquare { radius: 0.25 },
        &settings,
        1,
        &Silent,
    );
    assert_close(&found.unwrap().q, &[0.25, 1.25], 0.02);
}

#[test]
fn an_option_given_twice_is_refused() {
    let desk = Desk::new();
    let learn = "learn control-loop --set contamination --radius 0.1 --with iterations=3";
    desk.refuses(&format!("{learn} --iterations 5"), &["iterations = 3", "5", "once"]);
    assert_eq!(desk.json(learn)["samples"], 3 * 6);
}
