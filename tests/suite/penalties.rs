//! No answer depends on an action that nobody takes, or on how a model is written down.

use ndarray::array;
use proptest::prelude::*;
use slopewise::exact::Problem;
use slopewise::model::{Model, ModelBuilder};
use slopewise::sets::UncertaintySet;

use crate::support::{Desk, assert_close, number, seeded, sweep};

pub const HEADER: &str = "idstatefrom,idaction,idstateto,probability,reward";
/// Its gain is 30/11, and 27/11 at a tv radius of 0.1.
const PLAIN: &str = "0,0,0,1,1\n0,1,1,1,0\n1,0,1,0.9,3\n1,0,0,0.1,3\n";

#[track_caller]
pub fn gain(desk: &Desk, model: &str) -> f64 {
    number(&desk.json(&format!("solve {model} --set tv --radius 0"))["gain"])
}

fn with_penalty(penalty: &str) -> Desk {
    let desk = Desk::new();
    desk.write("m.csv", format!("{HEADER}\n{PLAIN}1,1,0,1,{penalty}\n"));
    desk
}

#[test]
fn any_penalty_leaves_the_gain_as_it_is() {
    for penalty in ["-1e9", "-1e20", "-3.4e38", "-1e99", "-1.7976931348623157e308", "-inf"] {
        let desk = with_penalty(penalty);
        let robust = desk.json("solve m.csv --set tv --radius 0.1");
        assert_close(
            &[gain(&desk, "m.csv"), number(&robust["gain"])],
            &[30.0 / 11.0, 27.0 / 11.0],
            1e-13,
        );
        assert!(
            robust["policy"] == serde_json::json!([1, 0]) && number(&robust["residual"]) < 1e-13
        );
    }
}

#[test]
fn minus_infinity_and_a_zero_row_mean_no_such_action() {
    // The missing action is the first of state 1, so its other keeps the number 1.
    for (first, reward) in [(1.0, f64::NEG_INFINITY), (0.0, 100.0)] {
        let mut writer = ndarray_npy::NpzWriter::new(std::io::Cursor::new(Vec::new()));
        writer
            .add_array("P", &array![[[1.0, 0.0], [first, 0.0]], [[0.0, 1.0], [0.1, 0.9]]])
            .unwrap();
        writer.add_array("R", &array![[1.0, 0.0], [reward, 3.0]]).unwrap();
        let desk = Desk::new();
        desk.write("m.npz", writer.finish().unwrap().into_inner());
        let solved = desk.json("solve m.npz --set tv --radius 0");
        assert_close(&[number(&solved["gain"])], &[30.0 / 11.0], 1e-13);
        assert!(solved["policy"] == serde_json::json!([1, 1]) && solved["q"][1][0].is_null());
    }
}

#[test]
fn a_penalty_does_not_stall_the_actor() {
    // Contamination 0.1 is discounting by 0.9 from the worse state: 0.9 × 0.3 / (1 − 0.891) = 270/109.
    for penalty in ["-700", "-1e9", "-1e20"] {
        let command = "learn m.csv --set contamination --radius 0.1 --algorithm actor-critic --iterations 1024";
        assert_close(
            &[number(&with_penalty(penalty).json(command)["gain"])],
            &[270.0 / 109.0],
            1e-6,
        );
    }
}

#[test]
fn slow_absorption_gets_its_answer() {
    // The drift is away from the absorbing end, which takes about 9^states steps to reach.
    for states in [15, 30, 80] {
        let step = |state: i32| {
            format!("{state},0,{},0.9,1\n{state},0,{},0.1,1\n", (state - 1).max(0), state + 1)
        };
        let rows = String::from_iter((0..states).map(step));
        let desk = Desk::new();
        desk.write("m.csv", format!("{HEADER}\n{rows}{states},0,{states},1,-0.25\n"));
        assert_close(&[gain(&desk, "m.csv")], &[-0.25], 1e-13);
    }
}

/// A state, a reward, and the next states with their probabilities.
type Action = (usize, f64, Vec<(usize, f64)>);

#[derive(Clone, Debug)]
struct Written(Vec<Action>);

