//! `check` against figures worked out by hand.

use serde_json::{Value, json};
use slopewise::Audit;
use slopewise::exact::Problem;
use slopewise::model::{Model, ModelBuilder};
use slopewise::sets::{Contamination, UncertaintySet};

use crate::support::{Desk, assert_close, dense_model, number};

fn audit(model: &Model, kind: &str, radius: f64) -> Audit {
    Audit::of(model, &UncertaintySet::new(kind, radius, model).unwrap()).unwrap()
}

#[test]
fn the_radius_limits_of_the_papers_models() {
    let desk = Desk::new();
    // Ride-hailing's least entry is 0.05. The control loop's least two-step entry is 0.1 × 0.03.
    for (model, limit) in [("ride-hailing", 0.05 / 2.0), ("control-loop", 0.003 / 4.0)] {
        for set in ["tv", "wasserstein"] {
            for (radius, within) in
                [(0.9 * limit, true), (limit, false), (1.1 * limit, false), (0.1, false)]
            {
                let report = desk.json(&format!("check {model} --set {set} --radius {radius}"));
                assert_close(&[number(&report["radius_limit"])], &[limit], 1e-15);
                assert_eq!(report["within_theorem"], within, "{model} {set} {radius}");
            }
        }
        let report = desk.json(&format!("check {model} --set contamination --radius 0.9"));
        assert_eq!(
            (&report["radius_limit"], &report["within_theorem"]),
            (&Value::Null, &json!(true))
        );
    }
    desk.write("half.csv", "0,0.5,1\n0.5,0,0.5\n1,0.5,0\n");
    let report =
        desk.json("check control-loop --set wasserstein --radius 0.1 --distances half.csv");
    assert_close(&[number(&report["radius_limit"])], &[0.000375], 1e-15);
}

#[test]
fn the_gap_and_the_mixing_time_of_two_states() {
    // The second eigenvalue is 0.96, and the distance from state 1 is 0.75 × 0.96^t.
    let found = audit(&dense_model(&[&[(0.0, &[0.99, 0.01])], &[(1.0, &[0.03, 0.97])]]), "tv", 0.0);
    assert_close(&[found.spectral_gap.unwrap()], &[0.04], 1e-10);
    assert_eq!(found.mixing_time, Some(((1.0f64 / 3.0).ln() / 0.96f64.ln()).ceil()));
    assert_eq!((found.min_action_gap, found.ergodic), (None, Some(true)));
}

fn cycle(states: usize) -> Model {
    let mut builder = ModelBuilder::new(states).unwrap();
    (0..states).for_each(|s| builder.action(s, s as f64, [((s + 1) % states, 1.0)]).unwrap());
    builder.finish("cycle").unwrap()
}

#[test]
fn a_cycle_has_a_gap_but_never_mixes() {
    let found = audit(&cycle(7), "tv", 0.0);
    assert_close(
        &[found.spectral_gap.unwrap()],
        &[1.0 - (std::f64::consts::TAU / 7.0).cos()],
        1e-7,
    );
    assert_eq!(
        (found.mixing_time, found.ergodic, found.within_theorem),
        (None, Some(false), Some(false))
    );
    assert!(found.notes[0].contains("period 7"));
}

#[test]
fn the_estimated_gap_is_a_little_below_the_exact_one() {
    for name in ["garnet:states=150,actions=2,branching=3", "sticky-ring:states=30,stay=0.9"] {
        let model = Model::load(name).unwrap();
        let problem = Problem { model: &model, ball: &Contamination { radius: 0.001 } };
        let [exact, estimate] =
            [300, 0].map(|dense| problem.spectral_gap(&problem.solve(None).unwrap(), dense));
        assert!(exact.is_exact && !estimate.is_exact);
        assert!(
            (0.5..1.05).contains(&(estimate.value / exact.value)),
            "{name}: {exact:?} {estimate:?}"
        );
    }
}

#[test]
fn a_large_model_is_checked_without_enumeration_and_says_what_is_a_bound() {
    let found = audit(&Model::load("garnet:states=3000,actions=4,branching=6").unwrap(), "tv", 0.1);
    assert_eq!(found.within_theorem, Some(false));
    assert!(found.bounds.contains(&"spectral_gap") && found.spectral_gap.unwrap() >= 0.1);
}

#[test]
fn action_gaps_kinks_and_obstacles() {
    let ladder = audit(&Model::load("gap-ladder:states=5").unwrap(), "tv", 0.2);
    let gaps: Vec<_> = ladder.action_gaps.iter().flatten().copied().collect();
    assert_close(&gaps, &[0.5, 0.25, 0.125, 0.0625, 0.03125], 1e-12);
    assert_eq!(ladder.kinks.len(), 10, "every row has a tail mass of 1/5");

    let control = Model::load("control-loop").unwrap();
    assert_eq!([0.1, 0.09].map(|radius| audit(&control, "tv", radius).kinks.len()), [1, 0]);

    let ring = audit(&Model::load("sticky-ring:states=6,stay=0.9").unwrap(), "contamination", 0.1);
    assert_eq!((ring.ergodic, ring.within_theorem), (Some(false), Some(false)));
    assert!(ring.notes[0].contains("never reaches"));
}

#[test]
fn a_gap_too_small_to_measure_is_not_overstated() {
    let states = 3000;
    let mut builder = ModelBuilder::new(3000).unwrap();
    (0..states).for_each(|s| {
        builder.action(s, 0.0, [((s + 1) % states, 0.5), ((s + states - 1) % states, 0.5)]).unwrap()
    });
    let model = builder.finish("walk").unwrap();
    let problem = Problem { model: &model, ball: &Contamination { radius: 0.0 } };
    let gap = problem.spectral_gap(&problem.solve(None).unwrap(), 300);
    assert!(!gap.is_exact && gap.value <= 1.0 - (std::f64::consts::TAU / 3000.0).cos());
}
