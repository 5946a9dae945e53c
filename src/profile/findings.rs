//! From the measured moments to the profile's figures.

use serde::{Deserialize, Serialize};

use super::Profile;
use super::measure::Measured;
use crate::exact::Problem;
use crate::model::span;
use crate::sample::{Levels, Moments, Stratified};
use crate::sets::{Adversary, Corner, Support};
use crate::stats::Line;
use crate::theory::{PaperSet, Variances, exact_bias};

/// Below this share of V's span, a sampled figure is rounding and counts as 0.
const ROUNDING: f64 = 1e-13;

/// The correction Δ at one level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// n.
    pub level: u32,
    /// The chance of this level.
    pub probability: f64,
    /// The samples that it is charged, 2^(n+1).
    pub samples: u64,
    /// The time of one estimate at this level.
    pub nanoseconds: f64,
    /// The estimates of each row behind these figures.
    pub estimates: u64,
    /// The mean of Δ that is furthest from 0. It is never positive: σ is convex in the row.
    pub mean: f64,
    /// The largest variance of Δ.
    pub variance: f64,
    /// The kurtosis on the row with that variance. In the hundreds, the variance is unreliable.
    pub kurtosis: Option<f64>,
    /// Giles's check that Δ's mean is the step between two plug-in means: their difference over
    /// three times the sum of the standard errors. Above 1 means a fault.
    pub telescoping: f64,
}

/// Fitted over the upper half of the levels at which any correction was seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    /// α in |mean| ∝ 2^(−α level): ½ on a kink.
    pub mean: Option<f64>,
    /// β in variance ∝ 2^(−β level): 1 on a kink.
    pub variance: Option<f64>,
    /// γ in time ∝ 2^(γ level), over the upper half of all levels. Samples have γ = 1.
    pub time: Option<f64>,
}

/// The estimator with one `max_level`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truncation {
    /// N_max.
    pub max_level: u32,
    /// The largest bias.
    pub bias: f64,
    /// Its 95% interval, which is a point if the bias is exact.
    pub bias_low: f64,
    #[allow(missing_docs)]
    pub bias_high: f64,
    /// Whether a closed form gave it.
    pub bias_is_exact: bool,
    /// Lemma C.4's bound on it.
    pub bias_bound: Option<f64>,
    /// Whether the row with that bias sits on a kink.
    pub on_kink: bool,
    /// The largest variance.
    pub variance: f64,
    /// Lemma C.4's bound on it.
    pub variance_bound: Option<f64>,
    /// The mean samples in an estimate, which is N_max + 2.
    pub mean_samples: f64,
    /// The mean time of an estimate, from the levels' times and probabilities.
    pub nanoseconds: f64,
    /// The largest mean squared error of one estimate.
    pub mse: f64,
    /// The same for a minibatch of N_max + 2 samples.
    pub minibatch_mse: f64,
    /// That minibatch's largest bias, which no averaging removes.
    pub minibatch_bias: f64,
}

/// The largest mean squared error when each row gets the same samples in three ways.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// The samples per row.
    pub samples: u64,
    /// The mean of many MLMC estimates, as a learner averages them.
    pub mlmc: f64,
    /// The mean of as many minibatches of N_max + 2 samples.
    pub minibatch: f64,
    /// One batch of them all, which a learner can use only while V stands still.
    pub one_batch: f64,
}

/// The least `max_level` whose bias in σ is at most ε on every row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// ε.
    pub epsilon: f64,
    /// `None` if even the deepest level profiled is not known to meet it.
    pub max_level: Option<u32>,
}

/// The estimator on one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowProfile {
    /// The state's index.
    pub state: usize,
    /// The model's own number for the action.
    pub action: usize,
    /// Both by name.
    pub name: String,
    /// σ(V*).
    pub exact: f64,
    /// The estimate's measured mean.
    pub mean: f64,
    /// The standard error of that.
    pub mean_error: f64,
    /// The estimate's variance.
    pub variance: f64,
    /// The mean samples in an estimate.
    pub mean_samples: f64,
    /// The bias, found far more precisely than `mean` − `exact`.
    pub bias: f64,
    /// Whether the row sits on a kink.
    pub kink: bool,
}

