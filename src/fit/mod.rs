//! Fits stored results, or curves from any other program.

mod accuracy;
mod bounds;
mod columns;
mod comparison;
mod diagnosis;
mod external;
mod growth;
mod logs;
mod remedy;
mod scaling;
mod stored;
mod summary;
mod tables;
mod trend;

use std::collections::BTreeMap;

pub use bounds::{Bound, Scope, Tightness};
pub(crate) use columns::Columns;
pub use comparison::Comparison;
pub(crate) use comparison::rivals;
pub use diagnosis::Diagnosis;
pub use scaling::Scaling;
pub use summary::Summary;

use crate::Result;
use crate::input::{Data, Value};
use crate::learn::Metric;
use crate::stats::{Analysis, Criterion, Curves, Expectation, analyse};
use crate::stats::{BAND, Interval, LEAST_WINDOW, THEORY, Verdict};
use crate::store::{CellRecord, Manifest};
use crate::theory::Formula;

/// One metric of one cell, analysed.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The cell's id, or what an outside table calls its curves.
    pub cell: String,
    /// The cell, if it was run here.
    pub record: Option<CellRecord>,
    /// The settings that tell it from cells with the same model, set, radius and algorithm.
    pub variant: String,
    /// The metric's name.
    pub metric: String,
    /// How the replicas' errors were combined.
    pub criterion: Criterion,
    /// What was known beforehand.
    pub expected: Expectation,
    /// What was measured.
    pub analysis: Analysis,
    /// Why the verdict is not `consistent`.
    pub diagnosis: Option<Diagnosis>,
    /// What a reader should know about how its model or its table was read.
    pub notes: Vec<String>,
}

/// Every fit of a sweep or a table.
#[derive(Clone, Debug, Default)]
pub struct Fits {
    /// The sweep, if the results were made here.
    pub manifest: Option<Manifest>,
    /// The ε that were asked for, if any were.
    pub epsilons: Vec<f64>,
    /// One per cell and metric, in the sweep's order.
    pub fits: Vec<Fit>,
    /// How the constant grows along each numeric axis.
    pub scalings: Vec<Scaling>,
    /// The axes along which it is no power law.
    pub misfits: Vec<Scaling>,
    /// Each formula against each kind of cell, with the best of a kind first.
    pub bounds: Vec<Bound>,
    /// The ratios of samples needed, where several methods ran on one problem.
    pub comparisons: Vec<Comparison>,
    /// What was left out, in sentences.
    pub notes: Vec<String>,
    /// A line for each cell that lacks replicas. Its fits use those that it has.
    pub missing: Vec<String>,
}

/// What may be chosen about an analysis.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    epsilons: Vec<f64>,
    quantile: Option<f64>,
    bounds: Vec<Formula>,
}

impl Options {
    /// Tabulates N(ε) at `epsilons`, or if there are none at values that span the errors. With a
    /// `quantile`, that replaces the mean or root mean square of the replicas' errors.
    pub fn new(epsilons: &[f64], quantile: Option<f64>) -> Result<Self> {
        let value = |key, number| Value::argument(key, Data::Number(number));
        Ok(Self {
            epsilons: epsilons
                .iter()
                .map(|&own| value("epsilons", own).positive())
                .collect::<Result<_>>()?,
            quantile: quantile.map(|own| value("quantile", own).share()).transpose()?,
            bounds: Vec::new(),
        })
    }

    /// The same, with these formulas in place of a sweep's `bounds`.
    pub fn with_bounds(self, formulas: &[String]) -> Result<Self> {
        let formula =
            |text: &String| Formula::new(&Value::argument("bounds", Data::Text(text.clone())));
        Ok(Self { bounds: formulas.iter().map(formula).collect::<Result<_>>()?, ..self })
    }

    /// Whether it names formulas.
    pub fn has_bounds(&self) -> bool {
        !self.bounds.is_empty()
    }
}

