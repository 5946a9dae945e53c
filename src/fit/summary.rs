//! The fits in words and rounded figures, for the terminal and the report alike.

use super::accuracy::shared_epsilons;
use super::{Comparison, Diagnosis, Fit, Fits, growth};
use crate::stats::Interval;
use crate::store::CellRecord;
use crate::text::{Grid, Passage, counted, fixed, scientific, significant};

/// The most values of ε that get a column. `complexity.parquet` has them all.
const MOST_EPSILONS: usize = 4;

/// What a person reads first.
#[derive(Clone, Debug)]
pub struct Summary {
    /// What all rows of `verdicts` have in common, and so is left out of them.
    pub shared: String,
    /// A row per fit.
    pub verdicts: Grid,
    /// Numbered causes and remedies, and what a reader must know before quoting the table.
    pub remarks: Vec<String>,
    /// A row per [`Scaling`](super::Scaling).
    pub scalings: Passage,
    /// A row per [`Bound`](super::Bound).
    pub bounds: Passage,
    /// A row per rival, with its ratio of samples at the ε asked for, or else the least reached.
    pub comparisons: Grid,
}

impl Summary {
    /// Its tables, each under its heading.
    pub fn into_passages(self) -> [Passage; 4] {
        let heading = "Samples needed, over the baseline's".to_owned();
        [
            Passage { heading: self.shared, grid: self.verdicts, remarks: self.remarks },
            self.scalings,
            self.bounds,
            Passage { heading, grid: self.comparisons, remarks: Vec::new() },
        ]
    }

    /// Summarises `fits`.
    pub fn of(fits: &Fits) -> Self {
        let mut verdicts = Grid::with_rows(fits.fits.len());
        let mut shared = Vec::new();
        let each = |cell: &dyn Fn(&Fit) -> String| fits.fits.iter().map(cell).collect::<Vec<_>>();
        if fits.manifest.is_some() {
            let of_record = |field: fn(&CellRecord) -> String| {
                each(&|fit| fit.record.as_ref().map(field).unwrap_or_default())
            };
            verdicts.add("model", of_record(|record| record.model.clone()));
            verdicts.add("set", of_record(|record| record.set_name()));
            verdicts.add("radius", of_record(|record| record.radius.to_string()));
            let discounts =
                of_record(|record| record.discount.map(|own| own.to_string()).unwrap_or_default());
            if discounts.iter().any(|own| !own.is_empty()) {
                verdicts.add("discount", discounts);
            }
            shared.extend(
                verdicts
                    .add_unless_shared("algorithm", of_record(|record| record.algorithm.clone())),
            );
            verdicts.add_unless_shared("variant", each(&|fit| fit.variant.clone()));
        } else {
            verdicts.add("cell", each(&|fit| fit.cell.clone()));
        }
        shared.extend(verdicts.add_unless_shared("metric", each(&|fit| fit.metric.clone())));
        let criteria = each(&|fit| fit.criterion.to_string());
        let replicas =
            verdicts.add_unless_shared("replicas", each(&|fit| fit.analysis.replicas.to_string()));
        if let Some(criterion) =
            criteria.first().filter(|first| criteria.iter().all(|own| own == *first))
        {
            shared.push(criterion.clone());
        }
        shared.extend(replicas.map(|count| counted(count.parse().unwrap_or(0), "replica")));
        if fits.manifest.is_some() {
            let iterations = each(&|fit| fit.analysis.last().budget.to_string());
            let iterations = verdicts.add_unless_shared("iterations", iterations);
            shared.extend(iterations.map(|count| format!("{count} iterations")));
        }
        let level = |fit: &Fit| fit.record.as_ref()?.theory.diagnostics.max_level;
        if fits.fits.iter().any(|fit| level(fit).is_some()) {
            verdicts.add(
                "level",
                each(&|fit| level(fit).map(|own| own.to_string()).unwrap_or_default()),
            );
        }
        add_complexity(&mut verdicts, fits);
        verdicts.add("slope", each(&|fit| fixed(fit.analysis.slope.value, 2)));
        verdicts.add("95% interval", each(&|fit| bracket(fit.analysis.slope)));
        // Elsewhere the two differ only by noise in the count of samples.
        if fits
            .fits
            .iter()
            .any(|fit| (fit.analysis.raw_slope.value - fit.analysis.slope.value).abs() > 0.05)
        {
            verdicts.add("raw slope", each(&|fit| fixed(fit.analysis.raw_slope.value, 2)));
        }
        let positive =
            |number: f64| if number.is_normal() { significant(number, 3) } else { String::new() };
        verdicts.add("constant", each(&|fit| positive(fit.analysis.constant.value)));
        if fits.fits.iter().any(|fit| fit.predicted_constant().is_some()) {
            verdicts.add(
                "predicted",
                each(&|fit| fit.predicted_constant().map(positive).unwrap_or_default()),
            );
        }
        if fits.fits.iter().any(|fit| fit.best_constant().is_some()) {
            verdicts
                .add("best", each(&|fit| fit.best_constant().map(positive).unwrap_or_default()));
            let multiple = |fit: &Fit| fit.multiple_of_best().map(|own| significant(own.value, 3));
            verdicts.add("× best", each(&|fit| multiple(fit).unwrap_or_default()));
        }
        let mut remarks = add_verdicts(&mut verdicts, fits);
        remarks.extend(caveats(fits));
        remarks.extend(growth::misfits(fits));
        Self {
            shared: shared.join(", "),
            verdicts,
            remarks,
            scalings: growth::scalings(fits),
            bounds: growth::bounds(fits),
            comparisons: comparisons(fits),
        }
    }
}

