//! The one way into a [`Model`], so that every format gets the same checks.

use std::sync::Arc;

use super::next_rewards::Outcome;
use super::{
    Layout, MAX_STATES, MAX_TRANSITIONS, Model, Names, NextRewards, Objective, Slots, SparseRows,
};
use crate::text::counted;
use crate::{Error, Result};

/// How far from 1 a row may sum and still be normalised.
const SUM_TOLERANCE: f64 = 1e-6;
/// Errors are squared, so anything larger would overflow. A penalty beyond it is as good as −∞.
const MAX_REWARD: f64 = 1e100;

const NEXT_REWARDS_NOTE: &str = "some rewards depend on the next state, and nature sees them; a \
    transition that is not listed pays the least reward listed for its state and action";
const MERGED_NOTE: &str = "a transition that is listed with several rewards pays their mean";

/// Builds a model state by state, action by action.
///
/// ```
/// let mut builder = slopewise::model::ModelBuilder::new(2)?;
/// builder.action(0, 1.0, [(0, 0.5), (1, 0.5)])?;
/// builder.action(1, 0.0, [(0, 1.0)])?;
/// builder.action(1, 0.2, [(1, 1.0)])?;
/// assert_eq!(builder.finish("two states")?.layout().rows(), 3);
/// # Ok::<(), slopewise::Error>(())
/// ```
#[derive(Debug)]
pub struct ModelBuilder {
    actions: Vec<usize>,
    slots: Slots,
    last_state: usize,
    rewards: Vec<f64>,
    transitions: SparseRows,
    next_rewards: NextRewards,
    /// Whether some transition came twice with different rewards.
    has_merged_rewards: bool,
    entries: Vec<(usize, f64)>,
}

impl ModelBuilder {
    /// A builder for a model with this many states.
    pub fn new(states: usize) -> Result<Self> {
        if !(1..=MAX_STATES).contains(&states) {
            let problem = format!("the model has {states} states; it may have 1 to {MAX_STATES}");
            return Err(Error::Input(problem));
        }
        Ok(Self {
            actions: vec![0; states],
            slots: Slots { of_row: Vec::new(), widths: vec![0; states] },
            last_state: 0,
            rewards: Vec::new(),
            transitions: SparseRows::default(),
            next_rewards: NextRewards::default(),
            has_merged_rewards: false,
            entries: Vec::new(),
        })
    }

