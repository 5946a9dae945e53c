//! The sampling behind a profile.

use std::collections::BTreeMap;
use std::time::Instant;

use rayon::prelude::*;

use super::Request;
use super::cost::Cost;
use crate::digest::Digest;
use crate::exact::Problem;
use crate::sample::{Levels, Moments, Rule, Sampling, Simulator, Source};
use crate::sets::{Adversary, Support};
use crate::simd::{Cpu, LANES};
use crate::theory::{BatchErrors, sample_batches};
use crate::{Error, Result, Watcher};

/// Transitions of the model worked through between two looks at the watcher.
const CHUNK: u64 = 1 << 18;

/// One level by itself. Each list has the moments of every row.
pub(super) struct Stratum {
    pub correction: Vec<Moments>,
    /// The estimate less the exact σ, when there are higher levels and when there are none.
    pub inner: Vec<Moments>,
    pub top: Vec<Moments>,
    pub nanoseconds: f64,
}

pub(super) struct Measured {
    pub strata: Vec<Stratum>,
    /// By the number of samples in the batch, then by row.
    pub plug_ins: BTreeMap<u64, Vec<BatchErrors>>,
    pub cost: Cost,
}

pub(super) struct Bench<'a> {
    problem: Problem<'a>,
    v: &'a [f64],
    exact: Vec<f64>,
    simulator: Simulator,
    cpu: Cpu,
    request: &'a Request,
    key: Digest,
    watcher: &'a dyn Watcher,
}

impl<'a> Bench<'a> {
    pub fn new(
        problem: Problem<'a>,
        v: &'a [f64],
        request: &'a Request,
        key: Digest,
        watcher: &'a dyn Watcher,
    ) -> Result<Self> {
        let nature = Adversary::new(problem.ball, v);
        let exact = nature.rows(problem.model).map(Support::value).collect();
        let simulator = Simulator::new(problem.model);
        let cpu = Cpu::detect()?;
        Ok(Self { problem, v, exact, simulator, cpu, request, key, watcher })
    }

    pub fn run(&self) -> Result<Measured> {
        let top = self.request.max_level;
        // Powers of two stand for the levels, and level + 2 is the batch of equal cost.
        let mut sizes: Vec<_> =
            (0..=top + 1).map(|level| 1 << level).chain(2..=u64::from(top) + 2).collect();
        sizes.sort_unstable();
        sizes.dedup();
        self.watcher.begin(3 * u64::from(top + 1) + sizes.len() as u64);
        let measure = || {
            let strata = (0..=top)
                .into_par_iter()
                .map(|level| self.stratum(level))
                .collect::<Result<_>>()?;
            let plug_ins = sizes
                .par_iter()
                .map(|&size| Ok((size, self.plug_in(size)?)))
                .collect::<Result<_>>()?;
            let cost = Cost::measure(
                self.sampling(Levels::up_to(top)),
                Levels::up_to(top),
                self.v,
                self.key,
                self.request.estimates,
                self.watcher,
            )?;
            Ok(Measured { strata, plug_ins, cost })
        };
        let measured = measure();
        self.watcher.end();
        measured
    }

    fn sampling(&self, levels: Levels) -> Sampling<'_> {
        Sampling {
            source: Source::Table(&self.simulator),
            ball: self.problem.ball,
            rule: Rule::Mlmc(levels),
            cpu: self.cpu,
        }
    }

    /// Halving every level would follow the probabilities; the floor is what measures deep ones.
    fn estimates_at(&self, level: u32) -> u64 {
        (self.request.estimates >> level.min(6)).max(64)
    }

    fn stratum(&self, level: u32) -> Result<Stratum> {
        let sweeps = self.estimates_at(level).div_ceil(LANES as u64);
        let measure = |name: &str, levels: Levels, origins: &[f64]| {
            let key = self.key.with(name).with_words([level.into()]);
            self.in_chunks(key, sweeps, Moments::merge, |key, sweeps| {
                self.sampling(levels).moments(self.v, origins, key, sweeps)
            })
        };
        let start = Instant::now();
        let correction =
            measure("correction", Levels::correction_at(level), &vec![0.0; self.exact.len()])?;
        let nanoseconds =
            start.elapsed().as_secs_f64() * 1e9 / (correction[0].count * correction.len() as f64);
        let top = measure("top", Levels::up_to(level).given(level), &self.exact)?;
        let is_deepest = level == self.request.max_level;
        let inner = if is_deepest {
            Vec::new()
        } else {
            measure("inner", Levels::up_to(level + 1).given(level), &self.exact)?
        };
        Ok(Stratum { correction, inner, top, nanoseconds })
    }

    fn plug_in(&self, size: u64) -> Result<Vec<BatchErrors>> {
        let key = self.key.with("plug-in").with_words([size]);
        let pairs = self.estimates_at(size.ilog2() + 3);
        self.in_chunks(key, pairs, BatchErrors::merge, |key, pairs| {
            sample_batches(self.problem, &self.simulator, self.cpu, self.v, size, key, pairs)
        })
    }

    /// Does `count` rounds of `work` in pieces of fixed size, so that it can be interrupted.
    fn in_chunks<T: Copy>(
        &self,
        key: Digest,
        count: u64,
        merge: fn(T, T) -> T,
        work: impl Fn(Digest, u64) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let chunk = (CHUNK / self.problem.model.transitions().entries() as u64).max(8);
        let mut total = work(key, chunk.min(count));
        for done in (chunk..count).step_by(chunk as usize) {
            if self.watcher.should_stop() {
                return Err(Error::Interrupted);
            }
            let more = work(key.with_words([done]), chunk.min(count - done));
            total.iter_mut().zip(more).for_each(|(total, more)| *total = merge(*total, more));
        }
        self.watcher.advance(1);
        if self.watcher.should_stop() { Err(Error::Interrupted) } else { Ok(total) }
    }
}
