//! Where transitions come from: a model's tables, or a simulator of the user's.

use std::sync::Arc;

use rand::Rng;

use super::{Simulator, Stream};
use crate::model::{Layout, NextRewards, Objective};

/// A generative model with no transition matrix: anything that can draw a next state.
///
/// ```
/// use slopewise::rand::{Rng, RngExt};
/// use slopewise::{model::Layout, sample::Simulate};
///
/// /// Action 1 tries to switch a lamp, and fails one time in five. Light pays 1.
/// struct Lamp(Layout);
///
/// impl Simulate for Lamp {
///     fn layout(&self) -> &Layout {
///         &self.0
///     }
///     fn reward(&self, state: usize, _action: usize) -> f64 {
///         state as f64
///     }
///     fn next_state(&self, state: usize, action: usize, rng: &mut dyn Rng) -> usize {
///         state ^ usize::from(action == 1 && rng.random_bool(0.8))
///     }
/// }
///
/// use slopewise::{Silent, input::Settings, sets::TotalVariation, sweep::Found};
///
/// let method = Settings::parse("kind = 'averaged-q-learning'\niterations = 1000", "example")?;
/// let lamp = Lamp(Layout::new([2, 2]));
/// let found = Found::by_simulating(&lamp, &TotalVariation { radius: 0.1 }, &method, 1, &Silent)?;
/// assert_eq!(found.policy.actions(lamp.layout()), [1, 0]);
/// # Ok::<(), slopewise::Error>(())
/// ```
pub trait Simulate: Sync {
    /// The states, and how many actions each has.
    fn layout(&self) -> &Layout;

    /// r(s, a).
    fn reward(&self, state: usize, action: usize) -> f64;

    /// What the agent maximises.
    fn objective(&self) -> Objective {
        Objective::AverageReward
    }

    /// Draws a next state, taking all its randomness from `rng` so that seeds repeat.
    fn next_state(&self, state: usize, action: usize, rng: &mut dyn Rng) -> usize;
}

/// What the estimators draw from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A known model, which allows every shortcut.
    Table(&'a Simulator),
    /// A black box, which is called once per sample.
    Custom(&'a dyn Simulate),
}

impl<'a> Source<'a> {
    /// The rewards that depend on the next state, if any do.
    pub(super) fn next_rewards(self) -> Option<&'a Arc<NextRewards>> {
        let Self::Table(table) = self else { return None };
        table.by_transition.as_ref().map(|own| &own.rewards)
    }

    /// The number of states.
    pub fn states(self) -> usize {
        match self {
            Self::Table(table) => table.states(),
            Self::Custom(custom) => custom.layout().states(),
        }
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        match self {
            Self::Table(table) => table.rows(),
            Self::Custom(custom) => custom.layout().rows(),
        }
    }

    /// One next state from `row`.
    ///
    /// # Panics
    /// If a [`Simulate`] returns a state that its layout does not have.
    pub(super) fn pick(self, row: usize, stream: &mut Stream) -> usize {
        let custom = match self {
            Self::Table(table) => {
                let draw = stream.single.next_u32();
                return table.alias(row).pick(draw, &mut stream.single);
            }
            Self::Custom(custom) => custom,
        };
        let (state, action) = custom.layout().locate(row);
        let next = custom.next_state(state, action, &mut stream.single);
        assert!(
            next < self.states(),
            "next_state({state}, {action}) gave {next}, which is no state"
        );
        next
    }
}
