//! Each sampler against its exact law, and every instruction set against the plain one.

use proptest::prelude::*;
use slopewise::digest::Digest;
use slopewise::model::{Model, ModelBuilder, Row};
use slopewise::sample::{Levels, Rule, Sampling, Seeds, Simulator, Source, Tallier};
use slopewise::sets::{Adversary, Ball, Contamination, TotalVariation, UncertaintySet};
use slopewise::simd::{Cpu, LANES, Lanes};
use statrs::distribution::{Binomial, ChiSquared, ContinuousCDF, Discrete, DiscreteCDF};

use crate::support::{ball_of, cases, number, numbers, seeded};

/// The false-alarm rate of one χ² test. The file makes under a thousand, so under 1e-4 in all.
const ALARM: f64 = 1e-7;
const SEEDS: Seeds = Seeds { key: Digest([7; 32]), first_replica: 0, replicas: LANES };

#[track_caller]
fn assert_law(counts: &[f64], probabilities: &[f64]) {
    let draws: f64 = counts.iter().sum();
    // Rare outcomes are pooled until each bin expects 50 draws.
    let mut bins = vec![(0.0, 0.0)];
    for (count, probability) in counts.iter().zip(probabilities) {
        let last = bins.last_mut().unwrap();
        *last = (last.0 + count, last.1 + probability * draws);
        bins.extend((bins[bins.len() - 1].1 >= 50.0).then_some((0.0, 0.0)));
    }
    let rest = bins.pop().unwrap();
    bins.last_mut().into_iter().for_each(|last| *last = (last.0 + rest.0, last.1 + rest.1));
    let statistic: f64 =
        bins.iter().map(|(seen, expected)| (seen - expected).powi(2) / expected).sum();
    let chance = ChiSquared::new(bins.len().max(2) as f64 - 1.0).unwrap().sf(statistic);
    assert!(chance > ALARM, "χ² = {statistic} on {} bins", bins.len());
}

/// A model whose first row is `p`. With `is_wide`, so many states follow with dense rows that the
/// wide estimator takes over; their values lie above all others, so they change no worst case.
fn around(p: &[f64], v: &[f64], is_wide: bool) -> (Model, Vec<f64>) {
    let states = if is_wide { 24 } else { p.len() };
    let mut builder = ModelBuilder::new(states).unwrap();
    builder.action(0, 0.0, p.iter().copied().enumerate()).unwrap();
    for state in 1..states {
        builder.action(state, 0.0, (0..states).map(|next| (next, 1.0 / states as f64))).unwrap();
    }
    (builder.finish("row").unwrap(), v.iter().copied().chain([99.0; 24]).take(states).collect())
}

/// Spare draws for a simulator: the usual handful, or so many that some successors own no other.
const SPARES: [u32; 2] = [0, 3 << 29];

/// Calls `see` with each of `sweeps` sweeps of estimates, and returns the samples charged.
fn draw(
    model: &Model,
    spare: u32,
    ball: &dyn Ball,
    v: &[f64],
    levels: Levels,
    sweeps: usize,
    mut see: impl FnMut(&[Lanes]),
) -> u64 {
    let simulator = Simulator::with_spare_draws(model, spare);
    let mut estimator = Sampling {
        source: Source::Table(&simulator),
        ball,
        rule: Rule::Mlmc(levels),
        cpu: Cpu::detect().unwrap(),
    }
    .estimator(SEEDS);
    estimator.set_values(&v.iter().copied().map(Lanes::splat).collect::<Vec<_>>());
    let mut sigma = vec![Lanes::ZERO; model.layout().rows()];
    for _ in 0..sweeps {
        estimator.draw(&mut sigma);
        see(&sigma);
    }
    estimator.samples().iter().sum()
}

