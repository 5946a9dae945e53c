//! Models made in Python.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::convert::whole;
use crate::input::{Settings, TableSource};
use crate::model::{self, Compressed, Reading};
use crate::sets::{KINDS, UncertaintySet};
use crate::{Result, Watcher, jobs};

/// A CSR matrix's `indptr`, `indices` and `data`.
type Csr<'py> =
    (PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, f64>);

/// The `outcome` and the `restart`.
type Choices = (Option<i128>, Option<i128>);

fn reading((outcome, restart): Choices) -> Result<Reading> {
    let id = |key, given: Option<i128>| given.map(|id| whole(key, id, 0..=u32::MAX.into()));
    Ok(Reading {
        outcome: id("outcome", outcome).transpose()?,
        restart: id("restart", restart).transpose()?,
    })
}

/// A checked model, which any number of calls can share.
#[pyclass(frozen, module = "slopewise._native")]
pub struct Model(pub Arc<model::Model>);

impl Model {
    /// A model with no name is named by its contents, so that two never share one.
    fn named(mut model: model::Model, name: Option<String>) -> Self {
        model.name = name.unwrap_or_else(|| format!("model-{}", model.digest().short()));
        Self(Arc::new(model))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn dense(
        p: PyReadonlyArrayDyn<f64>,
        r: PyReadonlyArrayDyn<f64>,
        name: Option<String>,
    ) -> PyResult<Self> {
        Ok(Self::named(model::Model::from_arrays("", p.as_array(), r.as_array())?, name))
    }

    #[staticmethod]
    fn sparse(p: Vec<Csr>, r: PyReadonlyArrayDyn<f64>, name: Option<String>) -> PyResult<Self> {
        let matrices = p.iter().map(|(bounds, next, probability)| {
            Ok(Compressed {
                bounds: bounds.as_slice()?,
                next: next.as_slice()?,
                probability: probability.as_slice()?,
            })
        });
        Ok(Self::named(
            model::Model::from_sparse("", &matrices.collect::<PyResult<Vec<_>>>()?, r.as_array())?,
            name,
        ))
    }

    #[staticmethod]
    fn table(stream: &[u8], choices: Choices, name: Option<String>) -> PyResult<Self> {
        let source = TableSource::Arrow(stream);
        Ok(Self::named(model::Model::from_table("", source, reading(choices)?)?, name))
    }

    #[staticmethod]
    fn file(py: Python, path: PathBuf, choices: Choices, name: Option<String>) -> PyResult<Self> {
        let reading = reading(choices)?;
        let model = py.detach(|| {
            model::Model::load_with(&path.to_string_lossy(), reading, Default::default())
        })?;
        let name = name.or_else(|| Some(model.name.clone()));
        Ok(Self::named(model, name))
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    fn __repr__(&self) -> String {
        format!(
            "<Model {}: {} states, {} rows>",
            self.0.name,
            self.0.layout().states(),
            self.0.layout().rows()
        )
    }
}

/// A model, or the name of one.
#[derive(FromPyObject)]
pub enum Given {
    Made(Py<Model>),
    Named(PathBuf),
}

impl Given {
    /// The model, and the set around it that `settings` describes.
    pub fn load(
        &self,
        settings: &Settings,
        watcher: &dyn Watcher,
    ) -> Result<(Arc<model::Model>, UncertaintySet)> {
        let load = |objective| match self {
            Self::Made(model) if model.get().0.objective() == objective => {
                Ok(model.get().0.clone())
            }
            Self::Made(model) => {
                Ok(Arc::new(model::Model::clone(&model.get().0).with_objective(objective)))
            }
            Self::Named(name) => {
                model::Model::load_with(&name.to_string_lossy(), Reading::default(), objective)
                    .map(Arc::new)
            }
        };
        jobs::subject(load, settings, &KINDS, watcher)
    }
}
