//! The learners' errors against the oracle's, and against the central limit theorem.

use serde_json::Value;

use crate::support::{THREE_SETS, cases, fit_sweep, number, sweep};

/// The oracle's figures are good to about 3% and ours to about 1%, so 6% is a fixed comparison
/// with room to spare; a fresh seed would fail it less than once in a thousand.
fn matches_the_oracle(algorithm: &str) {
    let own: Vec<_> =
        cases("learners").iter().filter(|case| case["algorithm"] == algorithm).collect();
    assert_eq!(own.len(), 6);
    for case in own {
        let Value::Object(expected) = &case["rms"] else { panic!("no figures") };
        let set = format!("{{ kind = {}, radius = {} }}", case["set"], case["radius"]);
        let method = format!(
            "{{ kind = {algorithm:?}, iterations = 2048, step = {{ scale = 2, offset = 4 }}, max_level = 10 }}"
        );
        let fits = fit_sweep(&sweep(3072, &case["model"].to_string(), &set, &method)).fits;
        assert_eq!(fits.len(), expected.len());
        for fit in fits {
            let ratio =
                fit.analysis.points.last().unwrap().error.value / number(&expected[&fit.metric]);
            assert!((ratio - 1.0).abs() < 0.06, "{} {}: {ratio}", fit.cell, fit.metric);
        }
    }
}

#[test]
fn q_learning_matches_the_oracle_within_6_percent() {
    matches_the_oracle("q-learning");
}

#[test]
fn the_critic_matches_the_oracle_within_6_percent() {
    matches_the_oracle("critic");
}

/// The measured constants have standard errors near 1.5%: a false alarm under once in 10,000.
#[test]
fn measured_and_predicted_constants_agree_within_10_percent() {
    let models = r#""ride-hailing", "garnet:states=4,actions=3,seed=5""#;
    let fits = fit_sweep(&sweep(
        1024,
        models,
        THREE_SETS,
        r#"{ kind = "q-learning", iterations = 8192 }"#,
    ));
    assert_eq!(fits.fits.len(), 6);
    for fit in fits.fits {
        let ratio = fit.analysis.constant.value / fit.predicted_constant().unwrap();
        assert!((ratio - 1.0).abs() < 0.1, "{}: {ratio}", fit.cell);
    }
}

#[test]
fn the_prediction_matches_the_reference_and_is_null_where_theory_is_silent() {
    let predicted = |model: &str, set: &str, extra: &str| {
        let method = format!(r#"{{ kind = "q-learning", iterations = 4, {extra} }}"#);
        fit_sweep(&sweep(1, &format!("{model:?}"), &format!("{{ {set} }}"), &method)).fits[0]
            .predicted_constant()
    };
    let light = r#"kind = "contamination", radius = 0.1"#;
    let tv = r#"kind = "tv", radius = 0.1"#;
    // Reference values of RMS error × √T at step scale 2, from an independent Lyapunov solver.
    for (model, rows, expected) in [("ride-hailing", 10.0, 1.283), ("control-loop", 6.0, 0.454)] {
        let found = (predicted(model, light, "step.scale = 2").unwrap() / rows).sqrt();
        assert!((found / expected - 1.0).abs() < 0.006, "{model}: {found}");
    }
    assert_eq!(predicted("ride-hailing", light, "step.scale = 0.4"), None, "unstable");
    assert_eq!(predicted("ride-hailing", tv, r#"max_level = "growing""#), None);
    assert_eq!(predicted("gap-ladder:states=60", light, "step.scale = 2"), None, "tied actions");
    assert_eq!(
        predicted("garnet:states=101,actions=2", light, "step.scale = 2"),
        None,
        "a large model, run briefly"
    );
}
