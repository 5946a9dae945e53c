//! What each level of Algorithm 4 costs and buys, at a model's exact V*.
//!
//! Each level is sampled by itself with the learners' own estimator, so that deep levels are
//! measured as well as shallow ones. Figures for the whole model are those of its worst row.

mod cost;
mod findings;
mod measure;
mod summary;
mod tables;

use serde::{Deserialize, Serialize};

pub use cost::Quantiles;
pub use findings::{Budget, Choice, Level, Rates, RowProfile, Truncation};

use crate::exact::Problem;
use crate::input::{Settings, Value};
use crate::model::Model;
use crate::sample::{MAX_LEVEL, Rule};
use crate::sets::UncertaintySet;
use crate::store::{FORMAT, set_and_objective};
use crate::{Error, Parameters, Result, Watcher};

/// The most rows in a profiled model: every row keeps figures for every level.
const MAX_ROWS: usize = 100_000;

/// What to profile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// N_max.
    pub max_level: u32,
    /// Estimates of each row at level 0. Deeper levels get fewer, down to a 64th.
    pub estimates: u64,
    /// The accuracies to choose a `max_level` for.
    pub epsilons: Vec<f64>,
    /// The seed.
    pub seed: u64,
}

impl Request {
    /// From the keys `max_level`, `estimates`, `epsilon` and `seed`, all optional. By default the
    /// estimates are as many as take a few seconds on `model`.
    pub fn new(settings: &Settings, model: &Model) -> Result<Self> {
        settings.allow(&["max_level", "estimates", "epsilon", "seed"])?;
        let whole = |key, range: std::ops::RangeInclusive<u64>| {
            settings.optional(key, |own| own.integer(range))
        };
        let affordable = (20_000_000 / model.transitions().entries() as u64).clamp(64, 1 << 19);
        let epsilons = settings
            .optional("epsilon", |list| list.items()?.iter().map(Value::positive).collect())?;
        Ok(Self {
            max_level: whole("max_level", 0..=MAX_LEVEL.into())?.unwrap_or(16) as u32,
            estimates: whole("estimates", 1..=1 << 40)?.unwrap_or(affordable),
            epsilons: epsilons.unwrap_or_else(|| vec![0.1, 0.03, 0.01, 0.003, 0.001]),
            seed: whole("seed", 0..=u64::MAX)?.unwrap_or(1),
        })
    }
}

/// The profile of one model and set. Everything but the times follows from the seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The version of the results format.
    pub format: u32,
    /// The version of the program.
    pub version: String,
    /// The model's name.
    pub model: String,
    /// What a reader should know about how it was read.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The kind of set.
    pub set: String,
    /// Its radius.
    pub radius: f64,
    /// Its other parameters.
    pub parameters: Parameters,
    /// γ, unless the objective is average reward.
    pub discount: Option<f64>,
    /// What was asked for.
    #[serde(flatten)]
    pub request: Request,
    /// The mean samples in one estimate: N_max + 2, or 1 for contamination.
    pub expected_samples: f64,
    /// The correction at each level. Empty for contamination, which has none.
    pub levels: Vec<Level>,
    /// How fast the corrections shrink.
    pub rates: Rates,
    /// The estimator at each `max_level` up to the one asked for.
    pub truncations: Vec<Truncation>,
    /// The spread of cost, by quantity.
    pub cost: cost::Cost,
    /// Mean squared errors at equal cost.
    pub budgets: Vec<Budget>,
    /// The least `max_level` for each ε.
    pub choices: Vec<Choice>,
    /// The estimator on each row.
    pub rows: Vec<RowProfile>,
}

impl Profile {
    /// Profiles the estimator for `set` on rayon's current pool.
    pub fn new(
        model: &Model,
        set: &UncertaintySet,
        request: Request,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let rows = model.layout().rows();
        if rows > MAX_ROWS {
            let problem = format!(
                "has {rows} rows, and a profile takes at most {MAX_ROWS}; use a smaller model"
            );
            return Err(Error::input(&model.name, problem));
        }
        let problem = Problem { model, ball: &*set.ball };
        let v = problem.next_values(&problem.solve(None)?.v);
        let mut profile = Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            model: model.name.clone(),
            notes: model.notes.clone(),
            set: set.kind.to_owned(),
            radius: set.radius,
            parameters: set.parameters.clone(),
            discount: model.objective().discount(),
            expected_samples: Rule::for_ball(&*set.ball, request.max_level).mean_samples(),
            request,
            levels: Vec::new(),
            rates: Rates::default(),
            truncations: Vec::new(),
            cost: cost::Cost::default(),
            budgets: Vec::new(),
            choices: Vec::new(),
            rows: findings::one_sample_rows(problem, &v),
        };
        if !set.ball.structure().is_linear() {
            let key = model.digest().with(set.digest.0).with_words([profile.request.seed]);
            let measured =
                measure::Bench::new(problem, &v, &profile.request, key, watcher)?.run()?;
            findings::Findings::new(problem, &v, measured).fill_in(&mut profile);
        }
        Ok(profile)
    }

    /// The model and the set in words.
    pub fn title(&self) -> String {
        format!(
            "{}, {}",
            self.model,
            set_and_objective(&self.set, self.radius, &self.parameters, self.discount)
        )
    }
}
