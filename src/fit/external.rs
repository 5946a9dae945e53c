//! Curves from a table that another program wrote.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{Fit, Fits, Options};
use crate::Result;
use crate::input::{Table, TableSource, Wanted};
use crate::stats::Curves;

/// Columns that tell one set of curves from another, if the table has them.
const GROUPS: [&str; 6] = ["cell", "model", "set", "radius", "algorithm", "method"];

impl Fits {
    /// Fits a table with the columns `replica`, `samples` and `error`.
    ///
    /// Rows are grouped by `metric` and by `cell`, or else by any of `model`, `set`, `radius`,
    /// `algorithm` and `method`. A replica's checkpoints are ordered by `iterations`, or else by
    /// `samples`.
    pub fn of_table(source: TableSource, options: &Options) -> Result<Self> {
        let mut wanted = vec![Wanted::labels("replica"), Wanted::numbers("samples")];
        wanted.extend([
            Wanted::numbers("error").or_empty(),
            Wanted::numbers("iterations").optional(),
        ]);
        wanted
            .extend(GROUPS.iter().chain(&["metric"]).map(|&name| Wanted::labels(name).optional()));
        let table = Table::read(source, &wanted)?;
        check_values(&table)?;

        let names = if table.labels("cell").is_some() { &GROUPS[..1] } else { &GROUPS[1..] };
        let (labels, metrics) =
            (names.iter().filter_map(|name| table.labels(name)), table.labels("metric"));
        let labels: Vec<_> = labels.collect();
        let mut groups = BTreeMap::<Vec<u32>, Vec<usize>>::new();
        // An error before any sample has no place on a log scale.
        for record in (0..table.records()).filter(|&record| table.numbers("samples")[record] > 0.0)
        {
            let codes = labels.iter().chain(&metrics).map(|column| column.codes[record]);
            groups.entry(codes.collect()).or_default().push(record);
        }
        if groups.is_empty() {
            return Err(table.refuse(0, "samples is 0 in every row; count the samples used so far"));
        }
        let fit = |(_, records): (_, Vec<usize>)| {
            let own: Vec<_> = labels.iter().map(|column| column.of(records[0])).collect();
            let stem = source.name().file_stem().unwrap_or_default().to_string_lossy();
            let cell = if own.is_empty() { stem.into_owned() } else { own.join(", ") };
            let metric = metrics.map_or("error", |column| column.of(records[0]));
            Ok(Fit::new(cell, None, metric, &curves(&table, records)?, options))
        };
        let fits = groups.into_par_iter().map(fit).collect::<Result<_>>()?;
        let is_doubtful = !table.ignored.is_empty() && table.labels("cell").is_none();
        let ignored = format!(
            "Columns not used: {}. If any tells curves apart, name it `cell`.",
            table.ignored.join(", ")
        );
        Ok(Self {
            fits,
            notes: Vec::from_iter(is_doubtful.then_some(ignored)),
            epsilons: options.epsilons.clone(),
            ..Self::default()
        })
    }
}

fn check_values(table: &Table) -> Result<()> {
    for column in ["samples", "iterations"] {
        let counts = table.numbers(column);
        if let Some(record) = counts.iter().position(|count| !(0.0..f64::INFINITY).contains(count))
        {
            return Err(table.refuse(
                record,
                format!("{column} = {}: must be finite, 0 or more", counts[record]),
            ));
        }
    }
    let errors = table.numbers("error");
    errors.iter().position(|&error| error < 0.0).map_or(Ok(()), |record| {
        Err(table.refuse(
            record,
            format!("error = {}: must not be negative; give its magnitude", errors[record]),
        ))
    })
}

fn curves(table: &Table, mut records: Vec<usize>) -> Result<Curves> {
    let (samples, errors, iterations) =
        (table.numbers("samples"), table.numbers("error"), table.numbers("iterations"));
    let (order, clock) =
        if iterations.is_empty() { ("samples", samples) } else { ("iterations", iterations) };
    // By name, shortest first, so that the file's order does not change the resamples.
    let name = |record: usize| table.labels("replica").map_or("", |labels| labels.of(record));
    records.sort_by(|&a, &b| {
        (name(a).len(), name(a)).cmp(&(name(b).len(), name(b))).then(clock[a].total_cmp(&clock[b]))
    });
    let replicas: Vec<_> = records.chunk_by(|&a, &b| name(a) == name(b)).collect();
    let longest = replicas.iter().copied().max_by_key(|own| own.len()).unwrap_or_default();
    for own in &replicas {
        let replica = name(own[0]);
        if let Some(pair) = own.windows(2).find(|pair| clock[pair[0]] == clock[pair[1]]) {
            let problem =
                format!("replica {replica} has two rows with {order} = {}", clock[pair[1]]);
            return Err(table.refuse(
                pair[1],
                format!("{problem}; tell separate curves apart with a `cell` column"),
            ));
        }
        let is_aligned =
            iterations.is_empty() || own.iter().zip(longest).all(|(&a, &b)| clock[a] == clock[b]);
        if own.len() != longest.len() || !is_aligned {
            let problem = format!(
                "the {} checkpoints of replica {replica} are not the {} of replica {}; give all \
                 replicas the same ones, with an error of inf where one diverged",
                own.len(),
                longest.len(),
                name(longest[0])
            );
            return Err(table.refuse(own[own.len() - 1], problem));
        }
    }
    let grid = |of: &dyn Fn(usize) -> f64| {
        Array2::from_shape_fn((replicas.len(), longest.len()), |(replica, at)| {
            of(replicas[replica][at])
        })
    };
    let budgets = grid(&|record| clock[record]).sum_axis(Axis(0)) / replicas.len() as f64;
    let errors =
        grid(&|record| if errors[record].is_nan() { f64::INFINITY } else { errors[record] });
    // Some programs count iterations from 0, which a log scale cannot hold.
    let shift = f64::from(budgets[0] == 0.0);
    Ok(Curves {
        budgets: (budgets + shift).to_vec(),
        logarithms: None,
        unsolved: Vec::new(),
        samples: grid(&|record| samples[record]),
        errors,
    })
}
