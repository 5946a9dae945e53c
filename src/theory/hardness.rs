//! The figures in which theorems state how hard a problem is.

use serde::{Deserialize, Serialize};

use super::{Instance, Truth};
use crate::exact::Approximation;
use crate::model::span;

/// What a bound may depend on. `None` means unknown, or that there is no such figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hardness {
    /// The number of states.
    #[serde(rename = "S")]
    pub states: Option<f64>,
    /// The mean number of actions in a state, so that S A is the number of rows.
    #[serde(rename = "A")]
    pub actions: Option<f64>,
    /// The span of the robust V*.
    #[serde(rename = "H")]
    pub span: Option<f64>,
    /// The span of the nominal V*.
    #[serde(rename = "H0")]
    pub nominal_span: Option<f64>,
    /// The mixing time of the worst-case chain under the optimal policy.
    pub t_mix: Option<f64>,
    /// That chain's spectral gap.
    pub gap: Option<f64>,
    /// The least nominal probability above 0.
    pub p_min: Option<f64>,
    /// 1 / (1 − γ).
    pub horizon: Option<f64>,
}

impl Hardness {
    /// The figures of `instance`. Up to `dense_states` states its mixing time is found, and its gap is
    /// exact.
    pub(crate) fn of(instance: &Instance, dense_states: usize) -> Self {
        let layout = instance.model.layout();
        let probabilities = instance.model.transitions().iter().flat_map(|row| row.probability);
        let optimum = instance.optimum().ok();
        let gap = optimum.as_ref().map(|own| instance.chain_gap(own, dense_states));
        let t_mix = |(optimum, gap): (&Truth, Approximation)| {
            instance.problem().mixing_time(&optimum.solution, gap.value, dense_states)
        };
        let nominal_span = match instance.set.ball.is_point() {
            true => optimal_span(instance),
            false => instance.nominal().ok().and_then(|own| optimal_span(&own)),
        };
        Self {
            states: Some(layout.states() as f64),
            actions: Some(layout.rows() as f64 / layout.states() as f64),
            span: optimal_span(instance),
            nominal_span,
            t_mix: optimum.as_deref().zip(gap.filter(|own| own.is_exact)).and_then(t_mix),
            gap: gap.filter(|own| own.is_exact || own.value > 0.0).map(|own| own.value),
            p_min: probabilities.copied().reduce(f64::min),
            horizon: instance.model.objective().horizon(),
        }
    }

    /// Each figure under the name that formulas and tables give it.
    pub fn named(&self) -> [(&'static str, Option<f64>); 8] {
        [
            ("S", self.states),
            ("A", self.actions),
            ("H", self.span),
            ("H0", self.nominal_span),
            ("t_mix", self.t_mix),
            ("gap", self.gap),
            ("p_min", self.p_min),
            ("horizon", self.horizon),
        ]
    }
}

/// The span of V*, unless there are several V* or none.
fn optimal_span(instance: &Instance) -> Option<f64> {
    let optimum = instance.optimum().ok()?;
    // The full test takes two more solves, which a large model is spared if its chain passes.
    let is_unique = instance.model.layout().states() > Approximation::DENSE_STATES
        && instance.problem().closed_classes(&optimum.solution) == 1;
    (is_unique || instance.require_unique(&optimum).is_ok()).then(|| span(&optimum.solution.v))
}
