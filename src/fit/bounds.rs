//! Holds formulas for the constant against the constants measured.
//!
//! A theorem bounds the constant only up to a factor, so what can be tested is growth: the exponent of
//! the constant against the formula. A family can refute a bound or show it tight, but not prove it.

use indexmap::IndexMap;

use super::trend::{Point, Trend};
use super::{Fit, setting};
use crate::model::extremes;
use crate::stats::Interval;
use crate::store::CellRecord;
use crate::theory::{Formula, variables};

/// How far from 1 an exponent may lie, as lower-order terms and logarithms make it do.
pub(super) const TOLERANCE: f64 = 0.15;
/// A tight bound's interval must rule out these, which tell a third power from a fourth.
const RIVALS: [f64; 2] = [3.0 / 4.0, 4.0 / 3.0];
/// The power of a figure by which the constant must outgrow a formula for that to refute it: where
/// the exponent says nothing, and where it says loose.
const LEAST_LACKS: [f64; 2] = [0.25, 0.5];

/// What the constants say of a formula. Better ones come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tightness {
    /// The constant grows as the formula does.
    Tight,
    /// It grows more slowly.
    Loose,
    /// The cells cannot tell.
    Inconclusive,
    /// It grows faster, so no multiple of the formula bounds it.
    Exceeded,
}

impl Tightness {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tight => "tight",
            Self::Loose => "loose",
            Self::Inconclusive => "inconclusive",
            Self::Exceeded => "exceeded",
        }
    }
}

/// The cells that one theorem could be about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The kind of algorithm.
    pub algorithm: String,
    /// Its settings, other than its length.
    pub variant: String,
    /// The kind of set.
    pub set: String,
    /// Whether the objective is discounted.
    pub is_discounted: bool,
    /// The metric's name.
    pub metric: String,
}

/// One formula against the settled cells of one scope.
#[derive(Clone, Debug)]
pub struct Bound {
    /// As it was written.
    pub formula: String,
    /// The cells.
    pub scope: Scope,
    /// Its place among the formulas of this scope, from 1.
    pub rank: usize,
    /// Each cell's value of the formula, and its constant.
    pub points: Vec<(f64, Interval)>,
    /// The cells of the scope that have not settled, or at which the formula has no positive value.
    pub left_out: usize,
    /// The formula's greatest value over its least.
    pub span: f64,
    /// constant ∝ formula^exponent. Undefined if the formula spans too little.
    pub exponent: Interval,
    /// What that says.
    pub verdict: Tightness,
    /// A figure, and the power of it by which the constant outgrows the formula, where that decided.
    pub lacks: Option<(&'static str, f64)>,
}

pub(super) fn judge(fits: &[Fit], formulas: &[Formula]) -> Vec<Bound> {
    let mut scopes = IndexMap::<_, Vec<_>>::new();
    for (fit, record) in fits.iter().filter_map(|fit| Some((fit, fit.record.as_ref()?))) {
        scopes.entry(Scope::of(record, &fit.metric)).or_default().push((fit, record));
    }
    let mut all = Vec::new();
    for (scope, cells) in scopes {
        let mut bounds: Vec<_> =
            formulas.iter().map(|formula| Bound::new(formula, &scope, &cells)).collect();
        let distance = |own: &Bound| (own.exponent.value - 1.0).abs();
        bounds.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(distance(a).total_cmp(&distance(b))));
        all.extend(bounds.into_iter().zip(1..).map(|(bound, rank)| Bound { rank, ..bound }));
    }
    all
}

impl Scope {
    fn of(record: &CellRecord, metric: &str) -> Self {
        let is_own = |key: &str| {
            !record.problem.contains_key(key) && !["algorithm", "iterations"].contains(&key)
        };
        let own = record.settings.iter().filter(|(key, _)| is_own(key));
        Self {
            algorithm: record.algorithm.clone(),
            variant: own.map(|(key, value)| setting(key, value)).collect::<Vec<_>>().join(", "),
            set: record.set_name(),
            is_discounted: record.discount.is_some(),
            metric: metric.to_owned(),
        }
    }