/// 48 comparisons at five standard errors: a false alarm 3 times in 100,000.
#[test]
fn mlmc_has_the_oracles_moments_on_narrow_and_wide_rows() {
    for (case, is_wide) in
        cases("mlmc_moments").iter().flat_map(|case| [(case, false), (case, true)])
    {
        let (model, v) = around(&numbers(&case["p"]), &numbers(&case["v"]), is_wide);
        let mean = number(&case["mean"]);
        let variance = number(&case["variance"]);
        let levels = Levels::up_to(number(&case["max_level"]) as u32);
        let ball = ball_of(case, v.len());
        let simulator = Simulator::new(&model);
        let sampling = Sampling {
            source: Source::Table(&simulator),
            ball: &*ball,
            rule: Rule::Mlmc(levels),
            cpu: Cpu::detect().unwrap(),
        };
        let origins = vec![mean; v.len()];
        let plain = sampling.moments(&v, &origins, SEEDS.key, 40_000)[0];
        let spread = variance * ((plain.kurtosis() - 1.0) / plain.count).sqrt();
        assert!(plain.mean().abs() < 5.0 * plain.mean_variance().sqrt(), "{case}");
        assert!((plain.variance() - variance).abs() < 5.0 * spread, "{case}");
        let by_level =
            sampling.stratified(levels, &v, &origins, SEEDS.key, |level| 40_000 >> level)[0];
        assert!(by_level.mean.abs() < 5.0 * by_level.standard_error, "{case}");
        assert!((by_level.variance - variance).abs() < 5.0 * spread, "{case}");
    }
}

/// On two successors, Algorithm 4 can be enumerated to any level. This checks its whole law: the
/// levels, their weights, and the first sample's place in the odd half.
#[test]
fn mlmc_has_algorithm_4s_exact_law() {
    let p = 0.3;
    let top = 6;
    let sigma = |share: f64| (share - 0.3125f64).max(0.0);
    let mut law = std::collections::BTreeMap::<i64, f64>::new();
    let bin = |estimate: f64| (estimate * 4096.0).round() as i64;
    for level in 0..=top {
        let n = 1u64 << level;
        let chance = 0.5f64.powi((level + 1).min(top));
        let pmf = |trials, hits| Binomial::new(p, trials).unwrap().pmf(hits);
        for (first, rest, even) in
            (0..2).flat_map(|a| (0..n).flat_map(move |b| (0..=n).map(move |c| (a, b, c))))
        {
            let [odd_share, even_share] = [first + rest, even].map(|hits| hits as f64 / n as f64);
            let correction = sigma(odd_share.midpoint(even_share))
                - sigma(odd_share).midpoint(sigma(even_share));
            let weight = chance * pmf(1, first) * pmf(n - 1, rest) * pmf(n, even);
            *law.entry(bin(sigma(first as f64) + correction / chance)).or_default() += weight;
        }
    }
    for (is_wide, spare) in [false, true].into_iter().flat_map(|wide| SPARES.map(|s| (wide, s))) {
        let (model, v) = around(&[1.0 - p, p], &[0.0, 1.0], is_wide);
        let mut counts: std::collections::BTreeMap<_, _> =
            law.keys().map(|&bin| (bin, 0.0)).collect();
        draw(
            &model,
            spare,
            &TotalVariation { radius: 0.3125 },
            &v,
            Levels::up_to(top as u32),
            50_000,
            |sigma| {
                sigma[0]
                    .0
                    .iter()
                    .for_each(|&x| *counts.get_mut(&bin(x)).expect("a possible value") += 1.0);
            },
        );
        assert_law(
            &counts.into_values().collect::<Vec<_>>(),
            &law.values().copied().collect::<Vec<_>>(),
        );
    }
}

/// Six comparisons at five standard errors: a false alarm 4 times in a million.
#[test]
fn every_sample_is_charged() {
    for (top, is_wide) in [0, 3, 9].into_iter().flat_map(|top| [(top, false), (top, true)]) {
        let (model, v) = around(&[0.5, 0.5], &[0.0, 1.0], is_wide);
        let estimates = (10_000 * LANES * model.layout().rows()) as f64;
        let charged = draw(
            &model,
            0,
            &TotalVariation { radius: 0.1 },
            &v,
            Levels::up_to(top),
            10_000,
            |_| (),
        );
        // The mean square of the cost is below 6 × 2^top.
        let spread = (6.0 * f64::from(1 << top) / estimates).sqrt();
        assert!((charged as f64 / estimates - f64::from(top + 2)).abs() < 5.0 * spread);
    }
}

