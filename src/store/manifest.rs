//! What a results folder says about itself: enough to fit and report without the models.

use serde::{Deserialize, Serialize};

use crate::Parameters;
use crate::learn::Metric;
use crate::stats::Clues;

/// The version of the results format that this program writes.
pub const FORMAT: u32 = 2;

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
    /// The replicas in each cell.
    pub replicas: u64,
    /// Where to tabulate N(ε); empty to choose from the errors.
    pub epsilons: Vec<f64>,
    /// The quantile of the replicas' errors to use in place of each metric's own criterion.
    pub quantile: Option<f64>,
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
    /// The kind of algorithm.
    pub algorithm: String,
    /// The policy that it evaluates, if it does not seek the optimum.
    pub policy: Option<String>,
    /// The sweep's choices for it as they were written, flattened: `model.states`, `radius`,
    /// `step.scale`. Cells that differ in one of these lie along an axis.
    pub settings: Parameters,
    /// What it is scored on.
    pub metrics: Vec<Metric>,
    /// The iterations at each checkpoint.
    pub budgets: Vec<u64>,
    /// The factor in each checkpoint's samples that is declared logarithmic.
    pub logarithms: Vec<f64>,
    /// What the true model says about it.
    pub theory: Theory,
}

/// What is known about a cell before any sampling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Theory {
    /// Whether the paper's theorem covers it, if that is known.
    pub within_theorem: Option<bool>,
    /// Whether its step was chosen from the true model.
    pub step_tuned: bool,
    /// The limit of N(ε) ε² for `q_error`, where there is one.
    pub predicted_constant: Option<f64>,
    /// What may explain its verdict.
    #[serde(flatten)]
    pub clues: Clues,
}
