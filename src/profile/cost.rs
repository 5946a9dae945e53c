//! The heavy tail of the estimator's cost.

use std::time::Instant;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::sample::{Levels, Sampling, Seeds};
use crate::simd::{LANES, Lanes};
use crate::{Error, Result, Watcher};

/// The spread of one kind of cost, to three digits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Quantiles {
    pub count: u64,
    pub mean: f64,
    pub median: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
    /// Values, each with the share of all that are at least as large.
    pub tail: Vec<(u64, f64)>,
}

/// The cost of the estimator as a learner meets it, with random levels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The samples in one estimate.
    pub samples_per_estimate: Quantiles,
    /// The samples in one replica's sweep over all rows.
    pub samples_per_sweep: Quantiles,
    /// The time of one sweep of eight replicas.
    pub nanoseconds_per_sweep: Quantiles,
}

impl Cost {
    pub(super) fn measure(
        sampling: Sampling,
        levels: Levels,
        v: &[f64],
        key: Digest,
        estimates: u64,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let seeds = Seeds { key: key.with("cost"), first_replica: 0, replicas: LANES };
        let mut estimator = sampling.estimator(seeds);
        let v = v.iter().copied().map(Lanes::splat).collect::<Vec<_>>();
        let mut sigma = vec![Lanes::ZERO; sampling.source.rows()];
        let mut stream = Seeds { key: key.with("levels"), ..seeds }.alone(0);
        let [mut per_estimate, mut per_sweep, mut times] = [(); 3].map(|()| histogram());
        for _ in 0..estimates.div_ceil(LANES as u64) {
            if watcher.should_stop() {
                return Err(Error::Interrupted);
            }
            let before = estimator.samples();
            let start = Instant::now();
            estimator.set_values(&v);
            estimator.draw(&mut sigma);
            times += start.elapsed().as_nanos() as u64;
            estimator
                .samples()
                .into_iter()
                .zip(before)
                .for_each(|(now, before)| per_sweep += now - before);
            for _ in 0..sigma.len() {
                levels
                    .draw_costs(sampling.cpu, &mut stream)
                    .into_iter()
                    .for_each(|cost| per_estimate += cost);
            }
        }
        let [samples_per_estimate, samples_per_sweep, nanoseconds_per_sweep] =
            [per_estimate, per_sweep, times].map(|all| quantiles(&all));
        Ok(Self { samples_per_estimate, samples_per_sweep, nanoseconds_per_sweep })
    }

    /// Each quantity with its name.
    pub fn named(&self) -> [(&'static str, &Quantiles); 3] {
        [
            ("samples per estimate", &self.samples_per_estimate),
            ("samples per sweep", &self.samples_per_sweep),
            ("ns per sweep of 8 replicas", &self.nanoseconds_per_sweep),
        ]
    }
}

fn histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three significant digits are within hdrhistogram's range")
}

fn quantiles(all: &Histogram<u64>) -> Quantiles {
    // A bucket's least value keeps a power of two exact.
    let at = |share: f64| all.lowest_equivalent(all.value_at_quantile(share));
    let mut tail = Vec::<(u64, f64)>::new();
    let mut above = all.len();
    for bucket in all.iter_recorded() {
        let value = all.lowest_equivalent(bucket.value_iterated_to());
        if tail.last().is_none_or(|&(last, _)| value as f64 >= 1.2 * last as f64) {
            tail.push((value, above as f64 / all.len() as f64));
        }
        above -= bucket.count_at_value();
    }
    Quantiles {
        count: all.len(),
        mean: all.mean(),
        median: at(0.5),
        p99: at(0.99),
        p999: at(0.999),
        max: at(1.0),
        tail,
    }
}
