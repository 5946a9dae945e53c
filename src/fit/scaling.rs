//! How the constant N ε² grows along a sweep's numeric axes.

use std::collections::BTreeMap;

use super::{Fit, setting};
use crate::model::extremes;
use crate::stats::{Interval, PowerLaw, Verdict};

/// The axis that stands in for a model's parameter when that changes how fast it mixes.
const RELAXATION: &str = "1/gap";

/// A seed is no quantity, and runs that differ only in length may share their samples.
const NOT_AXES: [&str; 2] = ["model.seed", "iterations"];

/// The constant as a power of one setting, over cells that differ in nothing else.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// The setting, such as `model.states` or `radius`, or `1/gap` for the time to mix.
    pub axis: String,
    /// The settings that these cells share, as `key=value`.
    pub shared: Vec<String>,
    /// Those of them that some other scaling along this axis does not share.
    pub label: String,
    /// The metric's name.
    pub metric: String,
    /// Each cell's position on the axis and its constant, rising along the axis.
    pub points: Vec<(f64, Interval)>,
    /// constant ∝ axis^exponent.
    pub law: PowerLaw,
    /// Whether every cell's verdict is `consistent`. The others are `inconclusive`.
    pub all_consistent: bool,
}

pub(super) fn along_axes(fits: &[Fit]) -> Vec<Scaling> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (at, fit) in fits.iter().enumerate().filter(|(_, fit)| fit.has_constant()) {
        let Some(record) = &fit.record else { continue };
        for (axis, value) in
            record.settings.iter().filter(|(key, _)| !NOT_AXES.contains(&key.as_str()))
        {
            let Some(position) = value.as_f64().filter(|&position| position > 0.0) else {
                continue;
            };
            let others = record.settings.iter().filter(|(key, _)| *key != axis);
            let shared: Vec<_> = others.map(|(key, value)| setting(key, value)).collect();
            lines.entry((axis, shared, &fit.metric)).or_default().push((at, position, fit));
        }
    }
    let mut lines: Vec<_> = lines.into_iter().filter(|(_, cells)| cells.len() > 1).collect();
    lines.sort_by_key(|((axis, ..), cells)| (*axis, cells[0].0));
    let mut scalings = Vec::new();
    for ((axis, shared, _), cells) in lines {
        scalings.extend(Scaling::new(
            axis,
            &shared,
            cells.iter().map(|&(_, at, fit)| (at, fit)).collect(),
            1.0,
        ));
        let time = |&(_, _, fit): &(_, _, &'_ Fit)| {
            Some(1.0 / fit.record.as_ref()?.theory.diagnostics.spectral_gap?)
        };
        let by_time =
            cells.iter().filter_map(|cell| Some((time(cell).filter(|t| t.is_finite())?, cell.2)));
        if axis.starts_with("model.") {
            let shared = [&shared[..], &[format!("along {axis}")]].concat();
            scalings.extend(Scaling::new(RELAXATION, &shared, by_time.collect(), 2.0));
        }
    }
    scalings.sort_by(|a, b| a.axis.cmp(&b.axis));
    for along_one in scalings.chunk_by_mut(|a, b| a.axis == b.axis) {
        let mut common = along_one[0].shared.clone();
        common.retain(|pair| along_one.iter().all(|scaling| scaling.shared.contains(pair)));
        for scaling in along_one {
            let own: Vec<_> =
                scaling.shared.iter().filter(|pair| !common.contains(pair)).cloned().collect();
            scaling.label = own.join(", ");
        }
    }
    scalings
}

impl Scaling {
    /// The fit over `cells`, if their positions span more than a factor of `least_range`.
    fn new(
        axis: &str,
        shared: &[String],
        mut cells: Vec<(f64, &Fit)>,
        least_range: f64,
    ) -> Option<Self> {
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (x, y): (Vec<_>, Vec<_>) =
            cells.iter().map(|(at, fit)| (*at, fit.analysis.constant)).unzip();
        let (least, most) = extremes(&x);
        (most > least_range * least).then(|| Self {
            axis: axis.to_owned(),
            shared: shared.to_vec(),
            label: String::new(),
            metric: cells[0].1.metric.clone(),
            law: PowerLaw::through(&x, &y),
            all_consistent: cells
                .iter()
                .all(|(_, fit)| fit.analysis.verdict == Verdict::Consistent),
            points: x.into_iter().zip(y).collect(),
        })
    }
}
