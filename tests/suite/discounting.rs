//! The discounted objective.

use proptest::prelude::*;
use slopewise::exact::Problem;
use slopewise::model::{Model, Objective};
use slopewise::sets::Contamination;

use crate::support::{Desk, assert_close, number, numbers, options_of, seeded, sweep, wider_cases};
use crate::textbook::HEADER;
use crate::verdicts::over_predicted;

#[test]
fn every_oracle_solution_to_1e_9() {
    let desk = Desk::new();
    for case in wider_cases("solutions") {
        let solved =
            desk.json(&format!("solve {} {}", case["model"].as_str().unwrap(), options_of(case)));
        assert_close(&numbers(&solved["v"]), &numbers(&case["v"]), 1e-9);
        assert_close(&numbers(&solved["q"]), &numbers(&case["q"]), 1e-9);
        match case["discount"] == 1.0 {
            true => assert_close(&[number(&solved["gain"])], &[number(&case["gain"])], 1e-9),
            false => assert!(solved["gain"].is_null()),
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Under contamination δ, the gain is δ min V of the ordinary problem with γ = 1 − δ.
    #[test]
    fn contamination_is_a_discount(states in 1..90usize, branching in 1..4usize, seed in 0..1000, power in 0.01..6.0f64) {
        let name = format!("garnet:states={states},actions=2,branching={},seed={seed}", branching.min(states));
        let model = Model::load(&name).unwrap();
        let discount = 1.0 - 0.1f64.powf(power);
        let radius = 1.0 - discount;
        let average = Problem { model: &model, ball: &Contamination { radius } }.solve(None).unwrap();
        let model = model.with_objective(Objective::Discounted(discount));
        let v = Problem { model: &model, ball: &Contamination { radius: 0.0 } }.solve(None).unwrap().v;
        assert_close(&[radius * v.iter().copied().fold(f64::MAX, f64::min)], &[average.gain], 1e-10);
        assert_close(&v.iter().map(|own| own - v[0]).collect::<Vec<_>>(), &average.v, 1e-11 / radius);
    }
}

#[test]
fn a_penalised_first_state_costs_the_others_no_digits() {
    let desk = Desk::new();
    desk.write(
        "m.csv",
        format!("{HEADER}0,0,0,1,-1e15\n1,0,0,1,5\n1,1,2,1,1\n2,0,1,0.5,0\n2,0,2,0.5,0\n"),
    );
    let v = numbers(&desk.json("solve m.csv --set kl --radius 0 --discount 0.5")["v"]);
    assert_close(&[v[0] / 1e15, v[1], v[2]], &[-2.0, 1.2, 0.4], 1e-12);
}

/// Each constant has a standard error under 3%: a false alarm under once in 100.
#[test]
fn q_learning_and_the_critic_are_consistent_and_have_the_predicted_constants() {
    let sets = r#"{ kind = ["contamination", "chi2"], radius = 0.1 }"#;
    let methods =
        r#"{ kind = "q-learning", iterations = 65536, metrics = ["q_error", "v_error"] }"#;
    let desk = Desk::new();
    let mut fits =
        desk.fits(&format!("discount = 0.8\n{}", sweep(1024, r#""control-loop""#, sets, methods)));
    let set = r#"{ kind = "contamination", radius = 0.1 }"#;
    let critic = r#"{ kind = "critic", iterations = 32768 }"#;
    fits.extend(
        desk.fits(&format!("discount = 0.8\n{}", sweep(1024, r#""control-loop""#, set, critic))),
    );
    assert_eq!(fits.len(), 6);
    for fit in fits {
        assert_eq!(
            (fit["verdict"].as_str(), fit["discount"].as_f64()),
            (Some("consistent"), Some(0.8))
        );
        assert_close(&[over_predicted(&fit)], &[1.0], 0.1);
    }
}

#[test]
fn every_learner_nears_the_discounted_answer() {
    let methods = r#"{ kind = ["q-learning", "averaged-q-learning", "variance-reduced", "plug-in", "critic"], iterations = 16384, metrics = "v_error" },
        { kind = "actor-critic", iterations = 512 }"#;
    let text = sweep(8, r#""control-loop""#, r#"{ kind = "kl", radius = 0.1 }"#, methods);
    let fits = Desk::new().fits(&format!("discount = [0.7, 'none']\n{text}"));
    assert_eq!(fits.iter().filter(|fit| fit["discount"].is_null()).count(), 6);
    assert!(
        fits.len() == 12 && fits.iter().all(|fit| number(&fit["final_error"]) < 0.04),
        "{fits:?}"
    );
}

#[test]
fn a_policy_gap_is_the_greatest_loss_of_value() {
    let desk = Desk::new();
    let subject = "gap-ladder:states=9 --set tv --radius 0.2 --discount 0.9";
    let learned = desk.json(&format!("learn {subject} --iterations 3"));
    desk.write("p.json", learned.to_string());
    let own = numbers(&desk.json(&format!("solve {subject} --policy p.json"))["v"]);
    let best = numbers(&desk.json(&format!("solve {subject}"))["v"]);
    let gap = best.iter().zip(&own).map(|(best, own)| best - own).fold(0.0, f64::max);
    assert!(gap > 0.0 && learned["gain"].is_null());
    assert_close(&[number(&learned["policy_gap"])], &[gap], 1e-10);
    assert_close(&numbers(&learned["v"]), &own, 1e-10);
}

#[test]
fn a_discounted_critic_spends_nothing_on_a_gain() {
    let arguments = "--discount 0.9 --algorithm critic --iterations 100 --with batch=7";
    let learned = Desk::new()
        .json(&format!("learn ride-hailing --set contamination --radius 0.1 {arguments}"));
    assert!(learned["samples"] == (100 + 7) * 10 && learned["estimated_gain"].is_null());
}

#[test]
fn what_has_no_meaning_is_refused() {
    let desk = Desk::new();
    for discount in ["1", "0", "-0.5", "1.5", "nan"] {
        desk.refuses(
            &format!("solve control-loop --set tv --radius 0.1 --discount {discount}"),
            &["discount", "below 1"],
        );
    }
    let method = r#"{ kind = "critic", metrics = ["q_error", "gain_error"] }"#;
    let text = sweep(8, r#""control-loop""#, r#"{ kind = "tv", radius = 0.1 }"#, method);
    desk.write("s.toml", format!("discount = 0.9\n{text}"));
    desk.refuses("run s.toml", &["gain_error", "no gain", "line 6"]);
}