/// N(ε) at each ε asked for, or else at [one that the rows share](shared_epsilons).
fn add_complexity(grid: &mut Grid, fits: &Fits) {
    let samples = |fit: &Fit, epsilon: f64| {
        let needed = fit.analysis.samples_needed(epsilon);
        format!("{}{}", if needed.reached { "" } else { ">" }, scientific(needed.samples.value, 3))
    };
    if fits.epsilons.is_empty() {
        let epsilons = shared_epsilons(&fits.fits);
        grid.add(
            "ε",
            epsilons.iter().map(|own| own.map(|own| significant(own, 3)).unwrap_or_default()),
        );
        let rows = fits.fits.iter().zip(&epsilons);
        grid.add(
            "N(ε)",
            rows.map(|(fit, own)| own.map(|own| samples(fit, own)).unwrap_or_default()),
        );
    }
    for &epsilon in fits.epsilons.iter().take(MOST_EPSILONS) {
        let heading = format!("N({})", significant(epsilon, 6));
        grid.add(&heading, fits.fits.iter().map(|fit| samples(fit, epsilon)));
    }
}

/// Adds the verdicts, each with the number of its remark, and returns those remarks.
fn add_verdicts(grid: &mut Grid, fits: &Fits) -> Vec<String> {
    let mut diagnoses = Vec::new();
    let cell = |fit: &'_ Fit| {
        let Some(diagnosis) = fit.diagnosis.clone() else {
            return fit.analysis.verdict.name().to_owned();
        };
        let number = diagnoses.iter().position(|known| *known == diagnosis).unwrap_or_else(|| {
            diagnoses.push(diagnosis);
            diagnoses.len() - 1
        });
        format!("{} ({})", fit.analysis.verdict.name(), number + 1)
    };
    grid.add("verdict", fits.fits.iter().map(cell));
    let remark = |(own, number): (&Diagnosis, usize)| {
        format!("({number}) Cause: {}. Remedy: {}.", own.cause, own.remedy)
    };
    diagnoses.iter().zip(1..).map(remark).collect()
}

fn caveats(fits: &Fits) -> Vec<String> {
    let cells = fits.manifest.as_ref().map_or(&[][..], |manifest| &manifest.cells);
    let share = |count: usize| match count {
        0 => None,
        _ if count == cells.len() => Some("every cell".to_owned()),
        _ => Some(format!("{count} of {}", counted(cells.len(), "cell"))),
    };
    let tuned = share(cells.iter().filter(|cell| cell.theory.step_tuned).count());
    let outside =
        share(cells.iter().filter(|cell| cell.theory.within_theorem == Some(false)).count());
    let tuned = tuned.map(|which| format!("Steps were tuned from the true model in {which}."));
    let outside = outside
        .map(|which| format!("Outside the paper's theorems: {which}. `slopewise check` tests the model and radius; a small step, level or batch counts too."));
    let has_auto_level = |cell: &&CellRecord| {
        cell.theory.diagnostics.max_level.is_some()
            && !cell.settings.get("max_level").is_some_and(|own| own.is_number())
    };
    let level = cells.iter().find(has_auto_level).map(|_| {
        "N(ε) and the constant depend on MLMC's level, which follows iterations; set max_level to \
         compare runs of different lengths."
            .to_owned()
    });
    let unsolved: usize =
        fits.fits.chunk_by(|a, b| a.cell == b.cell).map(|own| own[0].analysis.unsolved).sum();
    let unsolved = (unsolved > 0).then(|| {
        format!(
            "{} had no exact answer; see the column `unsolved`.",
            counted(unsolved, "empirical model")
        )
    });
    let best = fits.fits.iter().any(|fit| fit.best_constant().is_some()).then(|| {
        "`best` is the least constant that any learner could have. It is blank for a policy, on a \
         tie or a kink, and where it would take long."
            .to_owned()
    });
    [best, tuned, level, unsolved, outside].into_iter().flatten().collect()
}

fn comparisons(fits: &Fits) -> Grid {
    let epsilons = shared_epsilons(&fits.fits);
    let is_shown =
        |own: &&Comparison| !fits.epsilons.is_empty() || epsilons[own.fit] == Some(own.epsilon);
    let shown: Vec<_> = fits.comparisons.iter().filter(is_shown).collect();
    let mut grid = Grid::with_rows(shown.len());
    let each = |cell: &dyn Fn(&Comparison, &Fit) -> String| {
        shown.iter().map(|own| cell(own, &fits.fits[own.fit])).collect::<Vec<_>>()
    };
    grid.add(
        "problem",
        each(&|_, fit| fit.record.as_ref().map(CellRecord::problem_name).unwrap_or_default()),
    );
    grid.add_unless_shared("metric", each(&|_, fit| fit.metric.clone()));
    grid.add("algorithm", each(&|_, fit| fit.method()));
    grid.add("baseline", each(&|own, _| fits.fits[own.baseline].method()));
    grid.add("ε", each(&|own, _| significant(own.epsilon, 6)));
    grid.add(
        "ratio",
        each(&|own, _| {
            format!("{}{}", if own.reached { "" } else { ">" }, significant(own.ratio.value, 3))
        }),
    );
    let ends = |ratio: Interval| {
        format!("[{}, {}]", significant(ratio.low, 3), significant(ratio.high, 3))
    };
    grid.add(
        "95% interval",
        each(&|own, _| if own.ratio.low.is_nan() { String::new() } else { ends(own.ratio) }),
    );
    grid
}

pub(super) fn bracket(interval: Interval) -> String {
    if interval.low.is_nan() || interval.high.is_nan() {
        return String::new();
    }
    format!("[{}, {}]", fixed(interval.low, 2), fixed(interval.high, 2))
}
