//! Other programs' curves, laid out as people keep them.

use serde_json::Value;

use crate::support::{Desk, assert_close, number};

const SEEDS: std::ops::Range<u32> = 0..8;

fn steps() -> impl Iterator<Item = f64> + Clone {
    (4..17).map(|power| 2f64.powi(power))
}

/// Exactly c / √n, so the slope is −2 and the constant is the mean of c².
fn error(seed: u32, step: f64) -> f64 {
    (0.85 + 0.02 * f64::from(seed)) / step.sqrt()
}

/// A line for each seed and step.
fn long(header: &str, line: impl Fn(u32, f64) -> String) -> String {
    let lines = SEEDS.flat_map(|seed| steps().map(move |step| (seed, step)));
    lines.fold(format!("{header}\n"), |text, (seed, step)| text + &line(seed, step) + "\n")
}

fn plain(seed: u32, step: f64) -> String {
    format!("{seed},{step},{}", error(seed, step))
}

/// A line for each step, with the columns that `heading` and `fields` give each seed.
fn wide(heading: impl Fn(u32) -> String, fields: impl Fn(f64) -> String) -> String {
    let line = |step| {
        format!(
            "{step},{}\n",
            Vec::from_iter(SEEDS.map(|seed| fields(error(seed, step)))).join(",")
        )
    };
    format!(
        "Step,{}\n{}",
        Vec::from_iter(SEEDS.map(heading)).join(","),
        String::from_iter(steps().map(line))
    )
}

#[track_caller]
fn assert_exact(fits: &Value) {
    let constant = SEEDS.map(|seed| error(seed, 1.0).powi(2)).sum::<f64>() / 8.0;
    let [fit] = &fits.as_array().unwrap()[..] else { panic!("{fits}") };
    assert_close(&[number(&fit["slope"]), number(&fit["constant"])], &[-2.0, constant], 1e-9);
    assert!(fit["verdict"] == "consistent" && fit["replicas"] == 8, "{fit}");
}

#[test]
fn columns_go_by_their_usual_names_or_by_those_given() {
    let desk = Desk::new();
    let fits = desk.write("a.csv", long("seed,step,value", plain)).json("fit a.csv");
    assert_exact(&fits);
    assert!(fits[0]["notes"].as_str().unwrap().contains("`step` as samples"));
    desk.write("b.csv", format!("My sweep\n{}", long("job,frames,eval/gap", plain)));
    desk.refuses("fit b.csv --replica job", &["`job`, `frames`, `eval/gap`", "--samples"]);
    assert_exact(&desk.json("fit b.csv --replica job --samples frames --error eval/gap"));
    // The documented names win, and two usual ones are not chosen between.
    let with_more = |seed, step| plain(seed, step) + ",7,1";
    assert_exact(
        &desk.write("c.csv", long("replica,samples,error,seed,step", with_more)).json("fit c.csv"),
    );
    desk.write("d.csv", long("seed,step,value,run,x", with_more));
    desk.refuses("fit d.csv", &["`seed`, `run`", "--replica"]);
}

#[test]
fn a_column_per_seed() {
    let desk = Desk::new();
    for prefix in ["seed_", ""] {
        desk.write("a.csv", wide(|seed| format!("{prefix}{seed}"), |error| error.to_string()));
        assert_exact(&desk.json("fit a.csv"));
    }
    desk.write(
        "b.csv",
        wide(|seed| format!("r{seed}/gap,r{seed}/loss"), |error| format!("{error},1")),
    );
    desk.refuses("fit b.csv", &["`r0/gap`", "--error"]);
    assert_exact(&desk.json("fit a.csv --error *"));
    // One column ends early, and one never has a value.
    desk.write("c.csv", "step,s0,s1,s2\n1,0.5,0.6,\n2,0.4,nan,\n");
    assert_eq!(desk.json("fit c.csv")[0]["diverged"], 2);
    assert_exact(&desk.json("fit b.csv --error */gap"));
}

#[test]
fn a_file_per_seed() {
    let desk = Desk::new();
    for seed in SEEDS {
        let lines =
            String::from_iter(steps().map(|step| format!("0.5,{step},{}\n", error(seed, step))));
        desk.write(&format!("{seed}/log.csv"), format!("Wall time,Step,Value\n{lines}"));
    }
    let names = Vec::from_iter(SEEDS.map(|seed| format!("{seed}/log.csv"))).join(" ");
    assert_exact(&desk.json(&format!("fit {names}")));
    desk.refuses("fit 0/log.csv", &["`replica`", "a file per seed"]);
    desk.refuses("fit 0 1", &["by itself"]);
    desk.write("3/log.csv", "Step,Value\n16,0.2\n");
    desk.refuses(&format!("fit {names}"), &["3/log.csv, line 2", "has 1 checkpoint"]);
}

#[test]
fn replicas_must_share_their_checkpoints() {
    let desk = Desk::new();
    // Odd seeds log at even spacing, so a checkpoint's mean would mix unlike steps.
    let spaced =
        |seed, step: f64| plain(seed, if seed % 2 == 0 { step } else { 1000.0 * step.log2() });
    desk.write("a.csv", long("replica,samples,error", spaced));
    desk.refuses("fit a.csv", &["a.csv, line", "samples = 1024", "the same steps"]);
    // Costs that vary by chance are one checkpoint.
    let jittered = |seed, step| plain(seed, step * (1.0 + 0.01 * f64::from(seed)));
    let fits = desk.write("b.csv", long("replica,samples,error", jittered)).json("fit b.csv");
    assert_close(&[number(&fits[0]["slope"])], &[-2.0], 1e-9);
}

#[test]
fn a_resumed_run_repeats_a_step() {
    let desk = Desk::new();
    let clean = long("replica,samples,error", plain);
    assert_exact(&desk.write("a.csv", format!("{clean}{}\n", plain(3, 64.0))).json("fit a.csv"));
    desk.write("b.csv", format!("{clean}3,64,0.5\n"));
    desk.refuses("fit b.csv", &["line 106", "replica 3", "samples = 64"]);
}

#[test]
fn steps_at_which_nobody_logged_an_error_are_no_divergence() {
    let gappy =
        |seed, step| format!("{seed},{},\n{seed},{step},\n{}", step - 1.0, plain(seed, step));
    assert_exact(&Desk::new().write("a.csv", long("seed,step,error", gappy)).json("fit a.csv"));
}

#[test]
fn copies_of_a_run_count_once() {
    let desk = Desk::new();
    let same = |seed, step| format!("{seed},{step},{}", error(0, step));
    let fit = &desk.write("a.csv", long("replica,samples,error", same)).json("fit a.csv")[0];
    assert!(fit["verdict"] == "inconclusive" && fit["slope_low"].is_null(), "{fit}");
    assert!(fit["cause"].as_str().unwrap().contains("8 replicas are identical"));
    let twice = |seed, step| format!("{}\n1{}", plain(seed, step), plain(seed, step));
    assert_exact(&desk.write("b.csv", long("replica,samples,error", twice)).json("fit b.csv"));
}

#[test]
fn a_return_is_not_taken_for_a_floor() {
    let rising = |seed, step| format!("{seed},{step},{}", 1000.0 * (1.0 - error(seed, step)));
    let fit =
        &Desk::new().write("a.csv", long("replica,samples,error", rising)).json("fit a.csv")[0];
    assert!(fit["verdict"] == "inconclusive" && fit["cause"].as_str().unwrap().contains("rise"));
}