/// Each row under the one-sample estimator, which is exact in closed form.
pub(super) fn one_sample_rows(problem: Problem, v: &[f64]) -> Vec<RowProfile> {
    let model = problem.model;
    let nature = Adversary::new(problem.ball, v);
    let variances = Variances::of_one_sample(problem, v).0;
    let describe = |(row, support): (usize, Support)| {
        let state = model.layout().locate(row).0;
        let exact = support.value();
        RowProfile {
            state,
            action: model.action_number(row),
            name: format!("{}/{}", model.state_name(state), model.action_name(row)),
            exact,
            mean: exact,
            mean_error: 0.0,
            variance: variances[row],
            mean_samples: 1.0,
            bias: 0.0,
            kink: support.margin().is_kink(),
        }
    };
    nature.rows(model).enumerate().map(describe).collect()
}

/// A bias, and the half-width of its interval if it was sampled.
#[derive(Clone, Copy)]
struct Bias {
    value: f64,
    reach: Option<f64>,
}

pub(super) struct Findings<'a> {
    problem: Problem<'a>,
    span: f64,
    corners: Vec<Vec<Corner>>,
    measured: Measured,
}

impl<'a> Findings<'a> {
    pub fn new(problem: Problem<'a>, v: &[f64], measured: Measured) -> Self {
        let nature = Adversary::new(problem.ball, v);
        let corners = nature.rows(problem.model).map(Support::corners).collect();
        let of_rewards =
            (0..problem.model.layout().rows()).filter_map(|row| problem.model.rewards_of(row));
        let span = span(v) + of_rewards.map(|own| span(own.reward)).fold(0.0, f64::max);
        Self { problem, span, corners, measured }
    }

    pub fn fill_in(self, profile: &mut Profile) {
        let top = profile.request.max_level;
        profile.levels = (0..=top).map(|level| self.level(level, Levels::up_to(top))).collect();
        profile.rates = rates(&profile.levels);
        profile.truncations =
            (0..=top).map(|level| self.truncation(level, &profile.rows)).collect();
        for (row, own) in profile.rows.iter_mut().enumerate() {
            let Stratified { mean, standard_error, variance } = self.estimate(top, row);
            (own.mean, own.mean_error, own.variance) = (own.exact + mean, standard_error, variance);
            (own.mean_samples, own.bias) =
                (profile.expected_samples, self.bias(2 << top, row).value);
        }
        profile.budgets = self.budgets(top, &profile.rows);
        let choose = |&epsilon: &f64| {
            let enough = profile.truncations.iter().find(|own| own.bias_high <= epsilon);
            Choice { epsilon, max_level: enough.map(|own| own.max_level) }
        };
        profile.choices = profile.request.epsilons.iter().map(choose).collect();
        profile.cost = self.measured.cost;
    }

    fn rows(&self) -> std::ops::Range<usize> {
        0..self.corners.len()
    }

    fn largest(&self, figure: impl Fn(usize) -> f64) -> f64 {
        self.rows().map(figure).fold(0.0, f64::max)
    }

    fn is_rounding(&self, moments: Moments) -> bool {
        moments.mean_square().sqrt() <= ROUNDING * self.span
    }

    /// A standard error that allows for an event too rare to have been seen, in a mean over `size`
    /// samples.
    fn standard_error(&self, moments: Moments, size: u64) -> f64 {
        moments.mean_variance().sqrt().max(1.5 * self.span / (size as f64).sqrt() / moments.count)
    }

    fn level(&self, level: u32, levels: Levels) -> Level {
        let stratum = &self.measured.strata[level as usize];
        let seen = stratum.correction.iter().filter(|&&own| !self.is_rounding(own));
        let noisiest = seen.clone().max_by(|a, b| a.variance().total_cmp(&b.variance()));
        let mismatch = |row: usize| {
            let [coarse, fine] =
                [1, 2].map(|halves| self.measured.plug_ins[&(halves << level)][row].above_tangent);
            let errors = [coarse, fine, stratum.correction[row]]
                .map(|own| self.standard_error(own, 1 << level));
            (fine.mean() - coarse.mean() - stratum.correction[row].mean()).abs()
                / (3.0 * errors.iter().sum::<f64>())
        };
        Level {
            level,
            probability: levels.probability(level),
            samples: 2 << level,
            nanoseconds: stratum.nanoseconds,
            estimates: stratum.correction[0].count as u64,
            mean: seen.map(|own| own.mean()).fold(0.0, f64::min),
            variance: noisiest.map_or(0.0, |own| own.variance()),
            kurtosis: noisiest.map(|own| own.kurtosis()).filter(|kurtosis| kurtosis.is_finite()),
            telescoping: self.largest(mismatch),
        }
    }

