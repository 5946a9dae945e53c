//! Predicted constants, floors and tuned steps, against closed forms and against measurement.

use crate::support::{Desk, THREE_SETS, assert_close, number, sweep};
use crate::textbook::{HEADER, desk};
use crate::verdicts::over_predicted;

/// The prediction for a model of over 128 rows comes from sampled paths, and for a smaller one from
/// a Lyapunov equation. Actions that the policy never takes change neither V's law nor its constant
/// per row, so the two must agree. The paths have a standard error near 1%.
#[test]
fn sampled_paths_agree_with_the_lyapunov_equation() {
    let desk = desk();
    let padding: String = (3..50).map(|action| format!("0,{action},0,1,-1\n")).collect();
    desk.write("padded.csv", crate::textbook::queue() + &padding);
    let policy: String = (0..30).map(|state| format!("{state},1\n")).collect();
    desk.write("p.csv", format!("idstate,idaction\n{policy}"));
    let method = r#"{ kind = "critic", iterations = 1048576, policy = "p.csv", step = { scale = 20 }, metrics = ["v_error", "gain_error"] }"#;
    let set = r#"{ kind = "contamination", radius = 0.05 }"#;
    let fits = desk.fits(&sweep(1, r#""queue.csv", "padded.csv""#, set, method));
    let per_row = |at: usize, rows: f64| number(&fits[at]["predicted_constant"]) / rows;
    assert_close(
        &[per_row(2, 137.0) / per_row(0, 90.0), per_row(3, 137.0) / per_row(1, 90.0)],
        &[1.0; 2],
        0.06,
    );
}

#[test]
fn the_prediction_for_two_states_is_the_closed_form() {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER}0,0,0,0.9,1\n0,0,1,0.1,1\n1,0,0,0.1,0\n1,0,1,0.9,0\n"));
    let method = r#"{ kind = "q-learning", iterations = 4, step = [{ scale = [4, 20] }, "auto"] }"#;
    let fits =
        desk.fits(&sweep(1, r#""m.csv""#, r#"{ kind = "contamination", radius = 0 }"#, method));
    // V spans 5 and the gap is 0.2, so each of two rows has variance 25 × 0.09.
    for fit in &fits {
        let scale = number(&fit["step_scale"]);
        let expected = 2.0 * scale * scale * 4.5 / (0.4 * scale - 1.0);
        assert_close(&[number(&fit["predicted_constant"]) / expected], &[1.0], 0.015);
    }
    assert!((5.0..=8.0).contains(&number(&fits[2]["step_scale"])), "the best is 1 / gap");
}

/// The measured constants have standard errors up to 3%: a false alarm under once in 1,000.
#[test]
fn the_critics_constants_are_as_predicted() {
    let method = r#"{ kind = "critic", iterations = 4096 }"#;
    let fits = Desk::new().fits(&sweep(512, r#""ride-hailing""#, THREE_SETS, method));
    assert_close(&fits.iter().map(over_predicted).collect::<Vec<_>>(), &[1.0; 9], 0.12);
}

#[test]
fn the_tuned_step_is_within_one_and_a_half_times_the_best() {
    let desk = desk();
    let models = r#""inventory.csv", "queue.csv", "ride-hailing", "sticky-ring:states=6,stay=0.9""#;
    let sets = r#"{ kind = "contamination", radius = 0.05 }"#;
    for (kind, metrics) in [("q-learning", 1), ("critic", 3)] {
        let step = r#"["auto", { scale = [1, 1.5, 2.2, 3.3, 5.1, 7.5, 11, 17, 26, 38] }]"#;
        let method = format!(r#"{{ kind = "{kind}", iterations = 2, step = {step} }}"#);
        let fits = desk.fits(&sweep(1, models, sets, &method));
        assert_eq!(fits.len(), 4 * 11 * metrics);
        for (of_model, metric) in
            fits.chunks(11 * metrics).flat_map(|own| (0..metrics).map(move |at| (own, at)))
        {
            let constants = of_model[metric..]
                .iter()
                .step_by(metrics)
                .filter_map(|fit| fit["predicted_constant"].as_f64());
            let tuned = &of_model[metric];
            assert!(
                number(&tuned["predicted_constant"])
                    < 1.5 * constants.fold(f64::INFINITY, f64::min),
                "{tuned}"
            );
        }
    }
}

/// The floors are first-order in the bias, and the noise is a tenth of them at most.
#[test]
fn each_floor_is_said_beforehand_and_then_met() {
    let methods = r#"{ kind = "q-learning", iterations = 65536, max_level = 3 },
        { kind = "q-learning", iterations = 16384, minibatch = 16 },
        { kind = "q-learning", iterations = 65536, robust = false }"#;
    let sets = r#"{ kind = "tv", radius = 0.1 }, { kind = "wasserstein", radius = 0.4 }"#;
    let fits = Desk::new().fits(&sweep(16, r#""control-loop""#, sets, methods));
    let ratios: Vec<_> =
        fits.iter().map(|fit| number(&fit["final_error"]) / number(&fit["floor"])).collect();
    assert_close(&ratios, &[1.0; 6], 0.2);
}
