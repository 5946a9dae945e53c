//! The rival algorithms, the minibatch, the non-robust learner and custom simulators.
//!
//! Each slope lies more than four standard errors from the edge of its verdict.

use slopewise::Silent;
use slopewise::exact::Problem;
use slopewise::input::Settings;
use slopewise::model::{Layout, Model, Policy};
use slopewise::rand::{Rng, RngExt};
use slopewise::sample::Simulate;
use slopewise::sets::UncertaintySet;
use slopewise::stats::Verdict::{Consistent, Floor, Solved};
use slopewise::sweep::Found;

use crate::controls::assert_verdict;
use crate::support::{Desk, THREE_SETS, assert_close, fit_sweep, number, records, sweep};

#[test]
fn each_rival_reaches_the_rate_under_every_set() {
    let methods =
        r#"{ kind = ["averaged-q-learning", "variance-reduced", "plug-in"], iterations = 16384 }"#;
    let fits =
        fit_sweep(&sweep(256, r#""garnet:states=4,actions=2,seed=11""#, THREE_SETS, methods)).fits;
    assert_eq!(fits.len(), 9);
    fits.iter().for_each(|fit| assert_verdict(fit, &[Consistent], ""));
}

/// With uniform rows all methods average the same noise, so their costs differ only by the share
/// of samples in the answer. Each ratio is allowed five of its standard errors.
#[test]
fn the_ratios_of_samples_are_those_of_theory() {
    let desk = Desk::new();
    let methods = r#"{ kind = ["plug-in", "q-learning", "variance-reduced", "averaged-q-learning"], iterations = 65536 }"#;
    let text = sweep(
        1024,
        r#""gap-ladder:states=3""#,
        r#"{ kind = "contamination", radius = 0.5 }"#,
        methods,
    );
    let reply = desk.write("s.toml", text + "epsilons = [0.004]").run("run s.toml --out out");
    assert!(
        reply.out.contains("over the baseline's")
            && desk.read("out/report.html").contains("<th>baseline</th>")
    );
    let found = records(&desk.path("out/comparisons.parquet"));
    assert_eq!(found.len(), 3);
    // Variance reduction keeps 4/5 of its last epoch, which is 3/4 of the run. Averaging keeps half.
    for (row, expected) in found.iter().zip([1.0, 1.0 / 0.6, 2.0]) {
        let [ratio, low, high] =
            ["ratio", "ratio_low", "ratio_high"].map(|key| row[key].parse::<f64>().unwrap());
        assert!(low < ratio && ratio < high && high < 1.3 * low, "{row:?}");
        assert_close(&[ratio], &[expected], 1.3 * (high - low));
    }
}

#[test]
fn the_plug_in_is_charged_one_sample_per_row_and_iteration_however_many() {
    let learned = Desk::new().json(
        "learn ride-hailing --set tv --radius 0.1 --algorithm plug-in --iterations 10000000001",
    );
    assert_eq!(learned["samples"], 100_000_000_010u64);
    assert_eq!(learned["gain"], learned["optimal_gain"]);
}

#[test]
fn a_fixed_minibatch_is_a_floor_at_a_kink() {
    let method = r#"{ kind = "q-learning", iterations = 8192, minibatch = [7, 16] }"#;
    let fits =
        fit_sweep(&sweep(64, r#""control-loop""#, r#"{ kind = "tv", radius = 0.1 }"#, method)).fits;
    fits.iter().for_each(|fit| assert_verdict(fit, &[Floor], "minibatch bias"));
    let last = fits[1].analysis.points.last().unwrap();
    assert_eq!(last.samples, 16.0 * 6.0 * 8192.0);
    // The kinked row loses nothing in truth, and E(X/16 − 0.1)⁺ × 0.641 with X binomial.
    assert_close(&[last.error.value], &[0.0198], 0.001);
}

/// Climbing pays best, but takes two steps to undo a fall, and nature can cause falls.
const LEDGE: &str = r#"
    states = ["ground", "ladder", "ledge"]
    actions.ground.rest = { reward = 0.6, next = { ground = 1 } }
    actions.ground.climb = { reward = 0, next = { ladder = 1 } }
    actions.ladder.climb = { reward = 0, next = { ledge = 1 } }
    actions.ledge.rest = { reward = 1, next = { ledge = 0.95, ground = 0.05 } }
"#;

#[test]
fn a_learner_that_ignores_the_set_keeps_a_policy_gap() {
    let desk = Desk::new();
    let method = r#"{ kind = ["q-learning", "plug-in"], iterations = 4096, metrics = "policy_gap", robust = [true, false] }"#;
    desk.write("ledge.toml", LEDGE)
        .write("climb.csv", "idstate,idaction\nground,climb\nladder,climb\nledge,rest\n");
    let model = format!("{:?}", desk.path("ledge.toml"));
    let fits = fit_sweep(&sweep(64, &model, r#"{ kind = "tv", radius = 0.3 }"#, method)).fits;
    let gain = |policy: &str| {
        number(&desk.json(&format!("solve ledge.toml --set tv --radius 0.3 {policy}"))["gain"])
    };
    let loss = gain("") - gain("--policy climb.csv");
    assert!(loss > 0.01);
    for pair in fits.chunks(2) {
        assert_verdict(&pair[0], &[Solved], "no slope");
        assert_verdict(&pair[1], &[Floor], "nominal problem");
        assert_close(&[pair[1].analysis.points.last().unwrap().error.value], &[loss], 1e-12);
    }
}

/// A model with its matrix hidden, sampled by inversion.
struct Hidden(Model);

impl Simulate for Hidden {
    fn layout(&self) -> &Layout {
        self.0.layout()
    }

    fn reward(&self, state: usize, action: usize) -> f64 {
        self.0.rewards()[self.layout().rows_of(state).start + action]
    }

    fn next_state(&self, state: usize, action: usize, rng: &mut dyn Rng) -> usize {
        let row = self.0.transitions().row(self.layout().rows_of(state).start + action);
        let mut left = rng.random::<f64>();
        let mut entries = row.entries().skip_while(|(_, p)| {
            left -= p;
            left > 0.0
        });
        entries.next().map_or(state, |(next, _)| next)
    }
}

/// The tolerance is over five times the learners' root-mean-square error at this length.
#[test]
fn the_learners_find_the_exact_solution_through_a_custom_simulator() {
    let hidden = Hidden(Model::load("control-loop").unwrap());
    let run = |kind: &str, ball: &dyn slopewise::sets::Ball, extra: &str| {
        let settings =
            Settings::parse(&format!("kind = '{kind}'\niterations = 20000\n{extra}"), "test")
                .unwrap();
        Found::by_simulating(&hidden, ball, &settings, 1, &Silent)
    };
    for (kind, radius) in [("contamination", 0.1), ("tv", 0.4), ("wasserstein", 0.5)] {
        let ball = UncertaintySet::new(kind, radius, &hidden.0).unwrap().ball;
        let problem = Problem { model: &hidden.0, ball: &*ball };
        let optimum = problem.solve(None).unwrap();
        let uniform = problem.solve(Some(&Policy::uniform(hidden.layout()))).unwrap();
        assert_close(&run("q-learning", &*ball, "step.scale = 2").unwrap().q, &optimum.q, 0.025);
        assert_close(&run("plug-in", &*ball, "").unwrap().q, &optimum.q, 0.025);
        assert_close(&run("critic", &*ball, "step.scale = 2").unwrap().q, &uniform.q, 0.025);
        assert!(run("q-learning", &*ball, "").unwrap_err().to_string().contains("give the step"));
    }
}

#[test]
fn a_custom_learners_settings_are_part_of_its_cell() {
    use slopewise::learn::{ALGORITHMS, Algorithm};
    use slopewise::sweep::{Plan, Sweep};

    let quiet = Algorithm { name: "quiet", keys: &["alpha"], ..ALGORITHMS[0] };
    let text = sweep(
        1,
        r#""control-loop""#,
        r#"{ kind = "tv", radius = 0.1 }"#,
        r#"{ kind = "quiet", iterations = 1, alpha = [1, 2] }"#,
    );
    let plan =
        Plan::with_algorithms(&Sweep::parse(&text, "s".as_ref()).unwrap(), &[quiet], &Silent)
            .unwrap();
    assert_eq!(plan.cells.len(), 2);
}

/// On a cycle that pays 1 and 0, (1 − γ) V is 1 / (1 + γ) from the first state.
#[test]
fn the_reduction_has_the_bias_of_its_discount() {
    let desk = Desk::new();
    desk.write("cycle.csv", format!("{}0,0,1,1,1\n1,0,0,1,0\n", crate::textbook::HEADER));
    let method = r#"{ kind = "reduction", iterations = 400, metrics = "gain_error" }"#;
    let text = sweep(1, "'cycle.csv'", r#"{ kind = "kl", radius = 0.1 }"#, method);
    assert_close(&[number(&desk.fits(&text)[0]["final_error"])], &[1.0 / 1.95 - 0.5], 1e-12);
    desk.write("s.toml", format!("discount = 0.9\n{}", text.replace("gain_error", "q_error")));
    desk.refuses("run s.toml", &["reduction is for average reward"]);
}

/// With certain transitions it is Halpern's iteration itself, which is written out here.
#[test]
fn without_noise_halpern_is_its_iteration_and_is_charged_its_batches() {
    let desk = Desk::new();
    desk.write("cycle.csv", format!("{}0,0,1,1,1\n1,0,0,1,0\n", crate::textbook::HEADER));
    let mut q = [0.0; 2];
    for k in 1..=5 {
        q = [1.0 + q[1], q[0]].map(|backup| f64::from(k) / f64::from(k + 2) * backup);
    }
    let method = r#"{ kind = "halpern", iterations = 25 }"#;
    let fit =
        &desk.fits(&sweep(1, "'cycle.csv'", r#"{ kind = "contamination", radius = 0 }"#, method))
            [0];
    assert_close(&[number(&fit["final_error"])], &[(q[0] - q[1] - 0.5).abs()], 1e-12);
    assert_eq!(fit["window_last"], 2.0 * f64::from(25 + 13 + 9 + 7 + 5));
}

#[test]
fn the_reduction_and_halpern_reach_the_rate_in_q_and_in_the_gain() {
    let methods = r#"{ kind = "reduction", iterations = 1048576, metrics = ["q_error", "gain_error"] },
        { kind = "halpern", iterations = 65536, metrics = ["q_error", "gain_error"] }"#;
    let fits = fit_sweep(&sweep(
        128,
        "'ride-hailing'",
        r#"{ kind = "contamination", radius = 0.1 }"#,
        methods,
    ))
    .fits;
    assert_eq!(fits.len(), 4);
    fits.iter().for_each(|fit| assert_verdict(fit, &[Consistent], ""));
}

#[test]
fn halpern_is_unsettled_until_its_steps_outlast_the_horizon() {
    let text = sweep(
        64,
        "'ride-hailing'",
        r#"{ kind = "contamination", radius = 0.1 }"#,
        r#"{ kind = "halpern", iterations = 4096 }"#,
    );
    let fit = &Desk::new().fits(&format!("discount = 0.9\n{text}"))[0];
    assert!(
        fit["verdict"] == "unsettled"
            && fit["cause"].as_str().unwrap().contains("after about 3600"),
        "{fit}"
    );
}