impl Written {
    fn of(name: &str) -> Self {
        let model = Model::load(name).unwrap();
        let row = |row| {
            (
                model.layout().locate(row).0,
                model.rewards()[row],
                model.transitions().row(row).entries().collect(),
            )
        };
        Self((0..model.layout().rows()).map(row).collect())
    }

    fn states(&self) -> usize {
        self.0.iter().map(|(state, ..)| state + 1).max().unwrap()
    }

    /// Before each action, a twin that pays `penalty` less.
    fn with_dominated(&self, penalty: f64) -> Self {
        let pair = |row: &Action| [(row.0, row.1 - penalty, row.2.clone()), row.clone()];
        Self(self.0.iter().flat_map(pair).collect())
    }

    fn with_rewards(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(
            self.0
                .iter()
                .map(|(state, reward, next)| (*state, change(*reward), next.clone()))
                .collect(),
        )
    }

    /// With the states in reverse, which also keeps their distances on the line.
    fn reversed(&self) -> Self {
        let flip = |state: usize| self.states() - 1 - state;
        let row = |(state, reward, next): &Action| {
            (flip(*state), *reward, next.iter().map(|&(to, p)| (flip(to), p)).collect())
        };
        Self(self.0.iter().rev().map(row).collect())
    }

    fn model(&self) -> Model {
        let mut builder = ModelBuilder::new(self.states()).unwrap();
        for (state, reward, next) in &self.0 {
            builder.action(*state, *reward, next.iter().copied()).unwrap();
        }
        builder.finish("written").unwrap()
    }

    fn gain(&self, kind: &str, radius: f64) -> Option<f64> {
        let model = self.model();
        let ball = UncertaintySet::new(kind, radius, &model).unwrap().ball;
        match (Problem { model: &model, ball: &*ball }).solve(None) {
            Err(slopewise::Error::Input(_)) => None,
            solved => Some(solved.unwrap().gain),
        }
    }

