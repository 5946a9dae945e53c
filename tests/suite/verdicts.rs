//! Curves that look consistent and are not, and the reverse.
//!
//! An `unsettled` here follows from the true model whatever the seed. A `consistent` would fail
//! under a fresh seed about once in fifty, or once in fifteen with 64 replicas.

use serde_json::Value;

use crate::support::{Desk, number, records, sweep};
use crate::textbook::{HEADER, desk, rare_loss};

const LIGHT: &str = r#"{ kind = "contamination", radius = 0.05 }"#;

#[track_caller]
pub fn assert_fit(fit: &Value, verdict: &str, cause: &str) {
    assert!(
        fit["verdict"] == verdict && fit["cause"].as_str().unwrap_or("").contains(cause),
        "{fit}"
    );
}

pub fn over_predicted(fit: &Value) -> f64 {
    number(&fit["constant"]) / number(&fit["predicted_constant"])
}

#[test]
fn a_transient_is_unsettled_whatever_its_slope_and_criterion() {
    let desk = desk();
    let method =
        r#"{ kind = "q-learning", iterations = [256, 1024], step = ["auto", { scale = 11 }] }"#;
    let fits = desk.fits(&sweep(64, r#""queue.csv""#, LIGHT, method));
    assert!(fits.iter().any(|fit| (number(&fit["slope"]) + 2.0).abs() < 0.1), "one looks right");
    for fit in fits.iter().chain(desk.json("fit out --quantile 0.5").as_array().unwrap()) {
        assert_fit(fit, "unsettled", "a transient");
    }
}

#[test]
fn the_window_leaves_a_long_transient_behind() {
    let method =
        r#"{ kind = "q-learning", iterations = [1048576, 4194304], step = { scale = 16 } }"#;
    let fits = desk().fits(&sweep(64, r#""queue.csv""#, LIGHT, method));
    assert_ne!(fits[0]["verdict"], "faster");
    assert_fit(&fits[1], "consistent", "");
    assert_eq!(number(&fits[1]["window_last"]) / number(&fits[1]["window_first"]), 64.0);
    assert!((number(&fits[1]["predicted_constant"]) / 5050.0 - 1.0).abs() < 0.03, "{}", fits[1]);
}

#[test]
fn a_step_that_sits_on_a_hump_is_named_and_left_out_of_the_scaling() {
    let desk = desk();
    let method =
        r#"{ kind = "q-learning", iterations = 262144, step = ["auto", { scale = [1, 4, 8] }] }"#;
    let fits = desk.fits(&sweep(64, r#""inventory.csv""#, LIGHT, method));
    assert_fit(&fits[0], "consistent", "");
    assert!(number(&fits[0]["constant"]) < 1.5 * number(&fits[2]["constant"]));
    assert_fit(&fits[1], "unsettled", "step scale 1,");
    assert!((number(&fits[1]["slope"]) + 2.0).abs() < 0.1, "it looks right");
    assert!(fits[1]["remedy"].as_str().unwrap().contains(r#"step = "auto""#));
    assert_eq!(records(&desk.path("out/scaling.parquet"))[0]["cells"], "2");
}

#[test]
fn a_transient_that_cancels_a_floor_is_unsettled() {
    let method = r#"{ kind = "q-learning", iterations = 8192, max_level = 6, step = { scale = 3, offset = 30 } }"#;
    let fits = Desk::new().fits(&sweep(
        256,
        r#""control-loop""#,
        r#"{ kind = "tv", radius = 0.1 }"#,
        method,
    ));
    assert_fit(&fits[0], "unsettled", "max_level = 6");
    assert_eq!(fits[0]["within_theorem"], false);
}

#[test]
fn a_learner_with_the_wrong_limit_is_never_consistent_and_more_replicas_are_not_the_cure() {
    let desk = Desk::new();
    let method = r#"{ kind = "variance-reduced", iterations = 4096, robust = false }"#;
    for (replicas, radius) in [(256, 1e-5), (256, 0.008), (8, 0.1)] {
        let set = format!(r#"{{ kind = "contamination", radius = {radius} }}"#);
        let fit = &desk.fits(&sweep(replicas, r#""control-loop""#, &set, method))[0];
        assert_fit(
            fit,
            if fit["verdict"] == "floor" { "floor" } else { "unsettled" },
            "nominal problem",
        );
        assert!(fit["remedy"].as_str().unwrap().starts_with("set robust = true"));
    }
}

#[test]
fn a_rare_event_gives_the_right_prediction_or_none() {
    let desk = Desk::new();
    desk.write("rare.csv", rare_loss(1e-5));
    let sets = r#"{ kind = ["tv", "contamination"], radius = 0.01 }"#;
    let method = r#"{ kind = "q-learning", iterations = [1024, 1048576] }"#;
    let fits = desk.fits(&sweep(128, r#""rare.csv""#, sets, method));
    fits.iter().for_each(|fit| assert_fit(fit, "unsettled", "a rare event: state 0, action 0"));
    assert!(fits[1]["predicted_constant"].is_null());
    // Two rows, one of which has variance p (0.99 × 1001)², at a step scale of 1.
    assert!((number(&fits[3]["predicted_constant"]) / 19.64 - 1.0).abs() < 0.03, "{}", fits[3]);
}

/// The error is 10⁹ times the error in a frequency of 10⁻¹⁰. The root mean square of 256 replicas
/// has a standard error of 4.5%, so a false alarm is under once in 10,000.
#[test]
fn a_probability_of_1e_minus_10_is_sampled() {
    let rows = "0,0,0,0.4999999999,1\n0,0,1,0.5,1\n0,0,2,1e-10,1\n0,1,0,0.5,0.95\n0,1,1,0.5,0.95\n\
                1,0,0,0.5,0\n1,0,1,0.5,0\n2,0,0,1,-1e9\n";
    let desk = Desk::new();
    desk.write("rarer.csv", format!("{HEADER}{rows}"));
    let method = r#"{ kind = "plug-in", iterations = 1099511627776 }"#;
    let fit = &desk.fits(&sweep(
        256,
        r#""rarer.csv""#,
        r#"{ kind = "contamination", radius = 0 }"#,
        method,
    ))[0];
    let expected = 1e9 * (1e-10 / 2f64.powi(40)).sqrt();
    assert!((number(&fit["final_error"]) / expected - 1.0).abs() < 0.18, "{fit}");
}

#[test]
fn rows_that_are_compared_share_their_epsilon_and_show_their_level() {
    let desk = Desk::new();
    let sets = r#"{ kind = ["contamination", "tv"], radius = 0.1 }"#;
    let methods = r#"{ kind = ["q-learning", "plug-in"], iterations = [1024, 16384] }"#;
    desk.write("s.toml", sweep(128, r#""ride-hailing", "control-loop""#, sets, methods));
    let printed = desk.run("run s.toml --out out").out;
    assert!(printed.contains("depend on MLMC's level, which follows iterations"), "{printed}");
    let table = desk.read("out/verdicts.tex");
    let rows: Vec<Vec<_>> = table
        .lines()
        .filter(|line| line.contains(" & "))
        .map(|line| line.split(" & ").collect())
        .collect();
    let column = |heading: &str| {
        let at = rows[0].iter().position(|own| *own == heading).unwrap();
        rows[1..].iter().map(|row| row[at]).collect::<Vec<_>>()
    };
    let epsilons = column(r"$\varepsilon$");
    assert!(
        epsilons.len() == 16 && epsilons.iter().all(|own| !own.is_empty() && *own == epsilons[0])
    );
    assert_eq!(column("level")[..6], ["", "", "", "", "10", "14"]);
}

#[test]
fn a_step_level_or_batch_that_breaks_the_theorem_is_outside_it() {
    let methods = r#"{ kind = ["q-learning", "critic"], iterations = 256 , metrics = "q_error" },
        { kind = "q-learning", iterations = 256, step = [{ scale = 0.4 }, { scale = 4, offset = 1 }] },
        { kind = "q-learning", iterations = 256, max_level = 7 },
        { kind = "critic", iterations = 256, batch = 16, metrics = "q_error" }"#;
    let fits = Desk::new().fits(&sweep(
        1,
        r#""ride-hailing""#,
        r#"{ kind = "tv", radius = 0.02 }"#,
        methods,
    ));
    let within: Vec<_> = fits.iter().map(|fit| fit["within_theorem"].as_bool().unwrap()).collect();
    assert_eq!(within, [true, true, false, false, false, false]);
}
