//! The MDP as flat sparse rows, its file formats and its families.
//!
//! A *row* is one state and one of its actions. Rows are numbered state by state, and everything
//! that is per state and action (rewards, Q, a policy) is a flat slice in that order.

mod arrays;
mod builder;
mod distances;
mod families;
mod layout;
mod policy;
mod source;
mod sparse;
mod transitions;
mod typed;

use std::sync::Arc;

pub use arrays::Compressed;
pub use builder::ModelBuilder;
pub use distances::Distances;
pub use layout::Layout;
pub use policy::Policy;
pub use source::ModelSource;
pub use sparse::{Row, SparseRows};

use crate::digest::Digest;
use crate::input::{Data, Table, Value};
use crate::{Result, Watcher};

/// The most states a model may have.
pub const MAX_STATES: usize = 10_000_000;
/// The most transitions with positive probability that a model may have.
pub const MAX_TRANSITIONS: usize = 500_000_000;

/// A Markov decision process: the centre of every uncertainty set.
#[derive(Clone, Debug)]
pub struct Model {
    /// What results call it.
    pub name: String,
    /// What a user should know about how it was read.
    pub notes: Vec<String>,
    layout: Layout,
    rewards: Vec<f64>,
    transitions: SparseRows,
    names: Names,
    distances: Option<Arc<Distances>>,
}

/// What the model's author calls its states and actions.
#[derive(Clone, Debug)]
enum Names {
    /// States count from `first_state`; each row has its action's id.
    Ids { first_state: u32, actions: Vec<u32> },
    /// A name for each state and each row.
    Words { states: Vec<String>, actions: Vec<String> },
}

impl Model {
    /// Loads a file, a built-in model or a family member, as the command line names them.
    ///
    /// ```
    /// let model = slopewise::model::Model::load("garnet:states=30,actions=4,branching=5")?;
    /// assert_eq!(model.layout().rows(), 120);
    /// # Ok::<(), slopewise::Error>(())
    /// ```
    pub fn load(name: &str) -> Result<Self> {
        let value = Value::argument("model", Data::Text(name.to_owned()));
        match ModelSource::expand(&value, &|path| path.into(), usize::MAX)?.as_slice() {
            [source] => source.load(),
            _ => Err(value.refuse("names several models; lists belong in a sweep")),
        }
    }

    /// Passes its notes on to whoever is watching.
    pub fn tell_notes(&self, watcher: &dyn Watcher) {
        self.notes.iter().for_each(|note| watcher.note(&format!("{}: {note}", self.name)));
    }

    /// Which rows belong to which state.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The reward of each row.
    pub fn rewards(&self) -> &[f64] {
        &self.rewards
    }

    /// The same model with `extra` added to the reward of each row.
    pub(crate) fn paying_more(&self, extra: &[f64]) -> Self {
        let mut model = self.clone();
        model.rewards.iter_mut().zip(extra).for_each(|(reward, extra)| *reward += extra);
        model
    }

    /// The next-state distribution of each row.
    pub fn transitions(&self) -> &SparseRows {
        &self.transitions
    }

    /// The distances between states, if the model gives any.
    pub fn distances(&self) -> Option<&Arc<Distances>> {
        self.distances.as_ref()
    }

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

    /// The state that [`Self::state_name`] calls `name`.
    fn find_state(&self, name: &str) -> Option<usize> {
        let (named, first_state) = match &self.names {
            Names::Ids { first_state, .. } => (None, *first_state as usize),
            Names::Words { states, .. } => (states.iter().position(|state| state == name), 0),
        };
        let numbered = || whole_number(name)?.checked_sub(first_state);
        named.or_else(numbered).filter(|&state| state < self.layout.states())
    }

    /// The row of `state` whose action [`Self::action_name`] calls `name`.
    fn find_row(&self, state: usize, name: &str) -> Option<usize> {
        let mut rows = self.layout.rows_of(state);
        match &self.names {
            Names::Ids { actions, .. } => {
                let id = whole_number(name)?;
                rows.find(|&row| actions[row] as usize == id)
            }
            Names::Words { actions, .. } => {
                let named = rows.clone().find(|&row| actions[row] == name);
                named.or_else(|| rows.nth(whole_number(name)?))
            }
        }
    }

    /// The state that each record of a table names in `column`.
    fn states_in(&self, table: &Table, column: &str) -> Result<Vec<usize>> {
        let Some(labels) = table.labels(column) else {
            return Ok(Vec::new());
        };
        let known: Vec<_> = labels.names.iter().map(|name| self.find_state(name)).collect();
        let unknown = |record| {
            let (first, last) = (self.state_name(0), self.state_name(self.layout.states() - 1));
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

    /// A fingerprint of the rewards and transitions, whatever file they came from.
    pub fn digest(&self) -> Digest {
        let actions = (0..self.layout.states()).map(|s| self.layout.rows_of(s).len() as u64);
        self.transitions.digest().with_words(actions).with_numbers(&self.rewards)
    }
}

fn whole_number(text: &str) -> Option<usize> {
    text.parse::<f64>().ok().filter(|id| *id >= 0.0 && id.fract() == 0.0).map(|id| id as usize)
}

/// The least and the greatest of `numbers`.
pub(crate) fn extremes<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), &x: &f64| {
        (if x < low { x } else { low }, if x > high { x } else { high })
    };
    numbers.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The greatest of `numbers` minus the least.
pub(crate) fn span<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> f64 {
    let (low, high) = extremes(numbers);
    high - low
}