    /// The first fit of a sweep of this model under contamination.
    fn fit(&self, replicas: u64, algorithm: &str) -> serde_json::Value {
        let desk = Desk::new();
        let mut file = Vec::new();
        self.model().write_parquet(&mut file).unwrap();
        let set = "{ kind = 'contamination', radius = 0.1 }";
        desk.write("m.parquet", file)
            .fits(&sweep(replicas, "'m.parquet'", set, algorithm))
            .remove(0)
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn rewriting_a_model_changes_no_gain(
        (states, branching, seed) in (2..12, 1..3, 0..1_000_000),
        (kind, radius) in (0..3usize, prop::sample::select(vec![0.0, 1e-4, 0.2])),
        (penalty, scale, shift) in (0..90, -30..30, 0..12),
    ) {
        let kind = ["contamination", "tv", "wasserstein"][kind];
        // Rewards in 1024ths, so that a shift rounds none.
        let plain = Written::of(&format!("garnet:states={states},actions=2,branching={branching},seed={seed}"))
            .with_rewards(|reward| (1024.0 * reward).round() / 1024.0);
        let [penalty, scale, shift] = [penalty, scale, shift].map(|power| 10f64.powi(power));
        let gain = |written: Written| written.gain(kind, radius);
        let gains = [
            (gain(plain.with_dominated(penalty)), 1e-9),
            (gain(plain.reversed()), 1e-9),
            (gain(plain.with_rewards(|reward| scale * reward)).map(|gain| gain / scale), 1e-9),
            (gain(plain.with_rewards(|reward| reward - shift)).map(|gain| gain + shift), 1e-9 + 2e-16 * shift),
        ];
        let expected = gain(plain);
        for (found, tolerance) in gains {
            assert_close(found.as_slice(), expected.as_slice(), tolerance);
        }
    }
}

/// The constants have a standard error under 3%, and the slopes one under 0.03, so a correct program
/// fails less than once in a thousand seeds.
#[test]
fn rewriting_a_model_changes_no_verdict() {
    for (name, kind) in [
        ("ride-hailing", "q-learning"),
        ("garnet:states=6,actions=2,branching=3,seed=3", "plug-in"),
    ] {
        let plain = Written::of(name);
        let method = format!("{{ kind = '{kind}', iterations = 16384 }}");
        let constant = |written: &Written, unit: f64| {
            let fit = written.fit(256, &method);
            assert_eq!(fit["verdict"], "consistent", "{fit}");
            number(&fit["constant"]) / (unit * unit)
        };
        let expected = constant(&plain, 1.0);
        let same = [
            constant(&plain.with_rewards(|reward| reward + 1e6), 1.0),
            constant(&plain.with_rewards(|reward| reward * 1e-15), 1e-15),
            constant(&plain.with_rewards(|reward| reward * 1e15), 1e15),
        ];
        assert_close(&same.map(|own| own / expected), &[1.0; 3], 0.2);
        // Another first state is another anchor for q_error, so only the verdict stays.
        constant(&plain.reversed(), 1.0);
        // Twice the rows take twice the samples, and their errors count too.
        let penalised = [1e3, 1e9].map(|penalty| constant(&plain.with_dominated(penalty), 1.0));
        assert_close(&[penalised[1] / penalised[0]], &[1.0], 0.2);
    }
}

/// A correct program fails the first part about once in fifty seeds, and never the second.
#[test]
fn a_penalty_hides_no_error_unless_the_verdict_says_so() {
    let fit = |penalty, settings: &str| {
        let method = format!("{{ kind = 'q-learning', {settings} }}");
        Written::of("ride-hailing").with_dominated(penalty).fit(256, &method)
    };
    for fit in [fit(1e12, "iterations = 'auto'"), fit(1e20, "iterations = 16384")] {
        assert_eq!(fit["verdict"], "consistent", "{fit}");
        assert_close(
            &[number(&fit["constant"]) / number(&fit["predicted_constant"])],
            &[1.0],
            0.15,
        );
    }
    // A first step below 1 must work its way down to the penalty, so it has to be the real one.
    let slow = fit(1e16, "iterations = 16384, step = { scale = 8, offset = 9 }");
    assert!(slow["cause"].as_str().unwrap().contains("rounding limits q_error"), "{slow}");
}

#[test]
fn the_actors_step_comes_from_the_best_rewards_alone() {
    let step = |desk: &Desk, model: &str| {
        let command =
            format!("learn {model} --set tv --radius 0.1 --algorithm actor-critic --iterations 1");
        number(&desk.json(&command)["parameters"]["actor_step"])
    };
    for penalty in ["-1", "-700", "-1e9"] {
        assert_eq!(step(&with_penalty(penalty), "m.csv"), 0.5);
    }
    // Its rewards nearly tie at the top, which makes no penalty of the rest.
    assert_eq!(step(&Desk::new(), "gap-ladder:states=16"), 1.0);
}

/// It follows from the true model, whatever the seed.
#[test]
fn a_penalised_first_state_is_never_solved_by_rounding() {
    for penalty in [1e9, 1e20] {
        let shift = |(state, reward, next): Action| {
            (state + 1, reward, next.into_iter().map(|(to, p)| (to + 1, p)).collect())
        };
        let mut rows = vec![(0, -penalty, vec![(1, 1.0)])];
        rows.extend(Written::of("control-loop").0.into_iter().map(shift));
        let desk = Desk::new();
        let mut file = Vec::new();
        Written(rows).model().write_parquet(&mut file).unwrap();
        let methods = "{ kind = ['q-learning', 'critic', 'plug-in'], iterations = 4096 }";
        let text = sweep(64, "'m.parquet'", "{ kind = 'tv', radius = 0 }", methods);
        for fit in desk.write("m.parquet", file).fits(&text) {
            assert_ne!(fit["verdict"], "solved", "{fit}");
        }
    }
}

/// The cause follows from the true model, whatever the seed.
#[test]
fn a_floor_that_rounding_did_not_make_is_not_blamed_on_a_penalty() {
    let model = format!(
        "{}\nforbidden = {{ reward = -1e9, next = [1, 0, 0] }}",
        include_str!("../../data/control-loop.toml")
    );
    let method = "{ kind = 'q-learning', iterations = 16384, max_level = 2, step = { scale = 8, offset = 9 } }";
    let text = sweep(256, "'m.toml'", "{ kind = 'tv', radius = 0.1 }", method);
    let fit = &Desk::new().write("m.toml", model).fits(&text)[0];
    assert!(fit["cause"].as_str().unwrap().contains("truncation bias"), "{fit}");
    assert!(fit["remedy"].as_str().unwrap().contains("max_level"), "{fit}");
}
