//! Everything that `slopewise check` reports.

use serde::Serialize;

use super::{Assumptions, Hardness, Instance, Overlap, PaperSet};
use crate::exact::{Approximation, Problem};
use crate::model::Model;
use crate::sets::{Adversary, UncertaintySet};
use crate::{Error, Result};

/// A row at which σ has a kink at V*, so that MLMC's bias falls only as 2^(−level/2).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Kink {
    /// The state's index.
    pub state: usize,
    /// The model's own number for the action.
    pub action: usize,
    /// The row.
    #[serde(skip)]
    pub row: usize,
}

/// How a model and a set stand toward the paper's theorems, and how hard they are to learn.
/// `None` means unknown, or that there is no such figure.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Audit {
    /// Whether every policy's nominal chain is irreducible and aperiodic.
    pub ergodic: Option<bool>,
    /// Assumption A.1's overlap.
    pub overlap: Option<Overlap>,
    /// The radius limit for Q-learning (Lemmas A.4 and A.5).
    pub radius_limit: Option<f64>,
    /// The radius limit for the critic and the actor (Corollary B.3).
    pub critic_radius_limit: Option<f64>,
    /// Whether the assumptions hold and the radius is below its limit.
    pub within_theorem: Option<bool>,
    /// Whether V* is unique up to a constant.
    pub unique_values: Option<bool>,
    /// 1 − max Re λ of the worst-case chain under the optimal policy.
    pub spectral_gap: Option<f64>,
    /// That chain's steps to come within total variation ¼ of its stationary law.
    pub mixing_time: Option<f64>,
    /// The figures that bounds are stated in.
    #[serde(flatten)]
    pub hardness: Hardness,
    /// The least of `action_gaps`.
    pub min_action_gap: Option<f64>,
    /// Per state, the best Q* minus the second best.
    pub action_gaps: Vec<Option<f64>>,
    /// The rows that sit on a kink.
    pub kinks: Vec<Kink>,
    /// The names of the figures above that are lower bounds or estimates, not exact.
    pub bounds: Vec<&'static str>,
    /// How the model was read, and why an assumption fails or a figure is missing.
    pub notes: Vec<String>,
}

impl Audit {
    /// Examines a model and a set. No step enumerates policies.
    pub fn of(model: &Model, set: &UncertaintySet) -> Result<Self> {
        let mut audit = Self { notes: model.notes.clone(), ..Self::default() };
        audit.add_assumptions(model, set);
        let instance = Instance::new(model.clone().into(), set.clone());
        audit.hardness = instance.hardness(true);
        match audit.add_solution(&instance) {
            // A model with several gains is a finding here, not a fault.
            Err(Error::Input(finding)) => audit.notes.push(finding),
            other => other?,
        }
        Ok(audit)
    }

    fn add_assumptions(&mut self, model: &Model, set: &UncertaintySet) {
        let assumptions = Assumptions::of(model);
        (self.ergodic, self.overlap) = (assumptions.ergodic, assumptions.overlap);
        self.notes.extend(assumptions.obstacle.clone());
        let covered = match PaperSet::of(Problem { model, ball: &*set.ball }) {
            Ok(covered) => covered,
            Err(reason) => {
                self.within_theorem = Some(false);
                return self.notes.push(reason.to_owned());
            }
        };
        self.within_theorem = assumptions
            .admit(covered, set.radius)
            .or_else(|| Assumptions::rule_out(model, covered, set.radius).then_some(false));
        if let (Some(limit), Some(scale)) = (assumptions.limit, covered.limit_scale()) {
            self.radius_limit = Some(scale * limit.at_least);
            self.critic_radius_limit = self.radius_limit;
            if limit.at_most > limit.at_least * (1.0 + 1e-9) {
                self.bounds.push("radius_limit");
            }
            // Beyond one step, a policy that mixes its actions may do worse than any that does not.
            if limit.steps > 1 || self.bounds.contains(&"radius_limit") {
                self.bounds.push("critic_radius_limit");
            }
        }
    }

    fn add_solution(&mut self, instance: &Instance) -> Result<()> {
        let problem = instance.problem();
        let model = problem.model;
        let truth = instance.optimum()?;
        let optimum = &truth.solution;
        self.unique_values = Some(problem.is_unique(None, optimum)?);
        let gap = instance.chain_gap(&truth, Approximation::DENSE_STATES);
        self.spectral_gap = Some(gap.value);
        self.mixing_time = if gap.is_exact {
            self.hardness.t_mix
        } else {
            problem.mixing_time(optimum, gap.value, 0)
        };
        if !gap.is_exact {
            self.bounds.extend(["spectral_gap", "mixing_time"]);
        }
        self.action_gaps = problem.action_gaps(optimum);
        self.min_action_gap = self.action_gaps.iter().flatten().copied().reduce(f64::min);
        let nature = Adversary::new(problem.ball, &truth.next_values);
        for (row, support) in nature.rows(model).enumerate() {
            if support.margin().is_kink() {
                let state = model.layout().locate(row).0;
                self.kinks.push(Kink { state, action: model.action_number(row), row });
            }
        }
        Ok(())
    }
}
