//! Draws the figures and tables in `reports/` from the results of the sweeps in `sweeps/`.
//! `reports/README.md` has the commands that come first.

use std::error::Error;

use slopewise::exact::Problem;
use slopewise::fit::{Fit, Fits, Summary};
use slopewise::model::Model;
use slopewise::profile::Profile;
use slopewise::report::{Axis, Chart, Mark, Series};
use slopewise::sets::UncertaintySet;
use slopewise::stats::{Interval, Point, PowerLaw};
use slopewise::store::{CellRecord, Folder};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SETS: [&str; 3] = ["contamination", "tv", "wasserstein"];

fn main() -> Outcome {
    let paper = load("paper")?;
    errors(&paper)?;
    constants(&paper)?;
    gain(&load("gain")?)?;
    logarithm(&load("logarithm")?)?;
    steps(&load("steps")?)?;
    size(&load("size")?)?;
    bias(&load("bias")?)?;
    rivals(&load("rivals")?)?;
    levels()
}

/// A sweep's fits, after writing its verdict table.
fn load(name: &str) -> Outcome<Vec<Fit>> {
    let fits = Fits::of_folder(&Folder::new(format!("data/runs/{name}")))?;
    fits.require_complete()?;
    let grid = Summary::of(&fits).verdicts;
    let mut table = csv::Writer::from_path(format!("reports/{name}.csv"))?;
    for mut row in [grid.headings].into_iter().chain(grid.rows) {
        // The verdict's footnote stays in the sweep's own report.
        row.last_mut()
            .into_iter()
            .for_each(|verdict| verdict.truncate(verdict.find(' ').unwrap_or(verdict.len())));
        table.write_record(row)?;
    }
    Ok(fits.fits)
}

fn draw(name: &str, title: &str, x: Axis, y: Axis, series: Vec<Series>) -> Outcome {
    let svg =
        Chart { title: title.to_owned(), x, y, series }.to_svg(name).ok_or("nothing to draw")?;
    Ok(std::fs::write(format!("reports/{name}.svg"), svg)?)
}

fn cell(fit: &Fit) -> &CellRecord {
    fit.record.as_ref().expect("the fit is of a sweep")
}

fn setting(fit: &Fit, key: &str) -> f64 {
    cell(fit).settings[key].as_f64().unwrap_or(f64::NAN)
}

fn those(fits: &[Fit], keep: impl Fn(&CellRecord) -> bool) -> impl Iterator<Item = &Fit> {
    fits.iter().filter(move |fit| keep(cell(fit)))
}

/// A fit's error against its samples, with markers on the fit window.
fn curve(label: String, fit: &Fit) -> Series {
    let points = &fit.analysis.points;
    let window = points.partition_point(|point| !point.in_window)..points.len();
    Series {
        mark: Mark::Line(window),
        ..Series::line(label, points.iter().map(|point| (point.samples, point.error)))
    }
}

fn root_guide(first: f64, last: f64, constant: f64) -> Series {
    Series::guide(
        "slope −2: error ∝ 1/√samples",
        [first, last].map(|samples| (samples, (constant / samples).sqrt())),
    )
}

fn errors(fits: &[Fit]) -> Outcome {
    let chart = |name, model: &str, algorithm: &str, metric: &str, guide| {
        let chosen = those(fits, |own| {
            own.model == model && own.algorithm == algorithm && own.radius > 0.02
        });
        let lines = chosen.map(|fit| curve(format!("{} {}", cell(fit).set, cell(fit).radius), fit));
        let title = format!("{algorithm} on {model}, with tuned steps");
        draw(name, &title, Axis::log("samples"), Axis::log(metric), lines.chain([guide]).collect())
    };
    chart("q-error", "ride-hailing", "q-learning", "q_error (rms)", root_guide(2e3, 5e6, 2.5))?;
    chart(
        "policy-gap",
        "gap-ladder:states=16",
        "actor-critic",
        "policy_gap (mean)",
        root_guide(5e4, 3e7, 0.01),
    )
}

fn constants(fits: &[Fit]) -> Outcome {
    let dots = |set: &str| {
        let ratio = |fit: &Fit| {
            fit.predicted_constant().map(|own| (own, fit.analysis.constant.map_rising(|c| c / own)))
        };
        Series {
            mark: Mark::Dots,
            ..Series::line(set, those(fits, |own| own.set == set).filter_map(ratio))
        }
    };
    let series = SETS
        .map(dots)
        .into_iter()
        .chain([Series::guide("equal", [(1e-3, 1.0), (1e6, 1.0)])])
        .collect();
    let y = Axis::linear("measured over predicted").between(0.8, 1.2);
    draw(
        "constants",
        "Q-learning's constant against theory",
        Axis::log("predicted N(ε) ε²"),
        y,
        series,
    )
}

fn gain(fits: &[Fit]) -> Outcome {
    let model = Model::load("control-loop")?;
    let mut series = Vec::new();
    for own in fits.chunk_by(|a, b| cell(a).set == cell(b).set) {
        let CellRecord { set, radius, .. } = cell(&own[0]);
        let ball = UncertaintySet::new(set, *radius, &model)?.ball;
        let best = Problem { model: &model, ball: &*ball }.solve(None)?.gain;
        let point = |fit: &Fit| {
            let gap = fit.analysis.points.last()?.error;
            Some((
                setting(fit, "actor_steps"),
                Interval { value: best - gap.value, low: best - gap.high, high: best - gap.low },
            ))
        };
        series.push(Series::line(format!("{set} {radius}"), own.iter().filter_map(point)));
        series.push(Series::guide(
            if set == "wasserstein" { "g*" } else { "" },
            [(1.0, best), (8.0, best)],
        ));
    }
    draw(
        "gain",
        "actor-critic on control-loop",
        Axis::linear("actor steps"),
        Axis::linear("exact robust gain (mean)"),
        series,
    )
}

