//! Small models typed by hand in TOML. The files under `data/` are examples.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::builder::no_action;
use super::{Distances, Model, ModelBuilder, Names};
use crate::input::{Data, Settings, Value, suggest};
use crate::{Error, Result};

pub(super) fn parse(text: &str, source: &str, name: &str) -> Result<Model> {
    let file = Settings::parse(text, source)?;
    file.allow(&["name", "states", "actions", "positions", "distances"])?;
    let states = state_names(file.require("states", r#"["low", "high"]"#)?)?;
    let by_state = file.require("actions", "{ low.wait = { reward = 0, next = [1, 0] } }")?;
    let by_state = by_state.settings()?;
    by_state.allow(&states)?;

    let mut builder = ModelBuilder::new(states.len())?;
    let mut actions = Vec::new();
    for (state, state_name) in states.iter().enumerate() {
        let own = by_state.optional(state_name, Value::settings)?;
        for action in own.into_iter().flat_map(Settings::values) {
            let fields = action.settings()?;
            fields.allow(&["reward", "next"])?;
            let reward = fields.require("reward", "1.0")?;
            let next = per_state(fields.require("next", "[0.5, 0.5]")?, &states)?;
            let added = match reward.data {
                Data::Number(f64::NEG_INFINITY) => builder.action(state, f64::NEG_INFINITY, next),
                Data::List(_) | Data::Settings(_) => {
                    builder.action_with_rewards(state, paid(reward, next, &states)?.into_iter())
                }
                _ => builder.action(state, reward.number()?, next),
            };
            added.map_err(|problem| {
                problem
                    .within(format!("{}: state {state_name}, action {}", action.place, action.key))
            })?;
            actions.resize(builder.rows(), action.key.to_string());
        }
    }
    if let Some(idle) = builder.idle_state() {
        return Err(Error::input(source, no_action(states[idle])));
    }
    let mut model = builder.finish(file.optional("name", Value::text)?.unwrap_or(name))?;
    model.distances = distances(&file, states.len())?.map(Arc::new);
    model.names = Names::Words { states: states.into_iter().map(str::to_owned).collect(), actions };
    Ok(model)
}

fn state_names(list: &Value) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for item in list.items()? {
        if names.contains(&item.text()?) {
            return Err(item.refuse("is listed twice; give each state its own name"));
        }
        names.push(item.text()?);
    }
    Ok(names)
}

/// The probability and the reward of each state that has a reward. Every successor needs one.
fn paid(
    rewards: &Value,
    next: Vec<(usize, f64)>,
    states: &[&str],
) -> Result<Vec<(usize, f64, f64)>> {
    let mut next = BTreeMap::from_iter(next);
    let entry = |(state, reward)| (state, next.remove(&state).unwrap_or(0.0), reward);
    let all = per_state(rewards, states)?.into_iter().map(entry).collect();
    match next.into_iter().find(|&(_, probability)| probability != 0.0) {
        Some((state, _)) => {
            Err(rewards.refuse(format!("has none for reaching {}; add it", states[state])))
        }
        None => Ok(all),
    }
}

/// A list with one number per state, or a table of some by name.
fn per_state(next: &Value, states: &[&str]) -> Result<Vec<(usize, f64)>> {
    let Data::Settings(by_name) = &next.data else {
        return Ok(numbers(next, states.len())?.into_iter().enumerate().collect());
    };
    let entry = |value: &Value| {
        let state = states.iter().position(|state| **state == *value.key);
        let unknown = || value.refuse(format!("unknown state; {}", suggest(&value.key, states)));
        Ok((state.ok_or_else(unknown)?, value.number()?))
    };
    by_name.values().map(entry).collect()
}

fn distances(file: &Settings, states: usize) -> Result<Option<Distances>> {
    let (given, distances) = match (file.get("positions"), file.get("distances")) {
        (None, None) => return Ok(None),
        (Some(_), Some(both)) => return Err(both.refuse("give positions or distances, not both")),
        (Some(positions), None) => {
            let points = counted(positions, states)?;
            let dimensions = points[0].items()?.len();
            let points: Result<Vec<_>> = points.iter().map(|at| numbers(at, dimensions)).collect();
            (positions, Distances::between(&points?))
        }
        (None, Some(rows)) => {
            let grid: Result<Vec<_>> =
                counted(rows, states)?.iter().map(|row| numbers(row, states)).collect();
            (rows, Distances::new(states, grid?.concat()))
        }
    };
    distances.map(Some).map_err(|problem| problem.within(&given.place))
}

fn counted(list: &Value, count: usize) -> Result<&[Value]> {
    let items = list.items()?;
    if items.len() != count {
        return Err(list.refuse(format!("has {} items; it needs {count}", items.len())));
    }
    Ok(items)
}

fn numbers(list: &Value, count: usize) -> Result<Vec<f64>> {
    counted(list, count)?.iter().map(Value::number).collect()
}
