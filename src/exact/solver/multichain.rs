//! Proof that the gain depends on the start state.
//!
//! On a set of states that is never left, the gain lies between the least and the greatest entry of
//! H V − V. So it is enough to find a rich set that nature cannot break out of, and a poor one that
//! nature can keep the agent in.

use super::Solver;
use crate::Error;
use crate::exact::graph;
use crate::model::{Policy, extremes};
use crate::sets::Adversary;

impl Solver<'_> {
    pub(super) fn gains_differ(&self, given: Option<&Policy>) -> bool {
        let model = self.problem.model;
        if !model.objective().has_gain() || self.problem.ball.structure().contraction() > 0.0 {
            return false;
        }
        let kept = graph::closed_classes(model.layout(), model.transitions(), Some(&self.policy));
        let by_floor =
            |a: &Vec<usize>, b: &Vec<usize>| self.gain_range(a).0.total_cmp(&self.gain_range(b).0);
        let Some(rich) = kept.into_iter().max_by(by_floor) else { return false };
        let floor = self.gain_range(&rich).0 - self.tolerance() - self.noise();
        let traps = graph::closed_classes(model.layout(), &self.nature.worst_rows(model), given);
        traps.iter().any(|trap| self.gain_range(trap).1 < floor) && self.is_sealed(&rich)
    }

    fn gain_range(&self, class: &[usize]) -> (f64, f64) {
        let ends = |&state: &usize| {
            let rounding = self.rounding.get(state).copied().unwrap_or(0.0);
            [self.residual[state] - rounding, self.residual[state] + rounding]
        };
        extremes(&class.iter().flat_map(ends).collect::<Vec<_>>())
    }

    /// Whether the policy stays in `class` even if nature wants nothing but to leave.
    fn is_sealed(&self, class: &[usize]) -> bool {
        let model = self.problem.model;
        let mut inside = vec![0.0; self.v.len()];
        class.iter().for_each(|&state| inside[state] = 1.0);
        let nature = Adversary::new(self.problem.ball, &inside);
        let rows = class.iter().flat_map(|&state| model.layout().rows_of(state));
        let mut taken = rows.filter(|&row| self.policy.0[row] > 0.0);
        taken.all(|row| nature.around(model.transitions().row(row)).value_above(1.0) == 0.0)
    }

    pub(super) fn several_gains(&self) -> Error {
        let by_residual = |a: &usize, b: &usize| self.residual[*a].total_cmp(&self.residual[*b]);
        let states = 0..self.v.len();
        let [poor, rich] =
            [states.clone().min_by(by_residual), states.max_by(by_residual)].map(|state| {
                let state = state.unwrap_or(0);
                let gain = crate::text::significant(self.residual[state] + self.centre, 4);
                format!("{gain} from state {}", self.problem.model.state_name(state))
            });
        let remedy = match self.problem.ball.is_point() {
            true => {
                "Use a contamination or tv radius above 0, or a discount, or connect the states"
            }
            false => {
                "This ball cannot connect states, and may close the exits between them; use a \
                smaller radius, a discount, or a ball that reaches every state, such as contamination"
            }
        };
        Error::Input(format!(
            "the gain depends on the start state (the model is multichain): about {poor}, but \
             {rich}. {remedy}"
        ))
    }
}
