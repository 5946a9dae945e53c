//! Curves from another program's logs, checked for what would make a slope meaningless.

use std::collections::HashSet;

use indexmap::IndexSet;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::logs::{Entry, Logs};
use super::{Columns, Diagnosis, Fit, Fits, Options};
use crate::Result;
use crate::input::TableSource;
use crate::stats::{Curves, Verdict, window};
use crate::text::{counted, significant};

/// A checkpoint's samples may differ between replicas, as random costs do: by this root mean square
/// on a log scale, and by this factor at most. Beyond that, they are different checkpoints.
const MOST_SCATTER: f64 = 0.25;
const MOST_FACTOR: f64 = 4.0;

impl Fits {
    /// Fits one table, or several such as one per seed.
    ///
    /// Rows are grouped by `metric` and by `cell`, or else by any of `model`, `set`, `radius`,
    /// `algorithm` and `method`. A replica's checkpoints are ordered by `iterations`, or else by
    /// `samples`.
    pub fn of_tables(
        sources: &[TableSource],
        columns: &Columns,
        options: &Options,
    ) -> Result<Self> {
        let mut logs = Logs::read(sources, columns)?;
        let groups = Vec::from_iter(std::mem::take(&mut logs.groups));
        let fit = |((cell, metric), entries): ((String, String), Vec<Entry>)| {
            Ok(Replicas::new(&logs, entries)?.fit(cell, &metric, options))
        };
        let fits: Vec<_> = groups.into_par_iter().map(fit).collect();
        let mut fits = fits.into_iter().collect::<Result<Vec<_>>>()?;
        let mut notes: IndexSet<_> =
            logs.notes.iter().map(|note| format!("Note: {note}.")).collect();
        for fit in &mut fits {
            notes.extend(fit.notes.iter().map(|note| format!("{}: {note}.", fit.cell)));
            fit.notes.extend(logs.notes.iter().cloned());
        }
        let notes = Vec::from_iter(notes);
        Ok(Self { fits, notes, epsilons: options.epsilons.clone(), ..Self::default() })
    }
}

/// The runs of one cell and metric, each in order of checkpoint.
struct Replicas<'a> {
    logs: &'a Logs,
    runs: Vec<Vec<Entry>>,
    notes: Vec<String>,
}

impl<'a> Replicas<'a> {
    fn new(logs: &'a Logs, mut entries: Vec<Entry>) -> Result<Self> {
        entries.sort_by(|a, b| a.replica.cmp(&b.replica).then(a.clock().0.total_cmp(&b.clock().0)));
        let mut runs: Vec<_> =
            entries.chunk_by(|a, b| a.replica == b.replica).map(<[_]>::to_vec).collect();
        // By name, shortest first, so that the file's order does not change the resamples.
        runs.sort_by_key(|run| {
            let name = &logs.replicas[run[0].replica];
            (name.len(), name)
        });
        let mut replicas = Self { logs, runs, notes: Vec::new() };
        replicas.drop_repeats()?;
        replicas.check_alignment()?;
        replicas.drop_unlogged();
        Ok(replicas)
    }

    fn name(&self, entry: &Entry) -> &str {
        &self.logs.replicas[entry.replica]
    }

