//! The exact solution that a cell's errors are measured from.

use std::sync::{Arc, OnceLock};

use super::{Assumptions, Hardness, Noise, PaperSet, Tuning, Variances, efficient_noise};
use crate::exact::{Approximation, Problem, Solution};
use crate::learn::Metric;
use crate::model::{Model, Policy, extremes};
use crate::sets::{Adversary, UncertaintySet};
use crate::simd::Cpu;
use crate::{Error, Result};

/// Up to this many states, an exact spectral gap takes no time worth counting.
const CHEAP_DENSE_STATES: usize = 64;

/// No noise lifts an action by this many times the size of V.
const REMOTE: f64 = 65536.0;

/// One model and one set. Each fact about them is worked out once, when a cell first needs it.
#[derive(Debug)]
pub struct Instance {
    pub model: Arc<Model>,
    pub set: UncertaintySet,
    optimum: OnceLock<Result<Arc<Truth>>>,
    uniform: OnceLock<Result<Arc<Truth>>>,
    within_theorem: OnceLock<Option<bool>>,
    nominal: OnceLock<Result<Arc<Instance>>>,
    /// With few dense states, and with many.
    hardness: [OnceLock<Hardness>; 2],
}

/// The optimum, or the values of one policy.
#[derive(Debug)]
pub struct Truth {
    pub solution: Solution,
    /// An error below this is the rounding of a long run, and counts as 0.
    pub resolution: f64,
    /// The row that an optimal Q and its estimate are both measured from, if any.
    pub anchor: Option<usize>,
    /// The values that nature faces at the solution.
    pub next_values: Vec<f64>,
    pub is_optimum: bool,
    is_unique: OnceLock<Result<bool>>,
    has_tie: OnceLock<bool>,
    least_noise: OnceLock<Option<Noise>>,
    /// With few dense states, and with many.
    gaps: [OnceLock<Approximation>; 2],
    tuning: OnceLock<Result<Tuning>>,
}

impl Instance {
    pub fn new(model: Arc<Model>, set: UncertaintySet) -> Self {
        Self {
            model,
            set,
            optimum: OnceLock::new(),
            uniform: OnceLock::new(),
            within_theorem: OnceLock::new(),
            nominal: OnceLock::new(),
            hardness: Default::default(),
        }
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem { model: &self.model, ball: &*self.set.ball }
    }

    /// The same model with no uncertainty.
    pub fn nominal(&self) -> Result<Arc<Instance>> {
        let point = || UncertaintySet::new("contamination", 0.0, &self.model);
        self.nominal.get_or_init(|| Ok(Arc::new(Self::new(self.model.clone(), point()?)))).clone()
    }

    pub fn optimum(&self) -> Result<Arc<Truth>> {
        self.optimum.get_or_init(|| self.solve(None)).clone()
    }

    /// The values of `policy`, or with `None` of the uniform policy.
    pub fn evaluation(&self, policy: Option<&Policy>) -> Result<Arc<Truth>> {
        let uniform = || self.solve(Some(&Policy::uniform(self.model.layout())));
        policy
            .map_or_else(|| self.uniform.get_or_init(uniform).clone(), |own| self.solve(Some(own)))
    }

    pub fn within_theorem(&self) -> Option<bool> {
        *self.within_theorem.get_or_init(|| match PaperSet::of(self.problem()) {
            Ok(set) => Assumptions::cover(&self.model, set, self.set.radius),
            Err(_) => Some(false),
        })
    }

    /// Refuses to measure distance from values that are not the only solution.
    pub fn require_unique(&self, truth: &Truth) -> Result<()> {
        let policy = (!truth.is_optimum).then_some(&truth.solution.policy);
        if truth
            .is_unique
            .get_or_init(|| self.problem().is_unique(policy, &truth.solution))
            .clone()?
        {
            return Ok(());
        }
        Err(Error::Input(
            "V is not unique up to a constant, because separate closed classes have equal gains, \
             so q_error and v_error have no meaning; use policy_gap or gain_error, or a \
             contamination or tv radius above 0"
                .into(),
        ))
    }

    /// The spectral gap of the Bellman operator at the solution: the worst-case chain's, or 1 − γ.
    /// It gets more work if a step will be set from it.
    pub fn gap(&self, truth: &Truth, is_for_tuning: bool) -> Approximation {
        if let Some(discount) = self.model.objective().discount() {
            return Approximation { value: 1.0 - discount, is_exact: true };
        }
        self.chain_gap(truth, dense_states(is_for_tuning))
    }

    pub(super) fn chain_gap(&self, truth: &Truth, dense_states: usize) -> Approximation {
        let states = self.model.layout().states();
        let known = &truth.gaps[usize::from(states > CHEAP_DENSE_STATES && states <= dense_states)];
        *known.get_or_init(|| self.problem().spectral_gap(&truth.solution, dense_states))
    }

    /// Its figures of hardness. If they are `thorough`, they may take a second.
    pub fn hardness(&self, is_thorough: bool) -> Hardness {
        *self.hardness[usize::from(is_thorough)]
            .get_or_init(|| Hardness::of(self, dense_states(is_thorough)))
    }

