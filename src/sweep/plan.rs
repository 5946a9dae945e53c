//! Checks a whole sweep and solves its models, and chooses its budgets, before any writing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::allot::{Allotter, Candidate};
use super::cell::Choices;
use super::method::Method;
use super::{Catalog, Cell, Sweep};
use crate::digest::Digest;
use crate::input::{Data, Value};
use crate::learn::Algorithm;
use crate::model::{Model, ModelSource, Policy};
use crate::sets::UncertaintySet;
use crate::simd::Cpu;
use crate::store::{Attachment, CellRecord, FORMAT, Folder, Manifest, set_and_objective};
use crate::text::counted;
use crate::theory::Instance;
use crate::{Error, Parameters, Result, Watcher, memory};

/// A sweep that is known to be sound.
#[derive(Debug)]
pub struct Plan {
    /// What the results folder will record.
    pub manifest: Manifest,
    /// The cells that can run.
    pub cells: Vec<Cell>,
    pub(super) attachments: Vec<Attachment>,
}

impl Plan {
    /// Plans `sweep` with the built-in algorithms and sets.
    pub fn new(sweep: &Sweep, watcher: &dyn Watcher) -> Result<Self> {
        Self::with_catalog(sweep, &Catalog::default(), watcher)
    }

    /// Plans a sweep whose algorithms are among these.
    pub fn with_algorithms(
        sweep: &Sweep,
        algorithms: &[Algorithm],
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        Self::with_catalog(
            sweep,
            &Catalog { algorithms: algorithms.to_vec(), ..Catalog::default() },
            watcher,
        )
    }

    /// Plans a sweep whose `kind`s are in `catalog`.
    ///
    /// Anything miswritten refuses the whole sweep. A cell that is well written but has no answer
    /// to measure against is reported and left out, unless that leaves none.
    pub fn with_catalog(sweep: &Sweep, catalog: &Catalog, watcher: &dyn Watcher) -> Result<Self> {
        Self::recalling(sweep, catalog, &[], watcher)
    }

    /// The same plan, without the pilots for budgets that `folder` already records.
    pub fn for_folder(
        sweep: &Sweep,
        catalog: &Catalog,
        folder: &Folder,
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        let earlier = folder.manifest_if_sound()?.map(|manifest| manifest.cells);
        Self::recalling(sweep, catalog, &earlier.unwrap_or_default(), watcher)
    }

    fn recalling(
        sweep: &Sweep,
        catalog: &Catalog,
        earlier: &[CellRecord],
        watcher: &dyn Watcher,
    ) -> Result<Self> {
        catalog.check_names()?;
        let methods_under = |&objective| {
            let method =
                |settings| Method::new(settings, &catalog.algorithms, objective).map(Arc::new);
            sweep.algorithms.iter().map(method).collect::<Result<Vec<_>>>()
        };
        let methods = sweep.objectives.iter().map(methods_under).collect::<Result<Vec<_>>>()?;
        let mut attachments = Vec::new();
        let mut drafts = Vec::new();
        let mut digests = HashMap::new();
        let mut bytes = 0;
        for source in &sweep.models {
            let mut loaded: Option<(Arc<Model>, Digest)> = None;
            for (&objective, methods) in sweep.objectives.iter().zip(&methods) {
                let (model, digest) = match loaded.take().filter(|_| !source.follows_discount()) {
                    Some((model, digest)) => {
                        (Arc::new(Model::clone(&model).with_objective(objective)), digest)
                    }
                    None => {
                        let model = Arc::new(source.load(objective)?);
                        model.tell_notes(watcher);
                        bytes += resident_bytes(&model, sweep.sets.len() * sweep.objectives.len());
                        memory::require(bytes, "holding the sweep's models and their solutions")?;
                        let digest = model.digest();
                        let name = format!("models/{}.parquet", digest.short());
                        attachments.extend(
                            source
                                .file()
                                .is_none()
                                .then(|| Attachment::Model { name, model: model.clone() }),
                        );
                        (model, digest)
                    }
                };
                if *digests
                    .entry((model.name.clone(), objective.weight().to_bits()))
                    .or_insert(digest)
                    != digest
                {
                    let problem = format!(
                        "another model in the sweep is named {:?} too; rename one",
                        model.name
                    );
                    return Err(Error::input(source.name(), problem));
                }
                let uniform = Arc::new(Policy::uniform(model.layout()));
                let own = choices(sweep, catalog, source, &model, methods)?;
                drafts.extend(own.into_iter().map(|choices| (choices, digest, uniform.clone())));
                loaded = Some((model, digest));
            }
        }
        attachments.extend(sweep.inputs.attachments(&sweep.name, &sweep.text)?);

        let outcomes =
            make_cells(&drafts, sweep.algorithms.len(), &Allotter::new(sweep, earlier), watcher);
        let (cells, failures) = sort_out(outcomes)?;
        failures.iter().for_each(|failure| watcher.note(&format!("leaving out {failure}")));
        let own_notes = cells.iter().flat_map(|cell| {
            let own = &cell.record.notes[cell.instance.model.notes.len()..];
            own.iter().map(|note| format!("{}: {note}", cell.record.model))
        });
        own_notes.collect::<IndexSet<_>>().iter().for_each(|note| watcher.note(note));
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            name: sweep.name.clone(),
            seed: sweep.seed,
            epsilons: sweep.epsilons.clone(),
            quantile: sweep.quantile,
            bounds: sweep.bounds.iter().map(|own| own.text.clone()).collect(),
            sweep: sweep.text.clone(),
            cells: cells.iter().map(|cell| cell.record.clone()).collect(),
            failures,
        };
        Ok(Self { manifest, cells, attachments })
    }
}

