//! The native half of the Python package. It converts values and calls [`jobs`].

mod convert;
mod model;
mod waiting;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use convert::{settings, streams};
use model::{Given, Model};
use waiting::wait_for;

use crate::cli::{Program, render};
use crate::fit::{Columns, Fits, Options, Summary};
use crate::input::TableSource;
use crate::learn::ALGORITHMS;
use crate::profile::Request;
use crate::store::{Folder, Shard};
use crate::sweep::{Catalog, Learned, Plan, Sweep};
use crate::theory::Audit;
use crate::{Error, Result, jobs};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(problem) => PyValueError::new_err(problem),
            Error::Failure(problem) => PyRuntimeError::new_err(problem),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        }
    }
}

/// Arrow streams by table name, and the text that the command line would print.
type Tables = (HashMap<&'static str, Vec<u8>>, String);
type Floats<'py> = Bound<'py, PyArray1<f64>>;
/// V, then Q with −∞ for a missing action, and as JSON the other fields.
type Solved<'py> = (Floats<'py>, Floats<'py>, String);

#[pyfunction]
fn solve<'py>(
    py: Python<'py>,
    model: Given,
    set: &Bound<PyDict>,
    policy: Option<String>,
) -> PyResult<Solved<'py>> {
    let set = settings(set)?;
    let mut solved = wait_for(py, false, move |watcher| {
        let (model, set) = model.load(&set, watcher)?;
        jobs::solve(&model, &set, policy.as_deref(), watcher)
    })?;
    let v = std::mem::take(&mut solved.v);
    let q = std::mem::take(&mut solved.q).into_iter().flatten();
    let q: Vec<_> = q.map(|own| own.unwrap_or(f64::NEG_INFINITY)).collect();
    Ok((v.into_pyarray(py), q.into_pyarray(py), json!(solved).to_string()))
}

#[pyfunction]
fn check(py: Python, model: Given, set: &Bound<PyDict>) -> PyResult<String> {
    let set = settings(set)?;
    wait_for(py, false, move |watcher| {
        let (model, set) = model.load(&set, watcher)?;
        Ok(json!(Audit::of(&model, &set)?).to_string())
    })
}

#[pyfunction]
fn learn(
    py: Python,
    model: Given,
    set: &Bound<PyDict>,
    method: &Bound<PyDict>,
    seed: i128,
    progress: bool,
) -> PyResult<String> {
    let set = settings(set)?;
    let method = settings(method)?;
    let seed = convert::whole("seed", seed, 0..=u64::MAX)?;
    wait_for(py, progress, move |watcher| {
        let (model, set) = model.load(&set, watcher)?;
        Ok(json!(Learned::new(model, set, &ALGORITHMS, &method, seed, watcher)?).to_string())
    })
}

#[pyfunction]
fn mlmc(
    py: Python,
    model: Given,
    set: &Bound<PyDict>,
    request: &Bound<PyDict>,
    out: Option<PathBuf>,
    progress: bool,
) -> PyResult<(u32, f64, Tables)> {
    let set = settings(set)?;
    let request = settings(request)?;
    wait_for(py, progress, move |watcher| {
        let (model, set) = model.load(&set, watcher)?;
        let request = Request::new(&request, &model)?;
        let folder = out.map(Folder::new);
        let profile = jobs::on_threads(None, || {
            jobs::profile(&model, &set, request, folder.as_ref(), watcher)
        })?;
        Ok((
            profile.request.max_level,
            profile.expected_samples,
            (streams(profile.tables()?)?, render(&profile.summary())),
        ))
    })
}

fn tables_of(fits: &Fits) -> Result<Tables> {
    Ok((streams(fits.tables()?)?, render(&Summary::of(fits).into_passages())))
}

#[pyfunction]
fn run(
    py: Python,
    sweep: &Bound<PyAny>,
    out: Option<PathBuf>,
    threads: Option<i128>,
    shard: Option<&str>,
    progress: bool,
) -> PyResult<(PathBuf, Tables)> {
    let threads = threads.map(|count| convert::whole("threads", count, 1..=4096)).transpose()?;
    let shard = shard.map_or(Ok(Shard::WHOLE), |text| {
        text.parse().map_err(|problem| Error::input(text, problem))
    })?;
    let (sweep, scratch) = match sweep.cast::<PyDict>() {
        Ok(dict) => convert::sweep(dict).map(|(sweep, scratch)| (sweep, Some(scratch)))?,
        Err(_) => (Sweep::read(&sweep.extract::<PathBuf>()?)?, None),
    };
    wait_for(py, progress, move |watcher| {
        let folder = jobs::folder(out, &sweep.name);
        let _keep_until_done = scratch;
        let plan = || Plan::for_folder(&sweep, &Catalog::default(), &folder, watcher);
        let run = || jobs::run(&plan()?, &folder, shard, watcher, |_| Ok(()));
        let fits = jobs::on_threads(threads.map(|count| count as u16), run)?;
        Ok((folder.root().to_owned(), tables_of(&fits)?))
    })
}

#[pyfunction]
fn fit(
    py: Python,
    paths: Vec<PathBuf>,
    frame: Option<Vec<u8>>,
    columns: [Option<String>; 3],
    epsilons: Vec<f64>,
    quantile: Option<f64>,
    bounds: Vec<String>,
) -> PyResult<Tables> {
    let options = Options::new(&epsilons, quantile)?.with_bounds(&bounds)?;
    let [replica, samples, error] = columns;
    let columns = Columns { replica, samples, error };
    wait_for(py, false, move |watcher| {
        let files = paths.iter().map(|path| TableSource::File(path));
        let sources: Vec<_> = files.chain(frame.as_deref().map(TableSource::Arrow)).collect();
        let fits = jobs::on_threads(None, || jobs::fit(&sources, &columns, &options, watcher))?;
        fits.require_complete()?;
        tables_of(&fits)
    })
}

#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, launcher: Vec<String>) -> u8 {
    py.detach(|| Program { launcher, ..Program::default() }.run(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Model>()?;
    module.add_function(wrap_pyfunction!(solve, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(learn, module)?)?;
    module.add_function(wrap_pyfunction!(mlmc, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
