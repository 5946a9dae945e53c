//! Dense arrays in pymdptoolbox's layout.

use std::path::Path;

use ndarray::{ArrayViewD, s};

use super::transitions::{REWARD_NOTE, mean_reward};
use super::{Model, ModelBuilder};
use crate::input::read_npz;
use crate::{Error, Result};

pub(super) fn read(path: &Path, name: &str) -> Result<Model> {
    let (p, r) = (read_npz(path, "P")?, read_npz(path, "R")?);
    Model::from_arrays(name, p.view(), r.view()).map_err(|error| error.within(path.display()))
}

impl Model {
    /// A model from `p[action, state, next]` and one of `r[state, action]`, `r[state]` or
    /// `r[action, state, next]`.
    pub fn from_arrays(name: &str, p: ArrayViewD<f64>, r: ArrayViewD<f64>) -> Result<Self> {
        let (actions, states) = match *p.shape() {
            [actions, states, next] if states == next => (actions, states),
            _ => {
                let problem =
                    format!("P has shape {:?}; it must be [actions, states, states]", p.shape());
                return Err(Error::Input(problem));
            }
        };
        if ![&[states, actions], &[states][..], p.shape()].contains(&r.shape()) {
            let problem = format!("R has shape {:?}; it must be [{states}, {actions}]", r.shape());
            return Err(Error::Input(format!("{problem}, states by actions")));
        }
        let (mut builder, mut rewards_vary) = (ModelBuilder::new(states)?, false);
        for state in 0..states {
            for action in 0..actions {
                let row = p.slice(s![action, state, ..]);
                let (reward, varies) = match r.ndim() {
                    1 => (r[[state]], false),
                    2 => (r[[state, action]], false),
                    _ => mean_reward((0..states).map(|next| (row[next], r[[action, state, next]]))),
                };
                builder
                    .action(state, reward, row.iter().copied().enumerate())
                    .map_err(|problem| problem.within(format!("state {state}, action {action}")))?;
                rewards_vary |= varies;
            }
        }
        let mut model = builder.finish(name)?;
        model.notes.extend(rewards_vary.then(|| REWARD_NOTE.to_owned()));
        Ok(model)
    }
}
