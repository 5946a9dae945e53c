//! How the constant N ε² grows along a sweep's numeric axes.

use indexmap::IndexMap;

use super::{Fit, setting};
use crate::model::extremes;
use crate::stats::{Interval, Line, PowerLaw, Verdict};
use crate::store::CellRecord;

/// The axis that stands in for a model's parameter when that changes how fast it mixes.
const RELAXATION: &str = "1/gap";
/// Models that differ in this alone are a sample of one kind of model.
const SEED: &str = "model.seed";
/// The factor by which a power law may miss the constant and still be said to fit.
const MOST_MISS: f64 = 1.5;

/// The constant as a power of one setting, over cells that differ in nothing else but a model's seed.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// The setting, such as `model.states` or `radius`; `horizon` for the discount; or `1/gap` for
    /// the time to mix.
    pub axis: String,
    /// The settings that these cells share, as `key=value`.
    pub shared: Vec<String>,
    /// Those of them that some other scaling along this axis does not share.
    pub label: String,
    /// The metric's name.
    pub metric: String,
    /// Each cell's position on the axis and its constant, rising along the axis.
    pub points: Vec<(f64, Interval)>,
    /// constant ∝ axis^exponent. Where a position has a sample of models, the miss is their mean's,
    /// beyond what their scatter explains.
    pub law: PowerLaw,
    /// Whether every cell's verdict is `consistent`. The others are `inconclusive`.
    pub all_consistent: bool,
    /// Whether the axis changes a random model, and each position has only one.
    pub lacks_sample: bool,
}

/// A cell on an axis.
#[derive(Clone, Copy)]
struct Cell<'a> {
    position: f64,
    fit: &'a Fit,
    record: &'a CellRecord,
}

/// The power laws that fit, and those that do not.
pub(super) fn along_axes(fits: &[Fit]) -> (Vec<Scaling>, Vec<Scaling>) {
    let mut lines = IndexMap::<_, Vec<_>>::new();
    let settled = fits.iter().filter(|fit| fit.has_constant());
    for (fit, record) in settled.filter_map(|fit| Some((fit, fit.record.as_ref()?))) {
        let settings = || record.settings.iter().filter(|(key, _)| *key != SEED);
        // Runs that differ only in length may share their samples.
        for (key, value) in settings().filter(|(key, _)| *key != "iterations") {
            let (axis, position) = match (key.as_str(), value.as_f64()) {
                ("discount", Some(discount)) => ("horizon", 1.0 / (1.0 - discount)),
                (axis, Some(position)) => (axis, position),
                _ => continue,
            };
            let others = settings().filter(|(other, _)| *other != key);
            let shared: Vec<_> = others.map(|(key, value)| setting(key, value)).collect();
            lines.entry((axis, shared, &fit.metric)).or_default().push(Cell {
                position,
                fit,
                record,
            });
        }
    }
    let mut scalings = Vec::new();
    for ((axis, shared, _), cells) in lines {
        let varies = cells.iter().any(|cell| cell.position != cells[0].position);
        let positive = cells.iter().copied().filter(|cell| cell.position > 0.0);
        scalings.extend(Scaling::new(axis, &shared, positive.collect(), 1.0));
        if varies && axis.starts_with("model.") {
            let shared = [&shared[..], &[format!("along {axis}")]].concat();
            scalings.extend(Scaling::new(RELAXATION, &shared, by_relaxation(cells), 2.0));
        }
    }
    scalings.sort_by(|a, b| a.axis.cmp(&b.axis));
    scalings.chunk_by_mut(|a, b| a.axis == b.axis).for_each(label);
    scalings.into_iter().partition(|own| own.law.worst_miss <= MOST_MISS)
}

fn by_relaxation(cells: Vec<Cell>) -> Vec<Cell> {
    let moved = cells.into_iter().filter_map(|cell| {
        Some(Cell { position: 1.0 / cell.record.theory.diagnostics.spectral_gap?, ..cell })
    });
    moved.filter(|cell| cell.position.is_finite()).collect()
}

fn label(along_one: &mut [Scaling]) {
    let mut common = along_one[0].shared.clone();
    common.retain(|pair| along_one.iter().all(|scaling| scaling.shared.contains(pair)));
    for scaling in along_one {
        let own: Vec<_> =
            scaling.shared.iter().filter(|pair| !common.contains(pair)).cloned().collect();
        scaling.label = own.join(", ");
    }
}

impl Scaling {
    /// The fit over `cells`, if their positions span more than a factor of `least_range`.
    fn new(axis: &str, shared: &[String], mut cells: Vec<Cell>, least_range: f64) -> Option<Self> {
        cells.sort_by(|a, b| a.position.total_cmp(&b.position));
        let (x, y): (Vec<_>, Vec<_>) =
            cells.iter().map(|cell| (cell.position, cell.fit.analysis.constant)).unzip();
        let (least, most) = extremes(&x);
        if x.is_empty() || most <= least_range * least {
            return None;
        }
        let models: Vec<_> = cells.iter().map(|cell| cell.record.model.as_str()).collect();
        let is_random = cells[0].record.settings.get("family").is_some_and(|own| own == "garnet");
        Some(Self {
            axis: axis.to_owned(),
            shared: shared.to_vec(),
            label: String::new(),
            metric: cells[0].fit.metric.clone(),
            law: PowerLaw { worst_miss: worst_miss(&x, &y), ..PowerLaw::across(&x, &y, &models) },
            all_consistent: cells
                .iter()
                .all(|cell| cell.fit.analysis.verdict == Verdict::Consistent),
            lacks_sample: is_random
                && axis.starts_with("model.")
                && x.windows(2).all(|own| own[0] < own[1]),
            points: x.into_iter().zip(y).collect(),
        })
    }
}

/// The largest factor by which the mean at one of the rising positions `x` misses the law, less two
/// of that mean's standard errors.
fn worst_miss(x: &[f64], y: &[Interval]) -> f64 {
    let log_x: Vec<_> = x.iter().copied().map(libm::log).collect();
    let log_y: Vec<_> = y.iter().map(|own| libm::log(own.value)).collect();
    let line = Line::through(&log_x, &log_y);
    let residuals: Vec<_> =
        log_x.iter().zip(log_y).map(|(&x, y)| (x, y - line.intercept - line.slope * x)).collect();
    let miss = |sample: &[(f64, f64)]| {
        let count = sample.len() as f64;
        let mean = sample.iter().map(|own| own.1).sum::<f64>() / count;
        let squares: f64 = sample.iter().map(|own| (own.1 - mean).powi(2)).sum();
        mean.abs() - 2.0 * (squares / count / (count - 1.0).max(1.0)).sqrt()
    };
    libm::exp(residuals.chunk_by(|a, b| a.0 == b.0).map(miss).fold(0.0, f64::max))
}
