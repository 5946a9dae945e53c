//! The limit of a cell's N(ε) ε²: its learner's, and the least that any could have.

use super::examine::Examiner;
use super::method::MaxLevel;
use crate::learn::{Convergence, Metric, Step};
use crate::sample::Rule;
use crate::theory::{Excess, Noise, Precision, Recursion, Variances, efficient_noise};

/// A model of up to this many rows always gets a prediction. A larger one gets it only if the run is
/// long enough to dwarf the work.
const ALWAYS_PREDICTED_ROWS: usize = 200;
const LEAST_PREDICTED_ITERATIONS: u64 = 1 << 12;
/// The same for the best constant, which takes less.
const ALWAYS_BOUNDED_TRANSITIONS: usize = 20_000;
/// Sweeps of eight estimates at level 0 that give MLMC's variances to about 1%.
const VARIANCE_SWEEPS: u64 = 1 << 12;

/// The central limit theorem, for a learner that it covers.
pub(super) struct Limit<'a> {
    pub noise: Noise,
    approach: Approach<'a>,
    /// Whether the variances are the estimator's own, and the operator has no corner.
    is_exact: bool,
}

/// How the learner comes to its limit.
enum Approach<'a> {
    Recursion(Box<Recursion<'a>>, Step),
    Averaging { exponent: f64, gap: f64 },
    Direct,
}

impl Limit<'_> {
    /// See [`Excess::new`].
    pub fn excess(&self, horizon: f64, work: usize) -> Option<Excess> {
        match self.approach {
            Approach::Recursion(ref recursion, step) => {
                Excess::new(recursion, step, self.noise, horizon, work)
            }
            Approach::Averaging { exponent, gap } => Some(Excess::of_averaging(exponent, gap)),
            Approach::Direct => None,
        }
    }
}

impl Examiner<'_> {
    pub fn limit(&self) -> Option<Limit<'_>> {
        if self.method.metrics == [Metric::PolicyGap] || !self.deserves_prediction() {
            return None;
        }
        match self.method.learner.convergence() {
            Convergence::LastIterate if !self.is_step_too_small().ok()? => self.of_last_iterate(),
            Convergence::Averaged { exponent } if exponent > 0.5 => {
                let (variances, is_exact) = self.variances();
                let gap = self.solved.gap(&self.answer, false).value;
                // Only half of the estimates are in the mean.
                let noise = efficient_noise(&self.solved, &self.answer, &variances)?.scaled(2.0);
                (gap > 0.0).then_some(Limit {
                    noise,
                    approach: Approach::Averaging { exponent, gap },
                    is_exact,
                })
            }
            Convergence::Efficient => {
                let noise = self.solved.least_noise(&self.answer)?;
                Some(Limit { noise, approach: Approach::Direct, is_exact: self.method.is_robust })
            }
            _ => None,
        }
    }

    fn is_small(&self) -> bool {
        self.solved.model.layout().rows() <= ALWAYS_PREDICTED_ROWS
    }

    fn deserves_prediction(&self) -> bool {
        self.is_small()
            || self.method.iterations >= LEAST_PREDICTED_ITERATIONS
            || self.method.learner.is_model_based()
    }

    fn of_last_iterate(&self) -> Option<Limit<'_>> {
        let (variances, is_exact) = self.variances();
        let recursion = Recursion::new(&self.solved, &self.answer, &variances.0, self.cell.cpu);
        let recursion = if self.method.metrics.contains(&Metric::GainError) {
            recursion.with_gain()
        } else {
            recursion
        };
        let step = self.cell.task(1).step;
        let precision =
            if is_exact { Precision::Fine(self.method.iterations) } else { Precision::Rough };
        let noise = recursion.noise(step.scale, precision)?;
        Some(Limit { noise, approach: Approach::Recursion(Box::new(recursion), step), is_exact })
    }

    /// The variances of an estimate, and whether a limit that is found from them is exact.
    fn variances(&self) -> (Variances, bool) {
        let own = match self.rule() {
            Rule::Batch(1) if self.solved.set.ball.structure().is_linear() => {
                Some(self.one_estimate())
            }
            Rule::Mlmc(levels) if self.method.max_level != MaxLevel::Growing => {
                let most = if self.is_small() { u64::MAX } else { self.method.iterations / 16 };
                Variances::of_mlmc(
                    &self.solved,
                    &self.answer.next_values,
                    levels,
                    VARIANCE_SWEEPS.min(most),
                    self.cell.cpu,
                )
            }
            _ => None,
        };
        let is_exact = own.is_some() && self.method.is_robust && !self.solved.has_tie(&self.answer);
        (own.unwrap_or_else(|| self.one_estimate()), is_exact)
    }

    /// The limit of N(ε) ε².
    pub fn constant(&self, limit: &Limit, metric: Metric) -> Option<f64> {
        // A critic sweeps T times for V and as often again for the gain. Its Q takes the whole run.
        let passes = match metric {
            Metric::PolicyGap => return None,
            _ if self.answer.is_optimum => 1.0,
            Metric::VError => 1.0,
            Metric::GainError => 2.0,
            Metric::QError if self.method.learner.fixed_sizes().batch.is_some() => return None,
            Metric::QError => self.method.estimates(1) as f64,
        };
        let per_sweep = self.solved.model.layout().rows() as f64 * self.rule().mean_samples();
        Some(passes * per_sweep * limit.noise.of(metric)).filter(|own| {
            limit.is_exact
                && own.is_normal()
                && limit.noise.of(metric).sqrt() > self.answer.resolution
        })
    }

    /// The least limit that any learner could have on the cell's problem.
    pub fn best_constant(&self, metric: Metric) -> Option<f64> {
        let is_cheap = self.solved.model.transitions().entries() <= ALWAYS_BOUNDED_TRANSITIONS;
        (is_cheap || self.deserves_prediction())
            .then(|| self.cell.instance.best_constant(&self.cell.truth, metric))?
    }
}
