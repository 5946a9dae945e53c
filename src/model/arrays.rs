//! Dense and sparse arrays in pymdptoolbox's layout.

use std::path::Path;

use ndarray::{ArrayViewD, s};

use super::transitions::ENDINGS;
use super::{Model, ModelBuilder};
use crate::input::Archive;
use crate::{Error, Result};

pub(super) fn read(path: &Path, name: &str) -> Result<Model> {
    let mut archive = Archive::open(path)?;
    let p = archive.take("P")?;
    let r = archive.take("R")?;
    let is_ending = |name: &&String| ENDINGS.contains(&name.to_lowercase().as_str());
    if let Some(ending) = archive.unused.iter().find(is_ending) {
        let remedy = "make P lead to the state where they restart, and leave that array out";
        return Err(Error::input(
            path.display(),
            format!("`{ending}` says that episodes end; {remedy}"),
        ));
    }
    let mut model = Model::from_arrays(name, p.view(), r.view())
        .map_err(|error| error.within(path.display()))?;
    model.notes.extend(
        (!archive.unused.is_empty())
            .then(|| format!("arrays not used: {}", archive.unused.join(", "))),
    );
    Ok(model)
}

/// A sparse matrix in SciPy's CSR form.
#[derive(Clone, Copy, Debug)]
pub struct Compressed<'a> {
    /// `indptr`.
    pub bounds: &'a [i64],
    /// `indices`.
    pub next: &'a [i64],
    /// `data`.
    pub probability: &'a [f64],
}

impl Compressed<'_> {
    fn rows(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.bounds[row] as usize..self.bounds[row + 1] as usize;
        entries.map_while(|at| Some((*self.next.get(at)? as usize, *self.probability.get(at)?)))
    }
}

impl Model {
    /// A model from `r[state, action]` and either one matrix per action, or a single matrix with a
    /// row per state and action, state by state.
    pub fn from_sparse(name: &str, p: &[Compressed], r: ArrayViewD<f64>) -> Result<Self> {
        let heights: Vec<_> = p.iter().map(Compressed::rows).collect();
        let (states, actions) = match *r.shape() {
            [states, actions]
                if heights == [states * actions] || heights == vec![states; actions] =>
            {
                (states, actions)
            }
            _ => {
                return Err(Error::Input(format!(
                    "R has shape {:?} and P's matrices have {heights:?} rows; R must be states by \
                     actions, with one matrix per action or one row per state and action",
                    r.shape()
                )));
            }
        };
        let mut builder = ModelBuilder::new(states)?;
        for (row, (state, action)) in
            (0..states).flat_map(|s| (0..actions).map(move |a| (s, a))).enumerate()
        {
            let next = if p.len() == 1 { p[0].row(row) } else { p[action].row(state) };
            builder
                .action(state, r[[state, action]], next)
                .map_err(|problem| problem.within(format!("state {state}, action {action}")))?;
        }
        builder.finish(name)
    }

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
        let mut builder = ModelBuilder::new(states)?;
        for state in 0..states {
            for action in 0..actions {
                let row = p.slice(s![action, state, ..]);
                let next = row.iter().copied().enumerate();
                let added = match r.ndim() {
                    1 => builder.action(state, r[[state]], next),
                    2 => builder.action(state, r[[state, action]], next),
                    _ => builder.action_with_rewards(
                        state,
                        next.map(|(to, p)| (to, p, r[[action, state, to]])),
                    ),
                };
                added
                    .map_err(|problem| problem.within(format!("state {state}, action {action}")))?;
            }
        }
        builder.finish(name)
    }
}
