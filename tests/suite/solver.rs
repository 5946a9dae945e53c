//! The exact solver against the oracle, closed forms and brute force.

use proptest::prelude::*;
use slopewise::Error;
use slopewise::exact::{Problem, Solution, Solver};
use slopewise::model::{Model, ModelBuilder, Policy};
use slopewise::sets::{Adversary, Ball, Contamination, TotalVariation, UncertaintySet};

use crate::support::{assert_close, ball_of, cases, dense_model, number, numbers, seeded};

const NOMINAL: TotalVariation = TotalVariation { radius: 0.0 };

fn optimum(model: &Model, ball: &dyn Ball) -> Solution {
    Problem { model, ball }.solve(None).unwrap()
}

/// The largest violation of g + V = max (r + σ(V)), recomputed outside the solver.
fn bellman_error(model: &Model, ball: &dyn Ball, solution: &Solution) -> f64 {
    let nature = Adversary::new(ball, &solution.v);
    let error = |(rows, &value): (std::ops::Range<usize>, &f64)| {
        let backup = |row: usize| {
            model.rewards()[row] + nature.around(model.transitions().row(row)).value_above(value)
        };
        (rows.map(backup).fold(f64::MIN, f64::max) - solution.gain).abs()
    };
    model.layout().by_state().zip(&solution.v).map(error).fold(0.0, f64::max)
}

#[test]
fn every_oracle_case_to_1e_9() {
    for case in cases("solutions") {
        let model = Model::load(case["model"].as_str().unwrap()).unwrap();
        let ball = ball_of(case, model.layout().states());
        let policy = (case["policy"] == "uniform").then(|| Policy::uniform(model.layout()));
        let solution = Problem { model: &model, ball: &*ball }.solve(policy.as_ref()).unwrap();
        assert_close(&[solution.gain], &[number(&case["gain"])], 1e-9);
        assert_close(&solution.v, &numbers(&case["v"]), 1e-9);
        assert_close(&solution.q, &numbers(&case["q"]), 1e-9);
        assert!(solution.residual < 1e-12);
    }
}

#[test]
fn contamination_is_the_discounted_problem() {
    let model = Model::load("garnet:states=80,actions=3,branching=4").unwrap();
    let radius = 0.2;
    let mut v = vec![0.0; 80];
    for _ in 0..300 {
        let backup = |row: usize| {
            model.rewards()[row] + (1.0 - radius) * model.transitions().row(row).mean_above(&v, 0.0)
        };
        v = model
            .layout()
            .by_state()
            .map(|rows| rows.map(backup).fold(f64::MIN, f64::max))
            .collect();
    }
    let least = v.iter().copied().fold(f64::MAX, f64::min);
    assert_close(&[optimum(&model, &Contamination { radius }).gain], &[radius * least], 1e-12);
}

#[test]
fn a_periodic_chain_of_any_length() {
    for states in [2, 7, 100, 20_000] {
        // One reward of 1 per lap, at state 0: g = 1/n, and V(s) = −(n − s)/n after it.
        let mut builder = ModelBuilder::new(states).unwrap();
        (0..states)
            .for_each(|s| builder.action(s, f64::from(s == 0), [((s + 1) % states, 1.0)]).unwrap());
        let solution = optimum(&builder.finish("cycle").unwrap(), &NOMINAL);
        let lap = states as f64;
        assert_close(&[solution.gain, solution.v[1]], &[1.0 / lap, -(lap - 1.0) / lap], 1e-11);
    }
}

#[test]
fn a_chain_that_takes_a_trillion_steps_to_mix() {
    for leave in [1e-3, 1e-6, 1e-9, 1e-12] {
        // State 1 holds a quarter of the time, so g = 1/4 and V(1) = g / leave.
        let model = dense_model(&[
            &[(0.0, &[1.0 - leave, leave])],
            &[(1.0, &[3.0 * leave, 1.0 - 3.0 * leave])],
        ]);
        let solution = optimum(&model, &NOMINAL);
        assert_close(&[solution.gain, solution.v[1] * leave], &[0.25, 0.25], 1e-11);
    }
}

#[test]
fn sticky_rings_under_every_set() {
    for name in
        ["states=6,stay=0.9", "states=50,stay=0.999999", "states=400,stay=0.99", "states=9,stay=0"]
    {
        let model = Model::load(&format!("sticky-ring:{name}")).unwrap();
        for (kind, radius) in [
            ("tv", 0.0),
            ("contamination", 1e-7),
            ("tv", 1e-7),
            ("wasserstein", 1e-7),
            ("wasserstein", 0.3),
        ] {
            let ball = UncertaintySet::new(kind, radius, &model).unwrap().ball;
            let error = bellman_error(&model, &*ball, &optimum(&model, &*ball));
            assert!(error < 1e-9, "{name}, {kind} {radius}: {error:e}");
        }
    }
}

