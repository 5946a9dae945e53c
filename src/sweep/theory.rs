//! What the true model says about a cell: its automatic step, and what to expect of it.

use ndarray::Array2;

use super::method::{MaxLevel, Method, StepRule};
use super::truth::{Truth, World};
use crate::digest::Digest;
use crate::exact::{Figure, Problem};
use crate::learn::{Metric, Step};
use crate::sample::{Rule, Sampling, Simulator, Source, one_sample_variance};
use crate::sets::Adversary;
use crate::simd::Cpu;
use crate::stats::{Clues, MAX_PREDICTED_ROWS, predicted_square_error};
use crate::store::Theory;
use crate::{Error, Result, text};

/// Sweeps of eight replicas at level 0, halving with each level, that give the MLMC estimator's
/// variances to about 1%.
const VARIANCE_SWEEPS: u64 = 1 << 12;

/// The algorithms that the paper has theorems for.
const PAPERS: [&str; 3] = ["q-learning", "critic", "actor-critic"];

pub(super) fn examine(world: &World, method: &Method, truth: &Truth, cpu: Cpu) -> Result<Theory> {
    let step_tuned = method.step == StepRule::Auto;
    let mut gap = world.gap(truth, step_tuned);
    if step_tuned && !method.is_robust {
        // This learner meets the nominal chain, which may mix more slowly than the worst one.
        let nominal = Problem { model: &world.model, ball: method.ball(&*world.set.ball) };
        let policy = method.policy.as_ref().map(|_| &truth.solution.policy);
        gap = nominal.spectral_gap(&nominal.solve(policy)?, Figure::DENSE_STATES).value;
    }
    // An actor's critic meets every policy from the uniform one to the best.
    if method.algorithm.metrics == [Metric::PolicyGap] {
        gap = gap.min(world.gap(&*world.evaluation(None)?, step_tuned));
    }
    let step = match method.step {
        StepRule::Unused => None,
        StepRule::Auto => Some(automatic_step(gap)?),
        StepRule::Given(step) => Some(step),
    };
    let max_level = method.level(&*world.set.ball, method.iterations);
    let nature = Adversary::new(&*world.set.ball, &truth.solution.v);
    let margins = world.model.transitions().iter().map(|row| nature.margin(row).deviations);
    let fixed = |key| method.settings.get(key).and_then(|value| value.integer(0..=u64::MAX).ok());
    let is_papers =
        PAPERS.contains(&method.algorithm.name) && method.is_robust && method.minibatch.is_none();
    let is_predictable = is_papers
        && method.algorithm.name == PAPERS[0]
        && method.metrics.contains(&Metric::QError)
        && !(max_level.is_some() && method.max_level == MaxLevel::Growing);
    let rule = method.rule(&*world.set.ball, method.iterations);
    let predict = |step: Step| predicted_constant(world, truth, step.scale, rule, cpu);
    Ok(Theory {
        within_theorem: is_papers.then(|| world.within_theorem()).flatten(),
        step_tuned,
        predicted_constant: step.filter(|_| is_predictable).and_then(predict),
        clues: Clues {
            step: step.map(|step| (step.scale, step.offset)),
            spectral_gap: Some(gap),
            max_level,
            minibatch: method.minibatch,
            ignores_set: !method.is_robust,
            kink_distance: margins.reduce(f64::min).filter(|distance| distance.is_finite()),
            fixed_batch: fixed("batch"),
            fixed_actor_steps: fixed("actor_steps"),
        },
    })
}

/// A scale of 1 / gap gives the slowest mode its least variance, and an equal offset keeps every
/// step at or below 1. Two digits are all that the choice deserves.
fn automatic_step(gap: f64) -> Result<Step> {
    if gap == 0.0 {
        return Err(Error::Input(
            "the worst-case chain has several closed classes or mixes too slowly, so no spectral \
             gap sets the step; give one, as in step = { scale = 2 }, or for `learn` --with \
             step.scale=2"
                .into(),
        ));
    }
    let scale = text::round(text::round(1.0 / gap, 6), 2).max(1.0);
    Ok(Step { scale, offset: scale })
}

/// The limit of N(ε) ε² for Q-learning, where the central limit theorem applies.
fn predicted_constant(
    world: &World,
    truth: &Truth,
    scale: f64,
    rule: Rule,
    cpu: Cpu,
) -> Option<f64> {
    let (layout, optimum) = (world.model.layout(), &truth.solution);
    if !(2..=MAX_PREDICTED_ROWS).contains(&layout.rows()) || world.problem().has_tie(optimum) {
        return None;
    }
    // H Q (row) = r + Σ worst(row, s) Q(s, best action at s).
    let best = optimum.policy.actions(layout);
    let mut jacobian = Array2::zeros((layout.rows(), layout.rows()));
    for (row, worst) in world.problem().worst_rows(&optimum.v).iter().enumerate() {
        for (next, probability) in worst.entries() {
            jacobian[[row, layout.rows_of(next).start + best[next]]] += probability;
        }
    }
    let per_sweep = layout.rows() as f64 * rule.mean_samples();
    let variances = variances(world, &optimum.v, rule, cpu);
    Some(per_sweep * predicted_square_error(&jacobian, &variances, scale)?)
}

/// The variance of each row's estimate at `v`: exact for one sample, measured for MLMC.
fn variances(world: &World, v: &[f64], rule: Rule, cpu: Cpu) -> Vec<f64> {
    let (ball, rows) = (&*world.set.ball, world.model.transitions());
    let Rule::Mlmc(levels) = rule else {
        let share = ball.contamination().unwrap_or(0.0);
        return rows.iter().map(|row| one_sample_variance(row, v, share)).collect();
    };
    let simulator = Simulator::new(&world.model);
    let sampling = Sampling { source: Source::Table(&simulator), ball, rule, cpu };
    let nature = Adversary::new(ball, v);
    let exact: Vec<_> = rows.iter().map(|row| nature.support(row)).collect();
    let sweeps = |level: u32| (VARIANCE_SWEEPS >> level).max(16);
    let measured = sampling.stratified(levels, v, &exact, Digest::default(), sweeps);
    measured.into_iter().map(|row| row.variance).collect()
}