    /// Adds the next action of `state`, with its `(next state, probability)` pairs in any order.
    /// States come in rising order. Repeated pairs add up. With a reward of −∞, or no probability
    /// at all, the state lacks this action, and its later ones keep their numbers.
    pub fn action(
        &mut self,
        state: usize,
        reward: f64,
        next: impl IntoIterator<Item = (usize, f64)>,
    ) -> Result<()> {
        self.entries.clear();
        self.entries.extend(next.into_iter().filter(|&(_, p)| p != 0.0));
        self.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let total = self.check(state, reward).map_err(Error::Input)?;
        self.last_state = state;
        self.slots.widths[state] += 1;
        let Some(total) = total else { return Ok(()) };
        self.slots.of_row.push(self.slots.widths[state] - 1);
        // A sum that is off by rounding alone stays, so that saving and loading changes no bit.
        let is_rounding = (total - 1.0).abs() <= self.entries.len() as f64 * f64::EPSILON;
        let divisor = if is_rounding { 1.0 } else { total };
        for repeats in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let probability: f64 = repeats.iter().map(|&(_, p)| p).sum();
            self.transitions.push(repeats[0].0, probability / divisor);
        }
        self.transitions.end_row();
        self.rewards.push(reward + 0.0);
        self.actions[state] += 1;
        Ok(())
    }

    /// The same where the reward depends on the next state, from `(next state, probability, reward)`.
    /// A transition that is left out pays the least reward given; one of probability 0 gives it
    /// another. Repeats of a transition pay their mean.
    pub fn action_with_rewards(
        &mut self,
        state: usize,
        transitions: impl Iterator<Item = (usize, f64, f64)> + Clone,
    ) -> Result<()> {
        let outcome =
            |(next, probability, reward)| Outcome { next, probability, reward, lands: next };
        self.action_with_outcomes(state, transitions.map(outcome))
    }

    pub(super) fn action_with_outcomes(
        &mut self,
        state: usize,
        outcomes: impl Iterator<Item = Outcome> + Clone,
    ) -> Result<()> {
        // Arrays often hold -inf or NaN where they mean that there is no such transition.
        let given = outcomes.filter(|own| own.probability != 0.0 || own.reward >= -MAX_REWARD);
        given.clone().try_for_each(|own| check_reward(own.reward)).map_err(Error::Input)?;
        let row = self.rows();
        let mean = mean_reward(given.clone());
        self.action(state, mean, given.clone().map(|own| (own.next, own.probability)))?;
        if self.rows() == row || given.clone().all(|own| own.reward == mean) {
            return Ok(());
        }
        let mut given = Vec::from_iter(given);
        given.sort_by(|a, b| {
            a.next
                .cmp(&b.next)
                .then(b.probability.total_cmp(&a.probability))
                .then(a.reward.total_cmp(&b.reward))
        });
        let mut listed = Vec::new();
        for repeats in given.chunk_by(|a, b| a.next == b.next) {
            self.check_state(repeats[0].next.max(repeats[0].lands)).map_err(Error::Input)?;
            let reward = mean_reward(repeats.iter().copied()) + 0.0;
            self.has_merged_rewards |=
                repeats.iter().any(|own| own.probability > 0.0 && own.reward != reward);
            listed.push(Outcome { reward, ..repeats[0] });
        }
        let is_plain = |own: &Outcome| own.reward == listed[0].reward && own.lands == own.next;
        self.rewards[row] = match listed.iter().all(is_plain) {
            true => listed[0].reward,
            false => self.next_rewards.push(row, self.transitions.row(row), &listed),
        };
        Ok(())
    }

    fn check_state(&self, next: usize) -> std::result::Result<(), String> {
        let states = self.actions.len();
        if next < states {
            return Ok(());
        }
        Err(format!("next state {next} does not exist; there are {states} states"))
    }

    /// The sum of the row in `entries`, if the row is sound. `None` if it marks a missing action.
    fn check(&self, state: usize, reward: f64) -> std::result::Result<Option<f64>, String> {
        let states = self.actions.len();
        if !(self.last_state..states).contains(&state) {
            return Err(format!("state {state} is out of order; add states 0 to {states} in turn"));
        }
        if reward < -MAX_REWARD || self.entries.is_empty() {
            return Ok(None);
        }
        for &(next, probability) in &self.entries {
            check_probability(probability)?;
            self.check_state(next)?;
        }
        check_reward(reward)?;
        if self.transitions.entries() + self.entries.len() > MAX_TRANSITIONS {
            return Err(format!("the model has more than {MAX_TRANSITIONS} transitions"));
        }
        let total: f64 = self.entries.iter().map(|&(_, p)| p).sum();
        check_sum(total).map(|()| Some(total))
    }

    /// The rows so far. A missing action adds none.
    pub(super) fn rows(&self) -> usize {
        self.rewards.len()
    }

    /// A state that has no action, if there is one.
    pub(super) fn idle_state(&self) -> Option<usize> {
        self.actions.iter().position(|&count| count == 0)
    }

    /// The finished model.
    pub fn finish(self, name: &str) -> Result<Model> {
        if let Some(state) = self.idle_state() {
            return Err(Error::Input(no_action(state)));
        }
        let missing =
            self.slots.widths.iter().map(|&width| width as usize).sum::<usize>() - self.rows();
        let note = format!(
            "left out {} with a reward of -inf or no probability, as not available",
            counted(missing, "action")
        );
        let notes = [
            (missing > 0).then_some(note),
            (!self.next_rewards.is_empty()).then(|| NEXT_REWARDS_NOTE.to_owned()),
            self.has_merged_rewards.then(|| MERGED_NOTE.to_owned()),
        ];
        let transitions = Arc::new(self.transitions);
        let model = Model {
            name: name.to_owned(),
            notes: notes.into_iter().flatten().collect(),
            layout: Layout::new(self.actions),
            rewards: self.rewards,
            outcomes: transitions.clone(),
            transitions,
            next_rewards: None,
            objective: Objective::default(),
            names: Names::Ids { first_state: 0, actions: self.slots.of_row.clone() },
            slots: self.slots,
            distances: None,
        };
        Ok(model
            .with_next_rewards((!self.next_rewards.is_empty()).then(|| self.next_rewards.into())))
    }
}

/// The mean reward, exactly if all that can happen pay alike. If none can,
/// it is the least.
fn mean_reward(outcomes: impl Iterator<Item = Outcome> + Clone) -> f64 {
    let pairs = outcomes.map(|own| (own.probability, own.reward));
    let possible = pairs.clone().filter(|&(probability, _)| probability > 0.0);
    let Some((_, first)) = possible.clone().next() else {
        return pairs.map(|(_, reward)| reward).reduce(f64::min).unwrap_or(0.0);
    };
    if possible.clone().all(|(_, reward)| reward == first) {
        return first;
    }
    let (sum, mass) = possible.fold((0.0, 0.0), |(sum, mass), (p, r)| (sum + p * r, mass + p));
    sum / mass
}

pub(super) fn check_probability(probability: f64) -> std::result::Result<(), String> {
    if (0.0..=1.0 + SUM_TOLERANCE).contains(&probability) {
        return Ok(());
    }
    Err(format!("probability = {probability}: must be a number from 0 to 1"))
}

pub(super) fn check_reward(reward: f64) -> std::result::Result<(), String> {
    if reward <= MAX_REWARD {
        return Ok(());
    }
    Err(format!(
        "reward = {reward:e}: must be a number up to {MAX_REWARD:e}, or -inf for an action \
         that is not available"
    ))
}

pub(super) fn check_sum(total: f64) -> std::result::Result<(), String> {
    // The margin admits 0.333333 three times, whose sum is a last bit further off than 1e-6.
    if (total - 1.0).abs() <= SUM_TOLERANCE + 1e-12 {
        return Ok(());
    }
    let total = (total * 1e12).round() / 1e12 + 0.0;
    Err(format!("the probabilities sum to {total}; make them sum to 1, within {SUM_TOLERANCE:e}"))
}

pub(super) fn no_action(state: impl std::fmt::Display) -> String {
    format!(
        "state {state} has no action that is available; give it one, such as staying put with probability 1"
    )
}