    /// A run that was resumed logs some steps again.
    fn drop_repeats(&mut self) -> Result<()> {
        // A logger may give a step a second row, for its other figures.
        for run in &mut self.runs {
            run.dedup_by(|later, kept| {
                let is_twin =
                    later.clock() == kept.clock() && (later.error.is_nan() || kept.error.is_nan());
                if is_twin && kept.error.is_nan() {
                    *kept = *later;
                }
                is_twin
            });
        }
        let figures = |entry: &Entry| [entry.samples, entry.error].map(f64::to_bits);
        let pairs = self.runs.iter().flat_map(|run| run.windows(2));
        let repeats: Vec<_> = pairs.filter(|pair| pair[0].clock() == pair[1].clock()).collect();
        if let Some(pair) = repeats.iter().find(|pair| figures(&pair[0]) != figures(&pair[1])) {
            let (count, clock) = pair[1].clock();
            return Err(self.logs.refuse(&pair[1], format!(
                "replica {} has two rows with {clock} = {count}, and they differ; keep one if the \
                 run was resumed, or tell separate curves apart with a `cell` column",
                self.name(&pair[1])
            )));
        }
        if !repeats.is_empty() {
            self.notes.push(format!("counted {} once", counted(repeats.len(), "repeated row")));
            self.runs.iter_mut().for_each(|run| run.dedup_by_key(|entry| entry.clock()));
        }
        Ok(())
    }

    /// Errors are averaged checkpoint by checkpoint, so every replica must have the same ones.
    fn check_alignment(&mut self) -> Result<()> {
        // The median length, so that the odd run out is the one blamed.
        let mut by_length: Vec<_> = self.runs.iter().collect();
        by_length.sort_by_key(|run| run.len());
        let usual = by_length[by_length.len() / 2];
        let differs = |(a, b): &(&Entry, &Entry)| a.iterations != b.iterations;
        for run in &self.runs {
            if run.len() != usual.len() || run.iter().zip(usual).any(|pair| differs(&pair)) {
                let at = run.iter().zip(usual).take_while(|(a, b)| a.clock() == b.clock()).count();
                return Err(self.misaligned(run, usual, at));
            }
        }
        self.check_scatter()
    }

    /// With no `iterations`, only the samples can show that checkpoints are the same.
    fn check_scatter(&mut self) -> Result<()> {
        if self.runs[0][0].iterations.is_some() {
            return Ok(());
        }
        let logs = self.grid(|entry| libm::log(entry.samples));
        let centres = logs.sum_axis(Axis(0)) / logs.nrows() as f64;
        for at in window(&centres.mapv(libm::exp).to_vec()) {
            let by_samples =
                |a: &&Vec<Entry>, b: &&Vec<Entry>| a[at].samples.total_cmp(&b[at].samples);
            let fewest = self.runs.iter().min_by(by_samples).unwrap_or(&self.runs[0]);
            let most = self.runs.iter().max_by(by_samples).unwrap_or(&self.runs[0]);
            if logs.column(at).std(0.0) > MOST_SCATTER
                || most[at].samples > MOST_FACTOR * fewest[at].samples
            {
                return Err(self.misaligned(most, fewest, at));
            }
        }
        if logs.rows().into_iter().any(|own| own != logs.row(0)) {
            self.notes.push(
                "the samples at a checkpoint differ between replicas; their mean is used".into(),
            );
        }
        Ok(())
    }

    fn misaligned(&self, run: &[Entry], other: &[Entry], at: usize) -> crate::Error {
        let describe = |run: &[Entry]| {
            let place = match run.get(at).map(Entry::clock) {
                Some((count, clock)) => format!("number {} is at {clock} = {count}", at + 1),
                None => format!("the last is at {}", run[run.len() - 1].clock().0),
            };
            format!(
                "replica {} has {}, and {place}",
                self.name(&run[0]),
                counted(run.len(), "checkpoint")
            )
        };
        self.logs.refuse(
            &run[at.min(run.len() - 1)],
            format!(
                "{}, but {}. Log all replicas at the same steps, with an error of inf where one \
             diverged; if the samples at a step are random, add a column `iterations`",
                describe(run),
                describe(other)
            ),
        )
    }

