//! The fits as flat tables, for JSON and Parquet. A figure that is not finite is null.

use serde_json::json;

use super::{Bound, Fit, Fits};
use crate::stats::Interval;
use crate::store::{CellRecord, Folder, Frame, Record};
use crate::{Parameters, Result};

fn keyed(fit: &Fit) -> Record {
    Record::default().put("cell", &fit.cell).put("metric", &fit.metric)
}

fn fit_row(fit: &Fit) -> Record {
    let record = fit.record.as_ref();
    let analysis = &fit.analysis;
    let diagnosis = fit.diagnosis.as_ref();
    let theory = record.map(|record| &record.theory);
    let allotment = record.map(|record| &record.allotment);
    let constant =
        if analysis.constant.value > 0.0 { analysis.constant } else { Interval::UNDEFINED };
    let hardness = theory.map(|theory| theory.hardness).unwrap_or_default();
    let row = Record::default()
        .put("cell", &fit.cell)
        .put("model", record.map(|record| &record.model))
        .put("set", record.map(|record| &record.set))
        .put("radius", record.map(|record| record.radius))
        .put("support", record.and_then(|record| record.problem.get("support")?.as_str()))
        .put("discount", record.and_then(|record| record.discount))
        .put("algorithm", record.map(|record| &record.algorithm))
        .put("variant", Some(&fit.variant).filter(|variant| !variant.is_empty()))
        .put("metric", &fit.metric)
        .interval("slope", analysis.slope)
        .interval("raw_slope", analysis.raw_slope)
        .put("verdict", analysis.verdict.name())
        .interval("constant", constant)
        .put("predicted_constant", fit.predicted_constant())
        .put("best_constant", fit.best_constant())
        .interval("multiple_of_best", fit.multiple_of_best().unwrap_or(Interval::UNDEFINED))
        .put("cause", diagnosis.map(|diagnosis| &diagnosis.cause))
        .put("remedy", diagnosis.map(|diagnosis| &diagnosis.remedy))
        .put("notes", Some(fit.notes.join("; ")).filter(|notes| !notes.is_empty()))
        .put("criterion", fit.criterion.to_string())
        .put("replicas", analysis.replicas)
        .put("iterations", record.map(CellRecord::iterations))
        .put("max_level", theory.and_then(|theory| theory.diagnostics.max_level))
        .put("diverged", analysis.diverged)
        .put("unsolved", analysis.unsolved)
        .put("window_first", analysis.window()[0].samples)
        .put("window_last", analysis.last().samples)
        .put("final_error", analysis.last().error.value)
        .put("within_theorem", theory.and_then(|theory| theory.within_theorem))
        .put("step_tuned", theory.map(|theory| theory.step_tuned))
        .put("step_scale", theory.and_then(|theory| Some(theory.diagnostics.step?.0)))
        .put("floor", Some(fit.expected.floor).filter(|&floor| floor > 0.0))
        .put("auto_iterations", allotment.map(|own| own.auto_iterations))
        .put("pilot_estimates", allotment.map(|own| own.pilot_estimates))
        .put("needed_estimates", allotment.and_then(|own| Some(own.shortfall?.estimates)))
        .put("spectral_gap", theory.and_then(|theory| theory.diagnostics.spectral_gap))
        .put("settings", record.map(|record| json!(record.settings).to_string()));
    hardness.named().into_iter().fold(row, |row, (name, figure)| row.put(name, figure))
}

fn bound_row(bound: &Bound) -> Record {
    Record::default()
        .put("formula", &bound.formula)
        .put("algorithm", &bound.scope.algorithm)
        .put("variant", Some(&bound.scope.variant).filter(|variant| !variant.is_empty()))
        .put("set", &bound.scope.set)
        .put("objective", bound.scope.objective())
        .put("metric", &bound.scope.metric)
        .interval("exponent", bound.exponent)
        .put("verdict", bound.verdict.name())
        .put("reason", bound.reason())
        .put("rank", bound.rank)
        .put("cells", bound.points.len())
        .put("left_out", bound.left_out)
        .put("span", bound.span)
}

impl Fits {
    /// What `fit --bounds --json` prints.
    pub fn bound_rows(&self) -> Vec<Parameters> {
        self.bounds.iter().map(|bound| bound_row(bound).into_values()).collect()
    }

    /// What `fit --json` prints.
    pub fn rows(&self) -> Vec<Parameters> {
        self.fits.iter().map(|fit| fit_row(fit).into_values()).collect()
    }

    /// Each table that has rows, by name: `fits`, `complexity`, `curves`, `scaling`,
    /// `comparisons` and `bounds`.
    pub fn tables(&self) -> Result<Vec<(&'static str, Frame)>> {
        let complexity = self.fits.iter().flat_map(|fit| {
            fit.analysis.complexity.iter().map(|needed| {
                let row = keyed(fit).put("epsilon", needed.epsilon);
                row.interval("samples", needed.samples).put("reached", needed.reached)
            })
        });
        let curves = self.fits.iter().flat_map(|fit| {
            fit.analysis.points.iter().map(|point| {
                let row = keyed(fit).put("budget", point.budget).put("samples", point.samples);
                row.interval("error", point.error)
                    .interval("local_slope", point.local_slope)
                    .put("in_window", point.in_window)
            })
        });
        let scaling = self.scalings.iter().map(|scaling| {
            Record::default()
                .put("axis", &scaling.axis)
                .put("shared", scaling.shared.join(", "))
                .put("metric", &scaling.metric)
                .put("cells", scaling.points.len())
                .interval("exponent", scaling.law.exponent)
                .put("worst_miss", scaling.law.worst_miss)
                .put("all_consistent", scaling.all_consistent)
        });
        let comparisons = self.comparisons.iter().map(|own| {
            let row = keyed(&self.fits[own.fit]).put("baseline", &self.fits[own.baseline].cell);
            row.put("epsilon", own.epsilon).interval("ratio", own.ratio).put("reached", own.reached)
        });
        Frame::named([
            ("fits", self.fits.iter().map(fit_row).collect()),
            ("complexity", complexity.collect()),
            ("curves", curves.collect()),
            ("comparisons", comparisons.collect()),
            ("scaling", scaling.collect()),
            ("bounds", self.bounds.iter().map(bound_row).collect()),
        ])
    }

    /// Writes [`Self::tables`] as Parquet.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        folder.write_tables(self.tables()?)
    }
}
