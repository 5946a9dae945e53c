//! `mlmc` against the oracle's moments and the known biases.

use serde_json::Value;

use crate::support::{Desk, assert_close, cases, files, number, numbers, records};

/// A model whose V* is the case's v under any set: every row is the case's p, so V* is the rewards.
fn model_of(case: &Value) -> String {
    let mut table = String::from("idstatefrom,idaction,idstateto,probability,reward\n");
    for (state, reward) in numbers(&case["v"]).iter().enumerate() {
        for (next, probability) in numbers(&case["p"]).iter().enumerate() {
            table += &format!("{state},0,{next},{probability},{reward}\n");
        }
    }
    table
}

/// Twelve comparisons at five standard errors or more: a false alarm under once in 100,000.
#[test]
fn the_profile_has_the_oracles_moments() {
    for case in cases("mlmc_moments") {
        let desk = Desk::new();
        let set = case["set"].as_str().unwrap();
        desk.write("m.csv", model_of(case));
        let profile = desk.json(&format!(
            "mlmc m.csv --set {set} --radius {} --max-level {} --estimates 400000",
            case["radius"], case["max_level"]
        ));
        let row = &profile["rows"][0];
        let expected = |key: &str| number(&case[key]);
        assert_close(&[number(&row["exact"])], &[expected("exact")], 1e-12);
        assert_close(
            &[number(&row["mean"])],
            &[expected("mean")],
            5.0 * number(&row["mean_error"]),
        );
        assert_close(&[number(&row["variance"]) / expected("variance")], &[1.0], 0.03);
        assert_eq!(
            [number(&row["mean_samples"]), number(&profile["expected_samples"])],
            [expected("max_level") + 2.0; 2]
        );

        let last = profile["truncations"].as_array().unwrap().last().unwrap();
        let reach = if set == "tv" {
            1e-11
        } else {
            1.3 * (number(&last["bias_high"]) - number(&last["bias_low"]))
        };
        assert_close(&[number(&last["bias"])], &[expected("mean") - expected("exact")], reach);
    }
}

fn column(profile: &Value, table: &str, key: &str) -> Vec<f64> {
    profile[table].as_array().unwrap().iter().map(|entry| number(&entry[key])).collect()
}

#[test]
fn bias_halves_every_two_levels_on_a_kink_and_collapses_off_it() {
    let desk = Desk::new();
    let profile = |radius: f64| {
        desk.json(&format!("mlmc control-loop --set tv --radius {radius} --max-level 30 --estimates 100000 --epsilon 1e-3"))
    };
    let on = profile(0.1);
    let off = profile(0.09);
    let [kinked, smooth] = [&on, &off].map(|profile| column(profile, "truncations", "bias"));
    for level in 6..=28 {
        assert_close(&[kinked[level] / kinked[level + 2]], &[2.0], 0.01);
    }
    // Reference figures, to one digit.
    let digit = |bias: f64| format!("{bias:.0e}");
    assert_eq!([6, 10, 14].map(|level| digit(kinked[level])), ["7e-3", "2e-3", "4e-4"]);
    assert_eq!([6, 10, 14].map(|level| digit(smooth[level])), ["4e-3", "1e-4", "7e-14"]);
    assert_close(
        &[number(&on["rates"]["mean"]), number(&on["rates"]["variance"])],
        &[0.5, 1.0],
        0.04,
    );
    assert_eq!(
        [&on["choices"][0]["max_level"], &on["truncations"][30]["on_kink"]],
        [&Value::from(12), &Value::from(true)]
    );
    assert_eq!(off["rows"].as_array().unwrap().iter().filter(|row| row["kink"] == true).count(), 0);

    for profile in [&on, &off] {
        // Each check allows three times the sum of three standard errors: over five of their root.
        assert!(column(profile, "levels", "telescoping").iter().all(|&check| check < 1.0));
        assert_close(&[column(profile, "levels", "probability").iter().sum()], &[1.0], 1e-15);
        let bounds = column(profile, "truncations", "bias_bound");
        assert!(
            column(profile, "truncations", "bias")
                .iter()
                .zip(bounds)
                .all(|(bias, bound)| *bias < bound)
        );
    }
}

#[test]
fn the_cost_has_the_geometric_laws_quantiles_and_minibatches_have_a_floor() {
    let profile = Desk::new()
        .json("mlmc control-loop --set tv --radius 0.1 --max-level 14 --estimates 200000");
    // P(samples > 2^k) = 2^−k, which passes 1% at k = 7. The margin is over twenty deviations.
    let cost = &profile["cost"]["samples_per_estimate"];
    assert_eq!([&cost["p99"], &cost["max"]], [128, 32768]);
    assert!([2, 4].contains(&cost["median"].as_u64().unwrap()));
    let [mlmc, minibatch] = ["mlmc", "minibatch"].map(|key| column(&profile, "budgets", key));
    assert!(mlmc[0] > 5.0 * minibatch[0] && 5.0 * mlmc[mlmc.len() - 1] < minibatch[mlmc.len() - 1]);
}

#[test]
fn contamination_has_nothing_to_profile() {
    let desk = Desk::new();
    assert!(
        desk.run("mlmc control-loop --set contamination --radius 0.1").out.contains("unbiased")
    );
    assert_eq!(
        desk.json("mlmc control-loop --set contamination --radius 0.1")["expected_samples"],
        1.0
    );
    assert_eq!(files(&desk.path("")).len(), 0);
}

#[test]
fn a_profile_is_stored_rebuilt_and_never_overwritten() {
    let desk = Desk::new();
    let command = "mlmc garnet:states=25,actions=1 --set wasserstein --radius 0.4 --estimates 500 --out p --max-level";
    desk.run(&format!("{command} 5"));
    assert_eq!(
        ["levels", "rows", "cost"]
            .map(|table| records(&desk.path(&format!("p/{table}.parquet"))).len()),
        [6, 25, 3]
    );
    let page = desk.read("p/report.html");
    assert_eq!((page.matches("<svg").count(), files(&desk.path("p/figures")).len()), (7, 7));
    std::fs::remove_file(desk.path("p/report.html")).unwrap();
    desk.run("report p");
    assert_eq!(desk.read("p/report.html"), page);

    desk.run(&format!("{command} 0"));
    let [shelf] = &files(&desk.path("p/archive"))[..] else { panic!("one earlier profile") };
    assert_eq!(records(&shelf.join("levels.parquet")).len(), 6);
    desk.run("init");
    desk.refuses("run sweep.toml --out p", &["holds an MLMC profile"]);
    desk.refuses(&format!("{command} 31"), &["max_level = 31"]);
}
