//! Other programs' logs as one list of entries, however their tables are laid out.

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::columns::{Columns, Errors, GROUPS, Headings};
use crate::input::{InputTable, TableSource, Wanted, listed};
use crate::{Error, Result};

/// One replica at one checkpoint.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// Its place in [`Logs::replicas`].
    pub replica: usize,
    pub samples: f64,
    pub iterations: Option<f64>,
    /// NaN if it was left empty.
    pub error: f64,
    table: u32,
    record: u32,
}

impl Entry {
    /// What checkpoints are ordered by, and its name.
    pub fn clock(&self) -> (f64, &'static str) {
        self.iterations.map_or((self.samples, "samples"), |count| (count, "iterations"))
    }
}

#[derive(Debug, Default)]
pub(super) struct Logs {
    /// By cell and metric.
    pub groups: IndexMap<(String, String), Vec<Entry>>,
    pub replicas: IndexSet<String>,
    /// How the tables were read.
    pub notes: IndexSet<String>,
    tables: Vec<InputTable>,
}

impl Logs {
    pub fn read(sources: &[TableSource], columns: &Columns) -> Result<Self> {
        let read = |&source: &TableSource| {
            let used = columns.locate(source, sources.len() > 1)?;
            Ok((read_table(source, &used)?, used))
        };
        let tables: Vec<Result<_>> = sources.par_iter().map(read).collect();
        let mut logs = Self::default();
        let name = shared_name(sources);
        for table in tables {
            let (table, used) = table?;
            logs.add(table, &used, &name)?;
        }
        Ok(logs)
    }

    /// Bad input in the line that `entry` came from.
    pub fn refuse(&self, entry: &Entry, problem: impl Display) -> Error {
        self.tables[entry.table as usize].refuse(entry.record as usize, problem)
    }

    fn add(&mut self, table: InputTable, used: &Headings, unnamed: &str) -> Result<()> {
        let samples = table.numbers(&used.samples);
        let iterations = table.numbers("iterations");
        let groups = self.group_of_each(&table, unnamed);
        if samples.iter().all(|&count| count == 0.0) {
            return Err(table.refuse(0, "samples is 0 in every row; count the samples used so far"));
        }
        let is_wide = matches!(used.errors, Errors::Wide(_));
        for (heading, replicas) in self.replica_of_each(&table, used) {
            let errors = table.numbers(heading);
            let mut last_logged = vec![0.0; self.groups.len()];
            for record in (0..errors.len()).filter(|&record| !errors[record].is_nan()) {
                last_logged[groups[record]] = samples[record].max(last_logged[groups[record]]);
            }
            for (record, &error) in errors.iter().enumerate() {
                // A gap within a replica's own column is a step at which only others were logged.
                let is_gap =
                    is_wide && error.is_nan() && samples[record] < last_logged[groups[record]];
                // An error before any sample has no place on a log scale.
                if samples[record] > 0.0 && !is_gap {
                    self.groups[groups[record]].push(Entry {
                        replica: replicas[record],
                        samples: samples[record],
                        iterations: iterations.get(record).copied(),
                        error,
                        table: self.tables.len() as u32,
                        record: record as u32,
                    });
                }
            }
        }
        self.groups.retain(|_, entries| !entries.is_empty());
        if !used.guesses.is_empty() {
            self.notes.insert(format!("read {}", used.guesses.join(", ")));
        }
        if !table.ignored.is_empty() && table.labels("cell").is_none() {
            let ignored = listed(&table.ignored);
            self.notes.insert(format!(
                "columns not used: {ignored}; if any tells curves apart, name it `cell`"
            ));
        }
        self.tables.push(table);
        Ok(())
    }