fn logarithm(fits: &[Fit]) -> Outcome {
    let line = |fit: &Fit| {
        let scaled = |point: &Point| {
            (point.budget, point.error.map_rising(|error| point.samples * error * error))
        };
        let late = fit.analysis.points.iter().filter(|point| point.budget >= 32.0);
        Series::line(
            format!("{} {}, {}", cell(fit).set, cell(fit).radius, fit.variant),
            late.map(scaled),
        )
    };
    let series = those(fits, |own| own.model == "ride-hailing").map(line).collect();
    draw(
        "logarithm",
        "q-learning on ride-hailing",
        Axis::log("iterations"),
        Axis::linear("samples × error²"),
        series,
    )
}

fn steps(fits: &[Fit]) -> Outcome {
    let gap = |fit: &Fit| cell(fit).theory.diagnostics.spectral_gap.unwrap_or(f64::NAN);
    let line = |own: &[Fit]| {
        let label = format!("stay {}, gap {:.3}", setting(&own[0], "model.stay"), gap(&own[0]));
        Series::line(
            label,
            own.iter().map(|fit| (setting(fit, "step.scale") * gap(fit), fit.analysis.slope)),
        )
    };
    let theory = (0..=40).map(|step| 0.125 * 1.2f64.powi(step)).map(|x| (x, -1.0 / x.min(0.5)));
    let series = fits
        .chunk_by(|a, b| cell(a).model == cell(b).model)
        .map(line)
        .chain([Series::guide("theory", theory)]);
    let y = Axis::linear("slope").between(-8.0, 0.0);
    draw(
        "steps",
        "q-learning on sticky rings of six states",
        Axis::log("step scale × spectral gap"),
        y,
        series.collect(),
    )
}

fn size(fits: &[Fit]) -> Outcome {
    for (name, algorithm) in [("size-q-learning", "q-learning"), ("size-critic", "critic")] {
        let mut series = Vec::new();
        for (set, (axis, fixed, value)) in SETS.iter().flat_map(|set| {
            [("states", "model.actions", 2.0), ("actions", "model.states", 8.0)]
                .map(|own| (set, own))
        }) {
            let chosen = those(fits, |own| own.algorithm == algorithm && own.set == *set)
                .filter(|fit| setting(fit, fixed) == value);
            let (rows, constants): (Vec<_>, Vec<_>) = chosen
                .map(|fit| {
                    (
                        setting(fit, "model.states") * setting(fit, "model.actions"),
                        fit.analysis.constant,
                    )
                })
                .unzip();
            let Interval { value, low, high } = PowerLaw::through(&rows, &constants).exponent;
            let label = format!("{set}, more {axis}: exponent {value:.2} [{low:.2}, {high:.2}]");
            series.push(Series::line(label, rows.into_iter().zip(constants)));
        }
        series.push(Series::guide("∝ (SA)²", [(16.0, 300.0), (256.0, 76_800.0)]));
        draw(
            name,
            &format!("{algorithm} on Garnets"),
            Axis::log("states × actions"),
            Axis::log("N(ε) ε², in q_error"),
            series,
        )?;
    }
    Ok(())
}

fn bias(fits: &[Fit]) -> Outcome {
    let line =
        |fit: &Fit| curve(fit.variant.split(", ").last().unwrap_or_default().to_owned(), fit);
    let series = those(fits, |own| own.radius == 0.1).map(line).collect();
    draw(
        "bias",
        "q-learning on control-loop, tv 0.1 (a kink)",
        Axis::log("samples"),
        Axis::log("q_error (rms)"),
        series,
    )
}

fn rivals(fits: &[Fit]) -> Outcome {
    let chosen = those(fits, |own| own.model == "ride-hailing" && own.set == "tv");
    let series = chosen.map(|fit| curve(fit.method(), fit)).collect();
    draw("rivals", "ride-hailing, tv 0.1", Axis::log("samples"), Axis::log("q_error (rms)"), series)
}

fn levels() -> Outcome {
    let mut series = Vec::new();
    for (name, place) in [("kink", "on a kink"), ("smooth", "off it")] {
        let profile: Profile = Folder::new(format!("data/runs/{name}"))
            .profile()?
            .ok_or("run `slopewise mlmc` first")?;
        let all = || profile.truncations.iter().map(|own| (f64::from(own.max_level), own));
        let bias = all()
            .filter(|(_, own)| own.bias > 1e-9)
            .map(|(level, own)| (level, Interval::point(own.bias)));
        series.push(Series::line(format!("MLMC, tv {} ({place})", profile.radius), bias));
        let minibatch = all().map(|(level, own)| (level, Interval::point(own.minibatch_bias)));
        series.push(Series::line(
            format!("minibatch of equal cost, tv {}", profile.radius),
            minibatch,
        ));
        let bound = all().filter_map(|(level, own)| Some((level, own.bias_bound?)));
        series.extend((name == "kink").then(|| Series::guide("Lemma C.4's bound, tv 0.1", bound)));
    }
    draw(
        "levels",
        "The estimator's bias on control-loop",
        Axis::linear("max_level"),
        Axis::log("largest bias of σ"),
        series,
    )
}
