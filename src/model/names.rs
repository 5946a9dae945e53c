//! What a model's author calls its states and actions, and where their outputs go.

use serde::Serialize;

use super::Model;
use crate::input::InputTable;
use crate::{Error, Result};

/// What the model's author calls its states and actions.
#[derive(Clone, Debug)]
pub(super) enum Names {
    /// States count from `first_state`; each row has its action's id.
    Ids { first_state: u32, actions: Vec<u32> },
    /// A name for each state and each row.
    Words { states: Vec<String>, actions: Vec<String> },
}

/// Where each row stands in its state's list of figures. An action that the state lacks leaves a hole,
/// so that the others stay where the author has them.
#[derive(Clone, Debug)]
pub(super) struct Slots {
    pub of_row: Vec<u32>,
    /// Per state, the length of its list.
    pub widths: Vec<u32>,
}

/// An action's id or name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum ActionName {
    Id(u32),
    Word(String),
}

impl Model {
    /// The state's name, or its id as the model's file writes it.
    pub fn state_name(&self, state: usize) -> String {
        match &self.names {
            Names::Ids { first_state, .. } => (state + *first_state as usize).to_string(),
            Names::Words { states, .. } => states[state].clone(),
        }
    }

    /// The name or id of a row's action.
    pub fn action_name(&self, row: usize) -> String {
        match &self.names {
            Names::Ids { actions, .. } => actions[row].to_string(),
            Names::Words { actions, .. } => actions[row].clone(),
        }
    }

    /// "state low, action boost".
    pub fn row_name(&self, row: usize) -> String {
        format!(
            "state {}, action {}",
            self.state_name(self.layout.locate(row).0),
            self.action_name(row)
        )
    }

    /// The state that [`Self::state_name`] calls `name`.
    pub(super) fn find_state(&self, name: &str) -> Option<usize> {
        let (named, first_state) = match &self.names {
            Names::Ids { first_state, .. } => (None, *first_state as usize),
            Names::Words { states, .. } => (place_of(name, states), 0),
        };
        let numbered = || whole_number(name)?.checked_sub(first_state);
        named.or_else(numbered).filter(|&state| state < self.layout.states())
    }

    /// The row of `state` whose action [`Self::action_name`] calls `name`.
    pub(super) fn find_row(&self, state: usize, name: &str) -> Option<usize> {
        let mut rows = self.layout.rows_of(state);
        match &self.names {
            Names::Ids { actions, .. } => {
                let id = whole_number(name)?;
                rows.find(|&row| actions[row] as usize == id)
            }
            Names::Words { actions, .. } => {
                let named = place_of(name, &actions[rows.clone()]).map(|at| rows.start + at);
                named.or_else(|| {
                    rows.find(|&row| Some(self.action_number(row)) == whole_number(name))
                })
            }
        }
    }

    /// The state that each record of a table names in `column`.
    pub(super) fn states_in(&self, table: &InputTable, column: &str) -> Result<Vec<usize>> {
        let Some(labels) = table.labels(column) else {
            return Ok(Vec::new());
        };
        let known: Vec<_> = labels.names.iter().map(|name| self.find_state(name)).collect();
        let unknown = |record| {
            let first = self.state_name(0);
            let last = self.state_name(self.layout.states() - 1);
            let mut problem = format!("the model's states run from {first} to {last}");
            if let Names::Words { states, .. } = &self.names {
                problem += &format!(", or by number from 0 to {}", states.len() - 1);
            }
            table.refuse(record, format!("{column} = {}: {problem}", labels.of(record)))
        };
        let state =
            |(record, &code): (usize, &u32)| known[code as usize].ok_or_else(|| unknown(record));
        labels.codes.iter().enumerate().map(state).collect()
    }

    /// Per state, its place among the `labels` of a grid. With none, they are in order.
    pub(super) fn places_of_states(&self, labels: &[String]) -> Result<Vec<usize>> {
        let mut places: Vec<_> =
            (0..self.layout.states()).map(|state| labels.is_empty().then_some(state)).collect();
        for (at, label) in labels.iter().enumerate() {
            let place = self
                .find_state(label)
                .map(|state| &mut places[state])
                .filter(|place| place.is_none());
            *place.ok_or_else(|| unknown_label(label, "states"))? = Some(at);
        }
        Ok(places.into_iter().flatten().collect())
    }

    /// The author's number for a row's action: its id, or its place among its state's named ones.
    pub fn action_number(&self, row: usize) -> usize {
        match &self.names {
            Names::Ids { actions, .. } => actions[row] as usize,
            Names::Words { .. } => self.slots.of_row[row] as usize,
        }
    }

    /// Per state, a list with the `figure` of each of its rows, and `None` where it lacks an action.
    pub fn by_action<T: Clone>(&self, figure: impl Fn(usize) -> T) -> Vec<Vec<Option<T>>> {
        let list = |(rows, &width): (std::ops::Range<usize>, &u32)| {
            let mut list = vec![None; width as usize];
            rows.for_each(|row| list[self.slots.of_row[row] as usize] = Some(figure(row)));
            list
        };
        self.layout.by_state().zip(&self.slots.widths).map(list).collect()
    }

    /// The action that each entry of those lists is for.
    pub fn action_names(&self) -> Vec<Vec<Option<ActionName>>> {
        self.by_action(|row| match &self.names {
            Names::Ids { actions, .. } => ActionName::Id(actions[row]),
            Names::Words { actions, .. } => ActionName::Word(actions[row].clone()),
        })
    }
}

pub(super) fn unknown_label(label: &str, kind: &str) -> Error {
    Error::Input(format!(
        "{label:?} is read as a label, because the grid has one row or column more than the model \
         needs, but it is repeated or is none of the model's {kind}; correct the grid's size, or \
         use the model's names or ids, or no labels"
    ))
}

/// Letter case counts only where it tells names apart.
fn place_of(name: &str, names: &[String]) -> Option<usize> {
    names.iter().position(|own| own == name).or_else(|| {
        let lower = name.to_lowercase();
        let mut alike = (0..names.len()).filter(|&at| names[at].to_lowercase() == lower);
        alike.next().filter(|_| alike.next().is_none())
    })
}

fn whole_number(text: &str) -> Option<usize> {
    text.parse::<f64>().ok().filter(|id| *id >= 0.0 && id.fract() == 0.0).map(|id| id as usize)
}
