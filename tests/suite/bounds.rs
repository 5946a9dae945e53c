//! Formulas held against measured constants, and the constant's growth along an axis.

use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;
use slopewise::stats::{Interval, PowerLaw};

use crate::support::{Desk, Record, assert_close, number, records, sweep};
use crate::textbook::HEADER;

const NOMINAL: &str = r#"{ kind = "contamination", radius = 0 }"#;
const PLUG_IN_GAIN: &str = r#"{ kind = "plug-in", metrics = "gain_error" }"#;

fn verdicts(rows: &[Record]) -> Vec<(&str, &str)> {
    rows.iter().map(|row| (&*row["formula"], &*row["verdict"])).collect()
}

fn figure(row: &Record, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Each constant has a standard error of 3%, and is allowed four: a false alarm 3 times in 10,000.
#[test]
fn on_two_states_the_gain_needs_the_span_and_not_its_square() {
    let desk = Desk::new();
    // Two of the models are files, which take part as the family's members do.
    for p in [0.02, 0.01] {
        let stay = 1.0 - p;
        desk.write(
            &format!("{p}.csv"),
            format!("{HEADER}0,0,0,{stay},1\n0,0,1,{p},1\n1,0,0,{p},0\n1,0,1,{stay},0\n"),
        );
    }
    let text = sweep(
        1024,
        r#""two-state:switch=[0.2,0.1,0.05]", "0.02.csv", "0.01.csv""#,
        NOMINAL,
        PLUG_IN_GAIN,
    );
    let fits = desk.fits(&format!("bounds = ['S*A', 'S*A*H^2', 'S*A*H', 'S*A*horizon']\n{text}"));
    for (fit, p) in fits.iter().zip([0.2, 0.1, 0.05, 0.02, 0.01]) {
        let exact = (1.0 - p) / (4.0 * p);
        assert_close(&[number(&fit["constant"]) / exact], &[1.0], 0.12);
        assert_close(&[number(&fit["best_constant"]) / exact], &[1.0], 0.02);
        assert_close(
            &["H", "H0", "gap", "p_min"].map(|own| number(&fit[own])),
            &[0.5 / p, 0.5 / p, 2.0 * p, p],
            1e-9,
        );
    }
    let stored = records(&desk.path("out/bounds.parquet"));
    let ranked = [
        ("S*A*H", "tight"),
        ("S*A*H^2", "loose"),
        ("S*A*horizon", "inconclusive"),
        ("S*A", "exceeded"),
    ];
    assert_eq!(verdicts(&stored), ranked);
    assert_eq!(
        [&stored[0]["algorithm"], &stored[0]["set"], &stored[0]["metric"]],
        ["plug-in", "contamination", "gain_error"]
    );
    assert_close(&[figure(&stored[0], "exponent")], &[1.07], 0.05);
    assert!(
        stored[3]["reason"].contains("H^1.")
            && desk.read("out/report.html").contains("1. S*A*H: tight")
    );

    for (formulas, verdict) in [
        ("min(H0,H),H+0.1", "tight"),
        ("sqrt(H),H^0.1,1/H", "exceeded"),
        // These are at least H, so no data can refute them.
        ("H+100,max(H,100),H+10", "inconclusive"),
    ] {
        let tried = desk.json(&format!("fit out --bounds {formulas}"));
        assert!(tried.as_array().unwrap().iter().all(|row| row["verdict"] == verdict), "{tried}");
    }
    assert_eq!(records(&desk.path("out/bounds.parquet")), stored);
}

#[test]
fn a_formula_that_moves_for_another_reason_is_still_exceeded() {
    let desk = Desk::new();
    let set = r#"{ kind = "tv", radius = [1e-7, 1e-6, 1e-5] }"#;
    desk.fits(&sweep(128, r#""two-state:switch=[0.2,0.1,0.03,0.01]""#, set, PLUG_IN_GAIN));
    let tried = desk.json("fit out --bounds S*A/radius,S*A*H/radius");
    assert_eq!([&tried[0]["verdict"], &tried[1]["verdict"]], ["loose", "exceeded"]);
    assert_eq!(tried[1]["formula"], "S*A/radius");
}

#[test]
fn a_formula_that_spans_too_little_is_inconclusive() {
    let desk = Desk::new();
    let text = sweep(256, r#""two-state:switch=[0.1,0.11,0.12,0.13]""#, NOMINAL, PLUG_IN_GAIN);
    desk.fits(&format!("bounds = ['S*A', 'S*A*H^2']\n{text}"));
    let stored = records(&desk.path("out/bounds.parquet"));
    assert!(
        stored.len() == 2
            && stored
                .iter()
                .all(|row| row["verdict"] == "inconclusive" && row["exponent"].is_empty())
    );
}

/// The exponents have standard errors near 0.02, and lie 0.09 or more inside their limits.
#[test]
fn on_the_leak_q_learning_needs_one_more_power_of_the_horizon() {
    let desk = Desk::new();
    let text =
        sweep(512, r#""leak:actions=2""#, NOMINAL, r#"{ kind = ["plug-in", "q-learning"] }"#);
    desk.fits(&format!(
        "discount = [0.85, 0.9, 0.95, 0.975]\nbounds = ['horizon^3', 'horizon^4']\n{text}"
    ));
    let laws = records(&desk.path("out/scaling.parquet"));
    assert!(laws.len() == 2 && laws.iter().all(|law| law["axis"] == "horizon"));
    assert_close(&[figure(&laws[0], "exponent")], &[3.0], 0.25);
    assert_close(&[figure(&laws[1], "exponent")], &[4.0], 0.4);
    let expected = [
        ("horizon^3", "tight"),
        ("horizon^4", "loose"),
        ("horizon^4", "tight"),
        ("horizon^3", "exceeded"),
    ];
    assert_eq!(verdicts(&records(&desk.path("out/bounds.parquet"))), expected);
}

#[test]
fn a_power_law_that_does_not_fit_is_left_out() {
    // The constant is (1 − p) / 4p, which is no power of p over this range.
    let desk = Desk::new();
    let text = sweep(256, r#""two-state:switch=[0.01,0.1,0.5,0.98]""#, NOMINAL, PLUG_IN_GAIN);
    let printed = desk.write("s.toml", text).run("run s.toml --out out").out;
    assert!(
        printed.contains("no power of model.switch") && !desk.path("out/scaling.parquet").exists(),
        "{printed}"
    );
}

#[test]
fn a_list_of_seeds_is_one_sample_of_models() {
    let desk = Desk::new();
    let set = r#"{ kind = "contamination", radius = 0.2 }"#;
    let run = |seeds: &str| {
        let model = format!("'garnet:states=[3,6],actions=1,seed={seeds}'");
        desk.write("s.toml", sweep(256, &model, set, PLUG_IN_GAIN)).run("run s.toml --out out").out
    };
    assert!(run("1").contains("list of seeds"));
    let printed = run("[1,2,3,4]");
    assert!(
        !printed.contains("list of seeds")
            && printed.contains("gain_error is the error in the gain")
    );
    let laws = records(&desk.path("out/scaling.parquet"));
    let along: Vec<_> = laws.iter().filter(|law| law["axis"] == "model.states").collect();
    assert!(along.len() == 1 && along[0]["cells"] == "8", "{laws:?}");
    assert!(figure(along[0], "exponent_high") - figure(along[0], "exponent_low") > 1.0);
}

/// The share covered has a standard error of 0.5%, and is allowed four.
#[test]
fn the_interval_covers_the_scatter_between_models() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut normal = || -> f64 { StandardNormal.sample(&mut rng) };
    for cells_per_model in [1, 4] {
        let covers = |_: &u32| {
            let mut x = Vec::new();
            let mut y = Vec::new();
            let mut models = Vec::new();
            for (size, model) in ["a", "b", "c", "d", "e", "f"].into_iter().enumerate() {
                let luck = 0.5 * normal();
                for cell in 0..cells_per_model {
                    let position = size as f64 + 0.1 * f64::from(cell);
                    x.push(position.exp());
                    y.push(
                        Interval::normal(position + luck + 0.02 * normal(), 0.02)
                            .map_rising(f64::exp),
                    );
                    models.push(model);
                }
            }
            let exponent = PowerLaw::across(&x, &y, &models).exponent;
            exponent.low < 1.0 && 1.0 < exponent.high
        };
        let covered = (0..2000).filter(covers).count();
        assert!((1860..=1990).contains(&covered), "{covered}");
    }
}

#[test]
fn a_bad_formula_is_refused_with_its_place() {
    let desk = Desk::new();
    let text = sweep(8, r#""control-loop""#, NOMINAL, r#"{ kind = "plug-in", iterations = 4 }"#);
    for (formula, problem) in [("S*A*(H", "not a formula"), ("S*A*tmix", "did you mean `t_mix`")] {
        desk.write("s.toml", format!("{text}bounds = [\n'S',\n'{formula}']"));
        desk.refuses("run s.toml --out out", &["s.toml", "line 8", formula, problem]);
        assert!(!desk.path("out").exists());
    }
    desk.write("log.csv", "replica,samples,error\n0,1,1\n");
    desk.refuses("fit log.csv --bounds S", &["results folder"]);
}

#[test]
fn check_reports_the_figures_of_hardness() {
    let desk = Desk::new();
    let figures = |audit: Value, names: &[&str]| {
        names.iter().map(|&own| number(&audit[own])).collect::<Vec<_>>()
    };
    let audit = desk.json("check two-state:switch=0.1 --set contamination --radius 0.5");
    assert!(audit["horizon"].is_null());
    // The chain keeps 0.4 of a difference, and the further start is 11/12 from its stationary law.
    let expected = [2.0, 1.0, 1.0 / 0.6, 5.0, 2.0, 0.6, 0.1];
    assert_close(&figures(audit, &["S", "A", "H", "H0", "t_mix", "gap", "p_min"]), &expected, 1e-9);
    let audit = desk.json("check leak --set kl --radius 0 --discount 0.9");
    assert_close(&figures(audit, &["H", "horizon"]), &[7.5, 10.0], 1e-9);
}
