//! The page for a sweep.

use super::page::{Page, Section};
use super::panels::{self, Panel};
use super::{Axis, Chart, Mark, Series, growth};
use crate::fit::{Fit, Fits, Summary};
use crate::model::extremes;
use crate::stats::{BAND, Interval, Point, THEORY};
use crate::text::{Grid, Passage, counted};

pub(super) fn page(fits: &Fits, summary: Summary) -> Page {
    let panels = panels::by_model(&fits.fits);
    let rivals = panels::by_problem(&fits.fits);
    let section = |id, heading: &str, lead: &str, grid: Grid, charts| Section {
        id,
        passage: Passage { heading: heading.to_owned(), grid, remarks: Vec::new() },
        lead: lead.to_owned(),
        charts,
    };
    let draw = |panels: &[Panel], chart: fn(&Panel) -> Chart| panels.iter().map(chart).collect();
    let manifest = fits.manifest.as_ref();
    let missing = fits.missing.iter().map(|own| format!("Incomplete: {own}."));
    let remarks = summary.remarks.into_iter().chain(fits.notes.clone()).chain(missing).collect();
    let verdicts = Section {
        id: "verdicts",
        passage: Passage { heading: "Verdicts".into(), grid: summary.verdicts, remarks },
        lead: format!(
            "{}: {}. A curve is consistent if it has settled and its slope's 95% interval lies within −2 ± {BAND}.",
            summary.shared,
            tally(fits)
        ),
        charts: Vec::new(),
    };
    let sections = vec![
        verdicts,
        section(
            "complexity",
            "Samples needed",
            "N(ε) with its 95% band. Markers show the fit window.",
            Grid::default(),
            draw(&panels, complexity),
        ),
        section(
            "error",
            "Error against samples",
            "The error across replicas with its 95% band. Markers show the fit window.",
            Grid::default(),
            draw(&panels, error),
        ),
        section(
            "slopes",
            "Local slopes",
            "The slope within a factor of two of each budget. Slopes off the scale are drawn at \
             its edge.",
            Grid::default(),
            draw(&panels, local_slopes),
        ),
        Section {
            id: "constant",
            passage: Passage { heading: "The constant".into(), ..summary.scalings },
            lead: "N(ε) ε² along each numeric axis, fitted as a power of it. The interval covers noise \
                   and the scatter about that law."
                .into(),
            charts: growth::scalings(&fits.scalings),
        },
        Section {
            id: "bounds",
            passage: Passage { heading: "Bounds".into(), ..summary.bounds },
            lead: "Each formula against the constants of the settled cells, best first.".into(),
            charts: growth::bounds(&fits.bounds),
        },
        section(
            "algorithms",
            "Algorithms side by side",
            "The ratio is the samples that an algorithm needs over those that the baseline \
             needs. A critic aims at its own policy's Q, so it has no ratio to the others.",
            summary.comparisons,
            draw(&rivals, complexity),
        ),
    ];
    let provenance = manifest.map(|own| {
        vec![
            ("seed", own.seed.to_string()),
            ("run by", format!("slopewise {}", own.version)),
            ("results format", own.format.to_string()),
        ]
    });
    Page {
        title: manifest.map_or("Fits".to_owned(), |own| format!("Sweep: {}", own.name)),
        sections,
        provenance: provenance.unwrap_or_default(),
        sweep: manifest.map(|own| own.sweep.clone()),
    }
}

/// "6 fits, 5 consistent, 1 floor".
fn tally(fits: &Fits) -> String {
    let mut counts = indexmap::IndexMap::<_, usize>::new();
    fits.fits.iter().for_each(|fit| *counts.entry(fit.analysis.verdict.name()).or_default() += 1);
    let counts: Vec<_> =
        counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    format!("{} ({})", counted(fits.fits.len(), "fit"), counts.join(", "))
}

