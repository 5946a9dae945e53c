//! Wasserstein: nature carries probability between states and pays by distance.

use std::sync::Arc;

use super::{Ball, Kind, Moves, Request, Structure, Transport, Values, transport_worst};
use crate::Result;
use crate::model::{Distances, Row};

pub(super) const KIND: Kind = Kind {
    name: "wasserstein",
    keys: &["order", "distances"],
    largest_radius: f64::INFINITY,
    build,
};

/// Costs are in units of the budget. Below this one is free, and above its inverse it is out of
/// reach, both to far more digits than an `f64` has. That keeps rates finite at any order.
const NEGLIGIBLE: f64 = 1e-60;

/// The rows within Wasserstein distance δ of order l: a move costs d^l, and the budget is δ^l.
#[derive(Clone, Debug)]
pub struct Wasserstein {
    states: usize,
    geometry: Geometry,
    least_distance: f64,
    is_point: bool,
}

#[derive(Clone, Debug)]
enum Geometry {
    /// d = |i − j|, with the cost of each distance.
    Line(Vec<f64>),
    /// Per state, every state and its cost, nearest first.
    Table { nearest: Vec<u16>, costs: Vec<f64> },
}

fn build(request: &mut Request) -> Result<Arc<dyn Ball>> {
    let Request { settings, model, .. } = *request;
    let states = model.layout().states();
    Distances::check_size(states).map_err(|error| error.within(settings.place()))?;
    let order =
        settings.optional("order", |order| order.number_where("1 or more", |l| l >= 1.0))?;
    let order = order.unwrap_or(1.0);
    let file = settings.optional("distances", |file| file.text())?;
    let given = file.map(|file| Distances::read(&(request.find)(file), model)).transpose()?;
    let distances = given.as_ref().or(model.distances().map(|own| &**own));

    request.parameters.insert("order".into(), order.into());
    request.parameters.extend(file.map(|file| ("distances".into(), file.into())));
    request.digest = request.digest.with_numbers(&[order]);
    request.digest = request.digest.with(distances.map(Distances::digest).unwrap_or_default().0);
    Ok(Arc::new(match distances {
        Some(distances) => Wasserstein::new(request.radius, order, distances),
        None => Wasserstein::on_line(request.radius, order, states),
    }))
}

/// (d / δ)^l, which makes the budget 1.
fn cost(distance: f64, radius: f64, order: f64) -> f64 {
    let cost = if distance == 0.0 { 0.0 } else { libm::pow(distance / radius, order) };
    if cost < NEGLIGIBLE { 0.0 } else { cost }
}

impl Wasserstein {
    /// The ball for states on a line, one apart.
    pub fn on_line(radius: f64, order: f64, states: usize) -> Self {
        let costs = (0..states).map(|distance| cost(distance as f64, radius, order)).collect();
        let geometry = Geometry::Line(costs);
        Self { states, geometry, least_distance: 1.0, is_point: radius == 0.0 }
    }

    /// The ball for any distances.
    pub fn new(radius: f64, order: f64, distances: &Distances) -> Self {
        let states = distances.states();
        let mut nearest = Vec::with_capacity(states * states);
        let mut costs = Vec::with_capacity(states * states);
        let mut least_distance = f64::INFINITY;
        for from in 0..states {
            let distance = |to: u16| distances.from(from)[usize::from(to)];
            nearest.extend(0..states as u16);
            let own = &mut nearest[from * states..];
            own.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
            costs.extend(own.iter().map(|&to| cost(distance(to), radius, order)));
            least_distance = least_distance.min(own.get(1).map_or(1.0, |&to| distance(to)));
        }
        let is_point = radius == 0.0 && least_distance > 0.0;
        Self { states, geometry: Geometry::Table { nearest, costs }, least_distance, is_point }
    }

