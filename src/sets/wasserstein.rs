//! Wasserstein: nature carries probability between states and pays by distance.

use std::sync::Arc;

use super::moves::lowest;
use super::{Ball, Kind, Moves, Request};
use crate::Result;
use crate::model::Distances;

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
}

/// Of `candidates`, which are nearest first, those lower than everything nearer.
#[inline]
fn new_lows(
    v: &[f64],
    from: usize,
    floor: f64,
    mut candidates: impl Iterator<Item = (usize, f64)>,
) -> impl Iterator<Item = (usize, f64)> {
    let mut low = v[from];
    std::iter::from_fn(move || {
        let (to, cost) = (low > floor).then(|| candidates.find(|&(to, _)| v[to] < low))??;
        low = v[to];
        (cost < 1.0 / NEGLIGIBLE).then_some((to, cost))
    })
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
    fn budget(&self) -> f64 {
        1.0
    }

    fn list_moves(&self, v: &[f64], moves: &mut Moves) {
        let floor = v[lowest(v)];
        moves.clear();
        match &self.geometry {
            Geometry::Line(costs) => {
                let mut lower = std::mem::take(&mut moves.scratch);
                link_lower(v, &mut lower);
                for from in 0..v.len() {
                    let candidates = outward(from, &lower).map(|to| (to, costs[to.abs_diff(from)]));
                    moves.push_hull(v, new_lows(v, from, floor, candidates));
                }
                moves.scratch = lower;
            }
            Geometry::Table { nearest, costs } => {
                let tables = nearest.chunks(v.len()).zip(costs.chunks(v.len()));
                for (from, (nearest, costs)) in tables.enumerate() {
                    let candidates = nearest.iter().zip(costs).map(|(&to, &c)| (to.into(), c));
                    moves.push_hull(v, new_lows(v, from, floor, candidates));
                }
            }
        }
    }

    fn most_moves(&self) -> usize {
        (self.states - 1).max(1)
    }

    fn is_point(&self) -> bool {
        self.is_point
    }

    fn contraction(&self) -> f64 {
        0.0
    }

    fn limit_scale(&self) -> Option<f64> {
        Some(self.least_distance)
    }
}
