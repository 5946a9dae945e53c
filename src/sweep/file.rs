//! The sweep file: its top-level keys, and its axes expanded.

use std::path::Path;

use super::inputs::Inputs;
use super::{MAX_CELLS, MAX_REPLICAS};
use crate::error::FileContext;
use crate::input::{Settings, Value};
use crate::model::{ModelSource, Objective};
use crate::theory::Formula;
use crate::{Error, Result};

/// The commented sweep that `slopewise init` writes.
pub const STARTER: &str = include_str!("starter.toml");

const KEYS: [&str; 12] = [
    "name",
    "seed",
    "replicas",
    "max_estimates",
    "models",
    "discount",
    "sets",
    "algorithms",
    "epsilons",
    "quantile",
    "bounds",
    "files",
];

/// What the user asked for. No model has been loaded yet.
#[derive(Debug)]
pub struct Sweep {
    /// Its `name` key, or else its file's name.
    pub name: String,
    pub(super) text: String,
    pub(super) seed: u64,
    /// `None` for "auto", here and in the next.
    pub(super) replicas: Option<u64>,
    pub(super) max_estimates: Option<u64>,
    pub(super) epsilons: Vec<f64>,
    pub(super) quantile: Option<f64>,
    pub(super) bounds: Vec<Formula>,
    pub(super) models: Vec<ModelSource>,
    pub(super) objectives: Vec<Objective>,
    pub(super) sets: Vec<Settings>,
    pub(super) algorithms: Vec<Settings>,
    pub(super) inputs: Inputs,
}

impl Sweep {
    /// Reads a sweep file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&std::fs::read_to_string(path).reading(path)?, path)
    }

    /// Parses a sweep as if it were the file at `path`, which gives it its name and the folder
    /// that its files are relative to.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let file = Settings::parse(text, path.display())?;
        file.allow(&KEYS)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let inputs = Inputs::new(path, file.optional("files", Value::settings)?)?;
        let positives = |list: &Value| list.items()?.iter().map(Value::positive).collect();
        let objectives = |list: &Value| list.items()?.iter().map(Objective::read).collect();
        let formulas = |list: &Value| list.items()?.iter().map(Formula::new).collect();
        let mut models = Vec::new();
        for entry in file.require("models", r#"["ride-hailing"]"#)?.items()? {
            models.extend(ModelSource::expand(entry, &|name| inputs.find(name), MAX_CELLS)?);
        }
        let sweep = Self {
            name: file.optional("name", folder_name)?.unwrap_or(&stem).to_owned(),
            text: text.to_owned(),
            seed: file.optional("seed", |seed| seed.integer(0..=i64::MAX as u64))?.unwrap_or(1),
            replicas: file.count_or_auto("replicas", MAX_REPLICAS)?,
            max_estimates: file.count_or_auto("max_estimates", u64::MAX)?,
            epsilons: file.optional("epsilons", positives)?.unwrap_or_default(),
            quantile: file.optional("quantile", Value::share)?,
            bounds: file.optional("bounds", formulas)?.unwrap_or_default(),
            models,
            objectives: file
                .optional("discount", objectives)?
                .unwrap_or(vec![Objective::AverageReward]),
            sets: expand(file.require("sets", r#"[{ kind = "tv", radius = 0.1 }]"#)?)?,
            algorithms: expand(file.require("algorithms", r#"[{ kind = "q-learning" }]"#)?)?,
            inputs,
        };
        let cells =
            sweep.models.len() * sweep.objectives.len() * sweep.sets.len() * sweep.algorithms.len();
        if cells > MAX_CELLS {
            let problem =
                format!("the sweep has {cells} cells, and the limit is {MAX_CELLS}; split it");
            return Err(Error::input(path.display(), problem));
        }
        Ok(sweep)
    }
}

/// A name that can only mean one folder under `data/runs`.
fn folder_name(value: &Value) -> Result<&str> {
    let name = value.text()?;
    if Path::new(name).file_name().is_some_and(|last| last == name) {
        return Ok(name);
    }
    Err(value.refuse("names the results folder, so it cannot be a path; use --out for that"))
}

/// Every combination along the axes of each table in a list.
fn expand(tables: &Value) -> Result<Vec<Settings>> {
    let mut all = Vec::new();
    for table in tables.items()? {
        all.extend(table.settings()?.combinations(&["metrics"], MAX_CELLS)?);
    }
    Ok(all)
}
