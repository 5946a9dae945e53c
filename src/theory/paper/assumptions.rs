//! The paper's assumptions on the nominal model, and its radius limits.
//!
//! Let B_m(i, j) be the least chance of being at j after m steps from i, over all sequences of
//! policies. It obeys B_m(i, j) = min_a Σ_k P(k | i, a) B_(m−1)(k, j), so no policy is enumerated.
//! Assumption A.1's overlap is ε_m = Σ_j min_i B_m(i, j), and b₀ ≥ min B_m. Since every overlap
//! in Lemmas A.4, A.5 and Corollary B.3 is at least b₀, all their limits come to b₀ / 2m.

use serde::Serialize;

use super::PaperSet;
use crate::exact::graph::{self, Avoidance};
use crate::matrix::Matrix;
use crate::model::{Model, Policy, extremes};

/// Entries visited by either search: a few seconds' work.
const MOST_WORK: usize = 2_000_000_000;
/// Steps that are always tried, even on a model with fewer states.
const FEWEST_STEPS: usize = 16;

/// Assumption A.1: after `steps` steps, all starts and policies share this much probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Overlap {
    /// L.
    pub steps: usize,
    /// ε_L.
    pub mass: f64,
}

/// Brackets the best b₀ / 2m over all m: the paper's limit for a total-variation radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RadiusLimit {
    /// A radius below this is within the limit.
    pub at_least: f64,
    /// A radius from this up is not.
    pub at_most: f64,
    /// The m that gives `at_least`.
    pub steps: usize,
}

/// Whether a model meets the paper's assumptions. `None` means unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Assumptions {
    /// Whether every policy's chain is irreducible and aperiodic (Assumptions 4.2 and 5.4).
    pub ergodic: Option<bool>,
    /// Why not, if not.
    pub obstacle: Option<String>,
    /// The overlap with the best ε_L / L, if any was found.
    pub overlap: Option<Overlap>,
    /// The radius limit, if any was found.
    pub limit: Option<RadiusLimit>,
}

impl Assumptions {
    /// Examines `model`.
    pub fn of(model: &Model) -> Self {
        let obstacle = obstacle(model);
        let (overlap, limit) = search(model, obstacle.is_none());
        let ergodic = if obstacle.is_some() { Some(false) } else { limit.map(|_| true) };
        Self { ergodic, obstacle, overlap, limit }
    }

    /// Whether the theorems cover `set` around `model`, doing no more work than that takes.
    pub fn cover(model: &Model, set: PaperSet, radius: f64) -> Option<bool> {
        if Self::rule_out(model, set, radius) || obstacle(model).is_some() {
            return Some(false);
        }
        let limit = search(model, true).1;
        Self { ergodic: limit.map(|_| true), obstacle: None, overlap: None, limit }
            .admit(set, radius)
    }

    /// Whether the radius is beyond the limit of any model of this size, where b₀ ≤ 1 / states.
    pub fn rule_out(model: &Model, set: PaperSet, radius: f64) -> bool {
        set.limit_scale()
            .is_some_and(|scale| radius >= scale / (2 * model.layout().states()) as f64)
    }

    /// Whether the theorems cover `set` around this model.
    pub fn admit(&self, set: PaperSet, radius: f64) -> Option<bool> {
        match (self.ergodic?, set.limit_scale()) {
            (false, _) => Some(false),
            (true, None) => Some(radius < 1.0),
            // The margin keeps a radius typed as the limit itself outside it.
            (true, Some(scale)) => match (radius * (1.0 + 1e-12), self.limit?) {
                (radius, limit) if radius < scale * limit.at_least => Some(true),
                (radius, limit) if radius >= scale * limit.at_most => Some(false),
                _ => None,
            },
        }
    }
}

/// A reason why some policy is not ergodic, if one turns up.
fn obstacle(model: &Model) -> Option<String> {
    let layout = model.layout();
    let avoidance = Avoidance::new(model);
    let targets = (MOST_WORK / 20 / model.transitions().entries()).clamp(1, layout.states());
    if let Some((from, to)) = (0..targets).find_map(|to| Some((avoidance.escapee(to)?, to))) {
        let [from, to] = [from, to].map(|state| model.state_name(state));
        return Some(format!("some policy never reaches state {to} from state {from}"));
    }
    // If every policy is irreducible, a few of them may still show a period.
    (0..layout.most_actions().min(4)).filter(|_| targets == layout.states()).find_map(|action| {
        let is_chosen = |row| f64::from(layout.locate(row).1 == action);
        let policy = Policy::greedy(layout, &(0..layout.rows()).map(is_chosen).collect::<Vec<_>>());
        let period = graph::period(model, &policy);
        (period > 1).then(|| format!("some policy's chain has period {period}"))
    })
}