#[test]
fn a_ring_of_a_hundred_thousand_states() {
    // The best policy paces between the two richest states, stepping back once in each round trip.
    let states = 100_000;
    let top = 1.0 - 1.0 / 99_999.0;
    let model = Model::load(&format!("sticky-ring:states={states},stay=0.9")).unwrap();
    assert_close(&[optimum(&model, &NOMINAL).gain], &[(top + 0.9) / 2.0], 1e-9);
}

#[test]
fn a_large_solution_has_the_same_bits_on_any_number_of_threads() {
    let model = Model::load("garnet:states=9001,actions=3,branching=4").unwrap();
    let ball = TotalVariation { radius: 0.05 };
    let [one, three] = [1, 3].map(|threads| {
        slopewise::jobs::on_threads(Some(threads), || Ok(optimum(&model, &ball))).unwrap()
    });
    assert!(one == three && bellman_error(&model, &ball, &one) < 1e-11);
}

#[test]
fn two_large_clusters_that_barely_touch() {
    // Both halves are one Garnet, and the second pays 1 more. By symmetry each holds half the time.
    let half = 3000;
    let leak = 1e-6;
    let garnet = Model::load(&format!("garnet:states={half},actions=1,branching=8")).unwrap();
    let mut builder = ModelBuilder::new(2 * half).unwrap();
    for state in 0..2 * half {
        let own = state % half;
        let base = state / half * half;
        let inside = garnet
            .transitions()
            .row(own)
            .entries()
            .map(|(next, p)| (base + next, p * (1.0 - leak)));
        let reward = garnet.rewards()[own] + f64::from(base > 0);
        builder.action(state, reward, inside.chain([((state + half) % (2 * half), leak)])).unwrap();
    }
    let gain = optimum(&builder.finish("clusters").unwrap(), &NOMINAL).gain;
    assert_close(&[gain], &[optimum(&garnet, &NOMINAL).gain + 0.5], 1e-8);
}

#[test]
fn the_scale_and_the_origin_of_rewards_do_not_matter() {
    let gain = |scale: f64, shift: f64| {
        let r = |reward: f64| shift + scale * reward;
        let model = dense_model(&[
            &[(r(0.0), &[0.5, 0.5]), (r(0.25), &[1.0, 0.0])],
            &[(r(1.0), &[0.25, 0.75])],
        ]);
        (optimum(&model, &TotalVariation { radius: 0.125 }).gain - shift) / scale
    };
    // Nature makes both rows [5/8, 3/8] and [3/8, 5/8], so each state holds half the time.
    assert_close(
        &[gain(1.0, 0.0), gain(1e-30, 0.0), gain(1e30, 0.0), gain(1.0, 1e12)],
        &[0.5; 4],
        1e-12,
    );
}

#[test]
fn several_gains_are_refused_and_the_worst_can_still_be_scored() {
    let model = dense_model(&[
        &[(0.0, &[0.0, 0.5, 0.5])],
        &[(1.0, &[0.0, 1.0, 0.0])],
        &[(2.0, &[0.0, 0.0, 1.0])],
    ]);
    let problem = Problem { model: &model, ball: &NOMINAL };
    let Err(Error::Input(message)) = problem.solve(None) else { panic!("it gave an answer") };
    assert!(message.contains("1 from state 1") && message.contains("2 from state 2"), "{message}");
    let (least, _) =
        Solver::new(problem).least_gain(&Policy::uniform(model.layout()), &[0.0; 3]).unwrap();
    assert_close(&[least], &[1.0], 1e-12);
}

#[test]
fn equal_gains_in_separate_classes_leave_v_undetermined() {
    let is_unique = |toll: f64, radius: f64| {
        let model = dense_model(&[
            &[(1.0, &[1.0, 0.0]), (1.0 - toll, &[0.0, 1.0])],
            &[(1.0, &[0.0, 1.0]), (1.0, &[1.0, 0.0])],
        ]);
        let problem = Problem { model: &model, ball: &TotalVariation { radius } };
        problem.is_unique(None, &problem.solve(None).unwrap()).unwrap()
    };
    // With a toll, any V(1) − V(0) from 0 to the toll solves the equation.
    assert_eq!(
        [is_unique(0.5, 0.0), is_unique(0.0, 0.0), is_unique(0.5, 0.1)],
        [false, true, true]
    );
}