/// The counts are Poisson; five standard errors each is a false alarm twice in a million.
#[test]
fn transitions_far_rarer_than_one_draw_in_2_to_the_32_keep_their_rates() {
    let rare = [1e-10, 3e-12, 1e-13];
    let p = [rare[0], 0.5, rare[1], 0.5 - rare.iter().sum::<f64>(), rare[2]];
    let simulator = Simulator::new(&around(&p, &[0.0; 5], false).0);
    let mut tallier = Tallier::new(Source::Table(&simulator), Cpu::detect().unwrap());
    let mut stream = SEEDS.alone(0);
    let mut seen = [0.0; 5];
    for _ in 0..1 << 18 {
        for (state, counts) in tallier.draw(0, 1 << 31, &mut stream) {
            seen[state] += f64::from(counts.odd()) + f64::from(counts.even());
        }
    }
    for state in [0, 2, 4] {
        let expected = p[state] * 2f64.powi(50);
        assert!((seen[state] - expected).abs() < 5.0 * expected.sqrt(), "{seen:?}");
    }
}

fn bits(model: &Model, ball: &dyn Ball, cpu: Cpu, seeds: Seeds) -> Vec<Vec<u64>> {
    let simulator = Simulator::with_spare_draws(model, 1 << 24);
    let mut estimator = Sampling {
        source: Source::Table(&simulator),
        ball,
        rule: Rule::Mlmc(Levels::up_to(14)),
        cpu,
    }
    .estimator(seeds);
    let mut sigma = vec![Lanes::ZERO; model.layout().rows()];
    let mut lanes = vec![Vec::new(); seeds.replicas];
    for _ in 0..40 {
        // Feeding estimates back gives each replica values of its own.
        let value =
            |rows: std::ops::Range<usize>| model.rewards()[rows.start] + 0.5 * sigma[rows.start];
        estimator.set_values(&model.layout().by_state().map(value).collect::<Vec<_>>());
        estimator.draw(&mut sigma);
        for (lane, own) in lanes.iter_mut().enumerate() {
            own.extend(
                sigma.iter().map(|sigma| sigma[lane].to_bits()).chain([estimator.samples()[lane]]),
            );
        }
    }
    lanes
}

