//! The automatic step: the scale whose predicted constant is least, or nearly.
//!
//! The spectral gap says only which scales have a constant at all. On a chain that is far from
//! normal, the best can be several times 1 / gap.

use std::collections::BTreeMap;

use super::{Instance, Noise, Precision, Recursion, Rehearsal, Truth, Variances};
use crate::learn::{Metric, Step, Task, basic_learner};
use crate::simd::Cpu;
use crate::{Error, Result, text};

/// The scales tried are 1, 1.3, 1.6, 2, …: this many to each doubling.
const RUNGS_PER_DOUBLING: f64 = 3.0;
const MOST_RUNGS: u32 = 24;
/// Scale times gap must exceed ½, and just above that nothing ever settles.
const LEAST_DAMPING: f64 = 0.6;
/// A larger scale forgets the start sooner. For that, it may have this many times the least constant.
const SLACK: f64 = 1.3;
/// The start is forgotten soon enough if, after this many iterations, it is this share of the noise.
const SOON: u64 = 1024;
const FORGOTTEN: f64 = 0.01;

/// A tuned step.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Its offset equals its scale, which keeps every step at or below 1.
    pub step: Step,
    /// What it makes of one-sample estimates, if that could be found.
    pub noise: Option<Noise>,
}

impl Tuning {
    /// The variances are those of one sample, so the step is the same at every MLMC level.
    pub(super) fn new(instance: &Instance, truth: &Truth, cpu: Cpu) -> Result<Self> {
        let gap = instance.gap(truth, true).value;
        if gap == 0.0 {
            return Err(Error::Input(
                "the worst-case chain has several closed classes or mixes too slowly, so no step \
                 can be tuned; give one, as in step = { scale = 2 }, or for `learn` --with \
                 step.scale=2"
                    .into(),
            ));
        }
        let variances = Variances::of_one_sample(instance.problem(), &truth.next_values);
        let by_gap = Self { step: step_at(rung_above(1.0 / gap)), noise: None };
        if variances.largest() == 0.0 {
            return Ok(by_gap);
        }
        let search = Search::new(&Recursion::new(instance, truth, &variances.0, cpu), gap);
        let mut chosen = by_gap;
        for (rung, noise) in search.acceptable() {
            chosen = Self { step: step_at(rung), noise: Some(noise) };
            if forgets_soon(instance, truth, chosen.step, noise, cpu) {
                break;
            }
        }
        Ok(chosen)
    }
}

fn step_at(rung: u32) -> Step {
    let scale = text::round(libm::exp2(f64::from(rung) / RUNGS_PER_DOUBLING), 2);
    Step { scale, offset: scale }
}

/// The first rung whose scale is at least `scale`, give or take its rounding.
fn rung_above(scale: f64) -> u32 {
    (RUNGS_PER_DOUBLING * libm::log2(scale) - 0.1).ceil().max(0.0) as u32
}

fn forgets_soon(instance: &Instance, truth: &Truth, step: Step, noise: Noise, cpu: Cpu) -> bool {
    let task = Task {
        layout: instance.model.layout(),
        rewards: instance.model.rewards(),
        objective: instance.model.objective(),
        policy: &truth.solution.policy.0,
        step,
        iterations: 0,
    };
    let learner = basic_learner(!truth.is_optimum);
    let rehearsal = Rehearsal { instance, truth, learner, task, cpu };
    let noise = noise.of(Metric::QError);
    let transient = &rehearsal.transients(&[(Metric::QError, noise)])[0];
    transient.at(SOON as f64).powi(2) <= FORGOTTEN * noise / SOON as f64
}

/// The noise at each rung tried.
struct Search {
    noises: BTreeMap<u32, Noise>,
    /// Those that the step must serve.
    metrics: &'static [Metric],
}

impl Search {
    /// Walks up and down from 1 / `gap` until the constant is clearly worse.
    fn new(recursion: &Recursion, gap: f64) -> Self {
        let metrics: &[Metric] = match recursion.truth.is_optimum {
            true => &[Metric::QError],
            false => &[Metric::QError, Metric::VError, Metric::GainError],
        };
        let mut search = Self { noises: BTreeMap::new(), metrics };
        let start = rung_above(1.0 / gap);
        search.walk(recursion, start..start + MOST_RUNGS);
        search.walk(recursion, (rung_above(LEAST_DAMPING / gap)..start).rev());
        search
    }

    fn walk(&mut self, recursion: &Recursion, rungs: impl Iterator<Item = u32>) {
        for rung in rungs {
            let Some(noise) = recursion.noise(step_at(rung).scale, Precision::Rough) else {
                return;
            };
            self.noises.insert(rung, noise);
            if self.regret(noise) > SLACK * self.least_regret() {
                return;
            }
        }
    }

    /// How many times the least its constant is, in the metric that fares worst.
    fn regret(&self, noise: Noise) -> f64 {
        let ratio = |metric| {
            let least =
                self.noises.values().map(|own| own.of(metric)).fold(f64::INFINITY, f64::min);
            if least > 0.0 { noise.of(metric) / least } else { 1.0 }
        };
        self.metrics.iter().copied().map(ratio).fold(1.0, f64::max)
    }

    fn least_regret(&self) -> f64 {
        self.noises.values().map(|&noise| self.regret(noise)).fold(f64::INFINITY, f64::min)
    }

    /// The best rung, and then those above it that stay within the slack.
    fn acceptable(&self) -> impl Iterator<Item = (u32, Noise)> {
        let least = self.least_regret();
        let rungs = self.noises.iter().map(|(&rung, &noise)| (rung, noise));
        let from_best = rungs.skip_while(move |&(_, noise)| self.regret(noise) > least);
        from_best.take_while(move |&(_, noise)| self.regret(noise) <= SLACK.max(least))
    }
}