/// A cell's choices, with its model's fingerprint and uniform policy.
type Draft = (Choices, Digest, Arc<Policy>);

/// Solves each draft and chooses its budget. Each instance has `per_instance` drafts in a row.
///
/// The cells of one instance stay on one thread. A thread that waits inside the solver or a pilot takes
/// other work, and must not take a cell that needs the very solution it is finding.
fn make_cells(
    drafts: &[Draft],
    per_instance: usize,
    allotter: &Allotter,
    watcher: &dyn Watcher,
) -> Vec<Result<Cell>> {
    let propose = |(choices, digest, uniform): &Draft| {
        allotter.propose(Cell::new(choices.clone(), *digest, uniform)?)
    };
    let candidates: Vec<_> =
        drafts.par_chunks(per_instance).flat_map_iter(|own| own.iter().map(propose)).collect();
    let pilots: Vec<_> = candidates.iter().flatten().filter_map(Candidate::pilot_cost).collect();
    if !pilots.is_empty() {
        watcher
            .note(&format!("choosing the budget of {} with pilots", counted(pilots.len(), "cell")));
        watcher.begin(pilots.iter().sum());
    }
    let decide =
        |(candidate, (Choices { instance, method, .. }, ..)): (Result<Candidate>, &Draft)| {
            let Instance { model, set, .. } = &**instance;
            let set = set_and_objective(
                set.kind,
                set.radius,
                &set.parameters,
                model.objective().discount(),
            );
            let name = format!("{}, {set}, {}", model.name, method.algorithm.name);
            let candidate = if watcher.should_stop() { Err(Error::Interrupted) } else { candidate };
            candidate
                .and_then(|own| allotter.decide(own, watcher))
                .map_err(|error| error.within(name))
        };
    let by_instance = candidates.into_par_iter().zip(drafts).chunks(per_instance);
    let cells = by_instance.flat_map_iter(|own| own.into_iter().map(decide)).collect();
    if !pilots.is_empty() {
        watcher.end();
    }
    cells
}

/// Every set and method for one model, with the files that they name read and checked.
fn choices(
    sweep: &Sweep,
    catalog: &Catalog,
    source: &ModelSource,
    model: &Arc<Model>,
    methods: &[Arc<Method>],
) -> Result<Vec<Choices>> {
    let mut policies = HashMap::new();
    let mut all = Vec::new();
    for method in methods {
        method.check_size(model.layout().rows())?;
        if let Some(name) = method.policy_file().filter(|name| !policies.contains_key(name)) {
            policies.insert(name, Arc::new(Policy::read(&sweep.inputs.find(name), model)?));
        }
    }
    let mut of_model = Parameters::new();
    match source.family() {
        Some((family, values)) => {
            of_model.insert("family".into(), family.into());
            values.for_each(|value| flatten("model.", value, &mut of_model));
        }
        None => of_model.extend([("model".into(), model.name.as_str().into())]),
    }
    of_model.extend(model.objective().discount().map(|own| ("discount".into(), own.into())));
    for settings in &sweep.sets {
        let set = UncertaintySet::from_settings(settings, &catalog.sets, model, &|name| {
            sweep.inputs.find(name)
        })?;
        let mut of_set = of_model.clone();
        of_set.extend([("set".into(), set.kind.into()), ("radius".into(), set.radius.into())]);
        of_set.extend(set.parameters.clone());
        let instance = Arc::new(Instance::new(model.clone(), set));
        for method in methods {
            let mut settings = of_set.clone();
            settings.insert("algorithm".into(), method.algorithm.name.into());
            let matters = |key: &str| match key {
                "kind" | "metrics" => false,
                "max_level" => method.level(&*instance.set.ball, 1).is_some(),
                _ => true,
            };
            method
                .settings
                .values()
                .filter(|value| matters(&value.key))
                .for_each(|value| flatten("", value, &mut settings));
            let policy = method.policy_file().and_then(|name| policies.get(name)).cloned();
            all.push(Choices {
                instance: instance.clone(),
                method: method.clone(),
                policy,
                problem: of_set.clone(),
                settings,
                seed: sweep.seed,
                cpu: Cpu::detect()?,
            });
        }
    }
    Ok(all)
}

/// Adds `value` under its key, or a table's values under dotted keys.
fn flatten(prefix: &str, value: &Value, into: &mut Parameters) {
    let key = format!("{prefix}{}", value.key);
    match &value.data {
        Data::Settings(nested) => {
            nested.values().for_each(|own| flatten(&format!("{key}."), own, into))
        }
        _ => drop(into.insert(key, value.to_json())),
    }
}

/// The distinct cells, and the messages of those that failed. If all failed, the first error.
fn sort_out(outcomes: Vec<Result<Cell>>) -> Result<(Vec<Cell>, Vec<String>)> {
    let mut cells = Vec::new();
    let mut errors = Vec::<Error>::new();
    let mut keys = HashSet::new();
    for outcome in outcomes {
        match outcome {
            Ok(cell) => cells.extend(keys.insert(cell.record.key.clone()).then_some(cell)),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => errors.push(error),
        }
    }
    errors.dedup();
    match errors.first() {
        Some(first) if cells.is_empty() => Err(first.clone()),
        _ => Ok((cells, errors.iter().map(Error::to_string).collect())),
    }
}

/// The memory that a model and its exact solutions hold for the whole sweep.
fn resident_bytes(model: &Model, sets: usize) -> u64 {
    let layout = model.layout();
    let distances = model.distances().map_or(0, |own| own.states().pow(2));
    let per_set = 64 * layout.rows() + 10 * distances;
    (12 * model.transitions().entries() + 28 * layout.rows() + 8 * distances + sets * per_set)
        as u64
}
