//! Policies as users write them, and as this program prints them.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;

use super::builder::{check_probability, check_sum};
use super::names::unknown_label;
use super::{Model, Policy};
use crate::error::FileContext;
use crate::input::{InputTable, LabelledGrid, TableSource, Wanted, extension, read_npy};
use crate::{Error, Result};

/// The headings that a table's states, actions and probabilities go by.
const STATES: [&str; 2] = ["idstate", "state"];
const ACTIONS: [&str; 2] = ["idaction", "action"];
const SHARES: [&str; 2] = ["probability", "policy"];

/// A policy without labels.
#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    /// Per state, the number of its action.
    Actions(Vec<f64>),
    /// Per state, the probability in each slot.
    Shares(Vec<Vec<Option<f64>>>),
    /// All that `solve` or `learn` printed.
    Output { policy: Box<Listed> },
}

impl Policy {
    /// Reads a table `idstate,idaction[,probability]`, a grid of states by actions, a list with an
    /// action for each state, or the output of `solve` or `learn`.
    pub fn read(path: &Path, model: &Model) -> Result<Self> {
        let locate = |error: Error| error.within(path.display());
        let mut policy = match extension(path).as_str() {
            "json" => read_json(path)?.shares(model).map_err(locate)?,
            "npy" => read_array(path)?.shares(model).map_err(locate)?,
            _ => read_text(path, model)?,
        };
        for (state, rows) in model.layout().by_state().enumerate() {
            let shares = &mut policy[rows];
            let total: f64 = shares.iter().sum();
            let checked = shares.iter().try_for_each(|&p| check_probability(p));
            checked
                .and_then(|()| check_sum(total))
                .map_err(|problem| locate(in_state(model, state, problem)))?;
            shares.iter_mut().for_each(|share| *share /= total);
        }
        Ok(Self(policy))
    }
}

fn in_state(model: &Model, state: usize, problem: String) -> Error {
    Error::Input(format!("state {}: {problem}", model.state_name(state)))
}

fn lacks(model: &Model, state: usize, action: impl Display) -> String {
    let own: Vec<_> = model.layout().rows_of(state).map(|row| model.action_name(row)).collect();
    format!("action {action}: state {} has only {}", model.state_name(state), own.join(", "))
}

fn read_json(path: &Path) -> Result<Listed> {
    let expected = "give a list with an action or a list of probabilities for each state, or \
                    JSON with such a `policy`, as `solve` and `learn` print";
    let parsed: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).reading(path)?).reading(path)?;
    Listed::deserialize(parsed).map_err(|_| Error::input(path.display(), expected))
}

fn read_array(path: &Path) -> Result<Listed> {
    let array = read_npy(path)?;
    match array.ndim() {
        1 => Ok(Listed::Actions(array.iter().copied().collect())),
        2 => Ok(Listed::Shares(
            array.rows().into_iter().map(|row| row.iter().copied().map(Some).collect()).collect(),
        )),
        _ => Err(Error::input(
            path.display(),
            format!("its shape is {:?}; give states by actions", array.shape()),
        )),
    }
}

impl Listed {
    /// The probability of each row.
    fn shares(self, model: &Model) -> Result<Vec<f64>> {
        let layout = model.layout();
        let mut policy = vec![0.0; layout.rows()];
        let check_length = |length: usize| match length == layout.states() {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "it lists {length} states, and the model has {}",
                layout.states()
            ))),
        };
        match self {
            Self::Output { policy } => return policy.shares(model),
            Self::Actions(actions) => {
                check_length(actions.len())?;
                for (state, action) in actions.iter().enumerate() {
                    // By number alone, since a named action may be called "1".
                    let row = layout
                        .rows_of(state)
                        .find(|&row| model.action_number(row) as f64 == *action);
                    policy[row.ok_or_else(|| Error::Input(lacks(model, state, action)))?] = 1.0;
                }
            }
            Self::Shares(lists) => {
                check_length(lists.len())?;
                let widest = width(model);
                for (state, (list, rows)) in
                    lists.iter().zip(model.by_action(|row| row)).enumerate()
                {
                    if !(rows.len()..=widest).contains(&list.len()) {
                        let problem =
                            format!("{} probabilities; it needs {}", list.len(), rows.len());
                        return Err(in_state(model, state, problem));
                    }
                    let shares = list.iter().map(|share| share.unwrap_or(0.0));
                    put(model, state, shares, |slot| *rows.get(slot)?, &mut policy)?;
                }
            }
        }
        Ok(policy)
    }
}

