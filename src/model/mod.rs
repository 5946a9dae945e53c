//! The MDP as flat sparse rows, its file formats and its families.
//!
//! A *row* is one state and one of its actions. Rows are numbered state by state, and everything
//! that is per state and action (rewards, Q, a policy) is a flat slice in that order.

mod arrays;
mod builder;
mod distances;
mod export;
mod families;
mod layout;
mod names;
mod next_rewards;
mod objective;
mod penalties;
mod policy;
mod policy_file;
mod source;
mod sparse;
mod transitions;
mod typed;

use std::sync::Arc;

#[cfg(feature = "python")]
pub(crate) use arrays::Compressed;
pub use builder::ModelBuilder;
pub use distances::Distances;
pub use layout::Layout;
pub(crate) use names::ActionName;
pub(crate) use next_rewards::{NextRewards, RowRewards};
pub use objective::Objective;
pub(crate) use penalties::{best_rewards, reward_unit};
pub use policy::Policy;
pub(crate) use source::ModelSource;
pub use sparse::{Row, SparseRows};
pub use transitions::Reading;

use names::{Names, Slots};

use crate::digest::Digest;
use crate::input::{ARGUMENTS, Data, Settings, Value};
use crate::{Result, Watcher};

/// The most states a model may have.
pub(crate) const MAX_STATES: usize = 10_000_000;
/// The most transitions with positive probability that a model may have.
pub(crate) const MAX_TRANSITIONS: usize = 500_000_000;
/// The share of a figure, or of the terms in a sum, that counts as rounding.
pub(crate) const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// A Markov decision process: the centre of every uncertainty set.
#[derive(Clone, Debug)]
pub struct Model {
    /// What results call it.
    pub name: String,
    /// What a user should know about how it was read.
    pub notes: Vec<String>,
    layout: Layout,
    rewards: Vec<f64>,
    transitions: Arc<SparseRows>,
    /// The same, but with the endings of an episode kept apart where they pay differently.
    outcomes: Arc<SparseRows>,
    next_rewards: Option<Arc<NextRewards>>,
    objective: Objective,
    names: Names,
    slots: Slots,
    distances: Option<Arc<Distances>>,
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
        Self::load_with(name, Reading::default(), Objective::AverageReward)
    }

    /// The same, with choices about how a transition table is read, and for any objective.
    pub fn load_with(name: &str, reading: Reading, objective: Objective) -> Result<Self> {
        let file = Data::Text(name.to_owned());
        let id = |id: Option<u64>| id.map(|id| Data::Integer(id.into()));
        let options = Settings::new(ARGUMENTS)
            .with("file", file.clone())
            .with("outcome", id(reading.outcome))
            .with("restart", id(reading.restart));
        let entry = if reading == Reading::default() { file } else { Data::Settings(options) };
        let value = Value::argument("model", entry);
        match ModelSource::expand(&value, &|path| path.into(), usize::MAX)?.as_slice() {
            [source] => source.load(objective),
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

    /// The reward of each row. Where that depends on the next state, it is the nominal mean.
    pub fn rewards(&self) -> &[f64] {
        &self.rewards
    }

    /// The same model with other rewards.
    pub(crate) fn with_rewards(&self, rewards: Vec<f64>) -> Self {
        Self { rewards, ..self.clone() }
    }

    /// The rewards that depend on the next state, if any do.
    pub(crate) fn next_rewards(&self) -> Option<&Arc<NextRewards>> {
        self.next_rewards.as_ref()
    }

    /// Those of one row.
    #[inline]
    pub(crate) fn rewards_of(&self, row: usize) -> Option<RowRewards<'_>> {
        self.next_rewards.as_ref()?.of(row)
    }

    /// The centre of each row's ball, and what is sampled. These are its transitions, unless endings
    /// of an episode that restart alike pay differently.
    pub(crate) fn outcomes(&self) -> &SparseRows {
        &self.outcomes
    }

    /// The same model, which has none yet, with these extras on top of its rewards.
    pub(crate) fn with_next_rewards(self, next_rewards: Option<Arc<NextRewards>>) -> Self {
        let restarts = next_rewards.as_ref().filter(|own| own.has_restarts());
        let transitions =
            restarts.map_or(self.transitions, |own| own.landings(&self.outcomes).into());
        Self { next_rewards, transitions, ..self }
    }

    /// The same model with each reward replaced by its mean over the next state.
    pub(crate) fn with_mean_rewards(self) -> Result<Self> {
        let mut builder = ModelBuilder::new(self.layout.states())?;
        for (row, (&reward, next)) in self.rewards.iter().zip(self.transitions.iter()).enumerate() {
            builder.action(self.layout.locate(row).0, reward, next.entries())?;
        }
        let Self { transitions, outcomes, .. } = builder.finish("")?;
        Ok(Self { transitions, outcomes, next_rewards: None, ..self })
    }

    /// What the agent maximises.
    pub fn objective(&self) -> Objective {
        self.objective
    }

    /// The same model under another objective.
    #[must_use]
    pub fn with_objective(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// The next-state distribution of each row.
    pub fn transitions(&self) -> &SparseRows {
        &self.transitions
    }

    /// The distances between states, if the model gives any.
    pub fn distances(&self) -> Option<&Arc<Distances>> {
        self.distances.as_ref()
    }

    /// A fingerprint of the rewards and transitions, whatever file they came from.
    pub fn digest(&self) -> Digest {
        let actions = (0..self.layout.states()).map(|s| self.layout.rows_of(s).len() as u64);
        let digest = self.outcomes.digest().with_words(actions).with_numbers(&self.rewards);
        self.next_rewards.as_ref().map_or(digest, |own| own.digest(digest))
    }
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
