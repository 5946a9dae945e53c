//! One figure: a few series on two axes, drawn in one style.

use std::sync::Arc;

use kuva::plot::{BandPlot, LegendEntry, LegendPosition, LegendShape, LinePlot, LineStyle};
use kuva::plot::{MarkerShape, ScatterPlot};
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;

use crate::model::extremes;
use crate::stats::Interval;
use crate::store::figure_id;
use crate::text::{printable, significant};

/// Okabe and Ito's colours, which stay apart under colour blindness, each with its own marker.
const STYLES: [(&str, MarkerShape); 6] = [
    ("#0072B2", MarkerShape::Circle),
    ("#D55E00", MarkerShape::Square),
    ("#009E73", MarkerShape::Triangle),
    ("#CC79A7", MarkerShape::Diamond),
    ("#E69F00", MarkerShape::Cross),
    ("#56B4E9", MarkerShape::Plus),
];
const GUIDE: &str = "#444444";
const WIDTH: f64 = 560.0;
/// The height without the legend, and what each of its lines adds.
const HEIGHT: f64 = 390.0;
const LEGEND_LINE: f64 = 18.0;
const LEFT_MARGIN: f64 = 64.0;
const WIDER_TICKS: f64 = 24.0;
/// Longer labels lose their middle.
const LONGEST_LABEL: usize = 76;

/// An axis.
#[derive(Clone, Debug)]
pub struct Axis {
    label: String,
    is_log: bool,
    range: Option<(f64, f64)>,
}

impl Axis {
    /// A logarithmic axis. Points that are not positive are left out.
    pub fn log(label: impl Into<String>) -> Self {
        Self { label: label.into(), is_log: true, range: None }
    }

    /// A linear axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { is_log: false, ..Self::log(label) }
    }

    /// The same axis with a fixed range. Whatever lies beyond it is drawn at its edge.
    #[must_use]
    pub fn between(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    fn shows(&self, value: f64) -> bool {
        if self.is_log { (1e-140..1e140).contains(&value) } else { value.is_finite() }
    }
}

/// How a series is drawn.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// A line with its band, and markers on the points in this range.
    Line(std::ops::Range<usize>),
    /// Markers with error bars.
    Dots,
    /// A dashed grey line, from theory.
    Guide,
    /// A pale band with no line.
    Zone,
}

/// Points with intervals.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its entry in the legend; none if empty.
    pub label: String,
    /// Each x with its y.
    pub points: Vec<(f64, Interval)>,
    /// How it is drawn.
    pub mark: Mark,
}

impl Series {
    /// A line with a marker on every point.
    pub fn line(
        label: impl Into<String>,
        points: impl IntoIterator<Item = (f64, Interval)>,
    ) -> Self {
        Self {
            label: label.into(),
            points: points.into_iter().collect(),
            mark: Mark::Line(0..usize::MAX),
        }
    }

    /// A guide through exact points.
    pub fn guide(label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            mark: Mark::Guide,
            ..Self::line(label, points.into_iter().map(|(x, y)| (x, Interval::point(y))))
        }
    }
}

/// A figure.
#[derive(Clone, Debug)]
pub struct Chart {
    /// Its heading.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// At most [`Self::MOST_SERIES`] that are not guides.
    pub series: Vec<Series>,
}

/// An axis fitted to its data.
struct Scale {
    low: f64,
    high: f64,
    /// kuva's log axes stop at 1e-10, so it is given values in units of 10^`decade`.
    decade: Option<i32>,
}

impl Scale {
    fn new(axis: &Axis, values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<_> = values.filter(|&value| axis.shows(value)).collect();
        let (low, high) = extremes(&values);
        let (low, high) = axis.range.unwrap_or(if axis.is_log {
            // Any factor of four holds two ticks.
            let margin = libm::pow(high / low, 0.04).max((5.5 * low / high).sqrt());
            (low / margin, high * margin)
        } else {
            let margin = if high > low { 0.04 * (high - low) } else { 1.0 };
            (low - margin, high + margin)
        });
        Self { low, high, decade: axis.is_log.then(|| libm::log10(low).floor() as i32) }
    }

