//! Distances between states, for Wasserstein sets.

use std::path::Path;

use super::Model;
use crate::digest::Digest;
use crate::input::{InputTable, LabelledGrid, TableSource, Wanted, extension};
use crate::{Error, Result};

const PAIRS: [Wanted; 3] =
    [Wanted::labels("idstatefrom"), Wanted::labels("idstateto"), Wanted::numbers("distance")];

/// The distance from every state to every other. It need not be symmetric.
#[derive(Clone, Debug, PartialEq)]
pub struct Distances {
    states: usize,
    grid: Vec<f64>,
}

impl Distances {
    /// The most states that a Wasserstein set may have: its work grows with their square.
    pub const MAX_STATES: usize = 10_000;

    /// From a `states` × `states` grid, row after row.
    pub fn new(states: usize, grid: Vec<f64>) -> Result<Self> {
        Self::check_size(states)?;
        if grid.len() != states * states {
            let problem =
                format!("{} distances; {states} states need {}", grid.len(), states * states);
            return Err(Error::Input(problem));
        }
        for (at, &distance) in grid.iter().enumerate() {
            let from = at / states;
            let to = at % states;
            let remedy = match from == to {
                true if distance != 0.0 => "it must be 0",
                false if !(0.0..f64::INFINITY).contains(&distance) => {
                    "it must be finite, 0 or more"
                }
                _ => continue,
            };
            let problem = format!("the distance in row {from}, column {to} is {distance}");
            return Err(Error::Input(format!("{problem} (counting from 0); {remedy}")));
        }
        Ok(Self { states, grid })
    }

    /// The Euclidean distances between `points`.
    pub fn between(points: &[Vec<f64>]) -> Result<Self> {
        Self::check_size(points.len())?;
        let distance = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt()
        };
        let grid = points.iter().flat_map(|a| points.iter().map(move |b| distance(a, b)));
        Self::new(points.len(), grid.collect())
    }

    /// Reads a square grid, or a table `idstatefrom,idstateto,distance` in which a pair that is
    /// listed one way only has the same distance both ways.
    pub fn read(path: &Path, model: &Model) -> Result<Self> {
        let states = model.layout().states();
        Self::check_size(states)?;
        let names = PAIRS.map(|column| column.name);
        let is_named = |heading: &String| PAIRS[..2].iter().any(|column| column.is(heading));
        let grid = if extension(path) != "npy"
            && InputTable::headings(TableSource::File(path), &names)?.iter().any(is_named)
        {
            read_pairs(path, model)?
        } else {
            read_grid(path, model)?
        };
        Self::new(states, grid).map_err(|error| error.within(path.display()))
    }

    /// Refuses more than [`Self::MAX_STATES`].
    pub fn check_size(states: usize) -> Result<()> {
        if states <= Self::MAX_STATES {
            return Ok(());
        }
        Err(Error::Input(format!(
            "Wasserstein sets take at most {} states, and the model has {states}; use tv or \
             contamination",
            Self::MAX_STATES
        )))
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.states
    }

    /// The distances from one state to each state.
    pub fn from(&self, state: usize) -> &[f64] {
        &self.grid[state * self.states..][..self.states]
    }

    /// A fingerprint of every distance.
    pub fn digest(&self) -> Digest {
        Digest::default().with_numbers(&self.grid)
    }
}

fn read_pairs(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let table = InputTable::read(TableSource::File(path), &PAIRS)?;
    let states = model.layout().states();
    let from = model.states_in(&table, "idstatefrom")?;
    let to = model.states_in(&table, "idstateto")?;
    let mut listed = vec![f64::NAN; states * states];
    for (record, &distance) in table.numbers("distance").iter().enumerate() {
        let earlier = std::mem::replace(&mut listed[from[record] * states + to[record]], distance);
        if !(0.0..f64::INFINITY).contains(&distance) {
            return Err(
                table.refuse(record, format!("distance = {distance}: must be finite, 0 or more"))
            );
        }
        if !earlier.is_nan() && earlier != distance {
            let problem = format!("distance = {distance}, but {earlier} above for the same pair");
            return Err(table.refuse(record, format!("{problem}; keep one")));
        }
    }
    for (from, to) in (0..states).flat_map(|from| (0..states).map(move |to| (from, to))) {
        if listed[from * states + to].is_nan() {
            listed[from * states + to] = if from == to { 0.0 } else { listed[to * states + from] };
        }
        if listed[from * states + to].is_nan() {
            let [from, to] = [from, to].map(|state| model.state_name(state));
            let problem = format!("no distance between states {from} and {to}; list every pair");
            return Err(Error::input(path.display(), problem));
        }
    }
    Ok(listed)
}

fn read_grid(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let states = model.layout().states();
    let grid = LabelledGrid::read(path, states, states, "idstatefrom,idstateto,distance")?;
    let order =
        |labels| model.places_of_states(labels).map_err(|error| error.within(path.display()));
    // Labels on one side alone serve for both.
    let rows = order(if grid.rows.is_empty() { &grid.columns } else { &grid.rows })?;
    let columns = if grid.columns.is_empty() { rows.clone() } else { order(&grid.columns)? };
    Ok(rows
        .iter()
        .flat_map(|row| columns.iter().map(move |column| row * states + column))
        .map(|at| grid.numbers[at])
        .collect())
}
