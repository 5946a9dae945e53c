//! Textbook models from operations research.

use super::{count_or, sized};
use crate::Result;
use crate::input::{Settings, Value};
use crate::model::ModelBuilder;

/// The state is the queue's length. In each step a customer arrives with probability `arrival`, and
/// one is served with the probability that the action buys. Waiting and speed both cost.
pub fn queue(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count_or(parameters, "states", 2, 10)?;
    let arrival = parameters.optional("arrival", Value::share)?.unwrap_or(0.35);
    let mut builder = sized(parameters, states, 9)?;
    for length in 0..states {
        for service in [0.2, 0.4, 0.6] {
            let up = arrival * (1.0 - service);
            let down = service * (1.0 - arrival);
            let next = [
                (length.saturating_sub(1), down),
                (length, 1.0 - up - down),
                ((length + 1).min(states - 1), up),
            ];
            builder.action(
                length,
                -(length as f64 / states as f64 + service * service / 2.0),
                next,
            )?;
        }
    }
    Ok(builder)
}

/// The state is the stock, and the action an order that fits and arrives at once. Demand is Poisson,
/// and lost if unmet. A unit sells for 3, costs 1 and takes 0.1 to hold, and an order costs 2.
pub fn inventory(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count_or(parameters, "states", 2, 11)?;
    let max_order = count_or(parameters, "max_order", 1, 6)?.min(states - 1);
    let in_range = |own: &Value| {
        own.number_where("above 0 and at most 500", |mean| mean > 0.0 && mean <= 500.0)
    };
    let demand = poisson(parameters.optional("demand", in_range)?.unwrap_or(3.0));
    let mut builder = sized(parameters, states, (max_order + 1) * states.min(demand.len()))?;
    for stock in 0..states {
        for order in 0..=max_order.min(states - 1 - stock) {
            let held = stock + order;
            let sales = demand.iter().enumerate().map(|(wanted, &p)| (wanted.min(held), p));
            let revenue: f64 = sales.clone().map(|(sold, p)| 3.0 * sold as f64 * p).sum();
            let cost = (order + 2 * order.min(1)) as f64 + 0.1 * held as f64;
            builder.action(stock, revenue - cost, sales.map(|(sold, p)| (held - sold, p)))?;
        }
    }
    Ok(builder)
}

/// The chances of 0, 1, 2, …, until the rest no longer shows in their sum.
fn poisson(mean: f64) -> Vec<f64> {
    let mut chances = vec![libm::exp(-mean)];
    while chances.len() as f64 <= mean || chances[chances.len() - 1] > 1e-18 {
        chances.push(chances[chances.len() - 1] * mean / chances.len() as f64);
    }
    chances
}

/// Strehl and Littman's river. Action 0 drifts downstream, and pays 5 at the bottom. Action 1 swims
/// against the current, and pays 10,000 for holding on at the top.
pub fn riverswim(parameters: &Settings) -> Result<ModelBuilder> {
    let states = count_or(parameters, "states", 2, 6)?;
    let mut builder = sized(parameters, states, 4)?;
    for state in 0..states {
        let below = state.saturating_sub(1);
        builder.action(state, if state == 0 { 5.0 } else { 0.0 }, [(below, 1.0)])?;
        match state + 1 < states {
            true => builder.action(state, 0.0, [(below, 0.1), (state, 0.6), (state + 1, 0.3)])?,
            false => builder
                .action_with_rewards(state, [(below, 0.7, 0.0), (state, 0.3, 1e4)].into_iter())?,
        }
    }
    Ok(builder)
}