    fn place(&self, value: f64) -> f64 {
        value.clamp(self.low, self.high) / libm::exp10(self.decade.unwrap_or(0).into())
    }

    fn range(&self) -> (f64, f64) {
        (self.place(self.low), self.place(self.high))
    }

    /// Log axes always read 10⁻³ or 2×10⁻³, and a long one labels only some of its decades.
    fn ticks(&self) -> TickFormat {
        let shift = self.decade;
        let decades = libm::log10(self.high / self.low);
        TickFormat::Custom(Arc::new(move |tick| {
            let Some(shift) = shift else {
                return significant(if tick.abs() < 1e-9 { 0.0 } else { tick }, 6)
                    .replace('-', "−");
            };
            let decade = libm::log10(tick * 1.001).floor() as i32;
            let digit = (tick / libm::exp10(decade.into())).round();
            let decade = decade + shift;
            let raise = |c: char| {
                c.to_digit(10).and_then(|d| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(d as usize)).unwrap_or('⁻')
            };
            let power = format!("10{}", decade.to_string().chars().map(raise).collect::<String>());
            match digit {
                1.0 if decade % (1 + decades as i32 / 10) == 0 => power,
                2.0 | 5.0 if decades < 2.0 => format!("{digit}×{power}"),
                _ => String::new(),
            }
        }))
    }
}

impl Chart {
    /// The most series that can be told apart.
    pub const MOST_SERIES: usize = STYLES.len();

    /// The figure as SVG, or `None` if no point can be shown. `id` must be unique in its page.
    pub fn to_svg(&self, id: &str) -> Option<String> {
        let is_shown = |(x, y): &(f64, Interval)| {
            self.x.shows(*x)
                && (self.y.shows(y.value) || (self.y.range.is_some() && !y.value.is_nan()))
        };
        let is_data = |series: &&Series| matches!(series.mark, Mark::Line(_) | Mark::Dots);
        let data = || {
            self.series
                .iter()
                .filter(is_data)
                .flat_map(|series| &series.points)
                .filter(|point| is_shown(point))
        };
        data().next()?;
        let guides = self
            .series
            .iter()
            .filter(|series| series.mark == Mark::Guide)
            .flat_map(|series| &series.points);
        // A band may reach far further than its line, and is then cut off.
        let reach = |y: &Interval| {
            if self.y.is_log {
                [y.low.max(y.value / 3.0), y.high.min(y.value * 3.0)]
            } else {
                [y.low, y.high]
            }
        };
        let heights = data()
            .flat_map(|(_, y)| reach(y).into_iter().chain([y.value]))
            .chain(guides.map(|(_, y)| y.value));
        let x = Scale::new(&self.x, data().map(|(x, _)| *x));
        let y = Scale::new(&self.y, heights);

        let mut plots = Vec::new();
        let mut legend = Vec::new();
        let mut styles = STYLES.iter().cycle();
        for series in &self.series {
            let (colour, marker) =
                *if is_data(&series) { styles.next()? } else { &(GUIDE, MarkerShape::Circle) };
            let shown = series.points.iter().enumerate().filter(|(_, point)| is_shown(point));
            let points: Vec<_> = shown
                .map(|(at, &(own_x, own_y))| {
                    (at, x.place(own_x), own_y.or_point().map_rising(|v| y.place(v)))
                })
                .collect();
            if !points.is_empty() {
                plots.extend(draw(&series.mark, &points, colour, marker));
                legend.extend((!series.label.is_empty()).then(|| entry(series, colour, marker)));
            }
        }
        let svg = kuva::render_to_svg(plots, self.layout(&x, &y, legend));
        Some(with_own_ids(&svg, id))
    }

