//! Synthetic families, on each of which one source of hardness shows.

use rand::RngExt;
use rand::seq::index;

use super::{count, count_or, seeded, sized};
use crate::input::{Settings, Value};
use crate::model::ModelBuilder;
use crate::{Error, Result};

/// Each row has `branching` random successors with weights uniform on the simplex, and a reward
/// uniform on [0, 1).
pub fn garnet(parameters: &Settings) -> Result<ModelBuilder> {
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
pub fn sticky_ring(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count(parameters, "states", 2)?;
    let stay = staying(parameters.require("stay", "0.9")?)?;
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

/// Has an action gap near every ε: in state s the worse of two actions pays 2^−s / 2 less. Which is
/// worse is random, so that breaking ties by index gains nothing. Each row stays put with probability
/// `stay`, and is otherwise uniform.
pub fn gap_ladder(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count(parameters, "states", 2)?;
    let mut builder = sized(parameters, states, 2 * states)?;
    let mut rng = seeded(parameters)?;
    let stay = parameters.optional("stay", staying)?.unwrap_or(0.0);
    let mut gap = 0.5;
    for state in 0..states {
        let good = state as f64 / (states - 1) as f64;
        for reward in if rng.random() { [good, good - gap] } else { [good - gap, good] } {
            let uniform = (0..states).map(|next| (next, (1.0 - stay) / states as f64));
            builder.action(state, reward, uniform.chain([(state, stay)]))?;
        }
        gap /= 2.0;
    }
    Ok(builder)
}

/// One action. The states pay 1 and 0, and each moves to the other with probability `switch`, so V
/// spans 1 / (2 `switch`).
pub fn two_state(parameters: &Settings) -> Result<ModelBuilder> {
    let switch = parameters.require("switch", "0.1")?.share()?;
    let mut builder = ModelBuilder::new(2)?;
    builder.action(0, 1.0, [(0, 1.0 - switch), (1, switch)])?;
    builder.action(1, 0.0, [(0, switch), (1, 1.0 - switch)])?;
    Ok(builder)
}

/// Under every action, the first state pays 1 and stays with probability (4γ − 1) / 3γ. Otherwise it
/// falls into the second, which pays 0 for ever.
pub fn leak(parameters: &Settings, discount: f64) -> Result<ModelBuilder> {
    if discount <= 0.25 {
        let problem = format!("leak needs a discount above 0.25, and this is {discount}");
        return Err(Error::input(parameters.place(), problem));
    }
    let actions = count_or(parameters, "actions", 1, 2)?;
    let falls = (1.0 - discount) / (3.0 * discount);
    let mut builder = sized(parameters, 2, 2 * actions)?;
    (0..actions).try_for_each(|_| builder.action(0, 1.0, [(0, 1.0 - falls), (1, falls)]))?;
    (0..actions).try_for_each(|_| builder.action(1, 0.0, [(1, 1.0)]))?;
    Ok(builder)
}

fn staying(stay: &Value) -> Result<f64> {
    stay.number_where("at least 0 and below 1", |stay| (0.0..1.0).contains(&stay))
}