/// The columns of a grid.
fn width(model: &Model) -> usize {
    model.slots.widths.iter().copied().max().unwrap_or(0) as usize
}

/// Gives each share of a state to the row of its column. A column with no row must have none.
fn put(
    model: &Model,
    state: usize,
    shares: impl Iterator<Item = f64>,
    row_of: impl Fn(usize) -> Option<usize>,
    policy: &mut [f64],
) -> Result<()> {
    for (column, share) in shares.enumerate().filter(|&(_, share)| share != 0.0) {
        let problem = || {
            format!(
                "it lacks the action in column {column} (counting from 0), which has \
                 probability {share}; write 0 there"
            )
        };
        policy[row_of(column).ok_or_else(|| in_state(model, state, problem()))?] += share;
    }
    Ok(())
}

fn read_text(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let headings =
        InputTable::headings(TableSource::File(path), &[STATES, ACTIONS, SHARES].concat())?;
    let found = |names: [&'static str; 2]| {
        names.into_iter().find(|name| headings.iter().any(|own| Wanted::labels(name).is(own)))
    };
    // A grid may have a column of states too.
    match (found(STATES), found(ACTIONS), found(SHARES)) {
        (_, None, None) => read_grid(path, model),
        (states, actions, shares) => read_choices(
            path,
            model,
            [
                states.unwrap_or(STATES[0]),
                actions.unwrap_or(ACTIONS[0]),
                shares.unwrap_or(SHARES[0]),
            ],
        ),
    }
}

fn read_choices(
    path: &Path,
    model: &Model,
    [states, actions, shares]: [&str; 3],
) -> Result<Vec<f64>> {
    let wanted =
        [Wanted::labels(states), Wanted::labels(actions), Wanted::numbers(shares).optional()];
    let table = InputTable::read(TableSource::File(path), &wanted)?;
    if table.numbers(shares).is_empty() && table.records() > model.layout().states() {
        let problem =
            "it has more rows than the model has states, and no `probability` column; add one";
        return Err(Error::input(path.display(), problem));
    }
    let mut policy = vec![0.0; model.layout().rows()];
    for (record, state) in model.states_in(&table, states)?.into_iter().enumerate() {
        let probability = table.numbers(shares).get(record).copied().unwrap_or(1.0);
        check_probability(probability).map_err(|problem| table.refuse(record, problem))?;
        if probability > 0.0 {
            let action = table.labels(actions).map_or("", |labels| labels.of(record));
            let row = model.find_row(state, action);
            policy[row.ok_or_else(|| table.refuse(record, lacks(model, state, action)))?] +=
                probability;
        }
    }
    Ok(policy)
}

fn read_grid(path: &Path, model: &Model) -> Result<Vec<f64>> {
    let states = model.layout().states();
    let width = width(model);
    let locate = |error: Error| error.within(path.display());
    let read = |width| LabelledGrid::read(path, states, width, "idstate,idaction,probability");
    // One bare column is an action for each state.
    let single =
        read(1).ok().filter(|grid| width > 1 && grid.rows.is_empty() && grid.columns.is_empty());
    let grid = match (read(width), single) {
        (Err(_), Some(column)) => {
            return Listed::Actions(column.numbers).shares(model).map_err(locate);
        }
        (grid, _) => grid?,
    };
    let is_unknown = |(at, label): &(usize, &String)| {
        grid.columns[..*at].contains(label)
            || (0..states).all(|state| model.find_row(state, label).is_none())
    };
    if let Some((_, label)) = grid.columns.iter().enumerate().find(is_unknown) {
        return Err(locate(unknown_label(label, "actions")));
    }
    let mut policy = vec![0.0; model.layout().rows()];
    let lines = model.places_of_states(&grid.rows).map_err(locate)?;
    for (state, (line, rows)) in lines.into_iter().zip(model.by_action(|row| row)).enumerate() {
        let row_of = |column: usize| match grid.columns.get(column) {
            Some(label) => model.find_row(state, label),
            None => *rows.get(column)?,
        };
        let shares = grid.numbers[line * width..][..width].iter().copied();
        put(model, state, shares, row_of, &mut policy).map_err(locate)?;
    }
    Ok(policy)
}
