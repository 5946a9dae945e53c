//! What names a cell, and what seeds its runs.

use super::Cell;
use crate::Parameters;
use crate::digest::Digest;
use crate::store::{CellRecord, FORMAT};

/// Part of every cell's key. Change it when the same seed would give other bits, so that a resumed
/// sweep never mixes rows from the two.
const ENGINE: &str = "slopewise streams 2";

impl Cell {
    /// Names the cell by everything that goes into its rows, and by nothing else.
    pub(super) fn named(mut self) -> Self {
        let CellRecord { model, set, radius, algorithm, metrics, budgets, .. } = &self.record;
        // With the format in the key, the files in one `replicas/` all have the same columns.
        let key = self.identity.with(ENGINE).with_words([FORMAT.into()]).with(model);
        let key = metrics.iter().fold(key, |key, m| key.with(m.name()));
        let key = budgets.iter().fold(key, |key, &budget| key.with(json(self.parameters(budget))));
        let id = format!("{model}/{set}-{radius}/{algorithm}/{}", key.short());
        (self.record.id, self.record.key) = (id, key.short());
        self
    }

    /// The columns of the rows at this budget, with every `auto` resolved.
    pub(super) fn parameters(&self, budget: u64) -> Parameters {
        let layout = self.instance.model.layout();
        let theory = &self.record.theory;
        let mut all = self.dynamics(budget);
        all.extend(self.instance.set.parameters.clone());
        all.extend(self.method.policy.as_deref().map(|name| ("policy".into(), name.into())));
        all.extend(
            theory.diagnostics.step.map(|_| ("step_tuned".into(), theory.step_tuned.into())),
        );
        all.extend(self.record.discount.map(|own| ("discount".into(), own.into())));
        all.insert("seed".into(), self.seed.into());
        all.insert("states".into(), layout.states().into());
        all.insert("actions".into(), layout.most_actions().into());
        all.insert("max_iterations".into(), self.method.iterations.into());
        let of_family = self
            .record
            .settings
            .iter()
            .filter(|(key, _)| *key == "family" || key.starts_with("model."));
        all.extend(of_family.map(|(key, value)| (key.clone(), value.clone())));
        all
    }

    /// The parameters that shape a run of this budget.
    fn dynamics(&self, budget: u64) -> Parameters {
        let mut all = Parameters::new();
        if let Some((scale, offset)) = self.record.theory.diagnostics.step {
            all.extend([
                ("step_scale".into(), scale.into()),
                ("step_offset".into(), offset.into()),
            ]);
        }
        all.extend(
            self.method.level(self.ball(), budget).map(|level| ("max_level".into(), level.into())),
        );
        all.extend(self.method.minibatch.map(|size| ("minibatch".into(), size.into())));
        all.insert("robust".into(), self.method.is_robust.into());
        all.extend(self.method.learner.parameters(&self.task(budget)));
        // A learner's own settings shape its run even if it does not report them.
        let own = self.method.algorithm.keys.iter().filter(|key| !["step", "policy"].contains(key));
        for value in own.filter_map(|key| self.method.settings.get(key)) {
            all.entry(&*value.key).or_insert_with(|| value.to_json());
        }
        all
    }

    /// The fingerprint that the streams of a run of this length come from.
    pub(super) fn seed_key(&self, iterations: u64) -> Digest {
        let mut seeded = self.dynamics(iterations);
        seeded.retain(|key, _| !self.method.learner.unseeded_parameters().contains(&key.as_str()));
        let key = self.identity.with(json(seeded));
        // Fresh runs of one replica are independent of each other too.
        key.with_words((!self.method.is_one_run(self.ball())).then_some(iterations))
    }
}

fn json(parameters: Parameters) -> String {
    serde_json::Value::from(parameters).to_string()
}