/// A line per member, with markers from the first point in the fit window on.
fn lines(panel: &Panel, points: impl Fn(&Fit) -> Vec<(f64, Interval, bool)>) -> Vec<Series> {
    let line = |(label, fit): &(String, &Fit)| {
        let all = points(fit);
        let marked =
            all.iter().position(|(.., in_window)| *in_window).unwrap_or(all.len())..all.len();
        Series {
            mark: Mark::Line(marked),
            ..Series::line(label, all.into_iter().map(|(x, y, _)| (x, y)))
        }
    };
    panel.members.iter().map(line).collect()
}

/// A line of the given slope on log axes, a little below the first series' marked points.
fn guide(label: &str, series: &[Series], slope: f64) -> Option<Series> {
    let marked = |own: &Series| match &own.mark {
        Mark::Line(marked) => own.points[marked.clone()]
            .iter()
            .filter(|(x, y)| x.is_normal() && y.value.is_normal())
            .map(|&(x, y)| (x, y.value))
            .collect(),
        _ => Vec::new(),
    };
    let points: Vec<(f64, f64)> = series.iter().flat_map(marked).collect();
    let level = points.iter().map(|&(x, y)| y / libm::pow(x, slope)).reduce(f64::min)?;
    let (first, last) = extremes(points.iter().map(|(x, _)| x));
    let gap = libm::pow(2.0, slope.abs().sqrt());
    Some(Series::guide(label, [first, last].map(|x| (x, level / gap * libm::pow(x, slope)))))
}

fn measure(panel: &Panel) -> String {
    let fit = panel.members[0].1;
    format!("{} ({})", fit.metric, fit.criterion)
}

fn complexity(panel: &Panel) -> Chart {
    let mut series = lines(panel, |fit| {
        let start = fit
            .analysis
            .points
            .iter()
            .find(|point| point.in_window)
            .map_or(0.0, |point| point.samples);
        fit.analysis
            .frontier
            .iter()
            .map(|own| (own.epsilon, own.samples, own.samples.value >= start))
            .collect()
    });
    series.extend(guide("slope −2", &series, THEORY));
    Chart {
        title: panel.title.clone(),
        x: Axis::log(format!("ε, in {}", measure(panel))),
        y: Axis::log("samples needed, N(ε)"),
        series,
    }
}

/// The cost axis: samples, or the budget if nothing was sampled.
fn along_cost(panel: &Panel, y: fn(&Point) -> Interval) -> (Axis, Vec<Series>) {
    let is_sampled = panel
        .members
        .iter()
        .all(|(_, fit)| fit.analysis.points.iter().all(|point| point.samples > 0.0));
    let place = |point: &Point| {
        (if is_sampled { point.samples } else { point.budget }, y(point), point.in_window)
    };
    let axis = Axis::log(if is_sampled { "samples" } else { "iterations" });
    (axis, lines(panel, |fit| fit.analysis.points.iter().map(place).collect()))
}

fn error(panel: &Panel) -> Chart {
    let (x, mut series) = along_cost(panel, |point| point.error);
    series.extend(guide("slope −2: error ∝ 1/√samples", &series, 1.0 / THEORY));
    Chart { title: panel.title.clone(), x, y: Axis::log(measure(panel)), series }
}

fn local_slopes(panel: &Panel) -> Chart {
    let (x, mut series) = along_cost(panel, |point| point.local_slope);
    let (first, last) = extremes(series.iter().flat_map(|own| &own.points).map(|(x, _)| x));
    let band = Interval { value: THEORY, low: THEORY - BAND, high: THEORY + BAND };
    series.push(Series {
        mark: Mark::Zone,
        ..Series::line(format!("consistent: −2 ± {BAND}"), [(first, band), (last, band)])
    });
    let y = Axis::linear(format!("d log N / d log ε, in {}", panel.members[0].1.metric))
        .between(-4.0, 0.0);
    Chart { title: panel.title.clone(), x, y, series }
}
