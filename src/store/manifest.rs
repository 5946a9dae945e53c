//! What a results folder says about itself: enough to fit and report without the models.

use serde::{Deserialize, Serialize};

use crate::Parameters;
use crate::learn::Metric;
use crate::stats::Expectation;
use crate::theory::Hardness;

/// The version of the results format that this program writes.
pub const FORMAT: u32 = 3;

/// The sweep that a folder holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the results format.
    pub format: u32,
    /// The version of the program that planned the sweep.
    pub version: String,
    /// The sweep's name.
    pub name: String,
    /// The sweep's seed.
    pub seed: u64,
    /// Where to tabulate N(ε); empty to choose from the errors.
    pub epsilons: Vec<f64>,
    /// The quantile of the replicas' errors to use in place of each metric's own criterion.
    pub quantile: Option<f64>,
    /// The formulas to hold the constants against.
    #[serde(default)]
    pub bounds: Vec<String>,
    /// The sweep file as written.
    pub sweep: String,
    /// The cells, in the sweep's order.
    pub cells: Vec<CellRecord>,
    /// Why each cell that could not be planned is absent.
    pub failures: Vec<String>,
}

/// One model, one set and one algorithm, with every parameter fixed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellRecord {
    /// The `cell` column: a readable name that ends in `key`.
    pub id: String,
    /// A fingerprint of everything that its rows depend on. Its files' names start with it.
    pub key: String,
    /// The model's name.
    pub model: String,
    /// The kind of set.
    pub set: String,
    /// The set's radius.
    pub radius: f64,
    /// γ, unless the objective is average reward.
    pub discount: Option<f64>,
    /// The kind of algorithm.
    pub algorithm: String,
    /// The policy that it evaluates, if it does not seek the optimum.
    pub policy: Option<String>,
    /// Those of `settings` that are about the model, the objective and the set.
    pub problem: Parameters,
    /// The sweep's choices for it as they were written, flattened: `model.states`, `radius`,
    /// `step.scale`. Cells that differ in one of these lie along an axis.
    pub settings: Parameters,
    /// What a reader should know about how its model was read.
    #[serde(default)]
    pub notes: Vec<String>,
    /// What it is scored on.
    pub metrics: Vec<Metric>,
    /// How many replicas it has.
    pub replicas: u64,
    /// How that and its iterations were chosen.
    pub allotment: Allotment,
    /// The iterations at each checkpoint.
    pub budgets: Vec<u64>,
    /// The factor in each checkpoint's samples that is declared logarithmic.
    pub logarithms: Vec<f64>,
    /// What the true model says about it.
    pub theory: Theory,
}

/// A kind of set, with its `support` where that is not every state: "tv-nominal".
fn set_name(kind: &str, parameters: &Parameters) -> String {
    let support = parameters.get("support").and_then(|own| own.as_str());
    support.map_or(kind.to_owned(), |support| format!("{kind}-{support}"))
}

/// A set and an objective in words: "tv 0.1, discount 0.9".
pub(crate) fn set_and_objective(
    kind: &str,
    radius: f64,
    parameters: &Parameters,
    discount: Option<f64>,
) -> String {
    let discount = discount.map(|own| format!(", discount {own}"));
    format!("{} {radius}{}", set_name(kind, parameters), discount.unwrap_or_default())
}

impl CellRecord {
    /// What tables call its set.
    pub fn set_name(&self) -> String {
        set_name(&self.set, &self.problem)
    }

    /// Its set and objective in words.
    pub fn set_and_objective(&self) -> String {
        set_and_objective(&self.set, self.radius, &self.problem, self.discount)
    }

    /// Its model, set and objective in words.
    pub fn problem_name(&self) -> String {
        format!("{}, {}", self.model, self.set_and_objective())
    }

    /// The iterations at its last checkpoint.
    pub fn iterations(&self) -> u64 {
        self.budgets.last().copied().unwrap_or(0)
    }

    /// What to expect of the metric at this place in `metrics`.
    pub fn expectation(&self, metric: usize) -> Expectation {
        let known = self.theory.expectations.get(metric).cloned().unwrap_or_default();
        Expectation { is_capped: self.allotment.shortfall.is_some(), ..known }
    }
}

/// How a cell came by its iterations and replicas.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allotment {
    /// A fingerprint of everything that the choice depends on.
    pub request: String,
    /// Whether `iterations` was `"auto"`.
    pub auto_iterations: bool,
    /// Whether `replicas` was.
    pub auto_replicas: bool,
    /// The cap on work.
    pub max_estimates: f64,
    /// The most iterations that the cap allows.
    pub most_iterations: u64,
    /// The work that pilots took.
    pub pilot_estimates: f64,
    /// What more it needs, if the cap cut it short.
    pub shortfall: Option<Shortfall>,
}

/// What a cell at its cap would need in order to settle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortfall {
    /// The iterations.
    pub iterations: f64,
    /// The `max_estimates` that allows them.
    pub estimates: f64,
    /// Whether these are only the next that a pilot would have tried.
    pub is_lower_bound: bool,
}

/// What is known about a cell before any sampling.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Theory {
    /// Whether the paper's theorem covers it, if that is known.
    pub within_theorem: Option<bool>,
    /// Whether its step was chosen from the true model.
    pub step_tuned: bool,
    /// What to expect of each metric.
    pub expectations: Vec<Expectation>,
    /// How hard its problem is.
    #[serde(default)]
    pub hardness: Hardness,
    /// What may explain its verdict.
    #[serde(flatten)]
    pub diagnostics: Diagnostics,
}

/// The facts that a verdict's cause is put in terms of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostics {
    /// The step's scale and offset, if the algorithm's step is scale / (t + offset).
    pub step: Option<(f64, f64)>,
    /// The spectral gap of the worst-case chain.
    pub spectral_gap: Option<f64>,
    /// The MLMC level in the longest run.
    pub max_level: Option<u32>,
    /// The size of the minibatch that stands in for MLMC.
    pub minibatch: Option<u64>,
    /// Whether the learner was told that there is no uncertainty.
    pub ignores_set: bool,
    /// The distance to the nearest kink, in standard deviations of one sample.
    pub kink_distance: Option<f64>,
    /// The critic's final batch, if it does not grow with the budget.
    pub fixed_batch: Option<u64>,
    /// The number of actor steps, if it does not grow with the budget.
    pub fixed_actor_steps: Option<u64>,
    /// The rarest transition that makes much of the noise, in words, and its probability.
    pub rare_event: Option<(String, f64)>,
    /// The row whose Q is so large that rounding hides its error, in words, and the error hidden.
    pub rounded_row: Option<(String, f64)>,
    /// The state with the least action gap that is no tie, and that gap.
    pub action_gap: Option<(String, f64)>,
    /// Whether the learner averages its iterates. `excess` is then what that has yet to reach.
    pub is_averaging: bool,
    /// By what share the start and the action gaps together change N ε² where the fit window
    /// starts, if that is known. It is 0 if no gap is small.
    pub excess: Option<f64>,
}