    /// Per record, its place in `groups`.
    fn group_of_each(&mut self, table: &InputTable, unnamed: &str) -> Vec<usize> {
        let names = if table.labels("cell").is_some() { &GROUPS[..1] } else { &GROUPS[1..] };
        let labels: Vec<_> = names.iter().filter_map(|name| table.labels(name)).collect();
        let metrics = table.labels("metric");
        let mut known = IndexMap::<Vec<u32>, usize>::new();
        let group = |record: usize| {
            let codes = labels.iter().chain(&metrics).map(|column| column.codes[record]);
            *known.entry(codes.collect()).or_insert_with(|| {
                let own = labels.iter().map(|column| column.of(record));
                let own: Vec<_> = own.filter(|label| !label.is_empty()).collect();
                let cell = if own.is_empty() { unnamed.to_owned() } else { own.join(", ") };
                let metric = metrics.map_or("error", |column| column.of(record)).to_owned();
                let group = self.groups.entry((cell, metric));
                let at = group.index();
                group.or_default();
                at
            })
        };
        (0..table.records()).map(group).collect()
    }

    /// Each column of errors, with each record's place in `replicas`.
    fn replica_of_each<'a>(
        &mut self,
        table: &InputTable,
        used: &'a Headings,
    ) -> Vec<(&'a str, Vec<usize>)> {
        let mut place = |name: &str| self.replicas.insert_full(name.to_owned()).0;
        match &used.errors {
            Errors::Wide(headings) => {
                headings.iter().map(|own| (&own[..], vec![place(own); table.records()])).collect()
            }
            Errors::Long { replica, error } => {
                let replicas = match replica.as_ref().and_then(|heading| table.labels(heading)) {
                    Some(labels) => {
                        let places: Vec<_> = labels.names.iter().map(|name| place(name)).collect();
                        labels.codes.iter().map(|&code| places[code as usize]).collect()
                    }
                    None => vec![place(&table.name().to_string()); table.records()],
                };
                vec![(error, replicas)]
            }
        }
    }
}

/// A file's name without its extension, or what several files' names start with.
fn shared_name(sources: &[TableSource]) -> String {
    let stem = |own: &TableSource| {
        own.name().file_stem().unwrap_or_default().to_string_lossy().into_owned()
    };
    let shared = sources.iter().map(stem).reduce(|a, b| match a == b {
        true => a,
        false => {
            let start = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
            start.map(|(letter, _)| letter).chain(['*']).collect()
        }
    });
    shared.unwrap_or_default()
}

fn read_table(source: TableSource, used: &Headings) -> Result<InputTable> {
    let (replica, errors) = match &used.errors {
        Errors::Long { replica, error } => (replica.as_deref(), std::slice::from_ref(error)),
        Errors::Wide(headings) => (None, &headings[..]),
    };
    let mut wanted = vec![Wanted::numbers(&used.samples)];
    wanted.extend(replica.map(Wanted::labels));
    wanted.extend(errors.iter().map(|heading| Wanted::numbers(heading).or_empty()));
    let extras = GROUPS.iter().chain(&["metric"]).map(|&name| match name {
        // Most cells have neither.
        "support" | "discount" => Wanted::labels(name).or_empty(),
        _ => Wanted::labels(name),
    });
    for extra in extras.chain([Wanted::numbers("iterations")]) {
        if !wanted.iter().any(|own| extra.is(own.name)) {
            wanted.push(extra.optional());
        }
    }
    let table = InputTable::read(source, &wanted)?;
    let check = |heading: &str, is_sound: fn(f64) -> bool, rule: &str| {
        let numbers = table.numbers(heading);
        numbers.iter().position(|&number| !is_sound(number)).map_or(Ok(()), |record| {
            Err(table.refuse(record, format!("{heading} = {}: {rule}", numbers[record])))
        })
    };
    for heading in [&used.samples, "iterations"] {
        check(heading, |count| (0.0..f64::INFINITY).contains(&count), "must be finite, 0 or more")?;
    }
    for heading in errors {
        let rule =
            "must not be negative; give its magnitude, or for a return its distance from the best";
        check(heading, |error| error.is_nan() || error >= 0.0, rule)?;
    }
    Ok(table)
}