    /// The algorithm in words: "q-learning (minibatch=8)".
    pub fn method(&self) -> String {
        super::method_name(&self.algorithm, &self.variant)
    }

    /// The objective in words.
    pub fn objective(&self) -> &'static str {
        if self.is_discounted { "discounted" } else { "average" }
    }
}

impl Bound {
    fn new(formula: &Formula, scope: &Scope, cells: &[(&Fit, &CellRecord)]) -> Self {
        let settled = cells.iter().filter(|(fit, _)| fit.has_constant());
        let points: Vec<_> = settled
            .filter_map(|&(fit, record)| {
                let figures = variables(&record.theory.hardness, record.radius);
                Some(Point {
                    formula: formula.at(&figures)?,
                    constant: fit.analysis.constant,
                    figures,
                    model: &record.model,
                    radius: record.radius,
                })
            })
            .collect();
        let trend = Trend::along(&points, |own| Some(own.formula));
        let exponent = trend.as_ref().map_or(Interval::UNDEFINED, Trend::of_constant);
        let by_exponent = trend
            .map_or(Tightness::Inconclusive, |own| by_exponent(exponent, own.of_formula(formula)));
        let lacks = match by_exponent {
            Tightness::Inconclusive => lacking_figure(formula, &points, LEAST_LACKS[0]),
            Tightness::Loose => lacking_figure(formula, &points, LEAST_LACKS[1]),
            Tightness::Tight | Tightness::Exceeded => None,
        };
        let (least, most) = extremes(points.iter().map(|own| &own.formula));
        Self {
            formula: formula.text.clone(),
            scope: scope.clone(),
            rank: 0,
            points: points.iter().map(|own| (own.formula, own.constant)).collect(),
            left_out: cells.len() - points.len(),
            span: most / least,
            exponent,
            verdict: if lacks.is_some() { Tightness::Exceeded } else { by_exponent },
            lacks,
        }
    }
}

/// `steepest` is the exponent that the formula itself may come to: 1 for a product of powers.
fn by_exponent(Interval { value, low, high }: Interval, steepest: f64) -> Tightness {
    if low > (1.0 + TOLERANCE) * steepest {
        Tightness::Exceeded
    } else if high < 1.0 - TOLERANCE {
        Tightness::Loose
    } else if (value - 1.0).abs() <= TOLERANCE && RIVALS[0] < low && high < RIVALS[1] {
        Tightness::Tight
    } else {
        Tightness::Inconclusive
    }
}

/// A formula that leaves a figure out can stand still, or move for other reasons, while the constant
/// grows. This is the figure that most surely shows it, with the power that is lacking.
fn lacking_figure(
    formula: &Formula,
    points: &[Point],
    least_lack: f64,
) -> Option<(&'static str, f64)> {
    let lack = |points: &[Point], at: usize| {
        let name = points[0].figures[at].0;
        let harder = Point::harder(name);
        let trend = Trend::along(points, |own| Some(libm::pow(own.figures[at].1?, harder)))?;
        let power = trend.of_ratio();
        let to_come = trend.of_formula(formula) - (trend.of_constant().value - power.value);
        // In widths of its interval, so that a close fit beats a steep one.
        let certainty = (power.low - to_come - least_lack) / (power.high - power.low);
        (certainty > 0.0 && trend.of_constant().value > 0.0).then_some((
            name,
            harder * power.value,
            certainty,
        ))
    };
    let figures = points.first()?.figures.len();
    let slices = slices(points);
    let all = slices.iter().flat_map(|own| (0..figures).filter_map(|at| lack(own, at)));
    let surest = all.reduce(|best, own| if own.2 > 1.01 * best.2 { own } else { best })?;
    Some((surest.0, surest.1))
}

/// All the points, then those of each radius and of each model, where less else varies.
fn slices<'a>(points: &[Point<'a>]) -> Vec<Vec<Point<'a>>> {
    let mut slices = IndexMap::<_, Vec<_>>::new();
    for own in points {
        for key in [(None, None), (Some(own.radius.to_bits()), None), (None, Some(own.model))] {
            slices.entry(key).or_default().push(own.clone());
        }
    }
    slices.into_values().collect()
}