/// Per start state, the mean reward of a deterministic policy, by squaring its lazy chain.
fn gains(model: &Model, rows: &[usize]) -> Vec<f64> {
    let mut chain = ndarray::Array2::<f64>::eye(rows.len()) / 2.0;
    for (state, &row) in rows.iter().enumerate() {
        model
            .transitions()
            .row(row)
            .entries()
            .for_each(|(next, p)| chain[[state, next]] += p / 2.0);
    }
    for _ in 0..16 {
        chain = chain.dot(&chain);
    }
    chain.dot(&ndarray::Array1::from_iter(rows.iter().map(|&row| model.rewards()[row]))).to_vec()
}

/// Sparse models with one to three actions a state: often periodic, reducible or multichain.
fn awkward_model() -> impl Strategy<Value = Model> {
    let states = |n: usize| {
        let action = (0..4, prop::collection::vec(0..n, 1..3));
        prop::collection::vec(prop::collection::vec(action, 1..4), n)
    };
    (1..7usize).prop_flat_map(states).prop_map(|states| {
        let mut builder = ModelBuilder::new(states.len()).unwrap();
        for (state, actions) in states.iter().enumerate() {
            for (reward, next) in actions {
                let row = next.iter().map(|&to| (to, 1.0 / next.len() as f64));
                builder.action(state, f64::from(*reward), row).unwrap();
            }
        }
        builder.finish("awkward").unwrap()
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn radius_zero_agrees_with_trying_every_policy(model in awkward_model()) {
        let extend = |heads: Vec<Vec<usize>>, rows: std::ops::Range<usize>| {
            heads.iter().flat_map(|head| rows.clone().map(move |row| [&head[..], &[row]].concat())).collect()
        };
        let policies = model.layout().by_state().fold(vec![vec![]], extend);
        let better = |a: Vec<f64>, b: Vec<f64>| a.iter().zip(b).map(|(a, b)| a.max(b)).collect();
        let best = policies.iter().map(|rows| gains(&model, rows)).reduce(better).unwrap();
        match (Problem { model: &model, ball: &NOMINAL }).solve(None) {
            Ok(solution) => assert_close(&best, &vec![solution.gain; best.len()], 1e-9),
            Err(Error::Input(_)) => assert!(best.iter().any(|gain| (gain - best[0]).abs() > 1e-6)),
            Err(other) => panic!("{other}"),
        }
    }

    /// The trap is a state that costs a fortune once, and that no policy need ever enter.
    #[test]
    fn a_penalised_state_that_nobody_enters_changes_no_gain(
        model in awkward_model(),
        decade in 4..90,
        is_first: bool,
    ) {
        let states = model.layout().states();
        let shift = usize::from(is_first);
        let mut builder = ModelBuilder::new(states + 1).unwrap();
        let trap = if is_first { 0 } else { states };
        for state in 0..=states {
            if state == trap {
                builder.action(trap, -(10f64.powi(decade)), [(shift, 1.0)]).unwrap();
                continue;
            }
            for row in model.layout().rows_of(state - shift) {
                let next = model.transitions().row(row).entries().map(|(to, p)| (to + shift, p));
                builder.action(state, model.rewards()[row], next).unwrap();
            }
            builder.action(state, 0.0, [(trap, 1.0)]).unwrap();
        }
        if let Ok(plain) = (Problem { model: &model, ball: &NOMINAL }).solve(None) {
            let trapped = builder.finish("trapped").unwrap();
            assert_close(&[optimum(&trapped, &NOMINAL).gain], &[plain.gain], 1e-9);
            // Nature does enter it, so there must still be an answer, and a lower one.
            let robust = optimum(&trapped, &TotalVariation { radius: 0.1 });
            prop_assert!(robust.gain < plain.gain);
        }
    }

    #[test]
    fn any_radius_above_zero_is_solved(model in awkward_model(), kind in 0..3usize, decade in 0..7) {
        let kind = ["contamination", "tv", "wasserstein"][kind];
        let ball = UncertaintySet::new(kind, 0.5 * 0.1f64.powi(decade), &model).unwrap().ball;
        let solution = optimum(&model, &*ball);
        prop_assert!(bellman_error(&model, &*ball, &solution) < 1e-7);
        let followed = Problem { model: &model, ball: &*ball }.solve(Some(&solution.policy)).unwrap();
        assert_close(&[followed.gain], &[solution.gain], 1e-7);
    }
}
