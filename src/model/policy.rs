//! Stationary policies and their files.

use std::path::Path;

use super::builder::{check_probability, check_sum};
use super::{Layout, Model};
use crate::input::{LabelledGrid, Table, TableSource, Wanted, arrange};
use crate::{Error, Result};

const CHOICES: [Wanted; 3] = [
    Wanted::labels("idstate"),
    Wanted::labels("idaction"),
    Wanted::numbers("probability").optional(),
];

/// The probability of each row's action in its state.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy(pub Vec<f64>);

impl Policy {
    /// Every action of a state equally likely.
    pub fn uniform(layout: &Layout) -> Self {
        let share = |rows: std::ops::Range<usize>| vec![1.0 / rows.len() as f64; rows.len()];
        Self(layout.by_state().flat_map(share).collect())
    }

    /// Always the action with the greatest `q`, the first of any that tie.
    pub fn greedy(layout: &Layout, q: &[f64]) -> Self {
        let mut policy = vec![0.0; layout.rows()];
        for rows in layout.by_state() {
            let first = rows.start;
            policy[rows.fold(first, |best, row| if q[row] > q[best] { row } else { best })] = 1.0;
        }
        Self(policy)
    }

    /// The position of each state's first action that is ever taken.
    pub fn actions(&self, layout: &Layout) -> Vec<usize> {
        layout
            .by_state()
            .map(|rows| self.0[rows].iter().position(|&p| p > 0.0).unwrap_or(0))
            .collect()
    }

    /// Reads a table `idstate,idaction[,probability]`, or a grid of states by actions.
    pub fn read(path: &Path, model: &Model) -> Result<Self> {
        let layout = model.layout();
        let mut policy = if Table::has_columns(path, &CHOICES) {
            read_choices(path, model)?
        } else {
            read_grid(path, model)?
        };
        for (state, rows) in layout.by_state().enumerate() {
            let shares = &mut policy[rows];
            let total: f64 = shares.iter().sum();
            let checked = shares.iter().try_for_each(|&p| check_probability(p));
            checked.and_then(|()| check_sum(total)).map_err(|problem| {
                Error::input(
                    path.display(),
                    format!("state {}: {problem}", model.state_name(state)),
                )
            })?;
            shares.iter_mut().for_each(|share| *share /= total);
        }
        Ok(Self(policy))
    }
}

fn read_choices(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let table = Table::read(TableSource::File(path), &CHOICES)?;
    if table.numbers("probability").is_empty() && table.records() > model.layout().states() {
        let problem =
            "it has more rows than the model has states, and no `probability` column; add one";
        return Err(Error::input(path.display(), problem));
    }
    let mut policy = vec![0.0; model.layout().rows()];
    for (record, state) in model.states_in(&table, "idstate")?.into_iter().enumerate() {
        let action = table.labels("idaction").map_or("", |labels| labels.of(record));
        let row = model.find_row(state, action).ok_or_else(|| {
            let own: Vec<_> =
                model.layout().rows_of(state).map(|row| model.action_name(row)).collect();
            let (state, own) = (model.state_name(state), own.join(", "));
            table.refuse(record, format!("idaction = {action}: state {state} has only {own}"))
        })?;
        let probability = table.numbers("probability").get(record).copied().unwrap_or(1.0);
        check_probability(probability).map_err(|problem| table.refuse(record, problem))?;
        policy[row] += probability;
    }
    Ok(policy)
}

fn read_grid(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let (layout, width) = (model.layout(), model.layout().most_actions());
    let grid = LabelledGrid::read(path, layout.states(), width, "idstate,idaction,probability")?;
    let locate = |error: Error| error.within(path.display());
    let lines =
        arrange(&grid.rows, layout.states(), |name| model.find_state(name)).map_err(locate)?;
    let mut policy = Vec::new();
    for ((state, rows), line) in layout.by_state().enumerate().zip(lines) {
        let action = |name: &str| Some(model.find_row(state, name)? - rows.start);
        let columns = arrange(&grid.columns, rows.len(), action).map_err(locate)?;
        policy.extend(columns.into_iter().map(|column| grid.numbers[line * width + column]));
    }
    Ok(policy)
}
