//! The fits as flat tables, for JSON and Parquet. A figure that is not finite is null.

use serde_json::json;

use super::{Fit, Fits};
use crate::stats::Interval;
use crate::store::Kind::{Flag, Integer, Number, Text};
use crate::store::{CellRecord, Folder, Frame, Row};
use crate::{Parameters, Result};

fn keyed(fit: &Fit) -> Row {
    Row::default().put("cell", Text, &fit.cell).put("metric", Text, &fit.metric)
}

fn fit_row(fit: &Fit) -> Row {
    let record = fit.record.as_ref();
    let analysis = &fit.analysis;
    let diagnosis = fit.diagnosis.as_ref();
    let theory = record.map(|record| &record.theory);
    let allotment = record.map(|record| &record.allotment);
    let constant =
        if analysis.constant.value > 0.0 { analysis.constant } else { Interval::UNDEFINED };
    Row::default()
        .put("cell", Text, &fit.cell)
        .put("model", Text, record.map(|record| &record.model))
        .put("set", Text, record.map(|record| &record.set))
        .put("radius", Number, record.map(|record| record.radius))
        .put("algorithm", Text, record.map(|record| &record.algorithm))
        .put("variant", Text, Some(&fit.variant).filter(|variant| !variant.is_empty()))
        .put("metric", Text, &fit.metric)
        .interval("slope", analysis.slope)
        .interval("raw_slope", analysis.raw_slope)
        .put("verdict", Text, analysis.verdict)
        .interval("constant", constant)
        .put("predicted_constant", Number, fit.predicted_constant())
        .put("cause", Text, diagnosis.map(|diagnosis| &diagnosis.cause))
        .put("remedy", Text, diagnosis.map(|diagnosis| &diagnosis.remedy))
        .put("notes", Text, Some(fit.notes.join("; ")).filter(|notes| !notes.is_empty()))
        .put("criterion", Text, fit.criterion.to_string())
        .put("replicas", Integer, analysis.replicas)
        .put("iterations", Integer, record.map(CellRecord::iterations))
        .put("max_level", Integer, theory.and_then(|theory| theory.diagnostics.max_level))
        .put("diverged", Integer, analysis.diverged)
        .put("unsolved", Integer, analysis.unsolved)
        .put("window_first", Number, analysis.window()[0].samples)
        .put("window_last", Number, analysis.last().samples)
        .put("final_error", Number, analysis.last().error.value)
        .put("within_theorem", Flag, theory.and_then(|theory| theory.within_theorem))
        .put("step_tuned", Flag, theory.map(|theory| theory.step_tuned))
        .put("step_scale", Number, theory.and_then(|theory| Some(theory.diagnostics.step?.0)))
        .put("floor", Number, Some(fit.expected.floor).filter(|&floor| floor > 0.0))
        .put("auto_iterations", Flag, allotment.map(|own| own.auto_iterations))
        .put("pilot_estimates", Number, allotment.map(|own| own.pilot_estimates))
        .put("needed_estimates", Number, allotment.and_then(|own| Some(own.shortfall?.estimates)))
        .put("spectral_gap", Number, theory.and_then(|theory| theory.diagnostics.spectral_gap))
        .put("settings", Text, record.map(|record| json!(record.settings).to_string()))
}

impl Fits {
    /// What `fit --json` prints.
    pub fn rows(&self) -> Vec<Parameters> {
        self.fits.iter().map(|fit| fit_row(fit).into_values()).collect()
    }

    /// Each table that has rows, by name: `fits`, `complexity`, `curves`, `scaling` and
    /// `comparisons`.
    pub fn tables(&self) -> Result<Vec<(&'static str, Frame)>> {
        let complexity = self.fits.iter().flat_map(|fit| {
            fit.analysis.complexity.iter().map(|needed| {
                let row = keyed(fit).put("epsilon", Number, needed.epsilon);
                row.interval("samples", needed.samples).put("reached", Flag, needed.reached)
            })
        });
        let curves =
            self.fits.iter().flat_map(|fit| {
                fit.analysis.points.iter().map(|point| {
                    let row = keyed(fit).put("budget", Number, point.budget).put(
                        "samples",
                        Number,
                        point.samples,
                    );
                    row.interval("error", point.error)
                        .interval("local_slope", point.local_slope)
                        .put("in_window", Flag, point.in_window)
                })
            });
        let scaling = self.scalings.iter().map(|scaling| {
            Row::default()
                .put("axis", Text, &scaling.axis)
                .put("shared", Text, scaling.shared.join(", "))
                .put("metric", Text, &scaling.metric)
                .put("cells", Integer, scaling.points.len())
                .interval("exponent", scaling.law.exponent)
                .put("worst_miss", Number, scaling.law.worst_miss)
                .put("all_consistent", Flag, scaling.all_consistent)
        });
        let comparisons = self.comparisons.iter().map(|own| {
            let row =
                keyed(&self.fits[own.fit]).put("baseline", Text, &self.fits[own.baseline].cell);
            row.put("epsilon", Number, own.epsilon).interval("ratio", own.ratio).put(
                "reached",
                Flag,
                own.reached,
            )
        });
        let all = [
            ("fits", Frame::of(self.fits.iter().map(fit_row))?),
            ("complexity", Frame::of(complexity)?),
            ("curves", Frame::of(curves)?),
            ("comparisons", Frame::of(comparisons)?),
            ("scaling", Frame::of(scaling)?),
        ];
        Ok(all.into_iter().filter_map(|(name, frame)| Some((name, frame?))).collect())
    }

    /// Writes [`Self::tables`] as Parquet.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        folder.write_tables(self.tables()?)
    }
}
