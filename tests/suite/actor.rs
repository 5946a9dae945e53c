//! The actor's step.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use slopewise::learn::project_onto_simplex;
use slopewise::model::Model;

use crate::support::{Desk, assert_close, number, numbers, seeded, sweep};

/// The maximiser of ζ ⟨q, p⟩ − ‖p − π‖² over the simplex, by shifting ever smaller amounts of
/// probability between pairs of actions while that helps.
fn brute_force(policy: &[f64], q: &[f64], zeta: f64) -> Vec<f64> {
    let objective = |p: &[f64]| {
        (0..p.len()).map(|a| zeta * q[a] * p[a] - (p[a] - policy[a]).powi(2)).sum::<f64>()
    };
    let mut best = policy.to_vec();
    let mut amount = 1.0f64;
    while amount > 1e-9 {
        let start = objective(&best);
        for (from, to) in (0..q.len()).flat_map(|from| (0..q.len()).map(move |to| (from, to))) {
            let mut trial = best.clone();
            let shift = amount.min(best[from]);
            trial[from] -= shift;
            trial[to] += shift;
            best = if objective(&trial) > objective(&best) + 1e-15 { trial } else { best };
        }
        amount /= if objective(&best) > start { 1.0 } else { 2.0 };
    }
    best
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_projection_is_the_maximiser(actions in prop::collection::vec((0.01..1.0f64, -2.0..2.0f64), 1..7), zeta in 0.0..5.0f64) {
        let (weights, q): (Vec<_>, Vec<_>) = actions.into_iter().unzip();
        let policy: Vec<_> = weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
        let mut point: Vec<_> = policy.iter().zip(&q).map(|(p, q)| p + zeta * q / 2.0).collect();
        project_onto_simplex(&mut point, &mut Vec::new());
        assert_close(&point, &brute_force(&policy, &q, zeta), 1e-6);
    }
}

const LEARN: &str =
    "learn control-loop --set tv --radius 0.1 --algorithm actor-critic --with exact_critic=true";

#[test]
fn one_step_with_an_exact_critic_is_algorithm_2s() {
    let desk = Desk::new();
    let q = numbers(&desk.json("solve control-loop --set tv --radius 0.1 --policy uniform")["q"]);
    let learned = desk.json(&format!("{LEARN} --with actor_steps=1 --with actor_step=0.7"));
    let expected: Vec<_> = q.chunks(2).flat_map(|q| brute_force(&[0.5, 0.5], q, 0.7)).collect();
    assert_close(&numbers(&learned["policy"]), &expected, 1e-6);
    assert_eq!(learned["samples"], 0);
    assert!(number(&learned["gain"]) < number(&learned["optimal_gain"]) - 0.01);
}

#[test]
fn thousands_of_doublings_do_not_overflow() {
    let learned = Desk::new().json(&format!("{LEARN} --with actor_steps=3000"));
    assert_eq!(numbers(&learned["policy"]), [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    assert_eq!(learned["gain"], learned["optimal_gain"]);
}

#[test]
fn a_critic_call_costs_two_runs_and_a_batch() {
    let arguments = "--algorithm actor-critic --iterations 100 --with batch=7 --with actor_steps=3";
    let learned = Desk::new()
        .json(&format!("learn ride-hailing --set contamination --radius 0.1 {arguments}"));
    assert_eq!(learned["samples"], 3 * (2 * 100 + 7) * 10);
}

/// Algorithms 2, 3 and 5 written plainly, for two actions, uniform rows and contamination 0.1.
/// Returns the policy's gap, which has a closed form there.
fn plain_actor_critic(rewards: &[f64], iterations: usize, rng: &mut impl rand::Rng) -> f64 {
    let states = rewards.len() / 2;
    let least = |v: &[f64]| v.iter().copied().fold(f64::MAX, f64::min);
    let mut backup = |v: &[f64], row: usize| {
        rewards[row] + 0.9 * v[rng.random_range(0..states)] + 0.1 * least(v)
    };
    let mut first = vec![0.5; states];
    for k in 0..iterations.ilog2() + 2 {
        let mut v = vec![0.0; states];
        for t in 0..iterations {
            let mut target =
                |s: usize| first[s] * backup(&v, 2 * s) + (1.0 - first[s]) * backup(&v, 2 * s + 1);
            let next: Vec<_> =
                (0..states).map(|s| v[s] + (target(s) - v[s]) / (t + 1) as f64).collect();
            v = next.iter().map(|value| value - next[0]).collect();
        }
        // The gain is common to both actions, so it does not move the policy.
        for (s, share) in first.iter_mut().enumerate() {
            let lead: f64 =
                (0..iterations).map(|_| backup(&v, 2 * s) - backup(&v, 2 * s + 1)).sum();
            *share = (*share + f64::from(1 << k) * lead / iterations as f64 / 4.0).clamp(0.0, 1.0);
        }
    }
    let gain = |paid: Vec<f64>| 0.9 * paid.iter().sum::<f64>() / states as f64 + 0.1 * least(&paid);
    let own = rewards.chunks(2).zip(first).map(|(r, share)| share * r[0] + (1.0 - share) * r[1]);
    gain(rewards.chunks(2).map(|r| r[0].max(r[1])).collect()) - gain(own.collect())
}

/// Five standard errors: a false alarm under once in a million.
#[test]
fn with_a_sampled_critic_it_has_the_gap_of_a_plain_program() {
    let model = Model::load("gap-ladder:states=6").unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let gaps = ndarray::Array1::from_shape_fn(20_000, |_| {
        plain_actor_critic(model.rewards(), 16, &mut rng)
    });
    let method = r#"{ kind = "actor-critic", iterations = 16, step = { scale = 1 } }"#;
    let set = r#"{ kind = "contamination", radius = 0.1 }"#;
    let fits = Desk::new().fits(&sweep(20_000, r#""gap-ladder:states=6""#, set, method));
    assert_close(
        &[number(&fits[0]["final_error"])],
        &[gaps.mean().unwrap()],
        5.0 * gaps.std(0.0) / 100.0,
    );
}
