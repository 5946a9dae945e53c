//! The kernels on one core, each beside the cost of its random bits: `cargo bench`.
//!
//! An element is one estimate of one row in one replica, or for `bits` one 64-bit word.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use slopewise::digest::Digest;
use slopewise::exact::Problem;
use slopewise::model::Model;
use slopewise::sample::{Rule, Sampling, Seeds, Simulator, Source};
use slopewise::sets::UncertaintySet;
use slopewise::simd::{Cpu, LANES, Lanes};

const MODELS: [&str; 4] = [
    "control-loop",
    "ride-hailing",
    "garnet:states=30,actions=20,branching=30",
    "garnet:states=200,actions=5,branching=10",
];
const SETS: [(&str, f64); 5] =
    [("contamination", 0.1), ("tv", 0.1), ("wasserstein", 0.5), ("chi2", 0.2), ("kl", 0.05)];
const SEEDS: Seeds = Seeds { key: Digest([1; 32]), first_replica: 0, replicas: LANES };

fn bits(criterion: &mut Criterion) {
    let cpu = Cpu::detect().unwrap();
    let mut stream = SEEDS.alone(0);
    let mut words = [[0; LANES]; 256];
    let mut group = criterion.benchmark_group("bits");
    group.throughput(Throughput::Elements(words.as_flattened().len() as u64));
    group
        .bench_function(cpu.name(), |timer| timer.iter(|| stream.fill(cpu, black_box(&mut words))));
}

/// Calls `bench` with a name, a model and a set, for every pair of the last two.
fn for_each_case(mut bench: impl FnMut(String, Problem)) {
    for model in MODELS.map(|name| Model::load(name).unwrap()) {
        for (kind, radius) in SETS {
            let ball = UncertaintySet::new(kind, radius, &model).unwrap().ball;
            bench(format!("{kind}/{}", model.name), Problem { model: &model, ball: &*ball });
        }
    }
}

fn estimates(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("estimate");
    for_each_case(|name, problem @ Problem { model, ball }| {
        let v: Vec<_> = problem.solve(None).unwrap().v.into_iter().map(Lanes::splat).collect();
        let simulator = Simulator::new(model);
        let cpu = Cpu::detect().unwrap();
        let sampling = Sampling {
            source: Source::Table(&simulator),
            ball,
            rule: Rule::for_ball(ball, 14),
            cpu,
        };
        let mut estimator = sampling.estimator(SEEDS);
        let mut sigma = vec![Lanes::ZERO; simulator.rows()];
        group.throughput(Throughput::Elements((LANES * sigma.len()) as u64));
        group.bench_function(name, |timer| {
            timer.iter(|| {
                estimator.set_values(black_box(&v));
                estimator.draw(black_box(&mut sigma));
            });
        });
    });
}

fn solutions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("solve");
    for_each_case(|name, problem| {
        group.bench_function(name, |timer| timer.iter(|| problem.solve(None).unwrap()));
    });
}

criterion_group! {
    name = kernels;
    config = Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = bits, estimates, solutions
}
criterion_main!(kernels);
