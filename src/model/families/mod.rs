//! Models made from a few parameters.

mod hard;
mod practice;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{MAX_STATES, MAX_TRANSITIONS, Model, ModelBuilder, Objective};
use crate::input::Settings;
use crate::{Error, Result, memory};

/// A family's name, the parameters it takes, and how it fills in a model.
#[derive(Debug)]
pub(super) struct Family {
    pub name: &'static str,
    pub keys: &'static [&'static str],
    build: Build,
}

#[derive(Debug)]
enum Build {
    Plain(fn(&Settings) -> Result<ModelBuilder>),
    /// The model is made for one discount.
    Discounted(fn(&Settings, f64) -> Result<ModelBuilder>),
}

pub(super) const FAMILIES: [Family; 8] = [
    Family::plain("garnet", &["states", "actions", "branching", "seed"], hard::garnet),
    Family::plain("sticky-ring", &["states", "stay"], hard::sticky_ring),
    Family::plain("gap-ladder", &["states", "seed", "stay"], hard::gap_ladder),
    Family::plain("two-state", &["switch"], hard::two_state),
    Family { name: "leak", keys: &["actions"], build: Build::Discounted(hard::leak) },
    Family::plain("queue", &["states", "arrival"], practice::queue),
    Family::plain("inventory", &["states", "max_order", "demand"], practice::inventory),
    Family::plain("riverswim", &["states"], practice::riverswim),
];

impl Family {
    const fn plain(
        name: &'static str,
        keys: &'static [&'static str],
        build: fn(&Settings) -> Result<ModelBuilder>,
    ) -> Self {
        Self { name, keys, build: Build::Plain(build) }
    }

    pub fn follows_discount(&self) -> bool {
        matches!(self.build, Build::Discounted(_))
    }

    pub fn member(&self, parameters: &Settings, objective: Objective, name: &str) -> Result<Model> {
        let builder = match (&self.build, objective.discount()) {
            (Build::Plain(build), _) => build(parameters)?,
            (Build::Discounted(build), Some(discount)) => build(parameters, discount)?,
            (Build::Discounted(_), None) => {
                let problem =
                    format!("{} is a discounted model; give a discount, such as 0.9", self.name);
                return Err(Error::input(parameters.place(), problem));
            }
        };
        builder.finish(name)
    }
}

/// A whole number from `least` up, or `usual` if it is not given.
fn count_or(parameters: &Settings, key: &str, least: u64, usual: u64) -> Result<usize> {
    let given = parameters.optional(key, |own| own.integer(least..=MAX_STATES as u64))?;
    Ok(given.unwrap_or(usual) as usize)
}

fn count(parameters: &Settings, key: &str, least: u64) -> Result<usize> {
    Ok(parameters.require(key, "8")?.integer(least..=MAX_STATES as u64)? as usize)
}

fn seeded(parameters: &Settings) -> Result<Xoshiro256PlusPlus> {
    let seed = parameters.optional("seed", |seed| seed.integer(0..=u64::MAX))?;
    Ok(Xoshiro256PlusPlus::seed_from_u64(seed.unwrap_or(1)))
}

/// A builder, unless the model would be too large.
fn sized(parameters: &Settings, states: usize, per_state: usize) -> Result<ModelBuilder> {
    let transitions = states.saturating_mul(per_state);
    if transitions > MAX_TRANSITIONS {
        let problem = format!(
            "the model would have {transitions} transitions, and the limit is {MAX_TRANSITIONS}; \
             make it smaller or sparser"
        );
        return Err(Error::input(parameters.place(), problem));
    }
    memory::require(24 * transitions as u64, "the model")
        .map_err(|e| e.within(parameters.place()))?;
    ModelBuilder::new(states)
}
