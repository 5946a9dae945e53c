//! How the constant and a formula grow over some cells, as powers of one quantity.

use crate::model::extremes;
use crate::stats::{Interval, Line, PowerLaw};
use crate::theory::{Formula, Variables};

/// Scatter cannot be told from a law with fewer cells, nor a law from a constant over less of a range.
pub(super) const LEAST_CELLS: usize = 3;
pub(super) const LEAST_SPAN: f64 = 3.0;
/// The logarithm of a factor so great that only a formula's leading term is left.
const FAR: f64 = 12.0;

/// A cell at which a formula has a value.
#[derive(Clone)]
pub(super) struct Point<'a> {
    pub formula: f64,
    pub constant: Interval,
    pub figures: Variables,
    pub model: &'a str,
    pub radius: f64,
}

impl Point<'_> {
    /// 1 for a figure that can grow without end as problems get harder, and −1 for one that shrinks.
    pub fn harder(figure: &str) -> f64 {
        if ["gap", "p_min", "radius"].contains(&figure) { -1.0 } else { 1.0 }
    }
}

pub(super) struct Trend<'a> {
    points: &'a [Point<'a>],
    x: Vec<f64>,
}

impl<'a> Trend<'a> {
    /// The trend along `x`, if that is positive at every point and varies enough.
    pub fn along(points: &'a [Point], x: impl Fn(&Point) -> Option<f64>) -> Option<Self> {
        let x: Vec<_> = points.iter().map(x).collect::<Option<_>>()?;
        let (least, most) = extremes(&x);
        let is_enough = x.len() >= LEAST_CELLS && least > 0.0 && most >= LEAST_SPAN * least;
        (is_enough && most.is_finite()).then_some(Self { points, x })
    }

    pub fn of_constant(&self) -> Interval {
        self.exponent(|own| own.constant)
    }

    /// Of the constant over the formula.
    pub fn of_ratio(&self) -> Interval {
        self.exponent(|own| own.constant.map_rising(|constant| constant / own.formula))
    }

    /// The formula's own exponent: over these cells, or if that is more, far along the same trend with
    /// no figure getting easier. A sum whose leading term has yet to show is not refuted by its others.
    pub fn of_formula(&self, formula: &Formula) -> f64 {
        let far = |distance: f64| {
            let mut figures = self.points[0].figures;
            for (at, (name, figure)) in figures.iter_mut().enumerate() {
                let slope = self.slope(|own| own.figures[at].1).unwrap_or(0.0);
                let is_held = *name != "radius" && slope * Point::harder(name) < 0.0;
                *figure =
                    figure.map(|own| if is_held { own } else { own * libm::exp(slope * distance) });
            }
            formula.at(&figures)
        };
        let limit = far(FAR + 1.0).zip(far(FAR)).map_or(f64::INFINITY, |(a, b)| libm::log(a / b));
        limit.max(self.slope(|own| Some(own.formula)).unwrap_or(0.0))
    }

    fn exponent(&self, y: impl Fn(&Point) -> Interval) -> Interval {
        let y: Vec<_> = self.points.iter().map(y).collect();
        let models: Vec<_> = self.points.iter().map(|own| own.model).collect();
        PowerLaw::across(&self.x, &y, &models).exponent
    }

    fn slope(&self, y: impl Fn(&Point) -> Option<f64>) -> Option<f64> {
        let log_y: Vec<_> =
            self.points.iter().map(|own| y(own).map(libm::log)).collect::<Option<_>>()?;
        let log_x: Vec<_> = self.x.iter().copied().map(libm::log).collect();
        Some(Line::through(&log_x, &log_y).slope).filter(|slope| slope.is_finite())
    }
}
