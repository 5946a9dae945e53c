//! KL, χ² and total variation on the nominal support.

use proptest::prelude::*;
use slopewise::model::Row;
use slopewise::sets::{Adversary, Ball, ChiSquare, KullbackLeibler, NominalTotalVariation};

use crate::kernels::Opaque;
use crate::support::{DIVERGENCES, Desk, assert_close, number, seeded, sweep};
use crate::textbook::HEADER;
use crate::verdicts::over_predicted;

/// Probabilities down to 1e-300, and values with ties, of one size or of very mixed sizes.
fn row_and_values() -> impl Strategy<Value = (Vec<f64>, Vec<f64>)> {
    let weight = prop_oneof![3 => 0.01..1.0f64, 1 => (1..300).prop_map(|own| 0.1f64.powi(own))];
    let size = || prop::sample::select(&[1e-12, 1.0, 1e12]);
    let value = prop_oneof![(-3..4).prop_map(f64::from), -3.0..3.0f64];
    (prop::collection::vec((weight, value, size()), 1..12), size(), any::<bool>()).prop_map(
        |(all, common, is_mixed)| {
            let total: f64 = all.iter().map(|own| own.0).sum();
            all.iter()
                .map(|&(p, v, size)| (p / total, v * if is_mixed { size } else { common }))
                .unzip()
        },
    )
}

fn radius() -> impl Strategy<Value = f64> {
    prop_oneof![3 => 0.001..3.0f64, 1 => (-14..13).prop_map(|own| 10f64.powi(own))]
}

fn mean(p: &[f64], terms: impl Iterator<Item = f64>) -> f64 {
    p.iter().zip(terms).map(|(p, term)| p * term).sum()
}

/// The worst case, and the values scaled to run from 0 to 1.
fn worst(ball: &dyn Ball, p: &[f64], v: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let next = Vec::from_iter(0..p.len() as u32);
    // A far lower state that the row does not reach must make no difference.
    let nature = Adversary::new(ball, &[v, &[-1e15]].concat());
    let mut q = vec![0.0; p.len()];
    nature.around(Row { next: &next, probability: p }).worst(|state, mass| q[state] += mass);
    assert!(q.iter().all(|&mass| mass >= 0.0), "{q:?}");
    assert_close(&[q.iter().sum()], &[1.0], 1e-12);
    let low = v.iter().copied().fold(f64::MAX, f64::min);
    let span = v.iter().map(|value| value - low).fold(f64::MIN_POSITIVE, f64::max);
    (q, v.iter().map(|value| (value - low) / span).collect())
}

/// The greatest value that a ternary search meets, of a concave function of e^t.
fn greatest(dual: impl Fn(f64) -> f64) -> f64 {
    let coarse = (-700..40).map(f64::from).max_by(|a, b| dual(a.exp()).total_cmp(&dual(b.exp())));
    let mut ends = [-1.0, 1.0].map(|side| coarse.unwrap() + side);
    for _ in 0..100 {
        let thirds = [1.0, 2.0].map(|third| ends[0] + third * (ends[1] - ends[0]) / 3.0);
        let side = usize::from(dual(thirds[0].exp()) >= dual(thirds[1].exp()));
        ends[side] = thirds[side];
    }
    dual(ends[0].exp())
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn kl_is_feasible_with_no_duality_gap((p, v) in row_and_values(), radius in radius()) {
        let (q, z) = worst(&KullbackLeibler { radius }, &p, &v);
        let terms = q.iter().zip(&p).map(|(q, p)| if *q > 0.0 { (q / p).ln() } else { 0.0 });
        prop_assert!(mean(&q, terms) <= radius * (1.0 + 1e-9) + 1e-12);
        let log_mean = |heat: f64| match heat > 1.0 {
            true => mean(&p, z.iter().map(|z| (-z / heat).exp_m1())).ln_1p(),
            false => mean(&p, z.iter().map(|z| (-z / heat).exp())).ln(),
        };
        let dual = greatest(|heat| -heat * (log_mean(heat) + radius));
        assert_close(&[mean(&q, z.into_iter())], &[dual], 1e-11);
    }

    #[test]
    fn chi_square_is_feasible_with_no_duality_gap((p, v) in row_and_values(), radius in radius()) {
        let (q, z) = worst(&ChiSquare { radius }, &p, &v);
        let spent: f64 = q.iter().zip(&p).map(|(q, p)| (q - p) / p * (q - p)).sum();
        prop_assert!(spent <= radius * (1.0 + 1e-7) + 1e-15, "{spent}");
        // η − √((1 + δ) E (η − z)₊²), in a form that keeps its digits when η is huge.
        let dual = greatest(|eta| {
            let kept = || z.iter().map(|z| (z / eta).min(1.0));
            let square = mean(&p, kept().map(|own| (1.0 - own).powi(2)));
            let lack = mean(&p, kept().map(|own| own * (2.0 - own)));
            eta * (lack - radius * square) / (1.0 + ((1.0 + radius) * square).sqrt())
        });
        assert_close(&[mean(&q, z.into_iter())], &[dual], 1e-11);
    }

    #[test]
    fn nominal_tv_is_feasible_with_no_duality_gap((p, v) in row_and_values(), radius in radius()) {
        let radius = radius.min(1.0);
        let (q, z) = worst(&NominalTotalVariation { radius }, &p, &v);
        let spent: f64 = q.iter().zip(&p).map(|(q, p)| (q - p).abs() / 2.0).sum();
        prop_assert!(spent <= radius + 1e-15);
        let dual = |&cap: &f64| mean(&p, z.iter().map(|z| z.min(cap))) - radius * cap;
        assert_close(&[mean(&q, z.iter().copied())], &[z.iter().map(dual).fold(0.0, f64::max)], 1e-12);
    }

    #[test]
    fn each_influence_is_the_derivative(
        all in prop::collection::vec((0.05..1.0f64, -3.0..3.0f64), 2..8),
        radius in 0.01..0.9f64,
    ) {
        let total: f64 = all.iter().map(|own| own.0).sum();
        let (p, v): (Vec<_>, Vec<_>) = all.iter().map(|&(p, v)| (p / total, v)).unzip();
        let next = Vec::from_iter(0..p.len() as u32);
        let tangent = |ball: &dyn Ball| Adversary::new(ball, &v).around(Row { next: &next, probability: &p }).tangent();
        for ball in [&KullbackLeibler { radius } as &dyn Ball, &ChiSquare { radius }, &NominalTotalVariation { radius }] {
            assert_close(&tangent(ball), &tangent(&Opaque(ball)), 0.02);
        }
    }
}