    fn layout(&self, x: &Scale, y: &Scale, legend: Vec<LegendEntry>) -> Layout {
        let (left, right) = x.range();
        let (bottom, top) = y.range();
        let mut layout = Layout::new(x.range(), y.range())
            .with_x_axis_min(left)
            .with_x_axis_max(right)
            .with_y_axis_min(bottom)
            .with_y_axis_max(top)
            .with_width(WIDTH)
            .with_height(HEIGHT + LEGEND_LINE * legend.len() as f64)
            .with_font_family("Helvetica, Arial, sans-serif")
            .with_title(plain(&self.title))
            .with_title_size(14)
            .with_x_label(plain(&self.x.label))
            .with_y_label(plain(&self.y.label))
            .with_x_tick_format(x.ticks())
            .with_y_tick_format(y.ticks())
            .with_legend_box(false)
            .with_legend_position(LegendPosition::OutsideBottomLeft);
        if !self.x.is_log {
            // Linear horizontal axes count things.
            layout = layout.with_x_tick_step(((right - left) / 9.0).ceil());
        }
        if self.y.is_log && y.high < 100.0 * y.low {
            // kuva makes room for its own tick labels, which are shorter than 2×10⁻³.
            layout = layout.with_y_label_offset(-WIDER_TICKS, 0.0);
            layout.force_margin_left = Some(LEFT_MARGIN + WIDER_TICKS);
        }
        (layout.log_x, layout.log_y) = (self.x.is_log, self.y.is_log);
        if legend.is_empty() { layout } else { layout.with_legend_entries(legend) }
    }
}

fn draw(
    mark: &Mark,
    points: &[(usize, f64, Interval)],
    colour: &str,
    marker: MarkerShape,
) -> Vec<Plot> {
    let place = |&(_, x, y): &(usize, f64, Interval)| (x, y.value);
    let line = || {
        LinePlot::new()
            .with_data(points.iter().map(place))
            .with_color(colour)
            .with_stroke_width(1.4)
    };
    let band = |opacity| {
        let low = points.iter().map(|point| point.2.low);
        let high = points.iter().map(|point| point.2.high);
        BandPlot::new(points.iter().map(|point| point.1), low, high)
            .with_color(colour)
            .with_opacity(opacity)
    };
    let markers = ScatterPlot::new().with_color(colour).with_marker(marker).with_size(3.0);
    match mark {
        Mark::Guide => vec![line().with_line_style(LineStyle::Dashed).into()],
        Mark::Zone => vec![band(0.1).into()],
        Mark::Dots => {
            let bars = points.iter().map(|(.., y)| (y.value - y.low, y.high - y.value));
            vec![markers.with_data(points.iter().map(place)).with_y_err_asymmetric(bars).into()]
        }
        Mark::Line(marked) => {
            let marked: Vec<_> =
                points.iter().filter(|(at, ..)| marked.contains(at)).map(place).collect();
            vec![band(0.2).into(), line().into(), markers.with_data(marked).into()]
        }
    }
}

fn entry(series: &Series, colour: &str, marker: MarkerShape) -> LegendEntry {
    let (shape, colour, dasharray) = match series.mark {
        Mark::Guide => (LegendShape::Line, colour, LineStyle::Dashed.dasharray()),
        Mark::Zone => (LegendShape::Rect, "#ECECEC", None),
        _ => (LegendShape::Marker(marker), colour, None),
    };
    LegendEntry { label: plain(&series.label), color: colour.to_owned(), shape, dasharray }
}

/// A label that fits, and that kuva will not read as mathematics.
fn plain(label: &str) -> String {
    let mut letters: Vec<_> = printable(label).chars().collect();
    if letters.len() > LONGEST_LABEL {
        letters.splice(LONGEST_LABEL / 2..letters.len() + 1 - LONGEST_LABEL / 2, ['…']);
    }
    letters.into_iter().collect::<String>().replace('$', "\\$")
}

/// kuva numbers its clip paths from a counter that threads share, which would differ run to run.
fn with_own_ids(svg: &str, id: &str) -> String {
    let old = svg
        .split_once("<clipPath id=\"")
        .and_then(|(_, rest)| rest.split_once('"'))
        .map_or("", |(old, _)| old);
    let new = figure_id(id);
    svg.replace(&format!("<clipPath id=\"{old}\""), &format!("<clipPath id=\"{new}\""))
        .replace(&format!("\"url(#{old})\""), &format!("\"url(#{new})\""))
}