    fn estimate(&self, top: u32, row: usize) -> Stratified {
        let moments = |(level, stratum): (u32, &super::measure::Stratum)| {
            if level == top { stratum.top[row] } else { stratum.inner[row] }
        };
        Stratified::new(Levels::up_to(top), (0..=top).zip(&self.measured.strata).map(moments))
    }

    /// The bias of σ around the empirical row of `size` samples.
    fn bias(&self, size: u64, row: usize) -> Bias {
        if let Some(value) = exact_bias(self.problem, &self.corners[row], size) {
            return Bias { value, reach: None };
        }
        let sampled = self.measured.plug_ins[&size][row].above_tangent;
        let value = if self.is_rounding(sampled) { 0.0 } else { sampled.mean() };
        Bias { value, reach: Some(1.96 * self.standard_error(sampled, size)) }
    }

    fn truncation(&self, top: u32, rows: &[RowProfile]) -> Truncation {
        let biases: Vec<_> = self.rows().map(|row| self.bias(2 << top, row)).collect();
        let end = |side: f64| {
            self.largest(|row| biases[row].value + side * biases[row].reach.unwrap_or(0.0))
        };
        let bias = end(0.0);
        let batch = u64::from(top) + 2;
        let mean = |figure: &dyn Fn(u32) -> f64| {
            (0..=top).map(|level| Levels::up_to(top).probability(level) * figure(level)).sum()
        };
        let bounds =
            PaperSet::of(self.problem).ok().and_then(|set| set.mlmc_bounds(self.span, top));
        Truncation {
            max_level: top,
            bias,
            bias_low: end(-1.0),
            bias_high: end(1.0),
            bias_is_exact: biases.iter().all(|own| own.reach.is_none()),
            bias_bound: bounds.map(|[bias, _]| bias),
            on_kink: self.rows().any(|row| rows[row].kink && biases[row].value == bias),
            variance: self.largest(|row| self.estimate(top, row).variance),
            variance_bound: bounds.map(|[_, variance]| variance),
            mean_samples: mean(&|level| (2u64 << level) as f64),
            nanoseconds: mean(&|level| self.measured.strata[level as usize].nanoseconds),
            mse: self.largest(|row| self.estimate(top, row).variance + biases[row].value.powi(2)),
            minibatch_mse: self
                .largest(|row| self.measured.plug_ins[&batch][row].error.mean_square()),
            minibatch_bias: self.largest(|row| self.bias(batch, row).value),
        }
    }

    fn budgets(&self, top: u32, rows: &[RowProfile]) -> Vec<Budget> {
        let batch = u64::from(top) + 2;
        let plug_ins = &self.measured.plug_ins;
        let batch_biases: Vec<_> = self.rows().map(|row| self.bias(batch, row).value).collect();
        let budget = |samples: u64| {
            let repeats = samples as f64 / batch as f64;
            Budget {
                samples,
                mlmc: self.largest(|row| rows[row].variance / repeats + rows[row].bias.powi(2)),
                minibatch: self.largest(|row| {
                    plug_ins[&batch][row].error.variance() / repeats + batch_biases[row].powi(2)
                }),
                one_batch: self.largest(|row| plug_ins[&samples][row].error.mean_square()),
            }
        };
        plug_ins
            .keys()
            .copied()
            .filter(|&size| size == batch || (size > batch && size.is_power_of_two()))
            .map(budget)
            .collect()
    }
}

fn rates(levels: &[Level]) -> Rates {
    let growth = |levels: &[Level], figure: fn(&Level) -> f64| {
        let upper = &levels[levels.len() / 2..];
        let (x, y): (Vec<_>, Vec<_>) =
            upper.iter().map(|own| (f64::from(own.level), libm::log2(figure(own)))).unzip();
        Some(Line::through(&x, &y).slope).filter(|slope| upper.len() > 1 && slope.is_finite())
    };
    let seen =
        &levels[..levels.iter().rposition(|own| own.variance > 0.0).map_or(0, |last| last + 1)];
    Rates {
        mean: growth(seen, |own| -own.mean).map(|slope| -slope),
        variance: growth(seen, |own| own.variance).map(|slope| -slope),
        time: growth(levels, |own| own.nanoseconds),
    }
}
