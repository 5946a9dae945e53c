//! Models made from a few parameters.

use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{MAX_STATES, MAX_TRANSITIONS, Model, ModelBuilder};
use crate::input::Settings;
use crate::{Error, Result, memory};

/// A family's name, the parameters it takes, and how it fills in a model.
#[derive(Debug)]
pub(super) struct Family {
    pub name: &'static str,
    pub keys: &'static [&'static str],
    build: fn(&Settings) -> Result<ModelBuilder>,
}

pub(super) const FAMILIES: [Family; 3] = [
    Family { name: "garnet", keys: &["states", "actions", "branching", "seed"], build: garnet },
    Family { name: "sticky-ring", keys: &["states", "stay"], build: sticky_ring },
    Family { name: "gap-ladder", keys: &["states", "seed"], build: gap_ladder },
];

impl Family {
    pub fn member(&self, parameters: &Settings, name: &str) -> Result<Model> {
        (self.build)(parameters)?.finish(name)
    }
}

/// Each row has `branching` random successors with weights uniform on the simplex, and a reward
/// uniform on [0, 1).
fn garnet(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count(parameters, "states", 1)?;
    let actions = count(parameters, "actions", 1)?;
    let branching = parameters.optional("branching", |value| value.integer(1..=states as u64))?;
    let branching = branching.map_or(states, |branching| branching as usize);
    let mut builder = sized(parameters, states, actions.saturating_mul(branching))?;
    let mut rng = seeded(parameters)?;
    let mut cuts = vec![0.0; branching + 1];
    cuts[branching] = 1.0;
    for state in 0..states {
        for _ in 0..actions {
            // The gaps between sorted uniform numbers are uniform on the simplex.
            cuts[1..branching].fill_with(|| rng.random());
            cuts.sort_unstable_by(f64::total_cmp);
            let weights = cuts.windows(2).map(|pair| pair[1] - pair[0]);
            let successors = index::sample(&mut rng, states, branching);
            builder.action(state, rng.random(), successors.into_iter().zip(weights))?;
        }
    }
    Ok(builder)
}

/// Mixes slowly: either action stays put with probability `stay`, or else steps its own way round
/// a ring. Rewards rise from 0 to 1 along the ring, and stepping back pays a tenth less.
fn sticky_ring(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count(parameters, "states", 2)?;
    let stay = parameters.require("stay", "0.9")?;
    let stay = stay.number_where("at least 0 and below 1", |stay| (0.0..1.0).contains(&stay))?;
    let mut builder = sized(parameters, states, 4)?;
    for state in 0..states {
        let level = state as f64 / (states - 1) as f64;
        for (step, reward) in [(1, level), (states - 1, 0.9 * level)] {
            builder.action(
                state,
                reward,
                [(state, stay), ((state + step) % states, 1.0 - stay)],
            )?;
        }
    }
    Ok(builder)
}

/// Has an action gap near every ε: rows are uniform, and in state s the worse of two actions pays
/// 2^−s / 2 less. Which is worse is random, so that breaking ties by index gains nothing.
fn gap_ladder(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count(parameters, "states", 2)?;
    let mut builder = sized(parameters, states, 2 * states)?;
    let mut rng = seeded(parameters)?;
    let mut gap = 0.5;
    for state in 0..states {
        let good = state as f64 / (states - 1) as f64;
        for reward in if rng.random() { [good, good - gap] } else { [good - gap, good] } {
            builder.action(state, reward, (0..states).map(|next| (next, 1.0 / states as f64)))?;
        }
        gap /= 2.0;
    }
    Ok(builder)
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
