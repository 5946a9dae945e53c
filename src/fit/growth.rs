//! The scalings and the bounds in words and rounded figures.

use indexmap::IndexSet;

use super::bounds::TOLERANCE;
use super::summary::bracket;
use super::trend::{LEAST_CELLS, LEAST_SPAN};
use super::{Bound, Fits, Scaling, Tightness};
use crate::learn::Metric;
use crate::text::{Grid, Passage, counted, fixed, significant};

/// What each of `metrics` measures, since the metric decides the exponent.
fn meanings<'a>(metrics: impl Iterator<Item = &'a str>) -> Vec<String> {
    let meaning = |name: &str| {
        let metric = Metric::ALL.into_iter().find(|metric| metric.name() == name)?;
        let meaning = match metric {
            Metric::QError => {
                "the largest error in Q, which theorems on learning Q bound. It can grow \
                as H³ where gain_error grows as H, so it cannot test a theorem on the gain or the policy"
            }
            Metric::VError => {
                "the largest error in V, which theorems on evaluating values bound. It \
                cannot test a theorem on the gain or the policy"
            }
            Metric::GainError => {
                "the error in the gain, which theorems on estimating the average \
                reward bound"
            }
            Metric::PolicyGap => {
                "what the learned policy loses, which theorems on ε-optimal policies bound"
            }
        };
        Some(format!("{name} is {meaning}."))
    };
    IndexSet::<_>::from_iter(metrics).into_iter().filter_map(meaning).collect()
}

fn miss(scaling: &Scaling) -> String {
    format!("{:.0}%", 100.0 * (scaling.law.worst_miss - 1.0))
}

pub(super) fn scalings(fits: &Fits) -> Passage {
    let all = &fits.scalings;
    let mut grid = Grid::with_rows(all.len());
    let each = |cell: &dyn Fn(&Scaling) -> String| all.iter().map(cell).collect::<Vec<_>>();
    grid.add("axis", each(&|own| own.axis.clone()));
    grid.add("cells with", each(&|own| own.shared.join(", ")));
    grid.add("metric", each(&|own| own.metric.clone()));
    grid.add("cells", each(&|own| own.points.len().to_string()));
    grid.add("exponent", each(&|own| fixed(own.law.exponent.value, 2)));
    grid.add("95% interval", each(&|own| bracket(own.law.exponent)));
    grid.add(
        "worst miss",
        each(&|own| if own.points.len() > 2 { miss(own) } else { String::new() }),
    );
    grid.add(
        "all consistent",
        each(&|own| if own.all_consistent { "yes" } else { "no" }.to_owned()),
    );
    let mut remarks = meanings(all.iter().map(|own| own.metric.as_str()));
    let left_out = fits.fits.iter().filter(|fit| !fit.has_constant()).count();
    remarks.extend((left_out > 0 && !all.is_empty()).then(|| {
        format!("{} had no settled constant, and took no part.", counted(left_out, "curve"))
    }));
    remarks.extend(all.iter().any(|own| own.lacks_sample).then(|| {
        "Each size has one random Garnet, so its luck is in the exponent; give a list of seeds, as \
         in seed=[1,2,3,4]."
            .to_owned()
    }));
    Passage { heading: "The constant, as a power of each axis".into(), grid, remarks }
}

/// A sentence for each axis along which no power law fits.
pub(super) fn misfits(fits: &Fits) -> Vec<String> {
    let describe = |along_one: &[Scaling]| {
        let case = |own: &Scaling| {
            let label =
                if own.label.is_empty() { String::new() } else { format!(" with {}", own.label) };
            format!("{}{label} (missed by {})", own.metric, miss(own))
        };
        let mut cases: Vec<_> = along_one.iter().take(3).map(case).collect();
        cases.extend((along_one.len() > 3).then(|| format!("{} more", along_one.len() - 3)));
        format!(
            "The constant is no power of {}, so no exponent is given, for {}.",
            along_one[0].axis,
            cases.join("; ")
        )
    };
    fits.misfits.chunk_by(|a, b| a.axis == b.axis).map(describe).collect()
}

pub(super) fn bounds(fits: &Fits) -> Passage {
    let all = &fits.bounds;
    let mut grid = Grid::with_rows(all.len());
    let each = |cell: &dyn Fn(&Bound) -> String| all.iter().map(cell).collect::<Vec<_>>();
    grid.add("algorithm", each(&|own| own.scope.method()));
    grid.add("set", each(&|own| own.scope.set.clone()));
    grid.add_unless_shared("objective", each(&|own| own.scope.objective().to_owned()));
    grid.add("metric", each(&|own| own.scope.metric.clone()));
    grid.add("rank", each(&|own| own.rank.to_string()));
    grid.add("formula", each(&|own| own.formula.clone()));
    grid.add("cells", each(&|own| own.points.len().to_string()));
    grid.add(
        "span",
        each(&|own| if own.span.is_nan() { String::new() } else { significant(own.span, 3) }),
    );
    grid.add(
        "exponent",
        each(&|own| {
            if own.exponent.value.is_nan() { String::new() } else { fixed(own.exponent.value, 2) }
        }),
    );
    grid.add("95% interval", each(&|own| bracket(own.exponent)));
    grid.add("verdict", each(&|own| own.verdict.name().to_owned()));
    if all.iter().any(|own| own.reason().is_some()) {
        grid.add("why", each(&|own| own.reason().unwrap_or_default()));
    }
    let mut remarks = vec![format!(
        "The exponent is of the constant against the formula, and is 1 ± {TOLERANCE} for a tight \
         bound. These models can refute a bound or show it tight; they cannot prove it."
    )];
    remarks.extend(meanings(all.iter().map(|own| own.scope.metric.as_str())));
    Passage { heading: "Bounds on the constant, best first".into(), grid, remarks }
}

impl Bound {
    /// What the exponent does not say about its verdict.
    pub fn reason(&self) -> Option<String> {
        let cause = match (self.lacks, self.verdict) {
            (Some((figure, power)), _) => {
                Some(format!("the constant outgrows it as {figure}^{}", fixed(power, 2)))
            }
            _ if self.points.len() < LEAST_CELLS => Some(format!("it needs {LEAST_CELLS} cells")),
            _ if self.span < LEAST_SPAN => Some(format!("it must vary {LEAST_SPAN}-fold")),
            (_, Tightness::Inconclusive) => Some("add models, or widen their range".to_owned()),
            _ => None,
        };
        let left_out = (self.left_out > 0).then(|| {
            format!(
                "{} left out, as unsettled or with no positive value of it",
                counted(self.left_out, "cell")
            )
        });
        let both: Vec<_> = cause.into_iter().chain(left_out).collect();
        (!both.is_empty()).then(|| both.join("; "))
    }
}