    /// Adds the moves of `from` by looking at every state, nearest first.
    #[inline]
    fn scan(
        &self,
        from: usize,
        value: impl Fn(usize) -> f64 + Copy,
        floor: f64,
        moves: &mut Moves,
    ) {
        match &self.geometry {
            Geometry::Line(costs) => {
                let sides = |(gap, &cost): (usize, &f64)| {
                    [(from.wrapping_sub(gap), cost), (from + gap, cost)]
                };
                let candidates = costs.iter().enumerate().skip(1).flat_map(sides);
                push_lows(
                    from,
                    value,
                    floor,
                    candidates.filter(|&(to, _)| to < self.states),
                    moves,
                );
            }
            Geometry::Table { nearest, costs } => {
                let own = from * self.states..(from + 1) * self.states;
                let candidates = nearest[own.clone()].iter().zip(&costs[own]);
                push_lows(
                    from,
                    value,
                    floor,
                    candidates.map(|(&to, &cost)| (to.into(), cost)),
                    moves,
                );
            }
        }
    }
}

/// Adds the hull over those of `candidates`, which are nearest first, that are lower than everything
/// nearer. None is below `floor`.
#[inline]
fn push_lows(
    from: usize,
    value: impl Fn(usize) -> f64 + Copy,
    floor: f64,
    mut candidates: impl Iterator<Item = (usize, f64)>,
    moves: &mut Moves,
) {
    let mut low = value(from);
    let new_lows = std::iter::from_fn(move || {
        let (to, cost) = (low > floor).then(|| candidates.find(|&(to, _)| value(to) < low))??;
        low = value(to);
        (cost < 1.0 / NEGLIGIBLE).then_some((to, cost))
    });
    moves.push_hull(from, value, new_lows);
}

/// The states outward from `from` along the line, passing over those that have a lower one
/// between them and `from`. `lower[s]` holds the nearest lower state to the left and right of `s`.
#[inline]
fn outward(from: usize, lower: &[[u32; 2]]) -> impl Iterator<Item = usize> {
    let mut heads = lower[from];
    std::iter::from_fn(move || {
        let side = usize::from(heads[1].abs_diff(from as u32) < heads[0].abs_diff(from as u32));
        let to = heads[side] as usize;
        heads[side] = lower.get(to)?[side];
        Some(to)
    })
}

/// Fills in each state's nearest lower state on either side, or `u32::MAX`, in linear time.
#[inline]
fn link_lower(v: &[f64], lower: &mut Vec<[u32; 2]>) {
    lower.resize(v.len(), [0; 2]);
    let mut link = |state: usize, side: usize, neighbour: usize| {
        let mut next = neighbour;
        while v.get(next).is_some_and(|&value| value >= v[state]) {
            next = lower[next][side] as usize;
        }
        lower[state][side] = if next < v.len() { next as u32 } else { u32::MAX };
    };
    (0..v.len()).for_each(|state| link(state, 0, state.wrapping_sub(1)));
    (0..v.len()).rev().for_each(|state| link(state, 1, state + 1));
}

impl Ball for Wasserstein {
    fn worst(&self, row: Row, values: Values, put: &mut dyn FnMut(usize, f64)) {
        transport_worst(self, row, values, put);
    }

    fn is_point(&self) -> bool {
        self.is_point
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Transport(self)
    }
}

impl Transport for Wasserstein {
    fn budget(&self) -> f64 {
        1.0
    }

    fn push_moves(&self, from: usize, values: Values, moves: &mut Moves) {
        self.scan(from, |state| values.of(state), values.of(values.lowest()), moves);
    }

    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        let floor = v[Values::new(v).lowest()];
        moves.clear();
        let Geometry::Line(costs) = &self.geometry else {
            return (0..v.len()).for_each(|from| self.scan(from, |state| v[state], floor, moves));
        };
        let mut lower = std::mem::take(&mut moves.scratch);
        link_lower(v, &mut lower);
        for from in 0..v.len() {
            let candidates = outward(from, &lower).map(|to| (to, costs[to.abs_diff(from)]));
            push_lows(from, |state| v[state], floor, candidates, moves);
        }
        moves.scratch = lower;
    }

    fn most_moves(&self) -> usize {
        (self.states - 1).max(1)
    }

    fn least_distance(&self) -> Option<f64> {
        Some(self.least_distance)
    }
}
