//! Works out, from the models that a folder keeps, figures that its format did not store.

use std::sync::Arc;

use super::Sweep;
use crate::Result;
use crate::model::{ModelSource, Objective, Policy};
use crate::sets::{KINDS, UncertaintySet};
use crate::store::{CellRecord, Folder, Manifest};
use crate::theory::Instance;

/// The first format whose cells have their hardness and their best constants.
const FORMAT_WITH_HARDNESS: u32 = 3;

/// Adds those figures to each cell whose model and set can still be read. Others stay without.
pub(crate) fn recall_hardness(folder: &Folder, manifest: &mut Manifest) {
    if manifest.format >= FORMAT_WITH_HARDNESS {
        return;
    }
    let Ok(sweep) = Sweep::read(&folder.root().join("record/sweep.toml")) else { return };
    // Those formats were written when a reward became its mean over the next state.
    let load = |source: &ModelSource| source.load(Objective::AverageReward)?.with_mean_rewards();
    for model in sweep.models.iter().filter_map(|source| load(source).ok()).map(Arc::new) {
        let set = |settings| {
            UncertaintySet::from_settings(settings, &KINDS, &model, &|name| sweep.inputs.find(name))
        };
        for set in sweep.sets.iter().filter_map(|settings| set(settings).ok()) {
            let instance = Instance::new(model.clone(), set);
            for cell in manifest.cells.iter_mut().filter(|cell| is_of(cell, &instance)) {
                cell.theory.hardness = instance.hardness(true);
                add_best_constants(cell, &instance, &sweep).ok();
            }
        }
    }
}

fn is_of(cell: &CellRecord, instance: &Instance) -> bool {
    let set = &instance.set;
    let is_same_set = cell.set == set.kind && cell.radius == set.radius;
    let has_same_keys =
        ["order", "distances"].iter().all(|&key| cell.problem.get(key) == set.parameters.get(key));
    cell.model == instance.model.name && is_same_set && has_same_keys
}

fn add_best_constants(cell: &mut CellRecord, instance: &Instance, sweep: &Sweep) -> Result<()> {
    let truth = match cell.policy.as_deref() {
        None => instance.optimum()?,
        Some("uniform") => instance.evaluation(None)?,
        Some(file) => {
            instance.evaluation(Some(&Policy::read(&sweep.inputs.find(file), &instance.model)?))?
        }
    };
    for (expected, &metric) in cell.theory.expectations.iter_mut().zip(&cell.metrics) {
        expected.best = instance.best_constant(&truth, metric);
    }
    Ok(())
}