impl Fit {
    /// A `record` comes with the place of this metric among its own.
    fn new(
        cell: String,
        record: Option<(&CellRecord, usize)>,
        metric: &str,
        curves: &Curves,
        options: &Options,
    ) -> Self {
        let criterion = options.quantile.map_or(Criterion::usual(metric), Criterion::Quantile);
        let expected = record.map(|(record, at)| record.expectation(at)).unwrap_or_default();
        let mut fit = Self {
            cell,
            record: record.map(|(record, _)| record.clone()),
            variant: String::new(),
            metric: metric.to_owned(),
            criterion,
            analysis: analyse(curves, &expected, criterion, &options.epsilons),
            expected,
            diagnosis: None,
            notes: record.map(|(record, _)| record.notes.clone()).unwrap_or_default(),
        };
        fit.diagnosis = diagnosis::diagnose(&fit);
        fit
    }

    /// The constant that theory predicts, which is for the root mean square.
    pub fn predicted_constant(&self) -> Option<f64> {
        self.expected.constant.filter(|_| self.criterion == Criterion::RootMeanSquare)
    }

    /// The least constant that any learner could have, which is for the root mean square too.
    pub fn best_constant(&self) -> Option<f64> {
        self.expected.best.filter(|_| self.criterion == Criterion::RootMeanSquare)
    }

    /// The constant over the best one, if the curve has a constant.
    pub fn multiple_of_best(&self) -> Option<Interval> {
        let best = self.best_constant().filter(|_| self.has_constant())?;
        Some(self.analysis.constant.map_rising(|constant| constant / best))
    }

    /// N ε² is a constant only where the curve has settled and its slope is −2, or may be.
    fn has_constant(&self) -> bool {
        let Analysis { slope, constant, diverged, verdict, .. } = self.analysis;
        let meets_band =
            slope.low <= THEORY + BAND && slope.high >= THEORY - BAND && slope.low.is_finite();
        let is_settled = matches!(verdict, Verdict::Consistent | Verdict::Inconclusive)
            && self.analysis.window().len() >= LEAST_WINDOW;
        is_settled && meets_band && diverged == 0 && constant.value.is_normal()
    }

    /// The penalised row whose rounding makes most of a floor that shows, if one does.
    fn row_limited_by_rounding(&self) -> Option<&str> {
        let (row, hidden) = self.record.as_ref()?.theory.diagnostics.rounded_row.as_ref()?;
        let scores_values = [Metric::QError.name(), Metric::VError.name()].contains(&&*self.metric);
        let is_cause = scores_values
            && !self.expected.is_misdirected
            && 2.0 * hidden >= self.expected.floor
            && self.expected.floor_shows_in(self.analysis.last().error.value);
        is_cause.then_some(row)
    }

    /// The algorithm in words: "q-learning (minibatch=8)".
    pub fn method(&self) -> String {
        method_name(self.record.as_ref().map_or("", |record| &record.algorithm), &self.variant)
    }
}

fn method_name(algorithm: &str, variant: &str) -> String {
    if variant.is_empty() { algorithm.to_owned() } else { format!("{algorithm} ({variant})") }
}

/// Per cell, the settings in which it differs from cells that would otherwise be named alike.
pub(crate) fn variants(cells: &[CellRecord]) -> Vec<String> {
    let name = |cell: &CellRecord| (cell.problem_name(), cell.algorithm.clone());
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    cells.iter().for_each(|cell| namesakes.entry(name(cell)).or_default().push(cell));
    let variant = |cell: &CellRecord| {
        let others = &namesakes[&name(cell)];
        let varies = |(key, value): &(&String, _)| {
            others.iter().any(|other| other.settings.get(*key) != Some(*value))
        };
        let pairs: Vec<_> =
            cell.settings.iter().filter(varies).map(|(key, value)| setting(key, value)).collect();
        if pairs.is_empty() && others.len() > 1 { "defaults".to_owned() } else { pairs.join(", ") }
    };
    cells.iter().map(variant).collect()
}

/// `key=value`, with no quotes around text, and no key where the value speaks for itself.
fn setting(key: &str, value: &serde_json::Value) -> String {
    let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match key {
        "model" | "family" | "set" | "algorithm" => value,
        _ => format!("{}={value}", key.trim_start_matches("model.")),
    }
}
