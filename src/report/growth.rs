//! Figures of the constant's growth: along an axis, and against each formula.

use super::{Axis, Chart, Mark, Series};
use crate::fit::{Bound, Scaling};
use crate::model::extremes;
use crate::text::fixed;

fn exponent(value: f64) -> String {
    format!("exponent {}", fixed(value, 2).replace('-', "−"))
}

fn constant_axis(metric: &str) -> Axis {
    Axis::log(format!("N(ε) ε², in {metric}"))
}

pub(super) fn scalings(scalings: &[Scaling]) -> Vec<Chart> {
    let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
    scalings.iter().for_each(|own| groups.entry((&own.axis, &own.metric)).or_default().push(own));
    let series = |own: &&Scaling| {
        let label = format!("{} ({})", own.label, exponent(own.law.exponent.value));
        let line = Series::line(label.trim_start(), own.points.clone());
        let is_sample = own.points.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if is_sample { Series { mark: Mark::Dots, ..line } } else { line }
    };
    let chart = |some: &[&Scaling]| Chart {
        title: format!("The constant against {}", some[0].axis),
        x: Axis::log(&some[0].axis),
        y: constant_axis(&some[0].metric),
        series: some.iter().map(series).collect(),
    };
    groups.values().flat_map(|group| group.chunks(Chart::MOST_SERIES)).map(chart).collect()
}

pub(super) fn bounds(bounds: &[Bound]) -> Vec<Chart> {
    let by_scope = bounds.chunk_by(|a, b| a.scope == b.scope);
    by_scope.flat_map(|own| own.chunks(Chart::MOST_SERIES)).map(ranking).collect()
}

/// Each formula is measured from its least value, so all start together and a tight one follows the
/// guide.
fn ranking(bounds: &[Bound]) -> Chart {
    let dots = |own: &Bound| {
        let least = extremes(own.points.iter().map(|(formula, _)| formula)).0;
        let fitted = Some(own.exponent.value)
            .filter(|own| own.is_finite())
            .map(|own| format!(", {}", exponent(own)));
        let label = format!(
            "{}. {}: {}{}",
            own.rank,
            own.formula,
            own.verdict.name(),
            fitted.unwrap_or_default()
        );
        let points = own.points.iter().map(|&(formula, constant)| (formula / least, constant));
        Series { mark: Mark::Dots, ..Series::line(label, points) }
    };
    let mut series: Vec<_> = bounds.iter().map(dots).collect();
    let points = || series.iter().flat_map(|own| &own.points);
    let (low, high) = extremes(points().map(|(_, constant)| &constant.value));
    let reach = extremes(points().map(|(formula, _)| formula)).1.min(high / low);
    series.push(Series::guide("exponent 1", [(1.0, low), (reach, reach * low)]));
    let scope = &bounds[0].scope;
    Chart {
        title: format!("{}, {}, {} reward", scope.method(), scope.set, scope.objective()),
        x: Axis::log("the formula, over its least value"),
        y: constant_axis(&scope.metric),
        series,
    }
}
