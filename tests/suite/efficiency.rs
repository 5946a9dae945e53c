//! The least constant that any learner could have, and the predictions that follow from it.

use crate::support::{Desk, assert_close, number, sweep, wider_cases};
use crate::textbook::HEADER;
use crate::verdicts::over_predicted;

/// A measured constant has a standard error of up to 2.2%: a false alarm under once in 10,000.
#[test]
fn the_best_constant_is_the_oracles_and_the_plug_in_attains_it() {
    for case in wider_cases("best") {
        let set = format!("{{ kind = {}, radius = {} }}", case["set"], case["radius"]);
        let (discount, metrics) = match case["discount"] == 1.0 {
            true => (String::new(), "['q_error', 'gain_error']"),
            false => (format!("discount = {}\n", case["discount"]), "'q_error'"),
        };
        let method = format!("{{ kind = 'plug-in', iterations = 4194304, metrics = {metrics} }}");
        for fit in Desk::new().fits(&(discount + &sweep(2048, "'ride-hailing'", &set, &method))) {
            let best = number(&case[fit["metric"].as_str().unwrap()]);
            assert_close(&[number(&fit["best_constant"]) / best], &[1.0], 0.03);
            assert_close(
                &[number(&fit["constant"]) / best, number(&fit["multiple_of_best"])],
                &[1.0; 2],
                0.1,
            );
            assert!(
                fit["predicted_constant"] == fit["best_constant"] && fit["verdict"] == "consistent",
                "{fit}"
            );
        }
    }
}

/// With one action, the plug-in's errors are those of the best evaluation. Its 320 states take the
/// sparse elimination. The constants have standard errors up to 4%: a false alarm once in 1,000.
#[test]
fn the_best_constant_holds_on_a_larger_model() {
    let set = r#"{ kind = "tv", radius = 0.05 }"#;
    let method = r#"{ kind = "plug-in", iterations = 16777216, metrics = ["q_error", "v_error"] }"#;
    let fits =
        Desk::new().fits(&sweep(64, "'garnet:states=320,actions=1,branching=3'", set, method));
    assert_close(&fits.iter().map(over_predicted).collect::<Vec<_>>(), &[1.0; 2], 0.15);
}

/// Each constant has a standard error of up to 2.5%: a false alarm under once in 100.
#[test]
fn averaging_and_each_gain_are_as_predicted() {
    let methods = r#"{ kind = "averaged-q-learning", iterations = 524288, metrics = ["q_error", "v_error", "gain_error"] },
        { kind = "q-learning", iterations = 16384, metrics = ["v_error", "gain_error"] }"#;
    let set = r#"{ kind = "contamination", radius = 0.1 }"#;
    let fits = Desk::new().fits(&sweep(1024, "'ride-hailing'", set, methods));
    assert_close(&fits.iter().map(over_predicted).collect::<Vec<_>>(), &[1.0; 5], 0.1);
    assert_close(
        &[number(&fits[0]["predicted_constant"]) / number(&fits[0]["best_constant"])],
        &[2.0],
        1e-9,
    );
}

#[test]
fn averaging_on_a_slow_chain_is_unsettled_for_that_reason() {
    let method = r#"{ kind = "averaged-q-learning", iterations = 65536 }"#;
    let set = r#"{ kind = "contamination", radius = 0 }"#;
    let fit = &Desk::new().fits(&sweep(256, "'two-state:switch=0.1'", set, method))[0];
    assert!(fit["verdict"] == "unsettled" && fit["multiple_of_best"].is_null(), "{fit}");
    assert!(fit["cause"].as_str().unwrap().contains("slow averaging"), "{fit}");
}

#[test]
fn there_is_no_best_constant_on_a_kink_or_a_real_tie() {
    let desk = Desk::new();
    let rows = "0,0,0,0.5,1\n0,0,1,0.5,1\n1,0,0,1,0\n";
    desk.write("harmless.csv", format!("{HEADER}{rows}1,1,0,1,0\n"));
    desk.write("tie.csv", format!("{HEADER}{rows}0,1,0,0.5,1\n0,1,1,0.5,1\n"));
    let method = r#"{ kind = "plug-in", iterations = 4 }"#;
    let fits = desk.fits(&sweep(
        1,
        "'harmless.csv', 'tie.csv'",
        r#"{ kind = "tv", radius = [0.1, 0.5] }"#,
        method,
    ));
    assert_eq!(
        fits.iter().map(|fit| fit["best_constant"].is_null()).collect::<Vec<_>>(),
        [false, true, true, true]
    );
}