/// Runs the recursion until more steps cannot give a better figure.
fn search(model: &Model, wants_limit: bool) -> (Option<Overlap>, Option<RadiusLimit>) {
    let states = model.layout().states();
    let affordable = MOST_WORK / states / model.transitions().entries();
    if affordable == 0 || states > 5000 {
        return (None, None);
    }
    let mut least = Matrix::eye(states);
    let mut overlap = None::<Overlap>;
    // The best b₀ / 2m with its m, and for each m a policy and a state that come close to B_m.
    let mut best = (0.0, 0);
    let mut witnesses = Vec::new();
    for steps in 1..=affordable.min(FEWEST_STEPS.max(2 * states)) {
        let later = advance(model, &least);
        let earlier = std::mem::replace(&mut least, later);
        let floors: Vec<_> = least.columns().into_iter().map(|column| extremes(column).0).collect();
        let mass = floors.iter().sum::<f64>();
        let floor = extremes(&floors).0;
        let rate = |overlap: Option<Overlap>| overlap.map_or(0.0, |o| o.mass / o.steps as f64);
        if mass / steps as f64 > rate(overlap) * (1.0 + 1e-12) {
            overlap = Some(Overlap { steps, mass });
        }
        if floor / (2 * steps) as f64 > best.0 {
            best = (floor / (2 * steps) as f64, steps);
        }
        let rarest = floors.iter().position(|&own| own == floor).unwrap_or(0);
        let chances = earlier.column(rarest).to_vec();
        let avoids: Vec<_> =
            model.transitions().iter().map(|row| -row.mean_above(&chances, 0.0)).collect();
        witnesses.push((Policy::greedy(model.layout(), &avoids), rarest));
        let limit_is_final = !wants_limit || best.0 >= 0.5 / (states * (steps + 1)) as f64;
        if limit_is_final && rate(overlap) >= 1.0 / (steps + 1) as f64 {
            break;
        }
    }
    let (at_least, steps) = best;
    let limit =
        || RadiusLimit { at_least, at_most: ceiling(model, &witnesses).max(at_least), steps };
    (overlap, (wants_limit && at_least > 0.0).then(limit))
}

/// B_m from B_(m−1).
fn advance(model: &Model, earlier: &Matrix) -> Matrix {
    let mut least = Matrix::from_elem(earlier.dim(), f64::INFINITY);
    let mut chances = ndarray::Array1::zeros(earlier.ncols());
    for (mut least, rows) in least.rows_mut().into_iter().zip(model.layout().by_state()) {
        for row in rows {
            chances.fill(0.0);
            for (next, probability) in model.transitions().row(row).entries() {
                chances.scaled_add(probability, &earlier.row(next));
            }
            least.zip_mut_with(&chances, |least, &chance| *least = least.min(chance));
        }
    }
    least
}

/// An upper bound on b₀ / 2m for every m, from particular policies and target states.
fn ceiling(model: &Model, witnesses: &[(Policy, usize)]) -> f64 {
    let layout = model.layout();
    let steps = witnesses.len();
    // Per m, a bound on b₀. The last entry serves every larger m.
    let mut bounds = vec![1.0 / layout.states() as f64; steps + 1];
    for (policy, target) in witnesses {
        let rows = layout.by_state().zip(policy.actions(layout)).map(|(rows, a)| rows.start + a);
        let rows: Vec<_> = rows.map(|row| model.transitions().row(row)).collect();
        let mut chances: Vec<_> =
            (0..layout.states()).map(|state| f64::from(state == *target)).collect();
        for bound in &mut bounds[..steps] {
            chances = rows.iter().map(|row| row.mean_above(&chances, 0.0)).collect();
            *bound = bound.min(extremes(&chances).0);
        }
        // Later chances are means of these, so none exceeds the greatest.
        bounds[steps] = bounds[steps].min(extremes(&chances).1);
    }
    bounds.iter().zip(1..).map(|(bound, steps)| bound / f64::from(2 * steps)).fold(0.0, f64::max)
}