    /// An empty error means a diverged replica, unless all are empty there and some come back.
    fn drop_unlogged(&mut self) {
        let is_logged = |at: usize| self.runs.iter().any(|run| !run[at].error.is_nan());
        let mut is_kept: Vec<_> = (0..self.runs[0].len()).map(is_logged).collect();
        let end = is_kept.iter().rposition(|&own| own).map_or(0, |last| last + 1);
        is_kept[end..].fill(true);
        let dropped = is_kept.iter().filter(|&&own| !own).count();
        if dropped > 0 {
            self.notes.push(format!("left out {} with no error", counted(dropped, "checkpoint")));
            for run in &mut self.runs {
                let mut is_kept = is_kept.iter();
                run.retain(|_| is_kept.next() == Some(&true));
            }
        }
    }

    /// Copies of one run would narrow the interval for nothing. Errors that take few values, as
    /// those of policies do, can agree by chance and are left alone. Returns how many went.
    fn drop_copies(&mut self) -> usize {
        let figures = |run: &[Entry]| run.iter().map(|own| own.error.to_bits()).collect::<Vec<_>>();
        let first = figures(&self.runs[0]);
        // Replicas that were all solved, or all diverged, may agree too.
        let is_open = self.runs[0].last().is_some_and(|last| last.error.is_normal());
        let are_all_alike = is_open && self.runs.iter().all(|run| figures(run) == first);
        let is_telling =
            |run: &[Entry]| HashSet::<u64>::from_iter(figures(run)).len() > (run.len() / 2).max(3);
        let before = self.runs.len();
        let mut seen = HashSet::new();
        self.runs.retain(|run| seen.insert(figures(run)) || !(are_all_alike || is_telling(run)));
        before - self.runs.len()
    }

    fn grid(&self, figure: impl Fn(&Entry) -> f64) -> Array2<f64> {
        let shape = (self.runs.len(), self.runs[0].len());
        Array2::from_shape_fn(shape, |(replica, at)| figure(&self.runs[replica][at]))
    }

    fn curves(&self) -> Curves {
        let budgets = self.grid(|entry| entry.clock().0).sum_axis(Axis(0)) / self.runs.len() as f64;
        // Some programs count iterations from 0, which a log scale cannot hold.
        let shift = f64::from(budgets[0] == 0.0);
        Curves {
            budgets: (budgets + shift).to_vec(),
            logarithms: None,
            unsolved: Vec::new(),
            samples: self.grid(|entry| entry.samples),
            errors: self.grid(|own| if own.error.is_nan() { f64::INFINITY } else { own.error }),
        }
    }

    fn fit(mut self, cell: String, metric: &str, options: &Options) -> Fit {
        let copies = self.drop_copies();
        if copies > 0 {
            self.notes
                .push(format!("left out {} identical to another", counted(copies, "replica")));
        }
        let mut fit = Fit::new(cell, None, metric, &self.curves(), options);
        let is_one_run = copies > 0 && self.runs.len() == 1;
        let doubt = rising(&fit).or_else(|| is_one_run.then(|| identical(copies + 1)));
        if doubt.is_some() && fit.analysis.verdict != Verdict::Solved {
            (fit.analysis.verdict, fit.analysis.unsettled) = (Verdict::Inconclusive, None);
            fit.diagnosis = doubt;
        }
        Fit { notes: self.notes, ..fit }
    }
}

fn identical(replicas: usize) -> Diagnosis {
    Diagnosis {
        cause: format!(
            "the {replicas} replicas are identical, so they are one run and give no interval"
        ),
        remedy: "give each replica a seed of its own".to_owned(),
    }
}

/// Whether the values end above where they began, and do not fall within the window.
fn rising(fit: &Fit) -> Option<Diagnosis> {
    let analysis = &fit.analysis;
    let first = analysis.points[0].error;
    let last = analysis.last().error.value;
    let is_rising = last > first.value.max(first.high) && last >= analysis.window()[0].error.value;
    (is_rising && analysis.diverged == 0).then(|| Diagnosis {
        cause: format!(
            "the values rise, from {} to {}, as a return does and an error does not",
            significant(first.value, 3),
            significant(last, 3)
        ),
        remedy: "give their distance from the best value; if they are errors, the learner diverges"
            .to_owned(),
    })
}
