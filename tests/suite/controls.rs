//! Cases whose right verdict is known, above all those where it is not `consistent`.
//!
//! Each slope lies more than four standard errors from the edge of its verdict. Noise makes
//! about one settled curve in a hundred `unsettled`.

use slopewise::fit::Fit;
use slopewise::stats::Verdict::{self, Consistent, Floor, Inconclusive, Slower, Solved, Unsettled};

use crate::support::{THREE_SETS, fit_sweep, sweep};

const LIGHT: &str = r#"{ kind = "contamination", radius = 0.1 }"#;

#[track_caller]
pub fn assert_verdict(fit: &Fit, allowed: &[Verdict], cause: &str) {
    let diagnosis = fit.diagnosis.as_ref().map_or("", |diagnosis| &diagnosis.cause);
    let Fit { cell, analysis, .. } = fit;
    assert!(
        allowed.contains(&analysis.verdict),
        "{cell}: {:?}, {:?}",
        analysis.verdict,
        analysis.slope
    );
    assert!(diagnosis.contains(cause) && diagnosis.is_empty() == cause.is_empty(), "{diagnosis}");
}

#[test]
fn q_learning_is_consistent_on_the_papers_models() {
    let models = r#""control-loop", "ride-hailing""#;
    let fits =
        fit_sweep(&sweep(512, models, THREE_SETS, r#"{ kind = "q-learning", iterations = 8192 }"#))
            .fits;
    assert_eq!(fits.len(), 6);
    assert!(fits.iter().all(|fit| (fit.analysis.slope.value + 2.0).abs() < 0.12));
    // Noise bends about one settled curve in a hundred, so two of six come once in 700 seeds.
    assert!(fits.iter().filter(|fit| fit.analysis.verdict == Consistent).count() >= 5);
}

#[test]
fn a_small_step_loses_the_rate_on_a_sticky_ring_and_auto_keeps_it() {
    let method = r#"{ kind = "q-learning", iterations = 65536, step = [{ scale = 1 }, "auto"] }"#;
    let set = r#"{ kind = "contamination", radius = 0.02 }"#;
    let fits = fit_sweep(&sweep(1024, r#""sticky-ring:states=6,stay=0.9""#, set, method)).fits;
    assert_verdict(&fits[0], &[Slower, Unsettled], "too small for the spectral gap");
    assert_verdict(&fits[1], &[Consistent], "");
}

#[test]
fn a_low_level_stalls_at_a_kink() {
    let method = r#"{ kind = "q-learning", iterations = 16384, max_level = [1, 2] }"#;
    let fits =
        fit_sweep(&sweep(128, r#""control-loop""#, r#"{ kind = "tv", radius = 0.1 }"#, method))
            .fits;
    fits.iter().for_each(|fit| assert_verdict(fit, &[Floor, Slower], "truncation bias"));
    let stall = fits[1].analysis.points.last().unwrap().error.value;
    assert!((stall - 0.028).abs() < 0.002, "{stall}");
}

#[test]
fn a_growing_level_shows_in_the_raw_slope_only() {
    let method = r#"{ kind = "q-learning", iterations = 4096, max_level = "growing" }"#;
    let fit =
        &fit_sweep(&sweep(512, r#""ride-hailing""#, r#"{ kind = "tv", radius = 0.09 }"#, method))
            .fits[0];
    assert_verdict(fit, &[Consistent], "");
    // Over the window the mean cost rises from 8 to 14 while the budget rises 64-fold.
    let expected = 1.0 + (14.0f64 / 8.0).ln() / 64f64.ln();
    assert!((fit.analysis.raw_slope.value / fit.analysis.slope.value - expected).abs() < 0.03);
}

#[test]
fn actor_critic_solves_the_control_loop() {
    let fits = fit_sweep(&sweep(
        64,
        r#""control-loop""#,
        THREE_SETS,
        r#"{ kind = "actor-critic", iterations = 128 }"#,
    ));
    assert_eq!(fits.fits.len(), 3);
    fits.fits.iter().for_each(|fit| assert_verdict(fit, &[Solved], "no slope to fit"));
}

#[test]
fn actor_critic_is_consistent_on_the_gap_ladder() {
    let fit = &fit_sweep(&sweep(
        1024,
        r#""gap-ladder:states=16""#,
        LIGHT,
        r#"{ kind = "actor-critic", iterations = 4096 }"#,
    ))
    .fits[0];
    assert_verdict(fit, &[Consistent], "");
    assert!(
        fit.analysis.raw_slope.value < fit.analysis.slope.value - 0.1,
        "the actor steps are a logarithm"
    );
}

#[test]
fn a_fixed_batch_is_named_as_the_floor() {
    let method = r#"{ kind = "critic", iterations = 4096, batch = 4, metrics = "q_error" }"#;
    assert_verdict(
        &fit_sweep(&sweep(1024, r#""ride-hailing""#, LIGHT, method)).fits[0],
        &[Floor],
        "batch stays at 4",
    );
}

#[test]
fn diverged_replicas_are_counted_and_not_dropped() {
    let method = r#"{ kind = "q-learning", iterations = 512, step = { scale = 1e4, offset = 1 }, metrics = ["q_error", "policy_gap"] }"#;
    let fits = fit_sweep(&sweep(
        20,
        r#""ride-hailing", "garnet:states=25,actions=2""#,
        THREE_SETS,
        method,
    ))
    .fits;
    assert_eq!(fits.len(), 12);
    for fit in &fits {
        assert_verdict(
            fit,
            &[Inconclusive],
            "20 of 20 replicas diverged, because the first steps are above 1",
        );
        assert!(fit.analysis.complexity.last().is_some_and(|needed| !needed.reached));
    }
}

#[test]
fn a_first_sweep_that_happens_to_be_exact_is_not_divergence() {
    // On uniform rows Q* is the rewards plus a constant, which is what a first step of 1 gives.
    let fit = &fit_sweep(&sweep(
        512,
        r#""gap-ladder:states=4""#,
        LIGHT,
        r#"{ kind = "q-learning", iterations = 4096 }"#,
    ))
    .fits[0];
    assert!(fit.analysis.points[0].error.value < 1e-12);
    assert_verdict(fit, &[Consistent], "");
}

#[test]
fn an_error_that_is_only_rounding_is_solved() {
    // At radius 1 nature picks every next state, so nothing is left to chance.
    let method =
        r#"{ kind = ["averaged-q-learning", "variance-reduced", "plug-in"], iterations = 4096 }"#;
    let fits = fit_sweep(&sweep(
        8,
        r#""control-loop""#,
        r#"{ kind = "contamination", radius = 1 }"#,
        method,
    ));
    fits.fits.iter().for_each(|fit| assert_verdict(fit, &[Solved], "exact answer"));
}

#[test]
fn a_few_replicas_give_no_verdict() {
    for replicas in [1, 7, 10] {
        let fits = fit_sweep(&sweep(
            replicas,
            r#""control-loop""#,
            LIGHT,
            r#"{ kind = "q-learning", iterations = 4096 }"#,
        ));
        assert_verdict(&fits.fits[0], &[Inconclusive], "too few replicas");
    }
}

#[test]
fn the_constant_grows_with_the_square_of_what_contamination_leaves() {
    // With uniform rows, V* is the same at any radius and the noise is (1 − δ) V(s′).
    let set = r#"{ kind = "contamination", radius = [0.5, 0.75] }"#;
    let method = r#"{ kind = "critic", iterations = 1024, metrics = "q_error" }"#;
    let fits =
        fit_sweep(&sweep(1024, r#"{ family = "gap-ladder", states = [4, 8] }"#, set, method));
    let axes: Vec<_> = fits.scalings.iter().map(|scaling| scaling.axis.as_str()).collect();
    assert_eq!(axes, ["model.states", "model.states", "radius", "radius"]);
    let exponent = fits.scalings[2].law.exponent;
    let expected = 0.25f64.ln() / 1.5f64.ln();
    assert!(
        (exponent.value - expected).abs() < 1.2 * (exponent.high - exponent.low),
        "{exponent:?}"
    );
}
