//! The variance of each row's estimate at the solution, and the rare events that make it.

use super::Instance;
use crate::digest::Digest;
use crate::exact::Problem;
use crate::model::Row;
use crate::sample::{Levels, Rule, Sampling, Simulator, Source};
use crate::sets::{Adversary, Support};
use crate::simd::{Cpu, LANES};

/// A share of the largest variance that is too large to leave out.
const MATERIAL: f64 = 0.1;
/// Sampling measures the variance that an event makes only if it meets the event this often.
const LEAST_SIGHTINGS: f64 = 100.0;

/// One variance per row.
pub struct Variances(pub Vec<f64>);

/// A transition that seldom happens and still makes much of the noise.
#[derive(Clone, Copy, Debug)]
pub struct RareEvent {
    pub row: usize,
    pub next: usize,
    pub probability: f64,
}

impl Variances {
    /// Of σ(`v`) around a single sample, exactly. That is the estimate under contamination, and the
    /// first term of MLMC's.
    pub fn of_one_sample(problem: Problem, v: &[f64]) -> Self {
        let nature = Adversary::new(problem.ball, v);
        Self::of_outcomes(nature.rows(problem.model), alone)
    }

    /// Of one sample's influence on σ(`v`), which no estimator can better.
    pub fn of_influence(problem: Problem, v: &[f64]) -> Self {
        let nature = Adversary::new(problem.ball, v);
        Self::of_outcomes(nature.rows(problem.model), influence)
    }

    fn of_outcomes<'a>(
        rows: impl Iterator<Item = Support<'a>>,
        outcomes: fn(Support) -> Vec<f64>,
    ) -> Self {
        Self(rows.map(|support| terms(support.row, &outcomes(support)).sum()).collect())
    }

    /// Of MLMC's estimate, from `sweeps` × 8 estimates at level 0 and half as many at each next
    /// one. `None` if those would miss a rare event.
    pub fn of_mlmc(
        instance: &Instance,
        v: &[f64],
        levels: Levels,
        sweeps: u64,
        cpu: Cpu,
    ) -> Option<Self> {
        let first_samples = (2 * sweeps) as f64 * LANES as f64;
        if rare_event(instance, v)
            .is_some_and(|own| own.probability * first_samples < LEAST_SIGHTINGS)
        {
            return None;
        }
        let ball = &*instance.set.ball;
        let simulator = Simulator::new(&instance.model);
        let sampling =
            Sampling { source: Source::Table(&simulator), ball, rule: Rule::Mlmc(levels), cpu };
        let nature = Adversary::new(ball, v);
        let exact: Vec<_> = nature.rows(&instance.model).map(Support::value).collect();
        let measured = sampling
            .stratified(levels, v, &exact, Digest::default(), |level| (sweeps >> level).max(16));
        Some(Self(measured.into_iter().map(|row| row.variance).collect()))
    }

    pub fn largest(&self) -> f64 {
        self.0.iter().copied().fold(0.0, f64::max)
    }
}

/// The rarest transition that, with all rarer ones of its row, makes a material share of the
/// largest variance.
pub fn rare_event(instance: &Instance, v: &[f64]) -> Option<RareEvent> {
    let nature = Adversary::new(&*instance.set.ball, v);
    // A divergence gives a rare successor far more weight than its probability.
    let outcomes = if instance.set.ball.structure().is_polyhedral() { alone } else { influence };
    let material =
        MATERIAL * Variances::of_outcomes(nature.rows(&instance.model), outcomes).largest();
    let mut rarest_first = Vec::new();
    let of_row = |(row, support): (usize, Support)| {
        rarest_first.clear();
        rarest_first.extend(support.row.entries().zip(terms(support.row, &outcomes(support))));
        rarest_first.sort_by(|((_, p), _), ((_, q), _)| p.total_cmp(q));
        // Many rare transitions together are not a rare event.
        let mut probability = 0.0;
        let mut variance = 0.0;
        rarest_first.iter().find_map(|&((next, p), term)| {
            probability += p;
            variance += term;
            (variance > material).then_some(RareEvent { row, next, probability })
        })
    };
    let events = nature.rows(&instance.model).enumerate().filter_map(of_row);
    events.min_by(|a, b| a.probability.total_cmp(&b.probability))
}

/// Per successor, σ around a single sample there.
fn alone(support: Support) -> Vec<f64> {
    support.row.next.iter().map(|&state| support.alone(state)).collect()
}

fn influence(support: Support) -> Vec<f64> {
    support.tangent()
}

/// Each successor's term in the variance of its outcome.
fn terms(row: Row, outcomes: &[f64]) -> impl Iterator<Item = f64> {
    let shifted = row.probability.iter().zip(outcomes).map(|(p, own)| (p, own - outcomes[0]));
    let mean: f64 = shifted.clone().map(|(p, own)| p * own).sum();
    shifted.map(move |(p, own)| p * (own - mean).powi(2))
}
