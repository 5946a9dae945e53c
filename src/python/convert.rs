//! Python's values as settings, and tables as Arrow streams.

use std::collections::{BTreeMap, HashMap};
use std::io::BufWriter;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use tempfile::TempDir;

use super::Model;
use crate::error::FileContext;
use crate::input::{ARGUMENTS, Data, Place, Settings, Value};
use crate::store::Frame;
use crate::sweep::Sweep;
use crate::{Error, Result};

/// Deeper than any sweep, and shallow enough to stop a list that holds itself.
const MOST_DEPTH: usize = 8;

/// Keyword arguments as settings. Going through TOML gives them a sweep file's checks.
pub fn settings(dict: &Bound<PyDict>) -> PyResult<Settings> {
    let text = table(dict, 0, &mut Vec::new())?.to_string();
    Ok(Settings::parse(&text, ARGUMENTS)?.placed_at(&Place::named(ARGUMENTS)))
}

pub fn whole(key: &str, number: i128, range: RangeInclusive<u64>) -> Result<u64> {
    Value::argument(key, Data::Integer(number)).integer(range)
}

/// A dict as a sweep. Its `Model`s are written to a folder that must last until it has run.
pub fn sweep(dict: &Bound<PyDict>) -> PyResult<(Sweep, TempDir)> {
    let scratch = TempDir::new()?;
    let mut models = Vec::new();
    let mut files = toml::Table::new();
    let mut document = table(dict, 0, &mut models)?;
    for model in models.iter().map(|model| &model.get().0) {
        let path = scratch.path().join(format!("{}.parquet", model.digest().short()));
        std::fs::File::create(&path)
            .and_then(|file| model.write_parquet(BufWriter::new(file)))
            .writing(&path)?;
        let path = toml::Value::from(path.display().to_string());
        if files.insert(model.name.clone(), path.clone()).is_some_and(|earlier| earlier != path) {
            return Err(Error::input(
                ARGUMENTS,
                format!("two different models are named {:?}; rename one", model.name),
            )
            .into());
        }
    }
    if let Some(own) = document.entry("files").or_insert(toml::Table::new().into()).as_table_mut() {
        own.extend(files);
    }
    Ok((Sweep::parse(&document.to_string(), Path::new("sweep"))?, scratch))
}

fn table(dict: &Bound<PyDict>, depth: usize, models: &mut Vec<Py<Model>>) -> PyResult<toml::Table> {
    let given = dict.iter().filter(|(_, value)| !value.is_none());
    given.map(|(key, own)| Ok((key.str()?.to_string(), value(&own, depth + 1, models)?))).collect()
}

fn value(
    object: &Bound<PyAny>,
    depth: usize,
    models: &mut Vec<Py<Model>>,
) -> PyResult<toml::Value> {
    let refuse = || {
        Error::input(
            ARGUMENTS,
            format!("{object} cannot be a setting; use numbers, text, lists and dicts"),
        )
    };
    if depth > MOST_DEPTH {
        return Err(refuse().into());
    }
    Ok(if let Ok(model) = object.cast::<Model>() {
        models.push(model.clone().unbind());
        entry(&model.get().0)
    } else if let Ok(dict) = object.cast::<PyDict>() {
        table(dict, depth, models)?.into()
    } else if object.is_instance_of::<PyString>() || object.hasattr("__fspath__")? {
        object.extract::<PathBuf>()?.display().to_string().into()
    } else if let Ok(items) = object.try_iter() {
        items.map(|item| value(&item?, depth + 1, models)).collect::<PyResult<Vec<_>>>()?.into()
    } else if let Ok(flag) = object.extract::<bool>() {
        flag.into()
    } else if let Ok(integer) = object.extract::<i64>() {
        integer.into()
    } else {
        object.extract::<f64>().map_err(|_| refuse())?.into()
    })
}

/// How a sweep names a model. Its file has no place for its notes, so the sweep carries them.
fn entry(model: &crate::model::Model) -> toml::Value {
    if model.notes.is_empty() {
        return model.name.as_str().into();
    }
    let pairs = [("file", model.name.clone()), ("note", model.notes.join("; "))];
    BTreeMap::from(pairs).into()
}

pub fn streams(tables: Vec<(&'static str, Frame)>) -> Result<HashMap<&'static str, Vec<u8>>> {
    tables.into_iter().map(|(name, frame)| Ok((name, frame.to_arrow_stream()?))).collect()
}