/// Each constant has a standard error under 3%: a false alarm under once in 300.
#[test]
fn q_learning_is_consistent_and_has_the_predicted_constant() {
    let method = r#"{ kind = "q-learning", iterations = 8192 }"#;
    for fit in Desk::new().fits(&sweep(1024, r#""ride-hailing""#, DIVERGENCES, method)) {
        assert_eq!(fit["verdict"], "consistent", "{fit}");
        assert_eq!(fit["within_theorem"], false);
        assert_close(&[over_predicted(&fit)], &[1.0], 0.1);
    }
}

/// State 0 is a safe place. State 1 pays nothing, and leaves for it one time in ten.
#[test]
fn a_ball_that_closes_the_exits_gives_no_single_gain() {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER}0,0,0,1,1\n1,0,0,0.1,0\n1,0,1,0.9,0\n"));
    // The exit closes at −log 0.9, at 1/9 and at 0.1.
    for (set, open, closed) in
        [("kl", 0.105, 0.106), ("chi2", 0.11, 0.112), ("tv --support nominal", 0.099, 0.101)]
    {
        let solve = |radius| format!("solve m.csv --set {set} --radius {radius}");
        assert_close(&[number(&desk.json(&solve(open))["gain"])], &[1.0], 1e-9);
        desk.refuses(&solve(closed), &["depends on the start state", "close the exits"]);
        let audit = desk.json(&solve(closed).replace("solve", "check"));
        assert!(audit["notes"].to_string().contains("depends on the start state"));
    }
}

/// With two samples of a fair coin, half the batches show one face and lose nothing to nature.
#[test]
fn a_minibatch_has_the_floor_of_its_closed_form() {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER}0,0,0,0.5,1\n0,0,1,0.5,1\n1,0,0,0.5,0\n1,0,1,0.5,0\n"));
    let method = r#"{ kind = "critic", iterations = 8192, minibatch = 2, metrics = "gain_error" }"#;
    let fit =
        &desk.fits(&sweep(64, r#""m.csv""#, r#"{ kind = "chi2", radius = 0.25 }"#, method))[0];
    assert_close(&[number(&fit["floor"]), number(&fit["final_error"])], &[0.125; 2], 0.005);
    assert_eq!(fit["verdict"], "floor");
}

#[test]
fn support_is_a_key_of_tv_alone_and_all_is_its_default() {
    let desk = Desk::new();
    desk.refuses(
        "solve control-loop --set kl --radius 0.1 --support nominal",
        &["does not apply to kl"],
    );
    let set = r#"{ kind = "tv", radius = 0.1 }, { kind = "tv", radius = 0.1, support = ["ALL", "Nominal"] }"#;
    let fits = desk.fits(&sweep(
        8,
        r#""control-loop""#,
        set,
        r#"{ kind = "q-learning", iterations = 4 }"#,
    ));
    assert_eq!(
        fits.iter().map(|fit| fit["support"].as_str()).collect::<Vec<_>>(),
        [None, Some("nominal")]
    );
}

/// Where σ is smooth, the correction's mean halves with each level and its variance quarters.
#[test]
fn mlmc_profiles_a_smooth_ball() {
    for set in ["kl", "chi2"] {
        let arguments = "--radius 0.1 --max-level 12 --estimates 65536 --discount 0.9";
        let profile = Desk::new().json(&format!("mlmc ride-hailing --set {set} {arguments}"));
        assert_close(
            &["mean", "variance"].map(|rate| number(&profile["rates"][rate])),
            &[1.0, 2.0],
            0.2,
        );
        assert!(
            profile["levels"]
                .as_array()
                .unwrap()
                .iter()
                .all(|own| number(&own["telescoping"]) < 1.0)
        );
        let deepest = &profile["truncations"][12];
        assert!(deepest["bias_bound"].is_null() && number(&deepest["bias"]) > 0.0);
    }
}
