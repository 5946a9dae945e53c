//! Curves from a results folder.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::{Fit, Fits, Options, bounds, comparison, scaling, variants};
use crate::store::{CellRecord, Folder, Manifest, Measurements, Part, missing};
use crate::sweep::recall_hardness;
use crate::{Error, Result};

/// The most cells that are listed as incomplete.
const MOST_LISTED: usize = 20;

impl Fits {
    /// Fails, saying what is missing, unless every replica was there to fit.
    pub fn require_complete(&self) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let mut lines: Vec<_> = self.missing.iter().take(MOST_LISTED).cloned().collect();
        lines.extend(
            (self.missing.len() > MOST_LISTED)
                .then(|| format!("and {} more", self.missing.len() - MOST_LISTED)),
        );
        let remedy = "Run the sweep again, or copy its other shards in";
        Err(Error::Failure(format!("the results are incomplete:\n{}\n{remedy}", lines.join("\n"))))
    }

    /// Fits a folder as its sweep asks.
    pub fn of_folder(folder: &Folder) -> Result<Self> {
        Self::of_folder_with(folder, &Options::default())
    }

    /// Fits a folder, with `options` in place of its sweep's where they are given. Each thread
    /// holds one cell's rows at a time.
    pub fn of_folder_with(folder: &Folder, options: &Options) -> Result<Self> {
        let mut manifest = folder.manifest()?;
        recall_hardness(folder, &mut manifest);
        let parts = folder.parts()?;
        let epsilons =
            if options.epsilons.is_empty() { &manifest.epsilons } else { &options.epsilons };
        let options = Options {
            epsilons: epsilons.clone(),
            quantile: options.quantile.or(manifest.quantile),
            bounds: options.bounds.clone(),
        };
        let options =
            if options.has_bounds() { options } else { options.with_bounds(&manifest.bounds)? };
        let parts_of = |cell: &CellRecord| parts.get(&cell.key).map_or(&[][..], Vec::as_slice);
        let fit_cell = |(cell, variant): (&CellRecord, String)| {
            let all = gather(folder, cell, parts_of(cell))?;
            let fit = |(at, metric): (usize, &crate::learn::Metric)| Fit {
                variant: variant.clone(),
                ..Fit::new(
                    cell.id.clone(),
                    Some((cell, at)),
                    metric.name(),
                    &all.curves(cell, at),
                    &options,
                )
            };
            Ok(cell
                .metrics
                .iter()
                .enumerate()
                .filter(|_| !all.errors.is_empty())
                .map(fit)
                .collect::<Vec<_>>())
        };
        let by_cell = manifest.cells.par_iter().zip(variants(&manifest.cells)).map(fit_cell);
        let fits = by_cell.collect::<Result<Vec<_>>>()?.concat();
        let lack = |cell| describe_gaps(cell, parts_of(cell));
        let missing = manifest.cells.iter().filter_map(lack).collect();
        let (scalings, misfits) = scaling::along_axes(&fits);
        Ok(Self {
            scalings,
            misfits,
            bounds: bounds::judge(&fits, &options.bounds),
            comparisons: comparison::compare(&fits),
            fits,
            missing,
            notes: notes(&manifest),
            epsilons: options.epsilons,
            manifest: Some(manifest),
        })
    }
}

/// What was left out of a sweep, and each model's notes once.
fn notes(manifest: &Manifest) -> Vec<String> {
    let failures = manifest.failures.iter().map(|failure| format!("Left out: {failure}."));
    let of_cell = |cell: &CellRecord| {
        cell.notes.iter().map(|note| format!("{}: {note}.", cell.model)).collect::<Vec<_>>()
    };
    failures.chain(manifest.cells.iter().flat_map(of_cell).collect::<IndexSet<_>>()).collect()
}

/// Each stored replica of a cell once, in order, even if copying shards together doubled some.
fn gather(folder: &Folder, cell: &CellRecord, parts: &[Part]) -> Result<Measurements> {
    let per_replica = cell.budgets.len() * cell.metrics.len();
    let mut all = Measurements::default();
    for part in parts {
        let first = part.replicas.start.max(all.replicas.end);
        let end = part.replicas.end.min(cell.replicas);
        if first < end {
            let own = folder.load(cell, part)?;
            let row = |replica: u64| (replica - part.replicas.start) as usize * per_replica;
            all.samples.extend(&own.samples[row(first)..row(end)]);
            all.errors.extend(&own.errors[row(first)..row(end)]);
            all.unsolved.extend(&own.unsolved[row(first)..row(end)]);
            all.replicas.end = end;
        }
    }
    Ok(all)
}

fn describe_gaps(cell: &CellRecord, parts: &[Part]) -> Option<String> {
    let replicas = cell.replicas;
    let gaps = missing(0..replicas, parts);
    let count: u64 = gaps.iter().map(|gap| gap.end - gap.start).sum();
    let mut runs: Vec<_> =
        gaps.iter().take(6).map(|gap| format!("{}-{}", gap.start, gap.end - 1)).collect();
    runs.extend((gaps.len() > runs.len()).then(|| "…".to_owned()));
    (count > 0).then(|| {
        format!("{}: {count} of {replicas} replicas are missing ({})", cell.id, runs.join(", "))
    })
}