fn garnet() -> impl Strategy<Value = Model> {
    (prop_oneof![1..6u32, 6..70u32], 1..4u32, 0.0..1.0f64, 0..1000u32).prop_map(
        |(states, actions, density, seed)| {
            let branching = 1 + (density * f64::from(states)) as u32;
            Model::load(&format!(
                "garnet:states={states},actions={actions},branching={branching},seed={seed}"
            ))
            .unwrap()
        },
    )
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn one_sample_has_the_rows_law(model in garnet(), spare in prop::sample::select(&SPARES)) {
        let v: Vec<_> = (0..model.layout().states()).map(|state| 2.0 * state as f64).collect();
        let row = model.layout().rows() - 1;
        let mut counts = vec![0.0; v.len()];
        draw(&model, spare, &Contamination { radius: 0.5 }, &v, Levels::up_to(0), 5000, |sigma| {
            sigma[row].0.iter().for_each(|&state| counts[state as usize] += 1.0);
        });
        let Row { next, probability } = model.transitions().row(row);
        let reached: Vec<_> = next.iter().map(|&state| counts[state as usize]).collect();
        prop_assert_eq!(reached.iter().sum::<f64>(), 40_000.0);
        assert_law(&reached, probability);
    }

    /// The sizes cross every boundary between the ways of drawing a tally.
    #[test]
    fn tallies_are_multinomial(model in garnet(), spare in prop::sample::select(&SPARES)) {
        let simulator = Simulator::with_spare_draws(&model, spare);
        let mut tallier = Tallier::new(Source::Table(&simulator), Cpu::detect().unwrap());
        let mut stream = SEEDS.alone(0);
        let probability = model.transitions().row(0).probability;
        let slot = probability.len() / 2;
        for pairs in [1, 13, 120, 2049, 5000, 1 << 30] {
            let mut totals = vec![0.0; probability.len()];
            let mut ranks = [0.0; 9];
            let law = Binomial::new(probability[slot].min(1.0), pairs).unwrap();
            let cuts = [-0.5, 0.5].map(|z: f64| {
                let mean = pairs as f64 * law.p();
                (mean + z * (mean * (1.0 - law.p())).sqrt()) as u64
            });
            let third = |count: u32| cuts.partition_point(|&cut| cut < count.into());
            for _ in 0..1000 {
                let by_state: std::collections::BTreeMap<_, _> = tallier.draw(0, pairs, &mut stream).collect();
                let tally: Vec<_> = by_state.into_values().collect();
                prop_assert_eq!(tally.iter().map(|counts| u64::from(counts.odd())).sum::<u64>(), pairs);
                prop_assert_eq!(tally.iter().map(|counts| u64::from(counts.even())).sum::<u64>(), pairs);
                totals.iter_mut().zip(&tally).for_each(|(total, counts)| *total += f64::from(counts.even()));
                ranks[3 * third(tally[slot].odd()) + third(tally[slot].even())] += 1.0;
            }
            assert_law(&totals, probability);
            // One successor's counts in the two halves are independent binomials.
            let normal = statrs::distribution::Normal::standard();
            let [a, b] = if pairs > 5000 && law.p() < 1.0 { [normal.cdf(-0.5), normal.cdf(0.5)] } else { cuts.map(|cut| law.cdf(cut)) };
            let thirds = [a, b - a, 1.0 - b];
            assert_law(&ranks, &thirds.map(|odd| thirds.map(|even| odd * even)).concat());
        }
    }

    /// The mean is that of the exact worst case around an empirical row of 2^(top + 1) samples.
    /// 40 comparisons at 5.5 standard errors: a false alarm twice in a million.
    #[test]
    fn mlmc_is_the_plug_in_on_average(model in garnet(), is_tv: bool, top in 0..7u32) {
        let ball = UncertaintySet::new(if is_tv { "tv" } else { "wasserstein" }, 0.3, &model).unwrap().ball;
        let v: Vec<_> = model.layout().by_state().map(|rows| model.rewards()[rows.start]).collect();
        let simulator = Simulator::new(&model);
        let cpu = Cpu::detect().unwrap();
        let sampling = Sampling { source: Source::Table(&simulator), ball: &*ball, rule: Rule::Mlmc(Levels::up_to(top)), cpu };
        let mlmc = sampling.moments(&v, &vec![0.0; model.layout().rows()], SEEDS.key, 3000)[0];
        let mut tallier = Tallier::new(Source::Table(&simulator), cpu);
        let mut stream = SEEDS.alone(1);
        let nature = Adversary::new(&*ball, &v);
        let plug_in = ndarray::Array1::from_shape_fn(20_000, |_| {
            let share = |(state, counts): (usize, slopewise::sample::Counts)| (state as u32, f64::from(counts.odd()) / f64::from(2 << top));
            let (next, probability): (Vec<_>, Vec<_>) = tallier.draw(0, 2 << top, &mut stream).map(share).unzip();
            nature.support(Row { next: &next, probability: &probability })
        });
        let spread = (mlmc.mean_variance() + plug_in.var(0.0) / 20_000.0).sqrt();
        prop_assert!((mlmc.mean() - plug_in.mean().unwrap()).abs() <= 5.5 * spread + 1e-12);
    }

    #[test]
    fn bits_depend_on_neither_the_instruction_set_nor_the_lane(model in garnet(), kind in 0..6usize, is_paid: bool) {
        let states = model.layout().states();
        let model = if is_paid { crate::kernels::model(states, model.transitions().row(0).next.len(), true) } else { model };
        let set = ["contamination", "tv", "wasserstein", "kl", "chi2", "tv-support"][kind];
        let ball = ball_of(&serde_json::json!({ "set": set, "radius": 0.3 }), states);
        let cpus = Cpu::all();
        let plain = bits(&model, &*ball, cpus[0], SEEDS);
        for &cpu in &cpus[1..] {
            prop_assert!(bits(&model, &*ball, cpu, SEEDS) == plain, "{}", cpu.name());
            let shifted = Seeds { first_replica: 5, replicas: 2, ..SEEDS };
            prop_assert!(bits(&model, &*ball, cpu, shifted) == plain[5..7], "{}", cpu.name());
        }
    }
}