    /// Whether the Bellman operator has a corner at `truth`, so that no error there is Gaussian.
    pub fn has_tie(&self, truth: &Truth) -> bool {
        *truth.has_tie.get_or_init(|| match truth.is_optimum {
            true => self.problem().has_tie(&truth.solution),
            false => self.problem().has_tied_replies(&truth.solution),
        })
    }

    /// The least limit of n E[error²] that any learner can have, from n samples of each row. There is
    /// none on a tie or a kink.
    pub fn least_noise(&self, truth: &Truth) -> Option<Noise> {
        *truth.least_noise.get_or_init(|| {
            let nature = Adversary::new(&*self.set.ball, &truth.next_values);
            let has_kink = nature.rows(&self.model).any(|support| support.margin().is_kink());
            if has_kink || self.has_tie(truth) || self.require_unique(truth).is_err() {
                return None;
            }
            efficient_noise(
                self,
                truth,
                &Variances::of_influence(self.problem(), &truth.next_values),
            )
        })
    }

    /// The least limit of N(ε) ε² that any learner can have.
    pub fn best_constant(&self, truth: &Truth, metric: Metric) -> Option<f64> {
        if metric == Metric::PolicyGap {
            return None;
        }
        let noise = self.least_noise(truth)?.of(metric);
        (noise.is_normal() && noise.sqrt() > truth.resolution)
            .then(|| self.model.layout().rows() as f64 * noise)
    }

    /// The step for Q-learning if `truth` is the optimum, and otherwise for its policy's critic.
    pub fn tuning(&self, truth: &Truth, cpu: Cpu) -> Result<Tuning> {
        truth.tuning.get_or_init(|| Tuning::new(self, truth, cpu)).clone()
    }

    fn solve(&self, policy: Option<&Policy>) -> Result<Arc<Truth>> {
        let solution = self.problem().solve(policy)?;
        let is_optimum = policy.is_none();
        let remote = remote_rows(self.problem(), &solution, REMOTE / 2.0);
        let resolution = 1e-11 * typical_size(&solution, self.model.rewards(), &remote);
        let anchor = self.model.objective().anchor_row(self.model.layout(), self.model.rewards());
        Ok(Arc::new(Truth {
            next_values: self.problem().next_values(&solution.v),
            solution,
            resolution,
            anchor,
            is_optimum,
            is_unique: OnceLock::new(),
            has_tie: OnceLock::new(),
            least_noise: OnceLock::new(),
            gaps: Default::default(),
            tuning: OnceLock::new(),
        }))
    }

    /// The same problem with each forbidding penalty raised to where it still forbids and rounding no
    /// longer hides its row's error. `None` if it has no such penalty.
    pub fn softened(&self, truth: &Truth) -> Option<Self> {
        let mut remote = remote_rows(self.problem(), &truth.solution, REMOTE);
        // A penalty that only some transitions pay is noise too, which must stay as it is.
        (0..remote.len()).for_each(|row| remote[row] &= self.model.rewards_of(row).is_none());
        let floor = extremes(
            self.model
                .rewards()
                .iter()
                .zip(&remote)
                .filter(|(_, own)| !**own)
                .map(|(reward, _)| reward),
        )
        .0;
        let mild = floor - REMOTE * self.problem().size(&truth.solution);
        let soften = |(&reward, &is_remote): (&f64, &bool)| {
            if is_remote { reward.max(mild) } else { reward }
        };
        let rewards: Vec<_> = self.model.rewards().iter().zip(&remote).map(soften).collect();
        (rewards != self.model.rewards())
            .then(|| Self::new(Arc::new(self.model.with_rewards(rewards)), self.set.clone()))
    }
}

fn dense_states(is_thorough: bool) -> usize {
    if is_thorough { Approximation::DENSE_STATES } else { CHEAP_DENSE_STATES }
}

/// The median size of Q in the rows that are not `remote`, unless nearly all of that is an offset, as
/// from a penalised first state.
fn typical_size(solution: &Solution, rewards: &[f64], remote: &[bool]) -> f64 {
    let median = |of: &dyn Fn(usize) -> f64| {
        let mut all: Vec<_> = (0..remote.len()).filter(|&row| !remote[row]).map(of).collect();
        let middle = all.len() / 2;
        *all.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let centre = median(&|row| solution.q[row]);
    let scatter =
        median(&|row| (solution.q[row] - centre).abs() + (rewards[row] - solution.gain).abs());
    median(&|row| solution.q[row].abs()).min(1024.0 * scatter)
}

/// Per row, whether the policy never takes it and its Q is this many times V's size below V.
fn remote_rows(problem: Problem, solution: &Solution, times: f64) -> Vec<bool> {
    let reach = times * problem.size(solution);
    let states = problem.model.layout().by_state().zip(&solution.v);
    let is_remote =
        |row: usize, value: f64| solution.policy.0[row] == 0.0 && value - solution.q[row] > reach;
    states.flat_map(|(rows, &value)| rows.map(move |row| is_remote(row, value))).collect()
}
