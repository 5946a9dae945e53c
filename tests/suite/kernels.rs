//! Every fast kernel against Algorithm 4 as it is literally written.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::json;
use slopewise::digest::Digest;
use slopewise::model::{Model, ModelBuilder, Row};
use slopewise::sample::{Levels, Rule, Sampling, Seeds, Simulator, Source};
use slopewise::sets::{Adversary, Ball, Values};
use slopewise::simd::{Cpu, LANES, Lanes};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::support::ball_of;

/// The false-alarm rate of one χ² test. The file makes under 2,000, so under 2e-4 in all.
const ALARM: f64 = 1e-7;
const SWEEPS: usize = 500;

/// A ball that hides its structure, so that only the literal estimator can serve it.
#[derive(Debug)]
pub struct Opaque<'a>(pub &'a dyn Ball);

impl Ball for Opaque<'_> {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        self.0.worst(row, values, put);
    }
}

/// One row per state, with `width` random successors.
pub fn model(states: usize, width: usize, has_next_rewards: bool) -> Model {
    let garnet =
        Model::load(&format!("garnet:states={states},actions=1,branching={width}")).unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut builder = ModelBuilder::new(states).unwrap();
    for (state, row) in garnet.transitions().iter().enumerate() {
        let reward = |(next, p)| (next, p, f64::from(has_next_rewards) * rng.random::<f64>());
        let listed: Vec<_> = row.entries().map(reward).collect();
        builder.action_with_rewards(state, listed.into_iter()).unwrap();
    }
    builder.finish("test").unwrap()
}

/// The estimates of the first and the last row.
fn estimates(
    model: &Model,
    ball: &dyn Ball,
    rule: Rule,
    v: &[f64],
    sweeps: usize,
) -> [Vec<f64>; 2] {
    let simulator = Simulator::with_spare_draws(model, 1 << 26);
    let sampling =
        Sampling { source: Source::Table(&simulator), ball, rule, cpu: Cpu::detect().unwrap() };
    let key = Digest::default().with(format!("{ball:?}"));
    let mut estimator = sampling.estimator(Seeds { key, first_replica: 0, replicas: LANES });
    estimator.set_values(&v.iter().copied().map(Lanes::splat).collect::<Vec<_>>());
    let mut sigma = vec![Lanes::ZERO; v.len()];
    let mut all = [Vec::new(), Vec::new()];
    for _ in 0..sweeps {
        estimator.draw(&mut sigma);
        all[0].extend(sigma[0].0);
        all[1].extend(sigma[v.len() - 1].0);
    }
    all
}

/// A two-sample χ² test on the pooled twentieths. An edge lies just above an estimate, so that
/// rounding cannot split an atom.
fn is_same_law(a: &[f64], b: &[f64]) -> bool {
    let mut pooled = [a, b].concat();
    pooled.sort_by(f64::total_cmp);
    let edges: Vec<_> = (1..20).map(|at| pooled[at * pooled.len() / 20] + 1e-5).collect();
    let mut counts = [[0.0; 2]; 20];
    for (side, sample) in [a, b].into_iter().enumerate() {
        sample.iter().for_each(|x| counts[edges.partition_point(|edge| edge < x)][side] += 1.0);
    }
    let terms: Vec<f64> = counts
        .iter()
        .filter(|[a, b]| a + b > 0.0)
        .map(|[a, b]| (a - b) * (a - b) / (a + b))
        .collect();
    ChiSquared::new(terms.len().max(2) as f64 - 1.0).unwrap().sf(terms.iter().sum()) > ALARM
}

fn assert_literal_laws(model: &Model, sets: &[(&str, f64)]) {
    let states = model.layout().states();
    let v: Vec<_> = (0..states).map(|state| (state as f64 * 2.4).sin()).collect();
    let levels = Levels::up_to(9);
    let mlmc =
        [levels, levels.given(1), levels.given(3), levels.given(4), Levels::correction_at(7)];
    for &(set, radius) in sets {
        let ball = ball_of(&json!({ "set": set, "radius": radius }), states);
        let mlmc = mlmc.into_iter().filter(|_| set != "contamination").map(Rule::Mlmc);
        for rule in mlmc.chain([Rule::Batch(1), Rule::Batch(5)]) {
            let fast = estimates(model, &*ball, rule, &v, SWEEPS);
            let literal = estimates(model, &Opaque(&*ball), rule, &v, SWEEPS);
            let agree = fast.iter().zip(&literal).all(|(a, b)| is_same_law(a, b));
            assert!(agree, "{set} {radius}, {rule:?}");
        }
    }
}

const TRANSPORT: [(&str, f64); 3] = [("contamination", 0.2), ("tv", 0.3), ("wasserstein", 0.7)];
const DIVERGENCES: [(&str, f64); 5] =
    [("kl", 0.05), ("kl", 0.9), ("chi2", 0.2), ("chi2", 1.7), ("tv-support", 0.3)];

#[test]
fn narrow_rows_have_the_literal_law() {
    assert_literal_laws(&model(5, 3, false), &[&TRANSPORT[..], &DIVERGENCES].concat());
}

#[test]
fn dense_rows_have_the_literal_law() {
    assert_literal_laws(&model(14, 14, false), &[&TRANSPORT[..], &DIVERGENCES].concat());
}

#[test]
fn the_sparse_kernel_has_the_literal_law() {
    assert_literal_laws(&model(65, 13, false), &TRANSPORT);
}

#[test]
fn rewards_that_depend_on_the_next_state_have_the_literal_law() {
    let sets = [&TRANSPORT[..2], &DIVERGENCES[1..]].concat();
    assert_literal_laws(&model(7, 3, true), &sets);
    assert_literal_laws(&model(17, 13, true), &sets);
}

/// On two successors the correction at a low level takes few values, which the exact solver lists.
#[test]
fn divergence_kernels_are_exact_to_1e_9() {
    let model = model(2, 2, false);
    let sets = ["kl", "chi2"]
        .into_iter()
        .flat_map(|set| [1e-13, 1e-6, 0.05, 0.28, 0.69, 2.0, 1e9].map(|own| (set, own)));
    for ((set, radius), size) in sets.flat_map(|set| [1e-170, 1.0, 1e110].map(|size| (set, size))) {
        let ball = ball_of(&json!({ "set": set, "radius": radius }), 2);
        let nature = Adversary::new(&*ball, &[0.0, 1.0]);
        let sigma = |share: f64| match share {
            0.0 | 1.0 => share,
            _ => nature.support(Row { next: &[0, 1], probability: &[1.0 - share, share] }),
        };
        for level in 0..6 {
            let shares = || (0..=1 << level).map(|hits| f64::from(hits) / f64::from(1 << level));
            let correction =
                |odd: f64, even: f64| sigma(odd.midpoint(even)) - sigma(odd).midpoint(sigma(even));
            let possible: Vec<_> =
                shares().flat_map(|odd| shares().map(move |even| correction(odd, even))).collect();
            let rule = Rule::Mlmc(Levels::correction_at(level));
            for found in estimates(&model, &*ball, rule, &[0.0, size], 20).concat() {
                let miss =
                    possible.iter().map(|own| (own - found / size).abs()).fold(f64::MAX, f64::min);
                assert!(miss < 1e-9, "{set} {radius}, level {level}: {miss:e}");
            }
        }
    }
}
